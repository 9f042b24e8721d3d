import asyncio
import http.client
import json
import secrets
import stat
import threading
import tracemalloc
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.presets.codex import CODEX
from signoff.relay.server import open_relay
from signoff.relay.upstream import Upstream, hide_in
from support.model_server import refuse, serve
from support.relay_client import call, fetch

KEY = f"sk-{secrets.token_hex(8)}/{secrets.token_hex(8)}"


@contextmanager
def relay_to(respond, key=KEY):
    with serve(respond) as server, open_relay(Upstream(CODEX.api, server.url, key)) as relay:
        yield relay, server


def echo(request):
    request.answer(200, [request.read()])


def test_the_key_replaces_the_placeholder_and_unknown_headers_stay_behind():
    with relay_to(echo) as (relay, server):
        reply = fetch(
            relay, body=b'{"input":"hello"}', x_original_url="/v1/files", x_api_key=relay.token
        )
    [request] = server.requests
    assert reply[:2] == (200, b'{"input":"hello"}')
    assert request.headers.get_all("authorization") == [f"Bearer {KEY}"]
    assert relay.token not in str(request.headers)
    assert "files" not in str(request.headers)


def test_a_server_with_no_key_gets_no_authorization():
    with relay_to(echo, key=None) as (relay, server):
        assert fetch(relay)[:2] == (200, b"{}")
    assert "authorization" not in server.requests[0].headers


def test_only_model_routes_pass_and_only_with_the_placeholder():
    paths = ["/v1/files", "/v1/responses/../files", "/v1/responses/%2e%2e/files", "/v1/%72esponses"]
    paths += ["//v1/responses", "/v1/responses/", "/v1/responses?x=1", "/v1/responses;/../files"]
    with relay_to(echo) as (relay, server):
        assert {fetch(relay, path)[0] for path in paths} == {403}
        assert {fetch(relay, method=method)[0] for method in ("GET", "DELETE")} == {403}
        assert {fetch(relay, authorization=shown)[0] for shown in ("", "Bearer é")} == {401}
    assert server.requests == []
    assert relay.fault is None


def test_a_redirect_is_neither_followed_nor_passed_on():
    with serve(echo) as elsewhere:
        moved = refuse(307, "moved", {"location": f"{elsewhere.url}/v1/responses"})
        with relay_to(moved) as (relay, _):
            status, _, headers = fetch(relay)
    assert (status, relay.fault.status, elsewhere.requests) == (502, 307, [])
    assert elsewhere.url not in headers


@pytest.mark.parametrize("status", [200, 401])
def test_an_echoed_key_is_hidden(status):
    def respond(request):
        request.read()
        pieces = [b"bad key " + KEY[:9].encode(), KEY[9:].encode() + b"."]
        request.answer(status, pieces, {"x-request-id": KEY, "x-debug": KEY})

    with relay_to(respond) as (relay, _):
        reply = fetch(relay)
    assert reply[:2] == (status, b"bad key [key].")
    assert KEY not in f"{reply} {relay.fault} {relay.upstream}"


def test_a_key_is_hidden_in_an_error_that_escapes_it():
    body = json.dumps({"error": {"message": f"bad {KEY}"}}).replace("/", "\\/").encode()
    with relay_to(lambda request: request.answer(401, [body])) as (relay, _):
        assert json.loads(fetch(relay)[1]) == {"error": {"message": "bad [key]"}}
    assert relay.fault.detail == "bad [key]"


def test_a_short_key_is_hidden_in_the_fault_of_an_error_after_the_200():
    event = b'data: {"error": {"message": "bad hunter2"}}\n\n'
    with relay_to(lambda request: request.answer(200, [event]), key="hunter2") as (relay, _):
        fetch(relay)
    assert relay.fault.detail == "bad [key]"


def test_a_key_that_is_a_plain_word_does_not_mangle_replies():
    with relay_to(echo, key="ollama") as (relay, _):
        assert fetch(relay, body=b'{"input":"ollama"}')[1] == b'{"input":"ollama"}'


@given(st.lists(st.text("abc", max_size=6).map(str.encode)))
def test_hiding_does_not_depend_on_where_chunks_end(pieces):
    async def chunks():
        for piece in pieces:
            yield piece

    async def hidden():
        return [c async for c in hide_in(chunks(), [b"aba"])]

    assert b"".join(asyncio.run(hidden())) == b"".join(pieces).replace(b"aba", b"[key]")


def test_an_event_arrives_before_the_next_and_a_hang_up_reaches_the_model():
    hung_up = threading.Event()

    def respond(request):
        def events():
            yield b"data: 1\n\n"
            if request.connection.recv(1) == b"":
                hung_up.set()

        request.read()
        request.answer(200, events())

    with relay_to(respond) as (relay, _):
        with call(relay) as reply:
            assert reply.read(9) == b"data: 1\n\n"
        assert hung_up.wait(20)


def test_a_large_reply_is_never_held_whole():
    block, count = b"x" * 2**16, 512

    def respond(request):
        request.read()
        request.answer(200, [b'{"usage":{"a":"', *[block] * count])

    size = count * len(block) + 15
    with relay_to(respond) as (relay, _):
        tracemalloc.start()
        try:
            with call(relay) as reply:
                assert sum(map(len, iter(lambda: reply.read(2**16), b""))) == size
            held = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert held < size / 4


def test_a_reply_that_breaks_off_does_not_look_whole():
    def respond(request):
        def events():
            yield b"data: 1\n\n"
            raise ConnectionError

        request.read()
        request.answer(200, events())

    with relay_to(respond) as (relay, _), pytest.raises(http.client.IncompleteRead):
        fetch(relay)
    assert (relay.fault.status, relay.fault.final) == (None, False)


def test_a_side_request_neither_clears_nor_replaces_the_conversations_fault():
    def respond(request):
        request.answer(int(json.loads(request.read())["input"]), [b"{}"])

    with relay_to(respond) as (relay, _):
        for text in ("429      ", "200", "404"):
            fetch(relay, body=json.dumps({"input": text}))
            assert relay.fault.status == 429
        fetch(relay, body=json.dumps({"input": "200      "}))
        assert relay.fault is None


def test_the_socket_is_private_and_ends_with_the_block():
    with relay_to(echo) as (relay, _):
        assert stat.S_IMODE(relay.path.parent.stat().st_mode) == 0o700
    assert not relay.path.parent.exists()
