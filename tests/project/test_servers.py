"""The tests' own servers: one for a whole run, and none after it."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.paths import TESTS
from support.projects import eventually

# Two workers ask at once. The run then lasts until its input ends.
RUN = """
import subprocess, sys
from support.servers import run_folder, whole_run

with whole_run():
    code = "from support import servers; print(servers.address_of('postgres'))"
    ask = [sys.executable, "-c", code]
    workers = [subprocess.Popen(ask, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    print(run_folder(), *(worker.communicate()[0].strip() for worker in workers), flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("killed", [False, True])
def test_workers_share_a_server_that_ends_with_the_run(tmp_path, monkeypatch, killed):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUN], cwd=TESTS, **pipes) as run:
        folder, first, second = run.stdout.readline().split()
        assert first == second
        pid = Path(folder, "postgres/data/postmaster.pid").read_text().split()[0]
        server = psutil.Process(int(pid))
        if killed:
            run.kill()
    if killed:
        eventually(lambda: not server.is_running())
    else:
        assert not server.is_running() and not Path(folder).exists()
