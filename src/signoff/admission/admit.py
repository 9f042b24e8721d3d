"""Admission: every limit is taken in the transaction that creates the round."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from signoff.admission.admitted import Admitted
from signoff.admission.capacity import Limit, holders_of, require_headroom
from signoff.admission.fallback import with_fallbacks
from signoff.admission.intake import intake_for
from signoff.admission.pauses import require_unlimited, require_unpaused
from signoff.agents.drivers import is_priced
from signoff.config.durations import format_duration
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError, Unavailable
from signoff.files import remove
from signoff.goals import claims, todos, updates
from signoff.jobs.folder import JobFolder, job_folder, new_job_id
from signoff.jobs.patch import still_running
from signoff.jobs.record import encode, result_of, spec_of
from signoff.jobs.recovery import recover_all
from signoff.jobs.spec import Spec
from signoff.store import budgets, jobs, journal
from signoff.store.db import Store, Transaction
from signoff.text import printable
from signoff.words import HOUR, first_line

WAIT_FOR = ("at-capacity", "low-memory", "budget-held")  # refusals that pass as other jobs end


@contextmanager
def admit(
    home: Home, store: Store, config: UserConfig, spec: Spec, job_id: str | None = None
) -> Iterator[Admitted]:
    """Store a new job, and take its limits. Its lock is held until the block ends."""
    recover_all(home, store)
    job_id = job_id or new_job_id()
    if not spec.is_update:
        spec = with_fallbacks(home, store, config, spec, round_number=1)
    intake = intake_for(spec)
    limits = [] if spec.is_update else intake.limits(home, config, spec)
    folder = job_folder(home, spec.repo_id, job_id)
    with _lock(folder) as lock:
        try:
            with store.transaction() as tx:
                if jobs.find(tx, job_id):  # its id was chosen ahead, and another was first
                    raise still_running(job_id)
                kind = "take-in" if spec.is_update else "first"
                lease = jobs.add(tx, job_id, spec.repo_id, spec.mode, encode(spec), kind)
                if spec.is_update:
                    updates.begin(tx, str(spec.goal), job_id, str(spec.checks_tip), str(spec.onto))
                else:
                    _take(tx, home, config, spec, lease, limits)
                intake.enqueue(tx, spec, lease)
        except SignoffError as error:
            if error.code != "still-running":
                remove(folder.path)
            raise
        yield Admitted(lease, folder, lock, spec)


@contextmanager
def readmit(
    home: Home, store: Store, config: UserConfig, row: jobs.JobRow, kind: str, message: str | None
) -> Iterator[Admitted]:
    """Like `admit`, for another round of a finished job."""
    recover_all(home, store)
    folder = job_folder(home, row.repo, row.id)
    spec = spec_of(row)
    if kind != "land":
        spec = with_fallbacks(home, store, config, spec, row.round + 1)
    intake = intake_for(spec)
    limits = [] if kind == "land" else intake.limits(home, config, spec)
    if row.state != "finished":
        raise still_running(row.id)
    with _lock(folder) as lock:
        with store.transaction() as tx:
            lease = jobs.reopen(tx, row.lease, kind, message)
            if not lease:
                raise still_running(row.id)
            if spec.onto or spec.handovers:
                jobs.set_spec(tx, lease, encode(spec))
            if kind == "land":  # no agent runs, so it takes nothing else
                claims.claim_to_land(tx, row.id)
            else:
                _take(tx, home, config, spec, lease, limits)
            intake.enqueue(tx, spec, lease)
        yield Admitted(lease, folder, lock, spec)


def _lock(folder: JobFolder) -> IO[str]:
    lock = folder.lock()
    if not lock:
        raise still_running(folder.path.name)
    return lock


def take_limits(
    tx: Transaction, home: Home, config: UserConfig, spec: Spec, job: str, limits: list[Limit]
) -> None:
    """Take the job's slots and dollars, or raise. The machine that has the agent does this."""
    for name, agent in spec.configs_in(config):
        require_unpaused(tx, name, agent)
    require_headroom(home, config)
    take_dollars(tx, config, spec, job)
    for limit in limits:
        holders = holders_of(tx, limit)
        if limit.size is not None and len(holders) >= limit.size:
            raise _full(tx, limit, holders)
        jobs.hold(tx, limit.scope, job)


def take_dollars(tx: Transaction, config: UserConfig, spec: Spec, job: str) -> None:
    """Reserve dollars in the job's budgets, unless it has some or none of its agents has prices."""
    # The price table is slow to load, and only a budget needs it.
    if spec.budgets and any(is_priced(agent) for _, agent in spec.configs_in(config)):
        limit = spec.limit_in(config) if spec.agent else spec.configs_in(config)[0][1].max_usd
        budgets.hold_dollars(tx, job, math.inf if limit is None else limit)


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
        if wanted and printable(todos.find(tx, f"t{wanted}").text) != spec.task:
            raise Unavailable("busy", f"t{wanted} was edited while its job was being planned.")
        claims.claim_for_job(tx, spec.goal, lease.job, wanted, spec.task)
    for name in spec.agents:
        require_unlimited(tx, name)
    if spec.agent:
        hours = spec.timeout / HOUR * (1 + len(spec.assessors))  # they may have to take turns
        budgets.hold(tx, spec.budgets, lease, spec.agent, hours)
    if limits:
        take_limits(tx, home, config, spec, lease.job, limits)
    place = f"\nIn the goal {spec.goal}." if spec.goal else ""
    journal.add(tx, f"STARTED {lease.job}: {first_line(spec.task) or spec.mode}{place}")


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
