"""What `connect` gives a client beside the server: variables, and Claude Code's stop hook."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest

from signoff.cli.main import run
from signoff.mcp.connect import connect
from signoff.mcp.stop_hook import install_stop_hook
from signoff.mcp.variables import other_variables
from support.model_server import say, serve_model, shell
from support.paths import ROOT, TOOLS
from support.projects import FIXED, NEW_TEST, PYTEST, WITNESS, writes
from support.stores import cli, error_of

CHECK = {"signoff.toml": f"[checks.default]\ncommands = [{json.dumps(PYTEST)}]\n"}
# These run inside a sandbox, or are read for a terminal or by `connect` itself.
NOT_THE_SERVERS = ("/hooks/", "/probes/", "/startup/", "/cli/", "/mcp/", "bridge.py")


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / ".claude").mkdir()
    return tmp_path / ".claude/settings.json"


def test_codex_passes_on_every_variable_that_the_source_reads():
    files = (ROOT / "src/signoff").rglob("*.py")
    texts = [f.read_text() for f in files if not any(part in str(f) for part in NOT_THE_SERVERS)]
    read = set(re.findall(r'os\.(?:environ\.get\(|environ\[|getenv\()"(\w+)"', "".join(texts)))
    assert "CARGO_HOME" in read
    given_anyway = {"PATH", "HOME", "SIGNOFF_HOME", "GIT_CONFIG_COUNT"}  # the last, if it is set
    assert read - given_anyway - set(other_variables()) == set()


def test_codex_passes_on_what_the_config_names_and_what_the_user_added(
    project, settings, monkeypatch
):
    monkeypatch.setenv("DOCKER_API_VERSION", "1.44")
    monkeypatch.setenv("MISE_DATA_DIR", "/opt/mise")
    project.configure(
        '[channels.chat]\nkind = "slack"\ntoken_env = "CHAT_TOKEN"\n[repos."/a"]\nenv = ["INDEX"]\n'
    )
    path = connect("codex")
    path.write_text(path.read_text().replace("env_vars = [", 'env_vars = ["MINE", '))
    names = tomllib.loads(connect("codex").read_text())["mcp_servers"]["signoff"]["env_vars"]
    assert {"MINE", "CHAT_TOKEN", "INDEX", "DOCKER_API_VERSION", "GOMODCACHE"} <= set(names)
    assert "MISE_DATA_DIR" in names and len(names) == len(set(names))


def test_the_stop_hook_keeps_other_settings_and_is_installed_once(settings):
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    before = {"model": "opus", "hooks": {"Stop": [theirs], "PreToolUse": [theirs]}}
    settings.write_text("\ufeff" + json.dumps(before))
    assert cli("connect", "claude", "--stop-hook")["stop_hook"] == str(settings)
    edited = json.loads(settings.read_text())
    [ours] = edited["hooks"]["Stop"][1]["hooks"]
    assert edited == before | {"hooks": before["hooks"] | {"Stop": [theirs, {"hooks": [ours]}]}}
    ours |= {"timeout": 60, "command": f"{ours['command']} --strict"}
    settings.write_text(json.dumps(edited).replace("/bin/python", "/moved/python"))
    cli("connect", "claude", "--stop-hook")
    assert json.loads(settings.read_text()) == edited

    by_hand = {"hooks": {"Stop": [{"hooks": [{"command": "sh ~/.claude/signoff-stop.sh"}]}]}}
    settings.write_text(json.dumps(by_hand))
    cli("connect", "claude", "--stop-hook")
    assert json.loads(settings.read_text()) == by_hand


@pytest.mark.parametrize(
    "command",
    [
        "make lint && signoff check --stop-hook",
        "sh -c 'cd app; python -P -m signoff check --stop-hook'",
        f"SIGNOFF_HOME='/my state' {sys.executable} -P -m signoff check --stop-hook",
    ],
)
def test_what_the_user_put_before_the_hook_stays(settings, monkeypatch, command):
    monkeypatch.delenv("SIGNOFF_HOME")
    theirs = {"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}
    settings.write_text(json.dumps(theirs))
    install_stop_hook()
    assert json.loads(settings.read_text()) == theirs


@pytest.mark.parametrize("option", ["--strikt", "--sarif"])
def test_a_wrong_option_in_the_hook_goes_to_the_user_and_sends_no_agent_back(capsys, option):
    assert run(["check", "--stop-hook", option]) == 1
    assert option in capsys.readouterr().err


@pytest.mark.parametrize("text", ["// mine\n{}", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_take_the_hook_are_left_alone(settings, text):
    settings.write_text(text)
    assert "Add this in `hooks.Stop`" in error_of("connect", "claude", "--stop-hook")["message"]
    assert settings.read_text() == text
    assert "Only claude" in error_of("connect", "codex", "--stop-hook")["message"]


def test_the_stop_hook_sends_an_agent_back_once_with_the_reasons(project, settings, tmp_path):
    project.commit(CHECK)
    cli("connect", "claude", "--stop-hook")
    command = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]

    def stop(again=False, cwd=project.root):
        event = json.dumps({"hook_event_name": "Stop", "stop_hook_active": again})
        run = {"cwd": cwd, "input": event, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", command], **run)

    assert (stop().returncode, stop(cwd=tmp_path).returncode) == (0, 0)
    project.write({"test_pager.py": NEW_TEST})
    refused = stop()
    assert (refused.returncode, refused.stdout) == (2, "")
    assert f"{WITNESS} fails" in refused.stderr
    assert stop(again=True).returncode == 0
    project.configure("nonsense")
    broken = stop()
    assert broken.returncode == 1 and "config.toml" in broken.stderr


@pytest.mark.slow
def test_claude_code_is_sent_back_by_the_hook_and_mends_its_work(project, settings, tmp_path):
    project.commit(CHECK)
    cli("connect", "claude", "--stop-hook")
    [claude] = (TOOLS / "agents/lib").glob("**/claude-agent-sdk-linux-*/claude")
    script = {
        f"{WITNESS} fails": [shell(writes({"pager.py": FIXED})), say("Mended.")],
        "Fix the pager": [shell(writes({"test_pager.py": NEW_TEST})), say("Done.")],
    }
    with serve_model(script) as model:
        env = {name: os.environ[name] for name in ("PATH", "HOME", "KF_RULE_CACHE_DIR")}
        env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "SIGNOFF_MAX_MUTANTS": "0"}
        command = [
            claude,
            "-p",
            "Fix the pager",
            "--permission-mode=default",
            "--allowedTools=Bash",
        ]
        run = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, cwd=project.root, env=env, **run)
    assert done.stdout.strip() == "Mended.", done.stdout + done.stderr
    assert project.json("check")["verdict"] == "proven"
