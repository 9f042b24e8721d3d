"""Each real agent program, in a real sandbox, against a scripted model."""

import json
import sys
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from signoff.agents.base import Failure
from signoff.agents.drivers import PRESETS, context_window
from signoff.config.user import AgentConfig, Price
from signoff.relay.usage import Usage
from support.boxes import make_box
from support.model_server import REPORT, patch, refuse, say, serve_model, shell, tool
from support.programs import KEY, MODELS, programs, running  # noqa: F401
from support.projects import PYTEST, codes

CODEX_TITLES = "gpt-5.6-luna"  # the model of its side requests
NO_MODEL = {
    "claude": refuse(404, "model: nonesuch", type="not_found_error"),
    "gemini": refuse(404, "models/nonesuch is not found for API version v1beta", code=404),
}
LOOK = "(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline) > seen 2>&1"
LOOK += "; python -c 'import a; print(a.x)' > out"
SEARCH = """
import json, os, urllib.error, urllib.request
body = dict(model="claude-sonnet-4-6", messages=[], tools=[dict(type="web_search_20250305")])
url, key = os.environ["ANTHROPIC_BASE_URL"], {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
request = urllib.request.Request(url + "/v1/messages", json.dumps(body).encode(), key)
try:
    print(urllib.request.urlopen(request).status)
except urllib.error.HTTPError as error:
    print(error.code)
"""
# A program that asks the model once for each prompt, and offers `options`.
SMALL_AGENT = """
import json, os, sys, urllib.request
options = json.loads(sys.argv[1])
for message in map(json.loads, sys.stdin):
    if message["method"] == "session/set_config_option" and message["params"]["value"] == "big":
        options[0]["currentValue"] = "big"
    if message["method"] == "session/prompt" and "OPENAI_BASE_URL" in os.environ:
        body = dict(model=os.environ["SIGNOFF_MODEL"], stream=True, tools=[{}], messages=[
            dict(role="user", content=message["params"]["prompt"][0]["text"])])
        key = dict(authorization="Bearer " + os.environ["OPENAI_API_KEY"])
        request = urllib.request.Request(sys.argv[2], json.dumps(body).encode(), key)
        try:
            while b"tool_calls" in urllib.request.urlopen(request).read():
                pass
        except OSError:
            pass
    result = dict(protocolVersion=1, sessionId="s", stopReason="end_turn", configOptions=options)
    if "id" in message:
        print(json.dumps(dict(jsonrpc="2.0", id=message["id"], result=result)), flush=True)
"""


def kinds(*slow):
    slow = {"openclaw", *slow}
    return [pytest.param(kind, marks=[pytest.mark.slow] * (kind in slow)) for kind in PRESETS]


def edit(kind, path):
    old, new = "x = 1", "x = 2"
    return {
        "claude": [
            tool("Read", file_path=path),
            tool("Edit", file_path=path, old_string=old, new_string=new),
        ],
        "codex": [patch(f"*** Update File: a.py\n@@\n-{old}\n+{new}")],
        "gemini": [
            tool("replace", file_path=path, old_string=old, new_string=new, instruction="-")
        ],
        "opencode": [
            tool("read", filePath=path),
            tool("edit", filePath=path, oldString=old, newString=new),
        ],
        "openclaw": [tool("edit", path=path, edits=[{"oldText": old, "newText": new}])],
    }[kind]


def small_agent(*options):
    route = "@SIGNOFF_RELAY_URL@/v1/chat/completions"
    return (sys.executable, "-c", SMALL_AGENT, json.dumps(options), route)


@pytest.mark.parametrize("kind", kinds())
def test_it_edits_runs_and_reports_and_is_counted_and_never_sees_the_key(tmp_path, kind):
    box = make_box(tmp_path, {"a.py": "x = 1\n"})
    prices = dict.fromkeys((MODELS[kind], CODEX_TITLES), Price(1000, 2000))
    edits = edit(kind, str(box.root / "a.py"))
    script = {
        "Bump x": [*edits, shell(LOOK), say(REPORT)],
        "Fail now": [refuse(400, "Too long")],
        "Use it up": [refuse(429, "Later", {"retry-after": "3600"})],
    }
    settings = {"reasoning": "low", "prices": prices, "max_usd": 900}
    with (
        serve_model(script) as model,
        running(box, kind, model.url, **settings) as (agent, log, seen),
    ):
        reply = agent.ask("Bump x", 200)
        status, paid = seen[-1], sum("count" not in r.path for r in model.requests)
        assert (reply.text.strip(), reply.failure) == (REPORT, None)
        if agent.remembers:
            assert agent.ask("Fail now", 60).failure.code == "model-failed"
            assert b"Bump x" in model.requests[-1].body
            assert agent.ask("Use it up", 60).failure.reset_at
            assert status.tool_calls == len(edits) + 1
            assert "import a" in status.last_tool
            assert "a.py" in "".join(log)
    assert sorted(path.name for path in box.checkout.iterdir()) == ["a.py", "out", "seen"]
    assert (box.checkout / "out").read_text() == "2\n"
    assert status.usage == Usage(100 * paid, 0, 10 * paid, round(0.12 * paid, 8))
    assert (status.model, status.reasoning) == (MODELS[kind], "low")
    assert status.events > seen[0].events
    assert all(KEY in str(request.headers) for request in model.requests)
    assert b"signoff-" in (box.checkout / "seen").read_bytes()
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    kept += [f"{log} {seen}".encode(), *(request.body for request in model.requests)]
    assert not any(KEY.encode() in data for data in kept)
    assert "[relay:" not in "".join(log)  # nothing that it sends is refused or left out
    assert context_window(AgentConfig(kind)) >= 128_000


@pytest.mark.parametrize("kind", kinds("opencode"))
@pytest.mark.slow
def test_an_unknown_model_is_an_error_and_no_other_takes_its_place(tmp_path, kind):
    refusal = NO_MODEL.get(kind, refuse(404, "No", code="model_not_found"))
    with (
        serve_model({"": [refusal]}) as model,
        running(make_box(tmp_path), kind, model.url, model="nonesuch") as (agent, _, seen),
    ):
        failure = agent.ask("Anything", 200).failure
    assert (failure.code, seen[-1].model) == ("model-refused", "nonesuch")
    assert "answered 404" in failure.message


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["claude", "gemini", "opencode"])
def test_a_server_error_is_transient(tmp_path, kind):
    broken = refuse(503, "Busy", {"retry-after": "0", "retry-after-ms": "1"}, code=503)
    with (
        serve_model({"": [broken]}) as model,
        running(make_box(tmp_path), kind, model.url) as (agent, _, _),
    ):
        failure = agent.ask("Anything", 200).failure
    assert (failure.code, failure.transient) == ("model-failed", True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["opencode", "openclaw"])
def test_with_no_base_url_it_speaks_responses(tmp_path, kind, monkeypatch):
    box, settings = make_box(tmp_path), {"api_key_env": "MODEL_API_KEY"}
    with serve_model({"Touch it": [shell("touch it"), say(REPORT)]}) as model:
        monkeypatch.setitem(PRESETS, kind, replace(PRESETS[kind], base_url=model.url))
        with running(box, kind, None, **settings) as (agent, _, _):
            assert agent.ask("Touch it", 200).failure is None
    assert (box.checkout / "it").exists()
    assert {request.path for request in model.requests} == {"/v1/responses"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "model"), [("claude", None), ("claude", "sonnet[1m]"), ("gemini", None)]
)
def test_the_model_that_a_program_picks_is_priced_and_held_to_a_limit(tmp_path, kind, model):
    with (
        serve_model({"Report": [say(REPORT)]}) as server,
        running(make_box(tmp_path), kind, server.url, model=model, max_usd=1) as (agent, log, seen),
    ):
        assert agent.ask("Report", 200).failure is None
    assert 0 < seen[-1].usage.cost_usd < 0.01
    assert "[relay:" not in "".join(log)


def test_a_repository_cannot_switch_on_the_web_search_of_codex(tmp_path):
    box = make_box(tmp_path, {".codex/config.toml": 'web_search = "live"\n'})
    with (
        serve_model({"Report": [say(REPORT)]}) as model,
        running(box, "codex", model.url) as (agent, log, _),
    ):
        assert agent.ask("Report", 200).failure is None
    assert "[relay:" not in "".join(log)


def test_a_command_is_refused_a_hosted_tool_and_the_conversation_goes_on(tmp_path):
    box = make_box(tmp_path, {"search.py": SEARCH})
    with (
        serve_model({"Look it up": [shell("python search.py > out"), say(REPORT)]}) as model,
        running(box, "claude", model.url) as (agent, log, _),
    ):
        assert agent.ask("Look it up", 200).failure is None
    assert (box.checkout / "out").read_text() == "400\n"
    assert "[relay: refused the tool `web_search_20250305`]" in "".join(log)
    assert not any(b"web_search_20250305" in request.body for request in model.requests)


@pytest.mark.slow
def test_a_reasoning_that_the_program_drops_is_an_error(tmp_path):
    with (
        serve_model({}) as model,
        running(make_box(tmp_path), "claude", model.url, reasoning="nonesuch") as (agent, _, _),
    ):
        failure = agent.ask("Anything", 60).failure
    assert failure.code == "model-refused"
    assert "reasoning `nonesuch`" in failure.message


def test_the_supervisor_ends_a_turn_and_the_conversation_lives(tmp_path):
    idle, script = Failure("agent-idle", "Idle."), {"Dawdle": [shell("sleep 600")]}
    stops = [idle]

    def supervise(status):
        return stops.pop() if stops and status.last_tool == "sleep 600" else None

    with (
        serve_model(script | {"Report now": [say(REPORT)]}) as model,
        running(make_box(tmp_path), "claude", model.url, supervise) as (agent, _, _),
    ):
        assert agent.ask("Dawdle", 60).failure == idle
        assert agent.ask("Report now", 60).text == REPORT


@pytest.mark.parametrize(
    ("chosen", "code", "applied"),
    [
        ({}, None, "small"),
        ({"model": "big"}, None, "big"),
        ({"model": "huge"}, "model-refused", "small"),
        ({"reasoning": "high"}, "model-refused", "small"),
    ],
)
def test_with_no_relay_a_choice_goes_through_the_sessions_options(tmp_path, chosen, code, applied):
    option = {"id": "m", "name": "M", "category": "model", "type": "select", "options": []}
    command = small_agent({**option, "currentValue": "small"})
    with running(make_box(tmp_path), "acp", None, command=command, **chosen) as (agent, _, seen):
        failure = agent.ask("Anything", 20).failure
    assert (failure and failure.code, seen[-1].model, seen[-1].usage) == (code, applied, Usage())


@contextmanager
def configured(project, step, more=""):
    with serve_model({"Fix it": [step]}) as model:
        project.configure(
            'examiner = "none"\n'
            f'[agents.a]\nkind = "acp"\ncommand = {json.dumps(small_agent())}\nmodel = "m"\n'
            f'base_url = "{model.url}"\napi_key_env = "MODEL_API_KEY"\n{more}'
        )
        yield (
            model,
            lambda *args, exits: project.json(
                "run", "Fix it", "--test", PYTEST, *args, exits=exits
            ),
        )


def test_a_usage_limit_pauses_the_agent_for_the_next_job(project):
    with configured(project, refuse(429, "Later", {"retry-after": "7200"})) as (model, run):
        assert "model-limit" in codes(run(exits=1))
        assert run(exits=4)["error"]["code"] == "agent-paused"
    assert len(model.requests) == 1


@pytest.mark.slow
def test_a_refused_model_is_not_tried_again(project):
    with configured(project, refuse(404, "No", code="model_not_found")) as (model, run):
        assert "model-refused" in codes(run(exits=1))
        assert run(exits=2)["error"]["code"] == "model-refused"
        run("--model", "other", exits=1)
    assert [json.loads(request.body)["model"] for request in model.requests] == ["m", "other"]


def test_a_job_is_cut_off_at_its_spending_limit(project):
    limit = "max_usd = 0.35\nprices.m = { input = 0, output = 12000 }"
    with configured(project, shell("true"), limit) as (model, run):
        job = run(exits=1)
    assert (job["verdict"], job["model"], len(model.requests)) == ("incomplete", "m", 3)
    assert "over-budget" in codes(job)
    assert (job["usage"]["input_tokens"], job["usage"]["cost_usd"]) == (300, 0.36)
    kept = [path.read_bytes() for path in project.home.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in kept)
