"""A real Temporal, and workers that each have a home of their own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from support.projects import reporting
from support.stores import TOOLS, free_port


class Temporal:
    def __init__(self, folder):
        program = shutil.which(
            "temporal", path=f"{TOOLS / 'conda/bin'}{os.pathsep}{os.environ['PATH']}"
        )
        assert program, "Temporal is missing. Install micromamba, and run `make tools`."
        self.port, self.program, self.file = free_port(), program, folder / "temporal.db"
        self.address, self.env = f"127.0.0.1:{self.port}", {"HOME": str(folder)}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [self.program, "server", "start-dev", "--headless", "--port", str(self.port)]
        command += ["--db-filename", self.file, "--sqlite-pragma", "synchronous=off"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": self.env}
        self.process = subprocess.Popen(command, **quiet)
        while True:
            assert self.process.poll() is None, "Temporal did not start"
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                count = [self.program, "workflow", "count", "--address", self.address]
                if not subprocess.run(count, **quiet).returncode:
                    return
            time.sleep(0.2)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    """Its origin is a bare repository. `client` is the config of a machine with no agent."""

    def __init__(self, folder, store_url, address):
        self.folder, self.origin, self.workers = folder, folder / "origin.git", {}
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.origin], check=True)
        self.shared = f'[store]\nurl = "{store_url}"\n'
        self.shared += f'[fleet]\ntemporal = "{address}"\nrepos = ["{self.origin}"]\n'
        self.client = f'default_agent = "script"\n{self.shared}'

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers.values():
            worker.kill(), worker.wait()

    def start_worker(self, name, config):
        (home := self.folder / name).mkdir(exist_ok=True)
        (home / "config.toml").write_text(f"{config}\n{self.shared}")
        with (home / "log").open("a") as log:
            command = [sys.executable, "-P", "-m", "signoff", "worker"]
            env = os.environ | {"SIGNOFF_HOME": str(home)}
            self.workers[name] = subprocess.Popen(
                command, cwd=home, env=env, stdout=log, stderr=log
            )

    def name_of(self, job):
        """Of the worker that has it."""
        return next(name for name in self.workers if self.machine(name) == job["worker"])

    def machine(self, name):
        with suppress(OSError):
            return str((self.folder / name / "machine").readlink())

    def signal(self, name, number):
        """To the worker and all that it has started, as when its machine stops."""
        worker = psutil.Process(self.workers[name].pid)
        for process in [worker, *worker.children(recursive=True)]:
            with suppress(psutil.Error):
                process.send_signal(number)
        if number == signal.SIGKILL:
            self.workers[name].wait()

    def refs(self):
        listing = ["git", "-C", self.origin, "for-each-ref", "--format=%(refname) %(objectname)"]
        return dict(
            line.split() for line in subprocess.check_output(listing, text=True).splitlines()
        )


def agent(script, more=""):
    """A worker's config, with a shell script as its agent."""
    command = reporting(script)
    return f'{more}\n[agents.script]\nkind = "command"\nrepair_rounds = 0\ncommand = {command}\n'


def joined(project, fleet, monkeypatch):
    """Make the project a client of the fleet, and go to it."""
    monkeypatch.chdir(project.root)
    project.git("remote", "add", "origin", str(fleet.origin))
    project.git("push", "-q", "origin", "main")
    project.configure(fleet.client)
    return fleet
