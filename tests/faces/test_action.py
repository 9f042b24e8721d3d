"""The action. No forge's runner can be installed, so its steps are run in a shell, as one would."""

import json
import os
import re
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml

from signoff.sandbox import apparmor
from support.paths import ROOT, TOOLS
from support.projects import FIXED, HONEST, PYTEST, WITNESS

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["name"]: step for step in ACTION["runs"]["steps"]}
SCHEMA = TOOLS / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
TITLE = '"; touch PWNED; $(touch PWNED) `touch PWNED` @ana'
SETTINGS = f"""\
[checks.default]
commands = [{json.dumps(f'test "$MODE" = ci && {PYTEST}')}]
env = {{ MODE = "ci" }}
"""


class Runner:
    """A workflow's job, in a clone as actions/checkout leaves it: with no local branch."""

    def __init__(self, project, temp):
        self.project, self.temp = project, temp
        temp.mkdir()
        project.commit({"signoff.toml": "[checks.default]\ncommands = ['false']\n"})
        project.commit({"README.md": "Pages\n"}, "Add a page\n\nSignoff-Job: 4k7tq2mz")
        self.target = project.commit({"signoff.toml": SETTINGS})
        project.git("update-ref", "refs/remotes/origin/main", self.target)
        project.git("checkout", "-q", "--detach")
        project.git("branch", "-D", "main")

    def open_pull(self, files, base="main"):
        self.project.git("checkout", "-q", self.target)
        head = {"sha": self.project.commit(files)}
        pull = {"title": TITLE, "body": "::error::Hi", "base": {"ref": base}, "head": head}
        (self.temp / "event").write_text(json.dumps({"pull_request": pull}))

    def step(self, name, env=None, **inputs):
        given = {key: each["default"] for key, each in ACTION["inputs"].items()} | inputs
        own = {
            key: given[re.fullmatch(r"\${{ inputs\.(\w+) }}", value)[1]]
            for key, value in STEPS[name].get("env", {}).items()
        }
        files = {"EVENT_PATH": "event", "OUTPUT": "output", "STEP_SUMMARY": "summary"}
        own |= {f"GITHUB_{key}": str(self.temp / file) for key, file in files.items()}
        own |= {"RUNNER_TEMP": str(self.temp), "GITHUB_ACTION_PATH": str(ROOT)}
        for file in ("output", "summary"):
            (self.temp / file).write_text("")
        assert "${{" not in STEPS[name]["run"]
        bash = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c"]
        options = {"cwd": self.project.root, "capture_output": True, "text": True}
        return subprocess.run(
            [*bash, STEPS[name]["run"]], env=os.environ | own | (env or {}), **options
        )

    def read(self, name):
        return (self.temp / name).read_text()


@pytest.fixture
def runner(project, tmp_path):
    return Runner(project, tmp_path / "temp")


@pytest.fixture
def installed(runner):
    (runner.temp / "signoff-venv").symlink_to(sys.prefix)
    return runner


def test_review_fails_by_default_and_the_target_chooses_the_check(installed):
    installed.open_pull({"pager.py": FIXED, "signoff.toml": "checks.default.commands = ['true']"})
    done = installed.step("Judge")
    assert (done.returncode, installed.read("output")) == (3, "verdict=review\n"), done.stdout
    summary = installed.read("summary")
    assert summary.startswith("### Review: The change")
    assert "$MODE" in summary and "1 tests passing" in summary
    assert not list(installed.temp.parent.rglob("PWNED"))
    assert re.fullmatch(r"(?s)::stop-commands::(\w+)\n.*REVIEW.*\n::\1::\n", done.stdout)
    jsonschema.validate(json.loads(installed.read("signoff.sarif")), json.loads(SCHEMA.read_text()))


@pytest.mark.slow
def test_an_agents_branch_chooses_no_check_even_as_the_target(installed):
    project = installed.project
    lax = {"signoff.toml": "checks.default.commands = ['true']"}
    installed.target = project.commit(lax, "Relax\n\nSignoff-Job: 5k7tq2mz")
    installed.open_pull({"pager.py": FIXED}, base="signoff/5k7tq2mz")
    project.git("update-ref", "refs/remotes/origin/signoff/5k7tq2mz", installed.target)
    project.git("update-ref", "refs/remotes/pull/5/merge", "HEAD")
    installed.step("Judge")
    assert "$MODE" in installed.read("summary")


def test_what_cannot_be_judged_fails_with_its_fix(installed):
    def refusal(**inputs):
        done = installed.step("Judge", **{"review": "pass"} | inputs)
        assert (done.returncode, installed.read("output")) == (2, "")
        return installed.read("summary") + done.stdout

    (installed.temp / "event").write_text("{}")
    assert "`pull_request`" in refusal()
    installed.open_pull(HONEST)
    assert "fail or pass" in refusal(review="true")
    assert "No check is named `other`" in refusal(check="other")
    (installed.project.root / ".git/shallow").write_text(f"{installed.target}\n")
    assert "fetch-depth: 0" in refusal()


@pytest.mark.parametrize(
    ("fault", "commands"),
    [("", ()), ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", apparmor.COMMANDS)],
)
def test_apparmor_is_told_to_allow_bubblewrap_only_if_it_stops_it(runner, fault, commands):
    """This machine has no AppArmor, so the programs are stand-ins, and PATH has no others."""
    programs = {"id": "echo 1001", "sudo": 'echo sudo "$@"'}
    programs["bwrap"] = f"echo '{fault}' >&2; exit {int(bool(fault))}"
    for name, script in programs.items():
        (runner.temp / name).write_text(f"#!/bin/sh\n{script}\n")
        (runner.temp / name).chmod(0o755)
    done = runner.step("Install the sandbox", {"PATH": str(runner.temp)})
    assert (done.returncode, tuple(done.stdout.splitlines()[1:])) == (0, commands)


@pytest.mark.slow
def test_all_steps_install_signoff_and_give_each_verdict(runner):
    def judge(files, **inputs):
        runner.open_pull(files)
        return runner.step("Judge", **inputs).returncode, runner.read("output").strip()

    runner.open_pull({"venv.py": "open('PWNED', 'w')", "pip.py": "open('PWNED', 'w')"})
    for name in ("Install the sandbox", "Install Signoff"):
        done = runner.step(name)
        assert done.returncode == 0, done.stdout + done.stderr
    assert not (runner.project.root / "PWNED").exists()
    assert judge(HONEST) == (0, "verdict=proven") and WITNESS in runner.read("summary")
    assert judge({"README.md": "Pages, counted\n"}) == (0, "verdict=proven")
    assert judge({"pager.py": FIXED}, review="pass") == (0, "verdict=review")
    red = {"test_a b.py": "\n\ndef test_red():\n    assert 1 == 2\n"}
    assert judge(red, review="pass") == (1, "verdict=rejected")
    [result] = json.loads(runner.read("signoff.sarif"))["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("test-failed", "error")
    place = {"artifactLocation": {"uri": "test_a%20b.py"}, "region": {"startLine": 3}}
    assert result["locations"] == [{"physicalLocation": place}]


@pytest.mark.slow
def test_actionlint_passes_the_action_and_the_recipe(project):
    """It reads the steps only of a workflow, so the action's are also put in one."""
    recipe = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/sharing.md").read_text())[1]
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": list(STEPS.values())}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    files = {
        "recipe.yml": recipe.replace("OWNER/signoff@main", "./"),
        "steps.yml": yaml.dump(steps),
    }
    project.write({f".github/workflows/{name}": text for name, text in files.items()})
    shutil.copy(ROOT / "action.yml", project.root)
    tools = TOOLS / "actionlint/bin"
    assert (tools / "shellcheck").exists(), "actionlint is missing. Run `make test-slow`."
    command = [tools / "actionlint", f"-shellcheck={tools / 'shellcheck'}"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
