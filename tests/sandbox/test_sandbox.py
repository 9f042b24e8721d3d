"""What every sandbox must hold, for the agent and for the checks."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import socket
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from signoff.sandbox.base import Mount
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.run import run
from support.boxes import each_sandbox, make_box, shell, write_files, write_programs
from support.projects import HONEST, PYTEST, codes, eventually, writes

sandbox = each_sandbox()
NOBODY = 65534


def in_both(project, sandbox, script, *, config="", own_config="", **options):
    """Run a script as the agent and as the check. Gives what the agent and the next run printed."""
    marked = f"echo BEGIN; ({script}) 2>/dev/null; echo END\n"
    project.agent(f"echo AGENT; {marked}{writes(HONEST)}", config)
    with (project.home / "config.toml").open("a") as file:
        file.write(own_config)
    job = project.json("run", "Look", "--test", marked, "--sandbox", sandbox.name, **options)
    assert job["sandbox"] == sandbox.name
    log = project.signoff("logs", job["id"]).stdout.partition("AGENT\n")[2]
    agent, check, *_ = (part.partition("END\n")[0] for part in log.split("BEGIN\n")[1:])
    return agent, check


@pytest.fixture
def sleeper():
    """A command that stays for a while, and a function that lists its processes."""
    seconds = f"60.{random.SystemRandom().randrange(10**9)}"

    def alive():
        found = psutil.process_iter(["cmdline"])
        return [process for process in found if process.info["cmdline"] == ["sleep", seconds]]

    yield f"sleep {seconds}", alive
    for process in alive():
        process.kill()


def test_a_server_on_the_host_is_unreachable_and_loopback_inside_works(project, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"""python -c "if 1:
            import socket
            print(socket.socket().connect_ex({server.getsockname()}) == 0)
            own = socket.create_server((socket.gethostname(), 0))
            print(socket.socket().connect_ex(own.getsockname()) == 0)" """
        assert in_both(project, sandbox, probe) == ("False\nTrue\n",) * 2


def test_the_environment_is_clean_and_each_home_is_new(project, sandbox):
    script = 'ls -A "$HOME"; touch "$HOME/mine" && cat /proc/*/environ | grep -ac hunte[r]2'
    assert in_both(project, sandbox, script, env={"DB_PASSWORD": "hunter2"}) == ("0\n",) * 2


def test_the_users_files_and_signoffs_state_are_unseen(project, sandbox, tmp_path):
    home = tmp_path / "me"
    write_files(tmp_path, {"me/.ssh/id": "x", "me/notes": "x", "neighbour/file": "x"})
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "x", "draft.txt": "x"})
    hidden = [home / ".ssh", home / "notes", tmp_path / "neighbour", ".env", project.root / ".env"]
    state = ("config.toml", "signoff.db", "logins", "jobs/*/log", "jobs/other", "repos/*/*git")
    write_files(project.home, {"logins/a": "x", "jobs/other/tree/a": "x"})
    hidden += [project.root / "draft.txt", *(project.home / name for name in state)]
    if sandbox.name != "srt":  # it leaves the checkout in there, so the way to it exists
        hidden.append(project.home)
    script = f"ls -d pager.py draft.txt /etc/shadow {' '.join(map(str, hidden))}"
    # Even when PATH names the folders around them.
    env = {"HOME": str(home), "PATH": f"{os.environ['PATH']}:{home}:{tmp_path}:{project.root}"}
    assert in_both(project, sandbox, script, env=env) == ("pager.py\n",) * 2


def test_mounts_are_read_only_and_an_agents_own_are_kept_from_the_check(project, sandbox, tmp_path):
    write_files(tmp_path, {"shared/a": "shared\n", "own/a": "own\n"})
    script = f"cat {tmp_path}/*/a; touch {tmp_path}/shared/b {tmp_path}/own/b; echo $?"
    shared, own = (f'mounts = ["{tmp_path / name}"]' for name in ("shared", "own"))
    seen = in_both(project, sandbox, script, config=shared, own_config=own)
    assert seen == ("own\nshared\n1\n", "shared\n1\n")
    assert not list(tmp_path.glob("*/b"))


def test_a_checks_variables_act_only_inside(sandbox, tmp_path):
    """The loader obeys these, so a repository's `env` could otherwise run code on the host."""
    box = make_box(tmp_path)
    env = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded"), "ODD": "-a 'b'\n$c"}
    done = shell(sandbox, replace(box, env=box.env | env), 'printf %s "$ODD"')
    assert done.stdout.endswith(env["ODD"])
    assert not list(tmp_path.glob("loaded*"))


GREEDY = {
    "max_memory_mb = 60": "python -c 'import time; x = b\"x\" * 2**27; time.sleep(60)'",
    "max_processes = 12": "for i in $(seq 20); do (setsid sleep 60 &); done; sleep 60",
    "max_output_mb = 1": "yes 'a line' | head -c 3000000; sleep 60",
}


@pytest.mark.parametrize("limit", GREEDY)
def test_a_limit_stops_the_agent_and_the_check_and_names_its_key(project, sandbox, limit):
    config = f'sandbox = "{sandbox.name}"\n[limits]\n{limit}'
    agent = project.run(writes(HONEST) + GREEDY[limit], config=config, exits=1)
    check = project.check(HONEST, test=GREEDY[limit], exits=1)
    assert (agent["verdict"], agent["changed_files"]) == ("incomplete", sorted(HONEST))
    assert (check["verdict"], codes(check)) == ("rejected", ["check-over-limit"])
    for job in (agent, check):
        assert f"`{limit.split()[0]}`" in job["reasons"][0]["message"]


def test_memory_that_workers_share_counts_once(sandbox, tmp_path):
    forks = 'import os, time; x = b"x" * 2**26; os.fork(); os.fork(); time.sleep(1)'
    done = shell(sandbox, make_box(tmp_path, max_memory_mb=150), f"python -c '{forks}'")
    assert (done.breach, done.exit_code) == (None, 0)


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "/dev", ""])
def test_files_in_memory_cannot_pass_the_memory_limit(sandbox, tmp_path, folder):
    box = make_box(tmp_path, max_memory_mb=20)
    assert shell(sandbox, box, f"head -c 30000000 /dev/zero > {folder}/big").exit_code != 0


@pytest.mark.parametrize("ending", ["exit", "sleep 60"])
def test_nothing_is_left_when_a_run_returns(sandbox, tmp_path, ending):
    """A snapshot follows at once, so a straggler may not even be on its way out."""
    box = make_box(tmp_path, {"lock": ""})
    hold = 'import time; x = b"x" * 2**28; open("ready", "w"); time.sleep(60)'
    hold += f" # {tmp_path}"
    script = f"setsid flock -F lock python -c '{hold}' >/dev/null 2>&1 &"
    script += " until [ -e ready ]; do sleep 0.02; done; echo ready; read _"
    with sandbox.spawn(box, ["/bin/sh", "-c", f"{script}; {ending}"]) as process:
        assert process.stdout.readline() == b"ready\n"
        started = (
            each
            for each in psutil.process_iter(["cmdline"])
            if hold in (each.info["cmdline"] or [])
        )
        family = [*psutil.Process(process.pid).children(recursive=True), next(started)]
        process.stdin.close()
        if ending == "exit":
            process.wait()
    assert [member for member in family if _is_alive(member)] == []


@pytest.mark.slow
def test_nothing_outlives_a_stop_during_start_up(sandbox, tmp_path, sleeper):
    (sleep, alive), box, chance = sleeper, make_box(tmp_path), random.Random(0)
    shell(sandbox, box, "true")
    start_up = shell(sandbox, box, "true").seconds
    for _ in range(400 if sandbox.name == "bubblewrap" else 40):
        with sandbox.spawn(box, sleep.split()):
            time.sleep(chance.random() * start_up * 1.5)
        assert not alive()


def test_a_signal_to_its_own_group_stays_inside(sandbox, tmp_path):
    script = "trap '' TERM; kill 0; sleep 0.2; echo alive"
    done = shell(sandbox, make_box(tmp_path), script)
    assert (done.exit_code, done.stdout) == (0, "alive\n")


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("who", ["agent", "check"])
def test_nothing_outlives_a_killed_runner(project, sandbox, sleeper, who):
    sleep, alive = sleeper
    stay = f"(setsid {sleep} &); nohup {sleep} >/dev/null 2>&1 & {sleep}"
    script, test = (stay, "true") if who == "agent" else (writes(HONEST), stay)
    job = project.run(script, "--detach", "--sandbox", sandbox.name, test=test)
    eventually(lambda: len(alive()) == 3)
    os.kill(job["pid"], signal.SIGKILL)
    eventually(lambda: not alive(), seconds=10)


@pytest.mark.parametrize(
    "swap",
    [
        "ln -s {host}/made app",
        "ln -s {host} app",
        "mkdir app; ln -s {host}/made app/node_modules",
        "ln -s ../../../../../../../../../../oldroot{host} app",
        "touch app",
        "mkdir app; touch app/node_modules",
    ],
)
def test_what_stands_at_a_mount_point_creates_nothing_on_the_host(sandbox, tmp_path, swap):
    host = tmp_path / "host"
    host.mkdir()
    write_files(tmp_path, {"repo/app/node_modules/a/index.js": ""})
    box = make_box(tmp_path, {"app/package.json": "{}"})
    assert shell(sandbox, box, f"mv app moved && {swap.format(host=host)}").exit_code == 0
    assert shell(sandbox, box, "echo started").output == "started\n"
    assert not list(host.iterdir())


def test_a_committed_link_is_not_taken_for_dependencies(project, sandbox, tmp_path):
    write_files(tmp_path, {"private/diary": "x"})
    (project.root / "node_modules").symlink_to(tmp_path / "private")
    project.commit({})
    script = "rm node_modules; echo seen: $(ls node_modules)"
    assert in_both(project, sandbox, script) == ("seen:\n",) * 2


def test_an_unprivileged_user_is_isolated_too():
    """Not in a container: rootless podman needs an account with subordinate ids."""
    sandbox = choose_sandbox("bubblewrap")

    def attempt(folder):
        if os.getuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        os.environ.update(HOME=str(folder), PATH="/usr/bin:/bin")
        write_files(folder, {"diary": "x", "data/a": "a\n", "repo/node_modules/b": "b\n"})
        box = make_box(folder)
        box = replace(box, mounts=(*box.mounts, Mount(folder / "data", folder / "data")))
        script = "touch made node_modules/c ../data/c; cat ../diary ../data/a node_modules/b"
        (folder / "seen").write_text(shell(sandbox, box, script).stdout)

    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are private
        folder = Path(name)
        folder.chmod(0o777)
        child = multiprocessing.get_context("fork").Process(target=attempt, args=[folder])
        child.start()
        child.join()
        assert (folder / "seen").read_text() == "a\nb\n"
        assert (folder / "checkout/made").stat().st_uid != 0
        assert not list(folder.rglob("c"))


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with what a job needs, and no sandbox."""
    folder = tmp_path / "bare"
    folder.mkdir()
    for name in ("git", "sh", "cat", "mkdir", "dirname"):
        (folder / name).symlink_to(shutil.which(name))
    return folder


@pytest.mark.parametrize(
    ("bwrap", "cause"),
    [
        (None, "not installed"),
        ("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1", "No permissions"),
        ("damaged", "cannot start"),
    ],
)
def test_without_a_sandbox_work_is_refused_with_advice(project, bare_path, bwrap, cause):
    if bwrap:
        write_programs(bare_path, {"bwrap": ""})
        (bare_path / "bwrap").write_text(bwrap)
    env = {"PATH": str(bare_path)}
    for refusal in (project.run("", env=env, exits=2), project.check(HONEST, env=env, exits=2)):
        assert refusal["error"]["code"] == "no-sandbox"
        for part in (cause, "apt install bubblewrap", "--sandbox none"):
            assert part in refusal["error"]["message"]
    assert project.json("jobs") == []


def test_no_sandbox_is_on_the_record_and_still_keeps_variables_out(project, sleeper):
    sleep, alive = sleeper
    script = f'[ -z "$DB_PASSWORD" ] || exit 1\n{sleep} &\n{writes(HONEST)}'
    job = project.run(script, "--sandbox", "none", test=PYTEST, env={"DB_PASSWORD": "x"}, exits=0)
    assert job["sandbox"] == "none"
    assert "no sandbox" in job["warnings"][0]
    assert "Sandbox    none" in project.signoff("show", job["id"]).stdout
    assert project.git("status", "--porcelain") == ""
    assert not alive()


@pytest.mark.slow
def test_the_demo_runs_without_a_sandbox_and_says_so(project, bare_path):
    done = project.signoff("demo", "--json", env={"PATH": str(bare_path)})
    assert done.returncode == 0, done.stdout
    assert "No sandbox" in done.stderr
    assert [job["sandbox"] for job in json.loads(done.stdout)] == ["none"] * 3


def test_a_read_only_checkout_cannot_be_written(sandbox, tmp_path):
    box = replace(make_box(tmp_path, {"a.txt": "a"}), read_only=True)
    done = run(sandbox, box, ["sh", "-c", "echo b > a.txt || touch b.txt || cat a.txt"], timeout=60)
    assert done.stdout == "a"
