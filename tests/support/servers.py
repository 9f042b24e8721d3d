"""Servers that start when a test first needs them, and serve every process of the run.

Each has a keeper, which is this file run as a program. The keeper stops its server when the run
lets go of a lock, so a run that is killed leaves no server behind either.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from signoff.files import locked, remove
from support.paths import TESTS

FOLDER_VARIABLE = "TEST_RUN_FOLDER"


@contextmanager
def whole_run():
    """For pytest's first process to hold. Its workers inherit the variable."""
    folder = Path(tempfile.mkdtemp(prefix="signoff-tests-"))
    os.environ[FOLDER_VARIABLE] = str(folder)
    try:
        with locked(folder / "running"):
            yield
    finally:
        for lock in folder.glob("*/kept"):
            with locked(lock):  # it is free once that server has stopped
                pass
        remove(folder)


def run_folder():
    """It is the same for every process of the run."""
    return Path(os.environ[FOLDER_VARIABLE])


def address_of(name):
    """Of one of the `SERVERS`, which is started if it is not running yet."""
    folder = run_folder() / name
    with locked(folder / "starting"):
        if not (folder / "address").exists():
            (folder / "address").write_text(_start_keeper(folder))
        return (folder / "address").read_text()


def _start_keeper(folder):
    with (folder / "keeper.log").open("w") as log:
        keeper = subprocess.Popen(
            [sys.executable, "-m", __name__, folder],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(TESTS)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # what kills the run's process group must spare the keeper
        )
    with keeper.stdout:
        address = keeper.stdout.readline().strip()
    assert address, (folder / "keeper.log").read_text()
    return address


def _keep(folder):
    with locked(folder / "kept"), SERVERS[folder.name](folder) as address:
        print(address, flush=True)
        with locked(folder.parent / "running"):  # it is free once the run has ended
            pass


@contextmanager
def _postgres(folder):
    from support.stores import Postgres

    server = Postgres(folder)
    server.command += ["--max_connections=300"]  # the usual 100 for each of three workers
    with server:
        yield server.url


@contextmanager
def _temporal(folder):
    from support.fleets import Temporal

    with Temporal(folder) as server:
        yield server.address


def _gitea(folder):
    from support.services.gitea import running

    return running(folder)


@contextmanager
def _chromium(folder):
    from playwright.sync_api import sync_playwright

    from support.stores import free_port

    program, port = shutil.which("chromium"), free_port()
    assert program, "Chromium is missing. Run `make tools`."
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    options = [offline, f"--remote-debugging-port={port}"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=options),
    ):
        yield f"http://127.0.0.1:{port}"


SERVERS = {"postgres": _postgres, "temporal": _temporal, "gitea": _gitea, "chromium": _chromium}

if __name__ == "__main__":
    _keep(Path(sys.argv[1]))
