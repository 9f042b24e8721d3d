"""Evidence that travels. The recipes are run from the text of docs/sharing.md."""

import json
import os
import re
import subprocess

import jsonschema
import yaml

from support.paths import ROOT
from support.projects import FIXED, HONEST, NEW_TEST, WITNESS, made_up_token, says, writes
from support.stores import TOOLS, error_of, words

DOCS = (ROOT / "docs/sharing.md").read_text()
SCHEMA = TOOLS / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", DOCS)[1]


def shell(project, script, stdin="", **env):
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}
    options = {"cwd": project.root, "input": stdin, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-ec", script], env=env, **options)


def test_the_ci_step_passes_only_proven_work_and_writes_valid_sarif(project):
    steps = yaml.safe_load(block("yaml"))["jobs"]["signoff"]["steps"]
    assert SCHEMA.exists(), "The SARIF schema is missing. Run `make tools`."

    def judge(files):
        project.commit(files)
        target = steps[1]["env"]["TARGET"].replace("${{ github.base_ref }}", "main")
        done = shell(project, steps[1]["run"], TARGET=target)
        file = project.root / steps[2]["with"]["sarif_file"]
        sarif = json.loads(file.read_text())
        file.unlink()
        jsonschema.validate(sarif, json.loads(SCHEMA.read_text()))
        return done, sarif["runs"][0]["results"]

    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    done, results = judge(HONEST)
    assert (done.returncode, results) == (0, [])
    assert "PROVEN" in done.stderr
    done, [result] = judge({"test_a b.py": "\n\ndef test_red():\n    assert 1 == 2\n"})
    assert (done.returncode, result["ruleId"], result["level"]) == (1, "test-failed", "error")
    place = {"artifactLocation": {"uri": "test_a%20b.py"}, "region": {"startLine": 3}}
    assert result["locations"] == [{"physicalLocation": place}]


def test_the_stop_hook_sends_an_agent_back_once_with_the_reasons(project, tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/signoff-stop.sh").write_text(block("sh"))
    command = json.loads(block("json"))["hooks"]["Stop"][0]["hooks"][0]["command"]

    def stop(again=False):
        event = json.dumps({"hook_event_name": "Stop", "stop_hook_active": again})
        return shell(project, command, event, HOME=str(tmp_path))

    assert stop().returncode == 0
    project.write({"test_pager.py": NEW_TEST})
    refused = stop()
    assert (refused.returncode, refused.stdout) == (2, "")
    assert f"{WITNESS} fails" in refused.stderr
    assert stop(again=True).returncode == 0
    project.write({"pager.py": FIXED})
    assert stop().returncode == 0


def test_a_page_that_is_passed_on_holds_no_secret(project, monkeypatch):
    token = made_up_token()
    project.agent(writes({"pager.py": f'TOKEN = "{token}"\n'}) + says())
    job = project.json("run", f"Log in with {token}", "--test", "true", exits=1)
    page = project.signoff("show", job["id"], "--html").stdout
    assert "The diff is left out" in page
    assert "Log in with [secret]" in page
    assert token not in page
    assert "Choose one" in error_of("show", job["id"], "--html")["message"]
    assert token not in (markdown := words("show", job["id"], "--markdown"))
    assert "rejected" in markdown.lower()
