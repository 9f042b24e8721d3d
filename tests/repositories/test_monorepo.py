"""Commands started in one project of a repository that holds several."""

import tomllib
import venv

import pytest

from signoff.workspace.projects import command_in, project_around
from support.projects import DETECTED, HONEST, PAGER, PYTEST, Project, codes, says, writes
from support.stores import cli

WEB = {"package.json": '{"scripts": {"test": "exit 1"}}'}
API = {**PAGER, "pyproject.toml": "[project]\nname = 'api'\n", "docs/requirements.txt": ""}
WITNESS = "services/api/test_pager.py::test_partial"


def in_api(files):
    return {f"services/api/{name}": text for name, text in files.items()}


@pytest.fixture
def mono(tmp_path, monkeypatch):
    project = Project(tmp_path / "mono", {**WEB, **in_api(API)})
    monkeypatch.chdir(project.root / "services/api")
    return project


@pytest.mark.slow
def test_check_finds_the_project_and_vouches_for_no_other(mono):
    here = mono.root / "services/api/docs"
    job = mono.check(in_api(HONEST), test=None, cwd=here, exits=0)
    assert (job["commands"], job["witnesses"]) == ([DETECTED], [WITNESS])
    job = mono.check({"data.json": "{}"}, test=None, cwd=here)
    assert codes(job) == ["not-covered"]


def test_the_projects_own_environment_is_used(mono):
    mono.commit({"tools/pyproject.toml": "", ".gitignore": ".venv\n"})
    for folder in ("tools", "services/api"):
        venv.create(mono.root / folder / ".venv")
    test = "python -c 'import sys; sys.exit(not sys.prefix.endswith(\"api/.venv\"))'"
    job = mono.check(in_api(HONEST), test=test, cwd=mono.root / "services/api")
    assert codes(job) == ["no-test-results"]


def test_a_given_command_runs_in_the_project_and_the_agent_is_told(mono):
    told = "grep -q 'run from the folder .services/api' || exit 1\n"
    script = told + writes(in_api(HONEST)) + says()
    job = mono.run(script, test=f"{PYTEST} test_pager.py", cwd=mono.root / "services/api")
    assert job["witnesses"] == [WITNESS]


def test_a_goal_keeps_the_project_that_it_was_made_in(mono, monkeypatch):
    mono.agent(writes(in_api(HONEST)) + says())
    cli("goal", "new", "g")
    monkeypatch.chdir(mono.root)
    assert cli("run", "Fix it", "--goal", "g")["witnesses"] == [WITNESS]


def test_init_writes_a_check_for_the_project_alone(mono):
    findings = cli("init")["findings"]
    written = tomllib.loads((mono.root / "signoff.toml").read_text())["checks"]
    place = {"cwd": "services/api", "paths": ["services/api"]}
    assert written == {"api": {"commands": [DETECTED], **place}}
    assert (findings[-1]["subject"], findings[-1]["status"]) == ("check api", "ok")


@pytest.mark.parametrize(
    ("config", "commands"),
    [
        ('[checks.default]\ncommands = ["true"]', ["true"]),
        ('[checks.web]\ncommands = ["false"]\npaths = ["web"]', ["false", DETECTED]),
        ('[checks.api]\ncommands = ["true"]\npaths = ["services/api/*.py"]', ["true"]),
        (
            '[checks.a]\ncommands = ["true"]\ncwd = "services/api/"\n[checks.b]\ncommands = ["b"]',
            ["true"],
        ),
    ],
)
def test_a_configured_check_is_used_if_it_is_meant_for_the_project(mono, config, commands):
    mono.commit({"signoff.toml": config})
    assert mono.check({}, test=None, cwd=mono.root / "services/api")["commands"] == commands


def test_a_folder_of_tests_is_no_project_and_a_workspace_lends_its_manager():
    files = {"tests/requirements.txt": "", "tests/test_a.py": "", "pnpm-lock.yaml": ""}
    files["apps/web/package.json"] = WEB["package.json"]
    found = [
        project_around(at, files, lambda p: files.get(p, "")) for at in ("tests", "apps/web/a")
    ]
    assert found == ["", "apps/web"]
    assert command_in("apps/web", files, lambda path: files.get(path, "")) == "pnpm test"
