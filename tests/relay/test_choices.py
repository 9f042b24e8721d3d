"""Which requests contradict the user's model or reasoning, and which models are counted."""

import json

import pytest

from signoff.admission.pauses import note_failure, require_unpaused
from signoff.admission.start import plan
from signoff.agents.drivers import context_window, is_priced
from signoff.agents.relayed import failure, progress
from signoff.config.home import find_home
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError
from signoff.relay.choice import contradicts_model, contradicts_reasoning
from signoff.relay.usage import Usage
from signoff.store.owner import open_store
from support.metering import USED, answer, ask, events, metered
from support.model_server import refuse

SUBAGENTS = [
    {"headers": {"x-openai-subagent": "collab_spawn"}},
    {"headers": {"x-claude-code-agent-id": "a1"}},
    {"headers": {"x-parent-session-id": "s1"}},
    {"text": {"format": {"name": "codex_output_schema"}}},
]


def by_model(**steps):
    return lambda request: steps.get(json.loads(request.body)["model"], answer())(request)


def is_blocked_by(failed):
    agent = AgentConfig("codex", model="m")
    find_home().create()
    with open_store(find_home()) as store, store.transaction() as tx:
        note_failure(tx, "a", agent, failed)
        try:
            require_unpaused(tx, "a", agent)
        except SignoffError:
            return True
    return False


def test_only_a_plain_contradiction_of_the_model_is_one():
    agreeing = [
        ("sonnet[1m]", "claude-sonnet-5-5"),
        ("sonnet", "glm-5"),
        ("opusplan", "claude-sonnet-5-5"),
        ("best", "claude-opus-5"),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001"),
        ("claude-opus-4-1-20250805[1m]", "claude-opus-4-1"),
        ("auto", "gemini-3.8-flash"),
        ("auto-gemini-2.5", "gemini-2.5-pro"),
        ("flash-lite", "gemini-3.5-flash-lite"),
        ("gemini-3.5-flash", "gemini-3.8-flash"),
        ("gemini-3-pro-preview", "gemini-3.1-pro-preview"),
        ("gemini-3.1-pro-preview-customtools", "gemini-3.1-pro-preview"),
        ("openai/GPT-5.5", "gpt-5.5"),
        (None, "m"),
    ]
    contradicting = [
        ("sonnet", "claude-opus-5"),
        ("flash", "gemini-3.5-flash-lite"),
        ("gemini-3.1-pro-preview", "gemini-2.5-pro"),
        ("gemini-2.5-pro", "gemini-3.8-flash"),
        ("gemini-2.5-pro", "gpt-5.5-pro"),
        ("claude-opus-4-20250514", "claude-opus-3-9"),
        ("gpt-5.5", "gpt-6.2-sol"),
        ("m", None),
    ]
    assert [pair for pair in agreeing + contradicting if contradicts_model(*pair)] == contradicting


def test_only_a_plain_contradiction_of_the_reasoning_is_one():
    agreeing = [("ultra", "xhigh"), ("ultra", "max"), ("xhigh", "high"), ("LOW", "low")]
    contradicting = [("ultra", "low"), ("low", "high"), ("high", "max"), ("max", None)]
    found = [pair for pair in agreeing + contradicting if contradicts_reasoning(*pair)]
    assert found == contradicting


def test_a_promoted_model_passes_and_is_recorded_as_itself():
    with metered(answer(), model="gemini-3.5-flash", reasoning="ultra") as (relay, _):
        assert ask(relay, model="gemini-3.8-flash", reasoning_effort="xhigh") == 200
    assert (progress(relay).model, progress(relay).reasoning) == ("gemini-3.8-flash", "xhigh")
    assert "`gemini-3.8-flash` in place of `gemini-3.5-flash`" in relay.remarks[0]


@pytest.mark.parametrize("mark", [*SUBAGENTS, {}])
def test_a_subagent_on_another_model_passes_and_is_priced_as_itself(mark):
    with metered(answer(), model="m", reasoning="high", max_usd=9) as (relay, _):
        main = {"reasoning_effort": "high"}
        asked = [main, {"model": "small", "tools": 9, **mark}, main]
        assert [ask(relay, **each) for each in asked] == [200] * 3
    seen = progress(relay)
    assert (seen.model, seen.reasoning, relay.fault) == ("m", "high", None)
    assert seen.models == {"m": Usage(200, 0, 20, 0.24), "small": Usage(100, 0, 10, 0.0011)}


@pytest.mark.parametrize("mark", SUBAGENTS)
def test_a_marked_request_never_speaks_for_the_conversation(mark):
    steps = by_model(m=refuse(503, "Busy"), gone=refuse(404, "No", code="model_not_found"))
    with metered(steps, model="m") as (relay, _):
        assert (ask(relay, model="gone", **mark), relay.fault) == (404, None)
        assert [ask(relay), ask(relay, model="small", **mark)] == [503, 200]
    assert (relay.fault.status, progress(relay).model) == (503, "m")


def test_the_spending_limit_holds_a_subagent_too():
    with metered(answer(), model="small", max_usd=0.125) as (relay, _):
        statuses = [ask(relay, **SUBAGENTS[0]) for _ in range(2)]
    assert (statuses, failure(relay).code) == ([200, 400], "over-budget")


def test_another_models_refusal_neither_stops_the_agent_nor_blocks_the_chosen_one():
    with metered(by_model(gone=refuse(404, "No", code="model_not_found")), model="m") as (relay, _):
        assert [ask(relay), ask(relay, model="gone")] == [200, 404]
        assert not relay.fault.final and not is_blocked_by(failure(relay))
        assert (ask(relay), relay.fault) == (200, None)


def test_a_program_may_not_get_round_a_failure_with_another_model_than_the_chosen():
    with metered(by_model(m=refuse(503, "Busy")), model="m") as (relay, server):
        assert [ask(relay, model=model) for model in ("m", "small", "small")] == [503, 400, 400]
    assert (len(server.requests), relay.fault.status) == (1, 503)


def test_a_model_is_blocked_only_if_its_server_refused_it():
    with metered(refuse(404, "No", code="model_not_found"), model="m") as (relay, _):
        ask(relay, model="other")
        assert failure(relay).code == "model-refused" and not is_blocked_by(failure(relay))
        relay.mainline.begin_turn()
        ask(relay)
        assert is_blocked_by(failure(relay))


def test_a_refused_effort_that_the_user_did_not_set_may_be_tried_without():
    def respond(request):
        no_effort = refuse(400, "output_config.effort: Extra inputs are not permitted")
        (no_effort if b"effort" in request.body else answer())(request)

    with metered(respond, model="m") as (relay, _):
        assert ask(relay, output_config={"effort": "high"}) == 400
        assert failure(relay, only_final=True) is None and not is_blocked_by(failure(relay))
        assert (ask(relay), relay.fault) == (200, None)


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/v1/responses", {"model": "small", "input": {"model": "m"}}),
        ("/v1beta/models/routed:generateContent", {"a": {"model": "m"}, "modelVersion": "small"}),
    ],
)
def test_a_model_that_answers_in_place_of_another_is_priced_as_itself(path, reply):
    with metered(answer(*events([reply, USED]))) as (relay, _):
        ask(relay, path, model="routed")
    assert progress(relay).models == {"small": Usage(100, 0, 10, 0.0011)}


def test_an_echo_of_the_request_does_not_pass_for_the_model_that_answered():
    echo = {"metadata": {"model": "small"}}
    with metered(answer(*events([echo | {"model": "m"}, USED]))) as (relay, _):
        ask(relay, **echo)
    assert progress(relay).models == {"m": Usage(100, 0, 10, 0.12)}


def test_a_name_that_leaves_the_model_to_the_program_can_be_held_to_a_limit():
    assert is_priced(AgentConfig("claude", model="opusplan"))
    assert is_priced(AgentConfig("gemini", model="auto"))


def test_auto_is_a_model_only_for_gemini_and_never_in_a_role(project):
    local = 'command = ["sh"]\nbase_url = "http://127.0.0.1"'
    project.configure(
        f'[agents.g]\nkind = "gemini"\n{local}\n[agents.c]\nkind = "claude"\n{local}\n'
        '[roles.r]\nagent = "g"\nmodel = "auto"\n'
    )

    def planned(**given):
        return plan(find_home(), project.root, "scout", {"task": "Look", **given})

    assert planned(agent="g", model="auto").model == planned(role="r", model="auto").model == "auto"
    for given in ({"agent": "c", "model": "auto"}, {"role": "r"}):
        with pytest.raises(SignoffError, match="--model"):
            planned(**given)


@pytest.mark.parametrize(
    ("settings", "window"),
    [
        ({"kind": "claude", "model": "claude-sonnet-4-6[1m]"}, 1_000_000),
        ({"kind": "claude", "model": "claude-opus-5", "subscription": True}, 1_000_000),
        ({"kind": "opencode", "model": "gpt-4"}, 8192),
        ({"kind": "opencode", "model": "gpt-4", "context_window": 5000}, 5000),
        ({"kind": "opencode", "model": "gpt-4", "base_url": "http://127.0.0.1"}, 128_000),
        ({"kind": "codex", "model": "gpt-99"}, 272_000),
        ({"kind": "claude", "model": "sonnet"}, 200_000),
    ],
)
def test_a_context_window_comes_from_the_price_table_where_that_has_one(settings, window):
    assert context_window(AgentConfig(**settings)) == window
