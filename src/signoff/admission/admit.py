"""Admission: every limit is taken in the transaction that creates the round."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from signoff.admission.admitted import Admitted
from signoff.admission.capacity import Limit, agent_limit, machine_limit, require_headroom
from signoff.admission.pauses import require_unlimited, require_unpaused
from signoff.admission.preflight import is_priced
from signoff.config.durations import format_duration
from signoff.config.home import Home
from signoff.config.user import AgentConfig, UserConfig
from signoff.errors import SignoffError, Unavailable
from signoff.files import remove
from signoff.goals import claims
from signoff.jobs.folder import JobFolder, job_folder, new_job_id
from signoff.jobs.patch import still_running
from signoff.jobs.record import encode, result_of, spec_of
from signoff.jobs.recovery import recover_all
from signoff.jobs.spec import Spec
from signoff.store import budgets, fleet, jobs
from signoff.store.db import Store, Transaction
from signoff.words import HOUR

WAIT_FOR = ("at-capacity", "low-memory", "budget-held")  # refusals that end as other jobs do


@contextmanager
def admit(
    home: Home, store: Store, config: UserConfig, spec: Spec, job_id: str | None = None
) -> Iterator[Admitted]:
    recover_all(home, store)
    job_id, limits = job_id or new_job_id(), _limits(home, config, spec)
    folder = job_folder(home, spec.repo_id, job_id)
    with _lock(folder) as lock:
        try:
            with store.transaction() as tx:
                if jobs.find(tx, job_id):  # its id was chosen ahead, and another was first
                    raise still_running(job_id)
                lease = jobs.add(tx, job_id, spec.repo_id, spec.mode, encode(spec))
                _take(tx, home, config, spec, lease, limits)
                _place(tx, spec, lease)
        except SignoffError as error:
            if error.code != "still-running":
                remove(folder.path)
            raise
        yield Admitted(lease, folder, lock, spec)


@contextmanager
def readmit(
    home: Home, store: Store, config: UserConfig, row: jobs.JobRow, kind: str, message: str | None
) -> Iterator[Admitted]:
    recover_all(home, store)
    folder, spec = job_folder(home, row.repo, row.id), spec_of(row)
    limits = [] if kind == "land" else _limits(home, config, spec)
    if row.state != "finished":
        raise still_running(row.id)
    with _lock(folder) as lock:
        with store.transaction() as tx:
            if not (lease := jobs.reopen(tx, row.lease, kind, message)):
                raise still_running(row.id)
            if kind == "land":  # no agent runs, so it takes nothing else
                claims.claim_to_land(tx, row.id)
            else:
                _take(tx, home, config, spec, lease, limits)
            _place(tx, spec, lease)
        yield Admitted(lease, folder, lock, spec)


def _lock(folder: JobFolder) -> IO[str]:
    if lock := folder.lock():
        return lock
    raise still_running(folder.path.name)


def take_limits(
    tx: Transaction, home: Home, config: UserConfig, spec: Spec, job: str, limits: list[Limit]
) -> None:
    """Those that only the machine with the agent knows: its slots, its model and its prices."""
    require_unpaused(tx, str(spec.agent), spec.agent_in(config))
    require_headroom(home, config)
    if spec.budgets:  # or else no price is needed, and the table is slow to load
        budgets.hold_dollars(tx, job, _dollars_wanted(spec.agent_in(config)))
    for limit in limits:
        holders = jobs.holders(tx, limit.scope)
        if limit.size is not None and len(holders) >= limit.size:
            raise _full(tx, limit, holders)
        jobs.hold(tx, limit.scope, job)


def _limits(home: Home, config: UserConfig, spec: Spec) -> list[Limit]:
    """In a fleet, the worker takes these."""
    if spec.agent is None or spec.origin:
        return []
    return [agent_limit(spec.agent, spec.agent_in(config)), machine_limit(home, config, spec.lane)]


def _take(
    tx: Transaction,
    home: Home,
    config: UserConfig,
    spec: Spec,
    lease: jobs.Lease,
    limits: list[Limit],
) -> None:
    if spec.lands and spec.goal:
        wanted = spec.todo if lease.round == 1 else None
        claims.claim_for_job(tx, spec.goal, lease.job, wanted, spec.task)
    if spec.agent:
        require_unlimited(tx, spec.agent)
        budgets.hold(tx, spec.budgets, lease, spec.agent, spec.timeout / HOUR)
    if limits:
        take_limits(tx, home, config, spec, lease.job, limits)


def _dollars_wanted(agent: AgentConfig) -> float | None:
    return (math.inf if agent.max_usd is None else agent.max_usd) if is_priced(agent) else None


def _place(tx: Transaction, spec: Spec, lease: jobs.Lease) -> None:
    if spec.origin:
        fleet.place(tx, lease, fleet.queue_name(tx, spec.origin, spec.agent, spec.lane))


def _full(tx: Transaction, limit: Limit, holders: list[str]) -> Unavailable:
    ends = {job: result_of(jobs.get(tx, job)).deadline or tx.now for job in holders}
    first = min(ends, key=ends.__getitem__)
    left = ends[first] - tx.now
    when = f", whose agent has at most {format_duration(left)} left" if left > 0 else ""
    return Unavailable(
        "at-capacity",
        f"{limit.setting} allows {limit.size} at once, and that many jobs are running. Try again "
        f"after job {first}{when} (`signoff wait {first}`), or raise it in your config.toml.",
    )
