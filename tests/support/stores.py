"""A real PostgreSQL, and ways to use a store quickly: commands in this process, and a set clock."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import psycopg

from signoff.cli.main import run
from signoff.store.db import Store
from support.judging import Stream
from support.paths import TOOLS

# PostgreSQL refuses root. This is another user's id with the same access to files.
NOT_ROOT = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] * (os.getuid() == 0)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Databases:
    """On the PostgreSQL server at `url`."""

    def __init__(self, url):
        self.url = url

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


class Postgres(Databases):
    def __init__(self, folder, *, durable=False):
        places = [TOOLS / "conda/bin", *Path("/usr/lib/postgresql").glob("*/bin")]
        initdb = shutil.which(
            "initdb", path=os.pathsep.join([*map(str, places), os.environ["PATH"]])
        )
        assert initdb, "PostgreSQL is missing. Run `make tools`."
        self.port, data = free_port(), folder / "data"
        create = [initdb, "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync", "-D", data]
        subprocess.run([*NOT_ROOT, *create], check=True, capture_output=True)
        self.command = [*NOT_ROOT, Path(initdb).with_name("postgres"), "-D", data, "-k", ""]
        self.command += ["-h", "127.0.0.1", "-p", str(self.port), *["-F"] * (not durable)]
        super().__init__(f"postgresql://postgres@127.0.0.1:{self.port}")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(psycopg.OperationalError), psycopg.connect(f"{self.url}/postgres"):
                return
            time.sleep(0.05)
        raise AssertionError("PostgreSQL did not start")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()


def cli(*args, exits=0):
    """The command's JSON, with no new process. `cli.stderr` has what else it said."""
    with redirect_stdout(Stream()) as out, redirect_stderr(Stream()) as err:
        code = run([*args, "--json"])
    cli.stderr = err.getvalue()
    assert exits in (None, code), out.getvalue() + cli.stderr
    return json.loads(out.getvalue())


def words(*args):
    with redirect_stdout(Stream()) as out:
        run(list(args))
    return out.getvalue()


def error_of(*args, exits=2):
    return cli(*args, exits=exits)["error"]


class Clock:
    """Moves the time that every store in this process gives."""

    def __init__(self, monkeypatch):
        self.ahead, real = 0, Store.transaction

        @contextmanager
        def transaction(store, **options):
            with real(store, **options) as tx:
                tx.now += self.ahead
                yield tx

        monkeypatch.setattr(Store, "transaction", transaction)
