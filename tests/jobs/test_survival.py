"""Jobs outlive kills, interrupts, races and full disks."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from support.mishaps import (
    EDIT,
    HANGS,
    PLAIN_USER,
    diff,
    hanging,
    intercepted_git,
    kill_runner,
    quick,
    small_disk,
    spawn,
    under,
    wait_for_log,
)
from support.projects import FIXED, HONEST, PYTEST, codes, eventually, writes
from support.speeds import slow

# The git command that each phase runs.
PHASES = {
    "prepare": "*/checkout.draft/*read-tree*",
    "snapshot": "*write-tree*",
    "commit": "*commit-tree*",
    "export": "*unpack-objects*",
    "branch": "*update-ref*heads/signoff/*",
}


def stalled(project, tmp_path, phase):
    env = intercepted_git(tmp_path / "shim", PHASES[phase], "sleep 600")
    job = quick(project, EDIT, "--detach", env=env)
    eventually((tmp_path / "shim/reached").exists)
    return job


def on_branch(project, job, path="pager.py"):
    return project.git("show", f"{job['branch']}:{path}") + "\n"


@pytest.mark.parametrize("phase", ["commit", *slow("prepare", "snapshot")])
def test_a_runner_killed_between_steps_reads_incomplete_and_resumes(project, tmp_path, phase):
    job = stalled(project, tmp_path, phase)
    kill_runner(job["pid"])
    dead = project.json("show", job["id"])
    assert (dead["verdict"], codes(dead), dead["pid"]) == ("incomplete", ["interrupted"], None)
    assert (b"per_page - 1" in diff(project, job)) == (phase != "prepare")
    assert project.branches() == ["main"]
    assert on_branch(project, project.json("resume", job["id"], exits=3)) == FIXED


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_runner_killed_at_work_keeps_the_edits_for_the_next_round(project, sandbox):
    script = HANGS if sandbox == "bubblewrap" else HANGS.replace("setsid ", "")
    job = quick(project, script, "--detach", "--sandbox", sandbox)
    wait_for_log(project, job["id"], "edited")
    kill_runner(job["pid"])
    [dead] = project.json("jobs")
    assert (dead["verdict"], dead["changed_files"]) == ("incomplete", ["pager.py"])
    resumed = project.json("resume", job["id"], "--message", "Finish up", exits=3)
    assert on_branch(project, resumed) == FIXED  # the second round wrote nothing
    assert [(each["verdict"], each["message"]) for each in resumed["rounds"]] == [
        ("incomplete", None),
        ("review", "Finish up"),
    ]


def test_a_runner_killed_in_the_check_keeps_the_edits(project):
    on_the_base = "grep -q 'per_page - 1' pager.py || exit 0"
    job = project.run(
        EDIT, "--detach", test=f"{on_the_base}; echo checking; setsid sleep 600 & sleep 600"
    )
    wait_for_log(project, job["id"], "\nchecking")
    kill_runner(job["pid"])
    assert codes(project.json("wait", job["id"], exits=1)) == ["interrupted"]
    assert b"per_page - 1" in diff(project, job)
    assert not (project.home / "jobs" / job["id"] / "scratch").exists()


@pytest.mark.parametrize("phase", ["export", "branch"])
def test_a_verdict_that_was_stored_before_the_kill_gets_its_branch(project, tmp_path, phase):
    job = stalled(project, tmp_path, phase)
    kill_runner(job["pid"])
    readers = [spawn(project, "show", job["id"], "--json") for _ in range(2)]
    first, second = (json.loads(reader.communicate()[0]) for reader in readers)
    assert first == second
    assert (first["verdict"], on_branch(project, first)) == ("review", FIXED)
    project.git("fsck", "--strict")


def test_a_runner_that_cannot_start_names_its_log(project, tmp_path):
    crash = "import sys\nif 'signoff.runner.main' in sys.orig_argv: sys.exit('No start')\n"
    (tmp_path / "sitecustomize.py").write_text(crash)
    job = quick(project, env={"PYTHONPATH": str(tmp_path)}, exits=1)
    assert "runner.log" in job["reasons"][0]["message"]


@pytest.mark.slow
def test_a_later_round_moves_the_branch_only_while_the_user_leaves_it_alone(project):
    first = quick(project, "echo more >> notes.txt")
    second = project.json("resume", first["id"], exits=3)
    assert second["branch"] == first["branch"]
    assert project.git("rev-parse", f"{first['branch']}^") == first["commit"]

    project.git("switch", "-q", first["branch"])
    third = project.json("resume", first["id"], exits=3)
    assert third["branch"] == f"{first['branch']}-3"
    assert project.git("rev-parse", "HEAD") == second["commit"]

    project.git("switch", "-q", third["branch"])
    mine = project.commit({"mine.txt": "mine"})
    project.git("switch", "-q", "main")
    fourth = project.json("resume", third["branch"], exits=3)
    assert project.git("rev-parse", third["branch"]) == mine
    assert on_branch(project, fourth, "notes.txt") == "more\n" * 4

    project.git("-c", "sequence.editor=echo break >", "rebase", "-qi", "main", fourth["branch"])
    assert project.json("resume", first["id"], exits=3)["branch"] == f"{first['branch']}-5"


@pytest.mark.slow
def test_resuming_proven_work_that_needs_nothing_adds_no_commit(project):
    first = project.run(writes(HONEST), exits=0)
    again = project.json("resume", first["id"], exits=0)
    assert (again["commit"], again["branch"]) == (first["commit"], first["branch"])


def test_a_resume_that_could_not_start_is_refused(project):
    job = quick(project, "true", exits=1)
    project.agent("true", 'mounts = ["/no/such/folder"]')
    assert project.json("resume", job["id"], exits=2)["error"]["code"] == "bad-config"
    project.agent("true")
    moved = project.root.rename(project.root.with_name("moved"))
    assert project.json("resume", job["id"], cwd=moved, exits=2)["error"]["code"] == "base-gone"
    assert len(project.json("show", job["id"], cwd=moved)["rounds"]) == 1


def test_the_job_outlives_its_terminal(project):
    project.agent(f"sleep 1\n{EDIT}")
    with spawn(project, "run", "Fix it", "--test", "true") as command:
        job_id = command.stderr.readline().split()[0]
        os.killpg(command.pid, signal.SIGKILL)
    assert on_branch(project, project.json("wait", job_id, exits=3)) == FIXED


def test_a_command_killed_while_it_plans_leaves_nothing_in_the_way(project, tmp_path):
    project.agent(EDIT)
    env = intercepted_git(tmp_path / "shim", "*fetch*", "sleep 600")
    with spawn(project, "run", "Fix it", env={**os.environ, **env}) as command:
        eventually((tmp_path / "shim/reached").exists)
        os.killpg(command.pid, signal.SIGKILL)
    next(project.home.glob("repos/*/objects.git")).joinpath("shallow.lock").touch()
    assert project.json("jobs") == []
    quick(project, exits=3)


def test_ctrl_c_in_a_terminal_leaves_the_job_running_and_says_so(project):
    project.agent(HANGS)
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = spawn(
        project,
        *("run", "Fix it", "--test", "true"),
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: os.login_tty(os.dup(terminal)),
        **streams,
    )
    os.close(terminal)
    shown = b""
    while b"is working" not in shown:
        shown += os.read(screen, 4096)
    os.write(screen, b"\x03")
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as rest:
        while data := rest.read(4096):
            shown += data
    [job] = project.json("jobs")
    project.json("cancel", job["id"])
    assert (command.wait(), job["state"]) == (130, "running")
    after_spinner = shown.rpartition(b"\x1b[?25h")[2]  # which gives the cursor back
    assert f"Job {job['id']} is still running".encode() in after_spinner
    assert b"\x1b[?25h" in shown
    assert b"\x1b[?25l" not in after_spinner


def test_ctrl_c_stops_a_check_and_it_can_be_resumed(project, tmp_path):
    (tmp_path / "gate").mkdir()
    project.configure(f'mounts = ["{tmp_path}/gate"]')
    project.write({"pager.py": FIXED})
    test = f"test -e {tmp_path}/gate/open || sleep 600; grep -q 'per_page - 1' pager.py"
    with spawn(project, "check", "--test", test, "--json") as command:
        job_id = command.stderr.readline().split()[0]
        os.killpg(command.pid, signal.SIGINT)
        error = json.loads(command.communicate()[0])["error"]
    assert (command.returncode, error["code"]) == (130, "interrupted")
    assert f"Job {job_id} was stopped" in error["message"]
    (tmp_path / "gate/open").touch()
    project.git("restore", ".")  # it judges the snapshot that it took
    assert project.json("resume", job_id, exits=3)["changed_files"] == ["pager.py"]


def at_once(project, count, *args):
    commands = [spawn(project, *args, "--json") for _ in range(count)]
    answers = [json.loads(command.communicate()[0]) for command in commands]
    return sorted(zip((c.returncode for c in commands), answers, strict=True), key=lambda a: a[0])


@pytest.mark.slow
def test_eight_jobs_at_once_on_a_fresh_home(project):
    project.agent("mktemp -p . new.XXXXXX", "[limits]\nmax_jobs = 8")
    answers = at_once(project, 8, "run", "Add a file", "--test", "true")
    assert [(code, len(job["changed_files"])) for code, job in answers] == [(3, 1)] * 8
    assert len({job["snapshot"] for _, job in answers}) == 8
    assert len(project.branches()) == 9
    project.git("fsck", "--strict")


@pytest.mark.parametrize("setting", ["limits.max_jobs", "agents.script.max_concurrent"])
def test_a_limit_holds_in_a_race_and_a_dead_job_frees_its_place(project, setting):
    project.configure(
        f'agents.script.kind = "command"\nagents.script.command = ["sleep", "600"]\n{setting} = 2'
    )
    start = ("run", "Wait", "--test", "true", "--detach")
    answers = at_once(project, 5, *start)
    assert [code for code, _ in answers] == [0, 0, 4, 4, 4]
    assert setting in answers[-1][1]["error"]["message"]
    assert len(list(project.home.glob("jobs/*"))) == 2
    killed, other = (job for _, job in answers[:2])
    kill_runner(killed["pid"])
    third = project.json(*start, exits=0)
    assert project.json("resume", killed["id"], exits=4)["error"]["code"] == "at-capacity"
    for job in (other, third):
        project.json("cancel", job["id"])


@pytest.mark.slow
def test_of_two_resumes_at_once_one_starts(project):
    job = hanging(project)
    project.json("cancel", job["id"])
    assert [code for code, _ in at_once(project, 2, "resume", job["id"], "--detach")] == [0, 4]
    assert len(project.json("cancel", job["id"])["rounds"]) == 2


@pytest.mark.parametrize("moment", ["plan", "commit", *slow("prepare", "work", "snapshot", "test")])
def test_a_full_disk_is_named_and_loses_nothing(project, tmp_path, moment):
    fill = "{ cat /dev/zero > %s; } 2> /dev/null"
    agent = EDIT + (f"{fill % 'filler'}; exit 1" if moment == "work" else "")
    project.agent(agent)
    config = (project.home / "config.toml").read_text()
    pattern = {"plan": "*fetch*", **PHASES}.get(moment, "never")
    env = intercepted_git(tmp_path / "shim", pattern, fill % f"{project.home}/filler")
    test = f"[ -e again ] || {{ {fill % 'filler'}; exit 1; }}" if moment == "test" else "true"
    with small_disk(project.home, "8m") as (enter, home):
        (home / "config.toml").write_text(config)
        prefix = [*enter, "env", f"PATH={env['PATH']}"]
        code, job = under(prefix, project, "run", "Fix it", "--test", test)
        for filler in [*home.glob("filler"), *home.glob("jobs/*/checkout/tree/filler")]:
            filler.unlink()
        if moment == "plan":
            assert (code, job["error"]["code"]) == (4, "disk-full")
            assert under(enter, project, "run", "Fix it", "--test", test)[0] == 3
            return
        assert (code, codes(job)[0]) == (1, "disk-full")
        patch = under(enter, project, "diff", job["id"])[1]["patch"]
        assert ("per_page - 1" in patch) == (moment != "prepare")
        project.agent(f"touch again\n{EDIT}")
        (home / "config.toml").write_text((project.home / "config.toml").read_text())
        assert on_branch(project, under(enter, project, "resume", job["id"])[1]) == FIXED


def test_a_full_disk_under_the_repository_keeps_the_work(project, tmp_path):
    project.agent(EDIT)
    source, project.root = project.root, tmp_path / "disk/pager"
    with small_disk(tmp_path / "disk", "2m") as (enter, disk):
        subprocess.run(["cp", "-r", source, disk], check=True)
        subprocess.run(f"cat /dev/zero > {disk}/filler", shell=True, capture_output=True)
        code, job = under(enter, project, "run", "Fix it", "--test", "true")
        assert (code, codes(job), job["branch"]) == (1, ["not-recorded"], None)
        assert "The disk is full" in job["reasons"][0]["message"]
        (disk / "filler").unlink()
        assert under(enter, project, "resume", job["id"])[1]["branch"]


@pytest.mark.slow
def test_a_plain_user_gets_work_that_the_agent_locked_away(project):
    locks = """
        mkdir -p deep/er/.git; echo kept > deep/er/note.md; touch deep/er/.git/HEAD
        chmod 000 pager.py deep/er/note.md deep/er/.git deep/er deep .
    """
    project.agent(writes(HONEST) + locks)
    test = f"{PYTEST} && mkdir -p ~/a/b left/c && chmod 000 ~/a left *.py"
    code, job = under(PLAIN_USER, project, "run", "Fix it", "--test", test)
    assert (code, job["reasons"]) == (0, [])
    assert on_branch(project, job, "deep/er/note.md") == "kept\n"
    assert not (project.home / "jobs" / job["id"] / "scratch").exists()


def test_a_plain_user_is_told_what_is_read_only(project):
    project.agent(EDIT)
    for folder in (project.home, project.root / ".git/objects"):
        folder.chmod(0o555)
        code, answer = under(PLAIN_USER, project, "run", "Fix it", "--test", "true")
        folder.chmod(0o755)
        assert (code, answer["error"]["code"]) == (2, "no-access")
