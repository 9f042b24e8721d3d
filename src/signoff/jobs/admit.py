"""Admission: every limit is taken in the transaction that creates the round."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from msgspec import Struct

from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError, Unavailable
from signoff.files import remove
from signoff.jobs.folder import JobFolder, job_folder, new_job_id
from signoff.jobs.pauses import require_unpaused
from signoff.jobs.record import encode, spec_of
from signoff.jobs.recover import settle_all
from signoff.jobs.spec import Spec
from signoff.store import jobs
from signoff.store.db import Store, Transaction


class Admitted(Struct, frozen=True):
    """The lock is taken before the row exists, so an unfinished job with a free lock is dead."""

    lease: jobs.Lease
    folder: JobFolder
    lock: IO[str]


class Limit(Struct, frozen=True):
    scope: str
    size: int
    setting: str


@contextmanager
def admit(home: Home, store: Store, config: UserConfig, spec: Spec) -> Iterator[Admitted]:
    settle_all(home, store)
    job_id = new_job_id()
    folder = job_folder(home, spec.repo_id, job_id)
    with _lock(folder) as lock:
        try:
            with store.transaction() as tx:
                lease = jobs.add(tx, job_id, spec.repo_id, spec.mode, encode(spec))
                _take_limits(tx, config, spec, job_id)
        except SignoffError:
            remove(folder.path)
            raise
        yield Admitted(lease, folder, lock)


@contextmanager
def readmit(
    home: Home, store: Store, config: UserConfig, row: jobs.JobRow, message: str | None
) -> Iterator[Admitted]:
    settle_all(home, store)
    folder = job_folder(home, row.repo, row.id)
    if row.state != "finished":
        raise still_running(row.id)
    with _lock(folder) as lock:
        with store.transaction() as tx:
            if not (lease := jobs.reopen(tx, row.lease, "resume", message)):
                raise still_running(row.id)
            _take_limits(tx, config, spec_of(row), row.id)
        yield Admitted(lease, folder, lock)


def still_running(job_id: str) -> Unavailable:
    message = f"Job {job_id} is still running. Run `signoff wait {job_id}`, or cancel it."
    return Unavailable("still-running", message)


def _lock(folder: JobFolder) -> IO[str]:
    if lock := folder.lock():
        return lock
    raise still_running(folder.path.name)


def _take_limits(tx: Transaction, config: UserConfig, spec: Spec, job_id: str) -> None:
    if spec.agent:
        require_unpaused(tx, spec.agent, spec.agent_in(config))
    for limit in _limits(config, spec):
        if len(holders := jobs.holders(tx, limit.scope)) >= limit.size:
            raise Unavailable(
                "at-capacity",
                f"{limit.setting} allows {limit.size} at once, and that many jobs are running. "
                f"Wait for one (`signoff wait {holders[0]}`), or raise it in your config.toml.",
            )
        jobs.hold(tx, limit.scope, job_id)


def _limits(config: UserConfig, spec: Spec) -> Iterator[Limit]:
    if spec.agent is None:
        return
    yield Limit(f"machine:{socket.gethostname()}", config.limits.max_jobs, "`limits.max_jobs`")
    agent = config.agents.get(spec.agent)
    if agent and agent.max_concurrent:
        setting = f"`agents.{spec.agent}.max_concurrent`"
        yield Limit(f"agent:{spec.agent}", agent.max_concurrent, setting)
