"""A server's address as its vendor's docs show it, and the user's own headers."""

import json
import secrets

import pytest

from signoff.agents.drivers import is_priced, require_ready, upstream_of
from signoff.agents.relayed import failure
from signoff.agents.server import list_models
from signoff.config.home import find_home
from signoff.config.user import AgentConfig, load_user_config
from signoff.errors import SignoffError
from signoff.relay.address import address_of
from signoff.relay.server import open_relay
from support.model_server import refuse, serve
from support.relay_client import fetch

SECRET = secrets.token_hex(12)
CHAT, MESSAGES = "/v1/chat/completions", "/v1/messages?beta=true"
GEMINI = "/v1beta/models/m:generateContent"


def echo(request):
    request.answer(200, [request.read()])


def relay_of(server, path="", **settings):
    return open_relay(
        upstream_of(AgentConfig("acp", ("sh",), base_url=server.url + path, **settings))
    )


def send(relay, route, **more):
    return fetch(relay, route, x_api_key=relay.token, x_goog_api_key=relay.token, **more)


@pytest.mark.parametrize(
    ("base", "route", "reached"),
    [
        ("/api/paas/v4/", MESSAGES, "/api/paas/v4/messages?beta=true"),
        ("/v1beta/openai/", CHAT, "/v1beta/openai/chat/completions"),
        ("/v2/endpoint/openai", CHAT, f"/v2/endpoint/openai{CHAT}"),
    ],
)
def test_a_request_goes_to_one_version(base, route, reached):
    with serve(echo) as server, relay_of(server, base) as relay:
        assert send(relay, route)[0] == 200
    assert server.requests[0].path == reached


@pytest.mark.parametrize(
    ("base", "route", "reached"),
    [
        ("/api/paas/v4", CHAT, "/api/paas/v4/chat/completions"),
        ("/openai/v1", CHAT, f"/openai{CHAT}"),
        ("/v2/proxy/v1", CHAT, f"/v2/proxy{CHAT}"),
        ("/client/v4/accounts/1/ai", CHAT, f"/client/v4/accounts/1/ai{CHAT}"),
        ("/v1/account/gateway/anthropic", MESSAGES, f"/v1/account/gateway/anthropic{MESSAGES}"),
        ("/openai", CHAT, f"/openai{CHAT}"),
        ("/anthropic", MESSAGES, f"/anthropic{MESSAGES}"),
        ("/anthropic/v1/messages", MESSAGES, f"/anthropic{MESSAGES}"),
        ("/chat/completions", CHAT, "/chat/completions"),
        ("/v1", GEMINI, GEMINI),
        ("/v1alpha", GEMINI, "/v1alpha/models/m:generateContent"),
        ("", CHAT, CHAT),
    ],
)
def test_a_base_may_be_written_as_its_vendor_shows_it(base, route, reached):
    assert address_of(f"https://v2{base}", route) == f"https://v2{reached}"


def test_models_are_listed_at_the_same_version_and_with_the_headers():
    with serve(lambda request: request.answer(200, [b'{"data": []}'])) as server:
        url = f"{server.url}/api/paas/v4"
        list_models(upstream_of(AgentConfig("builtin", base_url=url, headers={"x-team": "a"})))
    [request] = server.requests
    assert (request.path, request.headers["x-team"]) == ("/api/paas/v4/models", "a")


def test_the_users_headers_replace_the_programs_and_add_to_its_betas():
    headers = {"Anthropic-Workspace-Id": "w1", "User-Agent": "mine", "anthropic-beta": "b"}
    with serve(echo) as server, relay_of(server, headers=headers) as relay:
        send(relay, MESSAGES, user_agent="its", anthropic_beta="a", anthropic_workspace_id="w2")
    got = [server.requests[0].headers.get_all(name) for name in headers]
    assert got == [["w1"], ["mine"], ["a,b"]]


@pytest.mark.parametrize("status", [200, 400])
def test_an_echoed_header_reaches_neither_the_agent_nor_the_failure(status):
    def respond(request):
        request.read()
        said = json.dumps({"error": {"message": f"Bad {SECRET}"}}).encode()
        request.answer(status, [said[:32], said[32:]], {"x-request-id": SECRET})

    with serve(respond) as server, relay_of(server, headers={"x-a": f"Bearer {SECRET}"}) as relay:
        reply = send(relay, CHAT)
    assert b"Bad [key]" in reply[1]
    assert SECRET not in f"{reply} {failure(relay)} {relay.upstream}"


def test_a_headers_word_that_the_agent_wrote_itself_is_not_changed_in_the_answer():
    body = b'{"input":"the-shops-own-name"}'
    with (
        serve(echo) as server,
        relay_of(server, headers={"x-title": "the-shops-own-name"}) as relay,
    ):
        assert send(relay, CHAT, body=body)[1] == body


def test_a_key_that_spans_workspaces_is_told_its_header():
    with (
        serve(refuse(400, "This request must include the anthropic-workspace-id header")) as server,
        relay_of(server) as relay,
    ):
        send(relay, MESSAGES)
    assert "`headers = { anthropic-workspace-id" in failure(relay).message


def test_a_server_whose_key_is_in_a_header_is_not_taken_for_a_free_one():
    settings = {"model": "gpt-5.5", "base_url": "http://127.0.0.1"}
    assert is_priced(AgentConfig("codex", headers={"api-key": SECRET}, **settings))
    assert not is_priced(AgentConfig("codex", headers={"x-team": "shop"}, **settings))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (f'headers = {{ x-a = "{SECRET}\\r\\nx-b: c" }}', "one line"),
        (f'headers = {{ x-a = "{SECRET}é" }}', "ASCII"),
        (f'headers = {{ "x-a: {SECRET}" = "" }}', "a name and a value"),
        (f'headers = {{ Host = "{SECRET}" }}', "sets the header `Host`"),
        (f'headers = {{ x-a = "{SECRET}", X-A = "b" }}', "only in case"),
        (f'headers = {{ Authorization = "{SECRET}" }}', "already carries the key"),
        (f'headers = ["x-a: {SECRET}"]', "[table]"),
        (f'headers = {{ x-a = "{SECRET}" }}\nsubscription = true', "subscription takes no"),
        (f'env = ["A={SECRET}"]', "only the names"),
        ('fallback = "a"', "another agent"),
        ('fallback = "cluade"', "Did you mean `claude`"),
    ],
    ids=lambda text: text.replace(SECRET, "SECRET"),  # each of xdist's workers makes its own
)
def test_a_bad_setting_is_explained_and_its_value_is_not_quoted(project, monkeypatch, lines, words):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    project.configure(f'[agents.a]\nkind = "codex"\n{lines}\n')
    with pytest.raises(SignoffError) as refusal:
        require_ready(load_user_config(find_home()).agents["a"])
    assert words in refusal.value.message
    assert SECRET not in refusal.value.message
