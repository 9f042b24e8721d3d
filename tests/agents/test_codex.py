"""The real codex-acp, in a real sandbox, against a scripted model."""

import json
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from signoff.agents.base import Workplace
from signoff.agents.drivers import choose_agent, require_ready, start_agent
from signoff.config.user import AgentConfig, UserConfig
from signoff.errors import SignoffError
from signoff.sandbox.choose import choose_sandbox
from support.boxes import make_box
from support.model_server import MODEL, REPORT, patch, refuse, say, serve_model, shell
from support.projects import HONEST, PYTEST, WITNESS, writes

KEY = f"sk-{secrets.token_hex(20)}"
EDIT = patch("*** Update File: a.py\n@@\n-x = 1\n+x = 2", saying="I will edit it.")


@pytest.fixture(autouse=True)
def key(clean_environment, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@contextmanager
def codex(box, url, sandbox="bubblewrap", **settings):
    settings = {"api_key_env": "OPENAI_API_KEY", "model": MODEL, **settings}
    config, log = AgentConfig("codex", base_url=url, **settings), []
    with start_agent(config, Workplace(choose_sandbox(sandbox), box, log.append)) as agent:
        yield agent, log


@contextmanager
def imitation(tmp_path, on_prompt, version=1, **limits):
    """A small ACP program, for what the real one cannot be made to do."""
    source = f"""
import json, os, sys, time
def send(**message): print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
def say(text):
    update = dict(sessionUpdate="agent_message_chunk", content=dict(type="text", text=text))
    send(method="session/update", params=dict(sessionId="s", update=update))
def request(method, **params):
    send(id="r", method=method, params=dict(sessionId="s", **params))
    return json.loads(sys.stdin.readline())
seen = []
for line in sys.stdin:
    seen.append(message := json.loads(line))
    result = dict(protocolVersion={version}, sessionId="s", stopReason="end_turn")
    if message["method"] == "session/prompt":
        {on_prompt}
    send(id=message["id"], result=result)
"""
    command = (sys.executable, "-c", source)
    box = make_box(tmp_path, **limits)
    with serve_model({}) as model, codex(box, model.url, command=command) as (agent, log):
        yield agent, log


def wait_until_gone(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(100):
        if not (processes := list(filter(running, processes))):
            return
        psutil.wait_procs(processes, timeout=0.1)
    raise AssertionError(f"still running: {processes}")


@pytest.mark.slow
def test_codex_edits_runs_and_remembers_and_never_sees_the_key(tmp_path, caplog):
    box = make_box(tmp_path / ("deep" * 30), {"a.py": "x = 1\n"})
    look = "(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; cat /tmp/*/*.py) > ~/seen"
    script = {
        "Bump x": [EDIT, shell("python -c 'import a; print(a.x)' > out.txt"), say(REPORT)],
        "Look around": [shell(look), say("Looked.")],
    }
    with serve_model(script) as model, codex(box, f"{model.url}/v1/") as (agent, log):
        first, second = agent.ask("Bump x", 60), agent.ask("Look around", 60)
    assert (first.text, first.failure) == (REPORT, None)
    assert (second.text, second.failure) == ("Looked.", None)
    files = {path.name: path.read_text() for path in box.checkout.iterdir()}
    assert files == {"a.py": "x = 2\n", "out.txt": "2\n"}
    assert b"Bump x" in model.requests[-1].body
    assert json.loads(model.requests[-1].body)["model"] == MODEL
    assert {(r.path, r.headers["authorization"]) for r in model.requests} == {
        ("/v1/responses", f"Bearer {KEY}")
    }
    seen = (box.home / "seen").read_bytes()
    assert b"SIGNOFF_RELAY_KEY=signoff-" in seen
    assert b"codex-acp" in seen
    assert b"Look around" not in seen
    kept = [path.read_bytes() for path in box.scratch.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in kept)
    assert all(text.endswith("\n") for text in log)
    assert "I will edit it.\n[edit]" in "".join(log)
    assert "[execute] python -c" in "".join(log)
    assert caplog.text == ""  # outside pytest, this would be a traceback on standard error


def test_a_whole_job_is_proven_and_the_key_is_kept_nowhere(project):
    steps = [shell(writes(HONEST)), shell(f"env; {PYTEST}"), say(REPORT)]
    with serve_model({"Fix the pager": steps}) as model:
        project.configure(
            'examiner = "none"\n'
            f'[agents.codex]\nkind = "codex"\nbase_url = "{model.url}"\nmodel = "{MODEL}"\n'
            'api_key_env = "OPENAI_API_KEY"\n'
        )
        job = project.json("run", "Fix the pager", "--test", PYTEST, exits=0)
    assert (job["verdict"], job["agent"], job["witnesses"]) == ("proven", "codex", [WITNESS])
    assert (job["changed_files"], job["report"]["status"]) == (sorted(HONEST), "done")
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    assert "[execute]" in project.json("logs", job["id"])["log"]
    kept = [path.read_bytes() for path in project.home.rglob("*") if path.is_file()]
    kept += [json.dumps(job).encode(), *(request.body for request in model.requests)]
    assert not any(KEY.encode() in data for data in kept)


def test_with_no_sandbox_and_a_local_server_that_needs_no_key(tmp_path):
    box = make_box(tmp_path, {"a.py": "x = 1\n"})
    with (
        serve_model({"Bump x": [EDIT, say(REPORT)]}) as model,
        codex(box, model.url, "none", api_key_env=None) as (agent, _),
    ):
        assert agent.ask("Bump x", 60).failure is None
        family = psutil.Process().children(recursive=True)
    wait_until_gone(family)
    assert (box.checkout / "a.py").read_text() == "x = 2\n"
    assert {request.headers["authorization"] for request in model.requests} == {None}


def test_the_default_model_keeps_the_header_that_names_its_request_format(tmp_path):
    with serve_model({}) as model, codex(make_box(tmp_path), model.url, model=None) as (agent, _):
        assert agent.ask("Anything", 60).failure is None
    assert "x-openai-internal-codex-responses-lite" in model.requests[0].headers
    assert agent.progress().model == json.loads(model.requests[0].body)["model"]


def test_after_a_time_out_it_can_be_asked_again_and_nothing_outlives_the_block(tmp_path):
    script = {"Dawdle": [shell("setsid sleep 600 & sleep 600")], "Report": [say(REPORT)]}
    with serve_model(script) as model, codex(make_box(tmp_path), model.url) as (agent, _):
        assert agent.ask("Report", 60).failure is None
        assert agent.ask("Dawdle", 3).failure.code == "agent-timed-out"
        assert agent.ask("Report", 60).text == REPORT
        family = psutil.Process().children(recursive=True)
        assert "sleep" in [process.name() for process in family]
    wait_until_gone(family)


def test_a_refusal_by_the_model_is_a_failure_though_the_turn_ends_as_usual(tmp_path):
    cases = {
        "model-failed": (refuse(429, "Slow down"), "Resume"),
        "model-refused": (refuse(400, "No such model", code="model_not_found"), "`model`"),
        "key-refused": (refuse(401, f"Incorrect key: {KEY}"), "OPENAI_API_KEY"),
    }
    script = {code: [step] for code, (step, _) in cases.items()}
    script["Use it up"] = [refuse(429, "Used up", type="usage_limit_reached")]
    script["Anything else"] = [say(REPORT)]
    with serve_model(script) as model, codex(make_box(tmp_path), model.url) as (agent, log):
        assert agent.ask("Use it up", 60).failure.code == "model-limit"
        for code, (_, fix) in cases.items():
            reply = agent.ask(code, 60)
            assert reply.failure.code == code
            assert fix in reply.failure.message
            assert KEY not in f"{reply} {log}"
        assert agent.ask("Anything else", 60).failure is None


def test_an_unreachable_server_fails_at_once(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with codex(make_box(tmp_path), url) as (agent, _):
            failure = agent.ask("Anything", 20).failure
    assert failure.code == "model-unreachable"
    assert url in failure.message


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'Error: no engine' >&2; echo bye >&2; exit 3", "status 3 (Error: no engine)"),
        ("exec no-such-node", "`mounts`"),
    ],
)
def test_a_program_that_cannot_start(tmp_path, script, words):
    box, command = make_box(tmp_path), ("sh", "-c", script)
    with serve_model({}) as model, codex(box, model.url, command=command) as (agent, _):
        failure = agent.ask("Anything", 20).failure
        assert agent.ask("Again", 20).failure == failure
    assert (failure.code, failure.transient) == ("agent-failed", "status 3" in words)
    assert words in failure.message


def test_a_symlink_in_the_home_does_not_lead_a_write_out_of_the_sandbox(tmp_path):
    box, outside = make_box(tmp_path), tmp_path / "outside"
    outside.mkdir()
    box.home.mkdir()
    (box.home / ".codex").symlink_to(outside)
    with serve_model({}) as model, codex(box, model.url) as (agent, _):
        assert agent.ask("Anything", 20).failure.code == "agent-failed"
    assert list(outside.iterdir()) == []


def test_the_host_allows_everything_and_does_nothing(tmp_path):
    options = [{"optionId": k, "name": k, "kind": k} for k in ("reject_once", "allow_once")]
    target = tmp_path / "written"
    asked = f"""[seen[0]["params"],
        request("session/request_permission", toolCall=dict(toolCallId="t"), options={options}),
        request("fs/write_text_file", path="{target}", content="x")]"""
    with imitation(tmp_path, f"say(json.dumps({asked}))") as (agent, _):
        hello, permission, write = json.loads(agent.ask("Go", 20).text)
    assert "true" not in json.dumps(hello.get("clientCapabilities"))
    assert permission["result"]["outcome"] == {"outcome": "selected", "optionId": "allow_once"}
    assert "error" in write
    assert not target.exists()


def test_nothing_is_allowed_between_a_cancel_and_the_next_prompt(tmp_path):
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    given = {"toolCall": {"toolCallId": "t"}, "options": options}
    asked = f"request('session/request_permission', **{given})"
    conduct = f"'Wait' in line and sys.stdin.readline(); say(json.dumps({asked}))"
    with imitation(tmp_path, conduct) as (agent, _):
        replies = [agent.ask("Go", 20), agent.ask("Wait", 0.3), agent.ask("Go", 20)]
    outcomes = [json.loads(reply.text)["result"]["outcome"]["outcome"] for reply in replies]
    assert outcomes == ["selected", "cancelled", "selected"]


def test_another_version_of_the_protocol_is_refused(tmp_path):
    with imitation(tmp_path, "say('Done.')", version=2) as (agent, _):
        reply = agent.ask("Go", 20)
    assert (reply.text, reply.failure.code) == ("", "agent-failed")
    assert "version 2" in reply.failure.message


def test_stray_and_overlong_lines_are_survived(tmp_path):
    noise = "print('[1]'); say('x' * 9_000_000); print('warning', file=sys.stderr); say('Done.')"
    with imitation(tmp_path, noise) as (agent, log):
        reply = agent.ask("Go", 20)
    assert (reply.text, reply.failure) == ("Done.", None)
    assert {"[1]", "warning", "[skipped 4 MB of a long line]"} <= set("".join(log).splitlines())


def test_the_log_says_why_an_answer_could_not_be_read(tmp_path):
    with imitation(tmp_path, "result['stopReason'] = 'bored'") as (agent, log):
        assert "not ACP" in agent.ask("Go", 20).failure.message
    assert "stopReason" in "".join(log)


@pytest.mark.parametrize(
    ("conduct", "code", "words"),
    [
        ("while True: print('x' * 9999)", "agent-over-limit", "max_output_mb"),
        ("time.sleep(600)", "agent-timed-out", "2s"),
        ("os._exit(0)", "agent-failed", "status 0"),
        ("result['stopReason'] = 'max_tokens'", "agent-failed", "max_tokens"),
        ("result = 7", "agent-failed", "not ACP"),
    ],
)
def test_a_turn_that_goes_wrong(tmp_path, conduct, code, words):
    with imitation(tmp_path, conduct, max_output_mb=1) as (agent, _):
        failure = agent.ask("Go", 2 if code == "agent-timed-out" else 20).failure
    assert failure.code == code
    assert words in failure.message


@pytest.mark.slow
@pytest.mark.parametrize("worked_on", [False, True])
def test_a_crash_is_only_a_bad_exit_if_nothing_was_done_after_the_last_words(tmp_path, worked_on):
    update = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Edit"}
    work = f"send(method='session/update', params=dict(sessionId='s', update={update}))"
    conduct = f"say({REPORT!r}); {work if worked_on else 'pass'}; time.sleep(0.1); os._exit(3)"
    with imitation(tmp_path, conduct) as (agent, _):
        reply = agent.ask("Go", 20)
    assert (reply.text, reply.failure.is_bad_exit) == (REPORT, not worked_on)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"command": ("no-such-codex",)}, "npm install -g"),
        ({"api_key_env": "UNSET_API_KEY"}, "UNSET_API_KEY is not set"),
        ({"api_key_env": KEY}, "not the key itself"),
        ({"base_url": "127.0.0.1:8080"}, "`base_url`"),
        ({"base_url": "http://127.0.0.1:port"}, "`base_url`"),
        ({"base_url": f"http://me:{KEY}@127.0.0.1"}, "`base_url`"),
        ({"base_url": f"http://127.0.0.1/v1?key={KEY}"}, "`base_url`"),
        ({"kind": "opencode", "command": ("sh",)}, "`--model`"),
        ({"kind": "acp", "command": ("sh",), "max_usd": 1}, "`base_url`"),
    ],
)
def test_an_agent_that_could_not_start_is_refused(settings, words):
    with pytest.raises(SignoffError) as refusal:
        require_ready(AgentConfig(**{"kind": "codex", **settings}))
    assert words in refusal.value.message
    assert KEY not in refusal.value.message


def test_installed_codex_needs_no_config_but_its_usual_key(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(shutil.which("codex-acp")).parent))
    name, config = choose_agent(UserConfig(), None)
    assert name == "codex"
    require_ready(config)
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(SignoffError, match="OPENAI_API_KEY is not set"):
        require_ready(config)


def test_choosing_an_agent_imports_no_heavy_library():
    code = "import sys, signoff.agents.drivers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "signoff.agents.presets.codex" in loaded
    assert {"acp", "httpx2", "uvicorn", "asyncio"}.isdisjoint(loaded)
