"""Wrong usage and input past a limit: one clear error, the right exit code, nothing started."""

import json
import os

import pytest

from signoff.api import Signoff, SignoffError
from signoff.cli import main
from signoff.runner import log
from support.mishaps import EDIT, diff, quick, under
from support.projects import codes

AGENTS = """default_agent = "script"
agents.script = {kind = "command", command = ["true"]}
agents.absent = {kind = "codex", command = ["no-such-program"]}
agents.mistyped = {kind = "command", command = ["/no/such/program"]}
agents.unmounted = {kind = "command", command = ["true"], mounts = ["/no/such/folder"]}
"""
JOB_COMMANDS = ("show", "diff", "logs", "wait", "cancel", "resume", "apply")
MISTAKES = [
    ("", "usage", "--json"),
    ("rnu", "usage", "rnu"),
    ("run", "usage", "TASK"),
    ("run|  ", "usage", "empty"),
    ("run|Fix|it", "usage", "extra argument"),
    ("run|Fix|--tset|true", "usage", "--test"),
    ("run|Fix|--test|true|--check|unit", "usage", "either"),
    ("run|Fix|--test|", "usage", "a command"),
    ("run|Fix|--sandbox|jail", "usage", "bubblewrap"),
    ("run|Fix|--timeout|soon", "bad-duration", "90s"),
    ("run|Fix|--agent|scirpt", "unknown-agent", "`script`"),
    ("run|Fix|--agent|absent", "no-agent", "npm install"),
    ("run|Fix|--agent|mistyped", "no-agent", "/no/such/program"),
    ("run|Fix|--agent|unmounted", "bad-config", "/no/such/folder"),
    ("run|Fix|--base|--all", "unknown-ref", "--all"),
    ("run|Fix|--base|", "unknown-ref", "git log"),
    ("run|Fix|--base|HEAD~|--include-dirty", "usage", "--base"),
    ("check|--head|caf\udce9", "unknown-ref", "caf\\udce9"),
    ("check|--head|HEAD:pager.py", "unknown-ref", "not a commit"),
    ("jobs|--limit|0", "usage", "--limit"),
    ("show|%", "unknown-job", "signoff jobs"),
    ("show|", "unknown-job", "signoff jobs"),
    *((f"{command}|nothing", "unknown-job", "signoff jobs") for command in JOB_COMMANDS),
]


@pytest.fixture
def error_of(project, monkeypatch, capsys):
    """Runs the command line in this process, which is enough for what starts nothing."""
    project.configure(AGENTS)
    monkeypatch.chdir(project.root)

    def run(*args, exits=2):
        assert main.run([*args, "--json"]) == exits
        error = json.loads(capsys.readouterr().out)["error"]
        assert list(project.home.glob("jobs/*")) == []
        return error

    return run


@pytest.mark.parametrize(("line", "code", "words"), MISTAKES, ids=ascii)
def test_wrong_usage(project, error_of, line, code, words):
    project.commit({})
    error = error_of(*(line.split("|") if line else []))
    assert error["code"] == code
    assert words in error["message"]


def test_errors_go_to_standard_error_without_json(project):
    done = project.signoff("show", "\x1b]0;title\x07")
    assert (done.returncode, done.stdout) == (2, "")
    assert "There is no job `\\x1b]0;title\\x07`" in done.stderr
    assert json.loads(project.signoff("--json", "jobs").stdout) == []
    assert project.signoff("run", "--help").returncode == 0


def test_a_broken_set_up(project, error_of, monkeypatch, tmp_path):
    project.configure("")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert error_of("run", "Fix", "--agent", "codex")["code"] == "no-agent"
    assert "Install one" in error_of("run", "Fix")["message"]
    with monkeypatch.context() as patch:
        patch.setenv("SIGNOFF_HOME", str(project.home / "config.toml"))
        assert error_of("jobs")["code"] == "no-access"
    monkeypatch.setenv("PATH", "")
    assert error_of("jobs")["code"] == "no-git"
    (tmp_path / "deleted").mkdir()
    monkeypatch.chdir(tmp_path / "deleted")
    (tmp_path / "deleted").rmdir()
    assert error_of("jobs")["code"] == "no-folder"


def test_a_bug_names_a_log(error_of, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(Signoff, "jobs", lambda *_, **__: 1 / 0)
    message = error_of("jobs", exits=70)["message"]
    [file] = tmp_path.glob("signoff-*.log")
    assert str(file) in message
    assert "ZeroDivisionError" in file.read_text()


@pytest.mark.parametrize(
    "wrong", [{"expect": "magic"}, {"timeout": float("inf")}, {"sandbox": "jail"}, {"accept": [1]}]
)
def test_a_program_cannot_store_a_job_that_could_not_be_read(project, wrong):
    project.configure(AGENTS)
    signoff = Signoff(project.root)
    with pytest.raises(SignoffError, match=next(iter(wrong))):
        signoff.start("Fix", **wrong)
    assert signoff.jobs() == []


def test_a_task_may_be_a_megabyte_and_an_endless_one_is_refused(project):
    project.agent(f"wc -c; {EDIT}")
    task = "Fix it\n" + "word " * 199_000
    job = project.json("run", "-", "--test", "true", stdin=task, exits=3)
    assert job["task"] == task.strip()
    endless = ["sh", "-c", 'yes | "$@"', "sh"]
    for args in (["run", "-"], ["check", "--task", "-"], ["resume", job["id"], "--message", "-"]):
        code, answer = under(endless, project, *args)
        assert (code, answer["error"]["code"]) == (2, "task-too-large")


def test_a_huge_file_is_refused_unread_and_the_rest_of_the_work_is_kept(project, error_of):
    with (project.root / "huge.bin").open("wb") as file:
        file.truncate(2**40)  # reading a terabyte would outlast the test
    for args in (["check"], ["run", "Fix", "--include-dirty"]):
        assert "The largest is huge.bin" in error_of(*args)["message"]
    project.write({"huge.bin": None})

    job = quick(project, f"rm huge.bin && exit 0; {EDIT}truncate -s 1T huge.bin", exits=1)
    assert codes(job) == ["change-too-large"]
    kept = project.home / "jobs" / job["id"] / "checkout/tree"
    assert str(kept) in project.json("diff", job["id"], exits=2)["error"]["message"]
    assert project.json("resume", job["id"], exits=3)["changed_files"] == ["pager.py"]
    assert b"per_page - 1" in diff(project, job)


def test_the_limit_is_on_the_change_and_not_on_the_repository(project):
    with (project.root / "large.bin").open("wb") as file:
        file.truncate(101 * 2**20)
    project.commit({})
    assert quick(project, EDIT, exits=3)["changed_files"] == ["pager.py"]


@pytest.mark.parametrize(("name", "count"), [("part{}.py", 5), ("data{}.txt", 60)])
def test_what_a_change_removes_counts_toward_its_limits(project, name, count):
    names = [name.format(number) for number in range(count)]
    project.commit({name: name.ljust(1_800_000, "#") for name in names})
    project.write(dict.fromkeys(names))
    assert codes(project.json("check", "--test", "true", exits=1)) == ["change-too-large"]


def test_more_source_than_can_be_parsed_at_once_is_refused(project):
    project.write({f"part{number}.py": "#" * 1_800_000 for number in range(5)})
    job = project.json("check", "--test", "true", exits=1)
    assert codes(job) == ["change-too-large"] and "9 MB of source" in job["reasons"][0]["message"]


def test_too_many_files_are_refused(project, error_of):
    for number in range(20_001):
        (project.root / str(number)).touch()
    assert "20,001 files" in error_of("check")["message"]


@pytest.mark.slow
def test_a_job_goes_on_when_its_log_is_full(project):
    job = quick(project, "seq 100000", exits=1)
    file = project.home / "jobs" / job["id"] / "log"
    os.truncate(file, log.MAX_BYTES - 1000)
    project.agent(f"seq 100000; {EDIT}")
    project.json("resume", job["id"], exits=3)
    with file.open() as text:
        text.seek(log.MAX_BYTES - 1000)
        end = text.read()
    assert end.endswith(log.FULL)
    assert len(end) < 1000 + len(log.FULL)
