"""Starting a round's runner, which outlives whoever started it."""

import subprocess
import sys
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from signoff.admission.admitted import Admitted
from signoff.admission.warm import hand_over
from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError, Unavailable, needs_extra
from signoff.git.run import scrubbed_environment
from signoff.store import jobs
from signoff.store.db import Store
from signoff.store.fence import SQLITE
from signoff.store.owner import setting
from signoff.store.sqlite import SQLite

if TYPE_CHECKING:
    from signoff.admission.temporal import TemporalLauncher


class Launcher(Protocol):
    def launch(self, admitted: Admitted) -> None:
        """Have `runner.main.run_round` called for this lease, somewhere."""


class LocalLauncher:
    def __init__(self, home: Home, store: Store) -> None:
        self.home = home
        self.store = store

    def launch(self, admitted: Admitted) -> None:
        lease = admitted.lease
        lock = admitted.lock.fileno()
        lane = admitted.spec.lane
        if lane and hand_over(self.home, lane, lease, lock):
            return
        arguments = [self.home.config, self.home.state, lease.job, lease.round, lock]
        with admitted.folder.crash_log.open("ab") as crash_log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "signoff.runner.main", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=crash_log,
                stderr=crash_log,
                cwd=admitted.folder.path,
                env=scrubbed_environment(),
                pass_fds=[lock],  # the runner holds the lock until the round ends, or it dies
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()  # leave no zombie
        with self.store.transaction() as tx:
            jobs.start(tx, lease, process.pid)


def fleet_launcher(home: Home, store: Store) -> "TemporalLauncher":
    config = load_user_config(home).fleet
    if not config.temporal:
        raise SignoffError("no-fleet", "That job is a fleet's. Add [fleet] to your config.toml.")
    require_shared(home, store)
    require_temporal()
    from signoff.admission.temporal import TemporalLauncher

    return TemporalLauncher(config, store)


def require_shared(home: Home, store: Store) -> None:
    if isinstance(store.database, SQLite):
        kind = SignoffError if setting(home)[0] == SQLITE else Unavailable
        message = (
            "A fleet needs its store on PostgreSQL, and this one is on SQLite, so nothing ran."
        )
        raise kind("store-not-shared", f"{message} See `signoff store status`.")


def require_temporal() -> None:
    if not find_spec("temporalio"):
        raise SignoffError("no-fleet", needs_extra("A fleet", "fleet"))
