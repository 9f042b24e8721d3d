"""Counting, pricing and the spending limit, through a real relay."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http.client import IncompleteRead

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.drivers import require_ready
from signoff.agents.relayed import failure
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError
from signoff.relay.prices import Tariff
from signoff.relay.usage import Usage
from signoff.relay.wire import Tally
from support.metering import PRICES, USED, answer, ask, body, events, metered
from support.model_server import refuse
from support.relay_client import call, fetch

DECOY = {"text": 'say "usage": {"input_tokens": 9, "output_tokens": 9}', "usage": None}
DETAILS = {"cached_tokens": 40}
FORMATS = {
    "/v1/responses": [{"usage": {**USED["usage"], "input_tokens_details": DETAILS}}],
    "/v1/chat/completions": [
        {"usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": DETAILS}}
    ],
    "/v1/messages": [
        {"usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}},
        {"usage": {"output_tokens": 10, "input_tokens": None}},
    ],
    "/v1beta/models/m:generateContent": [
        {"usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 40}},
        {"usageMetadata": {"candidatesTokenCount": 4, "thoughtsTokenCount": 6}},
    ],
}


@pytest.mark.parametrize("path", FORMATS)
def test_each_format_is_counted_streamed_or_not(path):
    def respond(request):
        items = [DECOY, *FORMATS[path]]
        streamed = json.loads(request.body)["stream"]
        request.answer(200, events(items) if streamed else [json.dumps(items, indent=2).encode()])

    with metered(respond) as (relay, server):
        assert [ask(relay, path, stream=stream) for stream in (True, False)] == [200, 200]
    assert relay.meter.usage == Usage(200, 80, 20, 0.168)
    asked = [json.loads(request.body).get("stream_options") for request in server.requests]
    assert asked == [{"include_usage": True} if "chat" in path else None, None]


@given(st.sampled_from(list(FORMATS)), st.integers(1, 200))
def test_counting_does_not_depend_on_where_chunks_end(path, size):
    data, tally = b"".join(events([DECOY, *FORMATS[path], DECOY])), Tally()
    for start in range(0, len(data), size):
        tally.feed(data[start : start + size])
    assert tally.usage(None) == Usage(100, 40, 10)


@pytest.mark.parametrize("size", [700, 2**14, 2**20])
def test_a_large_usage_object_is_read_and_what_it_holds_is_not_taken_for_it(size):
    items = [{"usage": {"input_tokens": 1, "cache_read_input_tokens": 7}}] * 2000
    data, tally = b"".join(events([{"usage": {**USED["usage"], "items": items}}, {}])), Tally()
    for start in range(0, len(data), size):
        tally.feed(data[start : start + size])
    tally.feed(b"data: [DONE]\n\n")
    assert tally.usage(None) == Usage(100, 0, 10)


def counted(**usage):
    tally = Tally()
    tally.feed(json.dumps({"usage": usage}).encode())
    return tally.usage(Tariff.flat(PRICES["m"]))


def test_writing_to_a_cache_costs_more():
    written = {"cache_write_tokens": 100}
    assert {
        counted(input_tokens=0, cache_creation_input_tokens=100, output_tokens=0),
        counted(input_tokens=100, input_tokens_details=written, output_tokens=0),
        counted(prompt_tokens=100, prompt_tokens_details=written, completion_tokens=0),
    } == {Usage(100, 0, 0, 0.125)}


def test_a_compaction_is_counted_beside_the_totals():
    steps = [{"type": kind, **USED["usage"]} for kind in ("compaction", "message")]
    assert counted(**USED["usage"], iterations=steps) == Usage(200, 0, 20, 0.24)


def test_reasoning_that_shows_only_in_the_total_is_output():
    assert counted(prompt_tokens=100, completion_tokens=4, total_tokens=110).output_tokens == 10


def test_a_response_that_stops_at_its_output_cap_has_ended():
    tally = Tally()
    tally.feed(b"event: response.incomplete\n" + events([USED])[0])
    assert tally.ended


def test_side_requests_are_counted_at_their_own_price_and_are_not_the_conversation():
    with metered(answer()) as (relay, _):
        ask(relay, reasoning={"effort": "high"})
        ask(relay, model="small", tools=1)
        ask(relay, "/v1/messages/count_tokens")
        assert relay.meter.usage == Usage(200, 0, 20, 0.1211)
        ask(relay, model="unpriced", tools=0)
    assert relay.meter.usage == Usage(300, 0, 30, None)
    assert (relay.mainline.model, relay.mainline.reasoning) == ("m", "high")


def test_a_reply_with_no_usage_makes_all_unknown_and_ends_a_limited_job():
    replies = [answer(), answer(b"{}")]
    with metered(lambda request: replies.pop(0)(request), max_usd=9) as (relay, _):
        assert [ask(relay) for _ in range(3)] == [200, 200, 400]
    assert relay.meter.usage == Usage()
    assert "reports no tokens" in failure(relay).message


def test_parallel_requests_pass_the_limit_by_one_at_most():
    def respond(request):
        time.sleep(0.1)
        answer()(request)

    with metered(respond, max_usd=0.3) as (relay, server), ThreadPoolExecutor(12) as pool:
        statuses = sorted(pool.map(lambda _: ask(relay, tools=0), range(12)))
    assert (statuses, len(server.requests)) == ([200] * 3 + [400] * 9, 3)
    assert (relay.meter.usage.cost_usd, relay.fault.final) == (0.36, True)
    assert failure(relay).code == "over-budget"


def test_requests_that_fit_the_limit_run_side_by_side():
    both = threading.Barrier(2, timeout=20)
    with (
        metered(lambda request: (both.wait(), answer()(request)), max_usd=9) as (relay, _),
        ThreadPoolExecutor(2) as pool,
    ):
        assert list(pool.map(lambda _: ask(relay, max_tokens=10), range(2))) == [200, 200]


def test_hanging_up_before_the_count_is_not_free():
    def respond(request):
        def endless():
            yield b"data: 1\n\n"
            request.connection.recv(1)

        request.answer(200, endless())

    with metered(respond, max_usd=0.3) as (relay, _):
        with call(relay, body=body(input="x" * 1000)) as reply:
            assert reply.read(9) == b"data: 1\n\n"
        assert ask(relay, input="x" * 200) == 400
    assert relay.meter.usage == Usage()


@pytest.mark.parametrize(("cached", "status"), [(0, 400), (90, 200)])
def test_a_prompt_that_alone_would_pass_the_limit_is_not_sent(cached, status):
    used = {"usage": {**USED["usage"], "input_tokens_details": {"cached_tokens": cached}}}
    with metered(answer(*events([used])), max_usd=1) as (relay, server):
        assert [ask(relay), ask(relay, input="x" * 4000)] == [200, status]
    assert len(server.requests) == 1 + (status == 200)
    assert status == 200 or failure(relay).code == "over-budget"


def test_a_job_whose_first_prompt_is_refused_is_known_to_have_cost_nothing():
    with metered(answer(), max_usd=0.001) as (relay, server):
        assert (ask(relay), server.requests) == (400, [])
    assert relay.meter.usage == Usage(0, 0, 0, 0)


def test_a_reply_that_runs_past_the_limit_is_cut():
    def respond(request):
        request.answer(200, (time.sleep(0.002) or event for event in events([1] * 500 + [USED])))

    with metered(respond, max_usd=0.1) as (relay, _), pytest.raises(IncompleteRead) as cut:
        ask(relay)
    assert 40 < cut.value.partial.count(b"data:") < 500  # a token each, at $0.002
    assert (failure(relay).code, relay.fault.final) == ("over-budget", True)


GEMINI = "/v1beta/models/m:generateContent"


@pytest.mark.parametrize(
    ("path", "asked", "sent"),
    [
        ("/v1/messages", {"max_tokens": 9000}, {"max_tokens": 1000}),
        ("/v1/messages", {"max_tokens": 900}, {"max_tokens": 900}),
        (
            "/v1/messages",
            {"max_tokens": 9000, "thinking": {"budget_tokens": 2000}},
            {"max_tokens": 2001},
        ),
        ("/v1/responses", {}, {"max_output_tokens": 1000}),
        ("/v1/responses/compact", {}, {"max_output_tokens": None}),
        ("/v1/chat/completions", {"max_tokens": 900, "n": 4}, {"max_tokens": 250}),
        ("/v1/chat/completions", {}, {"max_tokens": None, "max_completion_tokens": None}),
        (GEMINI, {"generationConfig": {}}, {"generationConfig": {"maxOutputTokens": 1000}}),
    ],
)
def test_a_request_may_ask_for_no_more_output_than_the_limit_pays_for(path, asked, sent):
    prompt = len(json.dumps(json.loads(body(**asked)), separators=(",", ":"))) / 4 * 0.001
    with metered(answer(), max_usd=prompt + 2.001) as (relay, server):
        assert ask(relay, path, **asked) == 200
    got = json.loads(server.requests[0].body)
    assert {name: got.get(name) for name in sent} == sent


def test_under_a_limit_an_unpriced_side_model_is_refused_and_the_job_goes_on():
    with metered(answer(), max_usd=9) as (relay, server):
        assert [ask(relay), ask(relay, model="other", tools=0)] == [200, 400]
        assert fetch(relay, body=b"not json")[0] == 400
        assert (relay.fault, len(server.requests)) == (None, 1)
        ask(relay, model="other")
    assert '"other" = { input' in failure(relay).message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "codex", "model": "x"}, '"x" = { input'),
        ({"kind": "codex"}, "name its `model`"),
        ({"kind": "command", "command": ("sh",)}, "does not use Signoff's relay"),
    ],
)
def test_a_limit_that_could_not_be_held_is_refused(settings, words):
    with pytest.raises(SignoffError) as refusal:
        require_ready(AgentConfig(base_url="http://127.0.0.1", max_usd=1, **settings))
    assert words in refusal.value.message


@pytest.mark.parametrize("chosen", [{"model": "m2"}, {"reasoning": "high"}])
def test_a_replaced_choice_never_reaches_the_model(chosen):
    with metered(answer(), **chosen) as (relay, server):
        assert ask(relay) == 400
    assert (failure(relay).code, relay.mainline.model, server.requests) == (
        "model-refused",
        None,
        [],
    )


def ends_in(event, **data):
    """An error after the 200, in pieces."""
    name = f"event: {event}\n" if event else ""
    text = f"data: {{}}\n\n{name}data: {json.dumps(data)}\n\n".encode()
    return answer(*(text[start : start + 20] for start in range(0, len(text), 20)))


def bare(**error):
    """Gemini's error in mid-stream, which is no event."""
    return answer(b"data: {}\r\n\r\n", json.dumps({"error": error}, indent=2).encode())


def failed(code):
    error = {"code": code, "message": "Why"}
    return ends_in("response.failed", response={"error": error, "instructions": "usage limit"})


def test_what_each_refusal_means():
    later = time.time() + 3600
    regain = time.strftime("You will regain access on %Y-%m-%d at %H:%M UTC.", time.gmtime(later))
    cases = {
        ("model-failed", "passes"): [
            refuse(500, "Why"),
            refuse(429, "Why", {"retry-after": "5"}),
            ends_in("error", type="error", error={"type": "overloaded_error", "message": "Why"}),
            ends_in("error", type="error", code="server_error", message="Why"),
            ends_in("", error="Why"),
            failed("rate_limit_exceeded"),
            refuse(429, "Why: quota exceeded, limit: 0.5, model: m"),
            ends_in("", id="gen-1", choices=[], error={"code": 502, "message": "Why"}),
            bare(code=503, message="Why", status="UNAVAILABLE"),
        ],
        ("model-failed", "lasts"): [
            refuse(400, "Why: this model's maximum context length is 9"),
            refuse(404, "Why: not found"),
            ends_in("", error={"code": 400, "message": "Why"}),
            failed("context_length_exceeded"),
        ],
        ("model-limit", "resets"): [
            refuse(429, "Why", {"retry-after": "3600"}),
            refuse(429, "Why", {"retry-after": formatdate(later)}),
            refuse(429, "Why", type="usage_limit_reached", resets_at=later),
            refuse(429, "Why", details=[{"retryDelay": "3600s"}]),
            refuse(400, f"Why: you have reached your specified API usage limits. {regain}"),
        ],
        ("model-limit", "lasts"): [
            refuse(400, "Why: your credit balance is too low"),
            refuse(429, "Why", code="credit_balance_exhausted"),
            failed("insufficient_quota"),
            refuse(429, "Why: your project has exceeded its monthly spending cap.", code=429),
            bare(code=429, message="Why: it has exceeded its spend cap", details=["x" * 20_000]),
        ],
        ("model-refused", "lasts"): [
            refuse(404, "model: Why", type="not_found_error"),
            refuse(404, "models/Why is not found for API version"),
            refuse(404, "model 'Why' not found"),
            refuse(400, "Why", param="reasoning.effort"),
            refuse(400, "Why does not support tools"),
            refuse(429, "Why, limit: 0, model: m", details=[{"quotaId": "RequestsPerDay"}]),
            refuse(404, "Why", code="DeploymentNotFound"),
            refuse(400, '"Why" does not support thinking'),
            refuse(400, 'invalid reasoning value: "Why"'),
        ],
        ("key-refused", "lasts"): [
            refuse(400, "Why", details=[{"reason": "API_KEY_INVALID"}]),
            refuse(400, "Why: this request must include the anthropic-workspace-id header"),
        ],
    }
    wrong = []
    with metered(lambda request: step(request), reasoning="low") as (relay, _):
        for expected, steps in cases.items():
            for number, step in enumerate(steps):  # noqa: B007
                relay.mainline.begin_turn()
                ask(relay, reasoning_effort="low")
                got = failure(relay)
                outlook = "passes" if got.transient else "resets" if got.reset_at else "lasts"
                if (got.code, outlook) != expected or "Why" not in got.message:
                    wrong.append((expected, number, got))
                assert got.reset_at is None or abs(got.reset_at - later) < 240
    assert wrong == []


def test_an_oversized_request_is_refused(monkeypatch):
    monkeypatch.setattr("signoff.relay.server.MAX_REQUEST_MB", 0)
    with metered(answer()) as (relay, server):
        assert (ask(relay), server.requests) == (413, [])
