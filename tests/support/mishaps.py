"""Real mishaps for jobs: processes to kill, a git that stalls, a small disk, a plain user."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil

from support.projects import FIXED, eventually, writes

SIGNOFF = [sys.executable, "-P", "-m", "signoff"]
EDIT = writes({"pager.py": FIXED})
# It edits and hangs, unless the brief holds a message that lets it end.
HANGS = f"grep -q Finish && exit 0\n{EDIT}echo edited\nsetsid sleep 600 & sleep 600"
# The same files, seen as a user whose id is not 0 and who has no capability.
PLAIN_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def quick(project, script=EDIT, *args, **options):
    """A job with an instant check, which makes `review` its best verdict."""
    return project.run(script, *args, test="true", **options)


def hanging(project, **options):
    """A running job whose agent has made its edit."""
    job = quick(project, HANGS, "--detach", exits=0, **options)
    wait_for_log(project, job["id"], "edited")
    return job


def wait_for_log(project, job_id, words):
    log = project.home / "jobs" / job_id / "log"
    eventually(lambda: log.exists() and words in log.read_text())


def spawn(project, *args, **options):
    """The command in a process group of its own, as a shell starts it."""
    pipes = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE, **options}
    return subprocess.Popen(
        [*SIGNOFF, *args], cwd=project.root, text=True, start_new_session=True, **pipes
    )


def under(prefix, project, *args):
    """The exit code and the JSON of a command that is started through `prefix`."""
    command = [*prefix, "env", "-C", project.root, *SIGNOFF, *args, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout and done.returncode != 70, done.stdout + done.stderr
    return done.returncode, json.loads(done.stdout)


def diff(project, job):
    command = [*SIGNOFF, "diff", job["id"]]
    return subprocess.run(command, cwd=project.root, stdout=PIPE, check=True).stdout


def family(pid):
    runner = psutil.Process(pid)
    return [runner, *runner.children(recursive=True)]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_runner(pid):
    """`kill -9` of the runner alone. Everything that it started must follow."""
    processes = family(pid)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_running, processes)), 10)


def intercepted_git(folder, pattern, action):
    """An environment whose git first runs `action`, once, when its arguments match `pattern`."""
    folder.mkdir()
    (folder / "git").write_text(
        f'#!/bin/sh\ncase "$*" in {pattern}) mkdir {folder}/reached 2> /dev/null && {action};; '
        f'esac\nexec {shutil.which("git")} "$@"\n'
    )
    (folder / "git").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}


@contextmanager
def small_disk(folder, size):
    """A tmpfs in a private namespace: the prefix that enters it, and its path from out here."""
    folder.mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && read _'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield enter, Path(f"/proc/{holder.pid}/root{folder}")
