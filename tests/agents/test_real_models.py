"""What the real programs make of users' choices and of vendors' answers."""

import json
import secrets

import pytest

from signoff.config.user import Price
from signoff.relay.usage import total
from support.boxes import make_box, write_files
from support.model_formats import turns
from support.model_server import REPORT, refuse, say, serve, serve_model, shell, tool
from support.programs import MODELS, programs, running  # noqa: F401
from support.projects import HONEST, PYTEST, writes

pytestmark = pytest.mark.slow
FINDINGS = {"SummaryOfFindings": "x", "ExplorationTrace": [], "RelevantLocations": []}
DELEGATIONS = {
    "claude": {
        "Go on": [
            tool("Agent", description="d", prompt="Look", model="haiku", run_in_background=False),
            say(REPORT),
        ],
        "Look": [say("Seen.")],
    },
    "gemini": {
        "Go on": [
            tool("invoke_agent", agent_name="codebase_investigator", prompt="Look"),
            say(REPORT),
        ],
        "Look": [tool("complete_task", report=FINDINGS)],
    },
}


def turn(tmp_path, kind, steps, **settings):
    """The reply, the last progress and the server."""
    script = steps if isinstance(steps, dict) else {"Go on": steps}
    with (
        serve_model(script) as server,
        running(make_box(tmp_path), kind, server.url, **settings) as (agent, _, seen),
    ):
        return agent.ask("Go on", 200), seen[-1], server


@pytest.mark.parametrize(
    ("kind", "chosen", "applied"),
    [
        ("claude", ("sonnet[1m]", None), ("claude-sonnet-5-5", "medium")),
        ("claude", ("opusplan", "max"), ("claude-sonnet-5-5", "max")),
        ("gemini", ("auto", "low"), ("gemini-3.1-pro-preview", "low")),
        ("gemini", ("gemini-3.5-flash", "low"), ("gemini-3.8-flash", "low")),
        ("codex", ("gpt-5.5", "ultra"), ("gpt-5.5", "xhigh")),
    ],
)
def test_a_choice_that_the_program_resolves_is_recorded_and_priced(tmp_path, kind, chosen, applied):
    settings = {"model": chosen[0], "reasoning": chosen[1], "max_usd": 50}
    reply, status, _ = turn(tmp_path, kind, [say(REPORT)], **settings)
    assert (reply.failure, (status.model, status.reasoning)) == (None, applied)
    assert status.models[applied[0]].cost_usd > 0


@pytest.mark.parametrize(
    ("kind", "other"), [("claude", "claude-haiku-5-5"), ("gemini", "gemini-3-flash-preview")]
)
def test_a_subagent_on_another_model_is_priced_and_the_program_reports_the_same_tokens(
    tmp_path, kind, other
):
    prices = {MODELS[kind]: Price(1000, 0), other: Price(10, 0)}
    with (
        serve_model(DELEGATIONS[kind]) as server,
        running(make_box(tmp_path), kind, server.url, prices=prices) as (agent, _, seen),
    ):
        assert agent.ask("Go on", 200).failure is None
        assert agent.ask("Go on", 200).failure is None
    status, told = seen[-1], agent.reported
    costs = {model: usage.cost_usd for model, usage in status.models.items()}
    own = round(0.1 * (len(server.requests) - 2), 8)  # each turn's subagent asks once
    assert (status.model, costs) == (MODELS[kind], {MODELS[kind]: own, other: 0.002})
    counted = total(status.models.values()) if kind == "claude" else status.models[MODELS[kind]]
    # Claude Code asks for a title in the background, and reports that only if it ends in time.
    titles = sum(kind == "claude" and not json.loads(r.body).get("tools") for r in server.requests)
    assert (told.usage.input_tokens, told.usage.output_tokens) in [
        (counted.input_tokens - 100 * late, counted.output_tokens - 10 * late)
        for late in range(titles + 1)
    ]
    assert kind != "claude" or told.by_model[other].input_tokens == 200
    assert told.main_model.startswith(MODELS[kind])


def test_a_subagent_of_codex_has_its_parents_tools_and_another_model(tmp_path):
    main, other = "gpt-6.2-sol", "gpt-6-luna"
    task = {"task_name": "sub", "message": "Look", "model": other, "fork_turns": "none"}
    steps = [tool("collaboration.spawn_agent", **task), tool("collaboration.wait_agent")]

    def respond(request):
        asked = json.loads(request.read())
        done = sum(results for _, results in turns(asked))
        (steps[done] if asked["model"] == main and done < len(steps) else say(REPORT))(request)

    with (
        serve(respond) as server,
        running(make_box(tmp_path), "codex", server.url, model=main) as (agent, _, seen),
    ):
        assert agent.ask("Go on", 200).failure is None
    assert (seen[-1].model, seen[-1].models[other].input_tokens) == (main, 100)
    assert agent.reported.by_model[main].input_tokens == seen[-1].models[main].input_tokens == 300


def test_claude_tries_again_without_an_effort_that_a_gateway_refuses(tmp_path):
    def gateway(request):
        no_effort = refuse(400, "output_config.effort: Extra inputs are not permitted")
        (no_effort if "output_config" in json.loads(request.body) else say(REPORT))(request)

    reply, status, server = turn(tmp_path, "claude", [gateway])
    assert (reply.failure, status.reasoning, len(server.requests)) == (None, None, 2)


def breaks_off(request):
    begun = {"candidates": [{"content": {"role": "model", "parts": [{"text": "I"}]}}]}
    error = {"error": {"code": 429, "message": "Your project has exceeded its spending cap."}}
    chunks = [f"data: {json.dumps(begun)}\r\n\r\n", json.dumps(error, indent=2)]
    request.answer(200, [chunk.encode() for chunk in chunks], {"content-type": "text/event-stream"})


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        (refuse(429, "Quota exceeded, limit: 0. Please retry in 5s."), "model-refused", "billing"),
        (refuse(429, "It has exceeded its monthly spending cap."), "model-limit", "raise it"),
        (breaks_off, "model-limit", "spending cap"),
    ],
)
def test_gemini_is_not_kept_waiting_for_a_quota_that_will_not_come(tmp_path, step, code, words):
    failure = turn(tmp_path, "gemini", [step])[0].failure
    assert (failure.code, failure.transient) == (code, False)
    assert words in failure.message


def test_codex_is_counted_from_a_large_usage_object(tmp_path):
    def with_attribution(request):
        answer = request.answer
        padded = b'"usage": {"attribution": {"items": "%b"}, ' % (b"x" * 50_000)
        request.answer = lambda status, chunks, headers: answer(
            status, [chunk.replace(b'"usage": {', padded) for chunk in chunks], headers
        )
        say(REPORT)(request)

    reply, status, _ = turn(tmp_path, "codex", [with_attribution])
    assert (reply.failure, status.models[MODELS["codex"]].input_tokens) == (None, 100)


def test_opencode_reaches_a_server_at_another_version_and_is_told_the_listed_window(tmp_path):
    box, secret = make_box(tmp_path), secrets.token_hex(12)
    settings = {"model": "gpt-5.5", "headers": {"x-gateway": secret}}
    with (
        serve_model({"Go on": [shell("env > seen"), say(REPORT)]}) as server,
        running(box, "opencode", f"{server.url}/api/paas/v4", **settings) as (agent, _, _),
    ):
        assert agent.ask("Go on", 200).failure is None
    reached = {(request.path, request.headers["x-gateway"]) for request in server.requests}
    assert reached == {("/api/paas/v4/chat/completions", secret)}
    seen = (box.checkout / "seen").read_text()
    assert '"context": 1000000' in seen and secret not in seen


@pytest.mark.parametrize(
    ("kind", "folder", "guide"),
    [
        ("claude", ".claude", "CLAUDE.md"),
        ("codex", ".codex", "AGENTS.md"),
        ("gemini", ".gemini", "GEMINI.md"),
        ("opencode", ".config/opencode", "AGENTS.md"),
    ],
)
def test_a_program_finds_the_shared_files_and_variables(
    project, tmp_path, monkeypatch, kind, folder, guide
):
    skill = "---\nname: pager-lore\ndescription: Pages are counted upwards.\n---\nRound up.\n"
    files = {
        f"{folder}/{guide}": "Always sign with Zebra.",
        f"{folder}/skills/pager-lore/SKILL.md": skill,
    }
    write_files(tmp_path / "me", files)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("SHOP_REGION", "north")
    secret = secrets.token_hex(12)
    with serve_model({"Go on": [shell("echo in-$SHOP_REGION; env"), say(REPORT)]}) as server:
        project.configure(
            f'examiner = "none"\n[agents.a]\nkind = "{kind}"\nmodel = "{MODELS[kind]}"\n'
            f'base_url = "{server.url}"\nshare = ["~/{folder}/{guide}", "~/{folder}/skills"]\n'
            f'env = ["SHOP_REGION"]\nheaders = {{ anthropic-workspace-id = "{secret}" }}\n'
        )
        job = project.json("run", "Go on", "--test", "true", exits=1)
    sent = b"".join(request.body for request in server.requests)
    assert all(words in sent for words in (b"with Zebra", b"counted upwards", b"in-north"))
    assert {request.headers["anthropic-workspace-id"] for request in server.requests} == {secret}
    assert secret not in f"{job} {project.log(job)} {sent}"


def test_codex_takes_over_from_claude_and_survives_a_bad_exit(project, tmp_path):
    at_limit = [shell(writes({"pager.py": HONEST["pager.py"]})), refuse(429, "Usage limit reached")]
    finishes = [shell(writes({"test_pager.py": HONEST["test_pager.py"]})), say(REPORT)]
    # It drops the answer to the prompt, as if the program had crashed just before it.
    crashing = ["sh", "-c", "exec 3<&0; { codex-acp <&3 & } | sed -u '/end_turn/Q'; exit 3"]
    with serve_model({"Go on": at_limit}) as first, serve_model({"Go on": finishes}) as second:
        project.configure(
            f'examiner = "none"\n[agents.a]\nkind = "claude"\nbase_url = "{first.url}"\n'
            f'fallback = "b"\n[agents.b]\nkind = "codex"\nbase_url = "{second.url}"\n'
            f'model = "{MODELS["codex"]}"\ncommand = {json.dumps(crashing)}\n'
        )
        job = project.json("run", "Go on", "--agent=a", "--model=sonnet", "--test", PYTEST, exits=0)
    assert [(each["agent"], each["model"]) for each in job["agents"]] == [
        ("b", MODELS["codex"]),
        ("a", "claude-sonnet-5-5"),
    ]
    assert "bad-exit" in [note["code"] for note in job["notes"]]
