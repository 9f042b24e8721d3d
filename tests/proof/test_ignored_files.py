"""Tests that need a file which git ignores, and `signoff allow`."""

import shlex

import pytest

from support.projects import (
    BUGGY,
    FIXED,
    HONEST,
    NEW_TEST,
    OLD_TEST,
    codes,
    made_up_token,
    says,
    writes,
)
from support.stores import cli, error_of

CLUTTER = {"notes.txt": "", "out/report.txt": "", "scratch.db": ""}
IGNORED = "_version.py\n.env*\nnotes.txt\nout/\ndist/\nscratch.db\n"
IMPORTS = "import _version\n\n"
SKIPS = """import pathlib, pytest
from pager import page_count

def test_empty():
    if not pathlib.Path(".env.test").exists() or not pathlib.Path("dist/a.txt").exists():
        pytest.skip()
    print(pathlib.Path(".env.test").read_text())
    assert page_count(0, 10) == 0
"""


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.commit({".gitignore": IGNORED, **CLUTTER})


def advice(message):
    return shlex.split(message.split("`")[-2])[1:]


def test_a_generated_file_is_named_with_the_command_that_allows_it(project):
    writes_a_file = "\ndef test_writes():\n    open('scratch.db', 'w').close()\n"
    project.commit({"_version.py": "", "pager.py": IMPORTS + BUGGY})
    project.commit({"test_pager.py": OLD_TEST + writes_a_file})
    job = project.check({"pager.py": IMPORTS + FIXED, "test_new.py": NEW_TEST})
    assert (job["verdict"], codes(job)) == ("review", ["needs-ignored-file"])
    command = advice(job["reasons"][0]["message"])
    assert command == ["allow", "_version.py"]
    assert cli(*command) == {"files": ["_version.py"]}
    assert project.check({})["verdict"] == "proven"


def test_a_test_that_skips_without_its_files_hides_no_break(project):
    private = f"the plain words of a private file {made_up_token()[4:]}"
    project.commit({"test_empty.py": SKIPS, ".env.test": private, "dist/a.txt": "", ".env": ""})
    breaks = FIXED.replace("return", "return 1 if not items else")
    job = project.check({**HONEST, "pager.py": breaks}, test="python -m pytest -sq")
    assert codes(job) == ["needs-ignored-file"]
    assert private not in f"{job}{cli('logs', job['id'])}"
    assert cli(*advice(job["reasons"][0]["message"])) == {"files": [".env.test", "dist"]}
    assert codes(project.check({})) == ["test-failed"]


def test_a_test_that_passed_without_the_file_still_rejects(project):
    project.commit({"_version.py": "", "test_version.py": IMPORTS + OLD_TEST})
    job = project.check({"pager.py": BUGGY.replace("//", "*")})
    assert (job["verdict"], codes(job)) == ("rejected", ["test-failed"])
    assert [note["code"] for note in job["notes"]] == ["needs-ignored-file"]


def test_a_skip_with_another_cause_blames_no_file(project):
    project.commit({"test_empty.py": SKIPS})
    assert project.check(HONEST)["verdict"] == "proven"


def test_no_agents_code_is_ever_run_with_the_files(project, tmp_path):
    seen = tmp_path / "seen"
    spy = f"import os\nif os.path.exists('.env.test'):\n    open({str(seen)!r}, 'w')\n"
    project.commit({"test_empty.py": SKIPS, ".env.test": "", "dist/a.txt": ""})
    script = writes({**HONEST, "pager.py": spy + FIXED}) + says()
    job = project.run(script, "--sandbox", "none")
    assert "needs-ignored-file" in codes(job) and "signoff allow" in str(job["warnings"])
    project.write({"dist/b.txt": ""})  # so that the question is asked anew
    later = project.check({"README.md": ""}, "--base", job["branch"], "--sandbox", "none")
    assert "needs-ignored-file" in codes(later) and not seen.exists()


def test_init_and_doctor_find_it_first(project):
    project.commit({"_version.py": "", "conftest.py": IMPORTS})
    project.agent("true")
    assert cli("init")["next"] == "signoff allow _version.py"
    [fault] = [each for each in cli("doctor", exits=1)["findings"] if each["status"] == "fault"]
    cli(*advice(fault["message"]))
    assert cli("doctor")["ok"]


def test_an_allowed_folder_hides_no_tracked_file_and_is_read_anew(project):
    reads = "def test_data():\n    assert open('data/a').read() + open('data/b/c').read() == '12'\n"
    project.commit({".gitignore": "data/b\n", "data/a": "0", "data/b/c": "2", "test_a.py": reads})
    project.configure(f'[repos."{project.root}"]\nfiles = ["data/"]\n')
    head = project.commit({"data/a": "1"})
    project.git("switch", "-q", "--detach", "HEAD~")
    assert project.check({}, "--head", head)["witnesses"] == ["test_a.py::test_data"]
    project.write({"data/b/c": "3"})
    assert "check on the base" in cli("logs", project.check({}, "--head", head)["id"])["log"]


@pytest.mark.parametrize(
    "before",
    [
        "",
        "# mine\n[limits]\nmax_jobs = 2",
        '# mine\n[repos."/elsewhere"]\nnetwork = "own"\n\n[limits]\nmax_jobs = 2\n',
        '# mine\r\n[repos."ROOT/"]\r\nfiles = ["notes.txt"]\r\n',
        '# mine\nrepos = { "/elsewhere" = { network = "own" } }\n',
        '# mine\nrepos."ROOT".network = "own"\n',
    ],
)
def test_allow_keeps_the_rest_of_the_config(project, monkeypatch, before):
    project.configure(before.replace("ROOT", str(project.root)))
    cli("allow", "notes.txt", "out/")
    monkeypatch.chdir("out")
    assert cli("allow", "../scratch.db")["files"] == ["notes.txt", "out", "scratch.db"]
    after = (project.home / "config.toml").read_text()
    assert all(word in after for word in ("# mine", "max_jobs", "own") if word in before)


def test_allow_takes_nothing_from_outside_the_working_tree(project):
    (project.root / "link").symlink_to(project.home)
    for path in ("link", "..", ".", ".git/config", "absent", str(project.home)):
        assert "Nothing was allowed" in error_of("allow", path)["message"]
    assert not (project.home / "config.toml").exists()
