"""How a worker takes one of a fleet's jobs.

It takes its own machine's limits for the job, and begins a new round if another worker had it.
"""

import os
import time
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from signoff.admission.admit import take_limits
from signoff.admission.capacity import Limit, limits_for
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError, Unavailable
from signoff.files import remove
from signoff.jobs.folder import JobFolder
from signoff.jobs.record import encode, result_of, spec_of
from signoff.jobs.recovery import INTERRUPTED, salvage
from signoff.store import budgets, fleet, jobs
from signoff.store.db import Store, Transaction

MOST_TAKEOVERS = 5
POLL_SECONDS = 0.5
PATIENCE = 10  # seconds for which an attempt waits for room


class Attempt(Struct, frozen=True):
    """One of Temporal's tries at an admitted round.

    Temporal can offer a job to a second worker while the first is alive. So each try carries its
    start time as its `fence`, and the store gives the job to the latest.
    """

    job: str
    round: int
    fence: float

    def row(self, tx: Transaction) -> jobs.JobRow:
        return jobs.get(tx, self.job)

    def is_wanted(self, tx: Transaction) -> bool:
        """Whether no later attempt has the job, and the job is unfinished."""
        place = fleet.placement(tx, self.job)
        is_newest = place.round == self.round and place.fence <= self.fence
        return is_newest and self.row(tx).state != "finished"

    def has_job(self, tx: Transaction) -> bool:
        place = fleet.placement(tx, self.job)
        return (place.round, place.fence) == (self.round, self.fence)


def take(
    home: Home, store: Store, config: UserConfig, attempt: Attempt
) -> tuple[jobs.JobRow, bool] | None:
    """Take the job. Return its row, and whether its round is to be run or only to be ended.

    Return None if this machine has no room soon. Temporal then offers the job again, perhaps to
    another worker.
    """
    with store.reading() as tx:
        spec = spec_of(attempt.row(tx))
    limits: list[Limit] = []
    deadline = time.monotonic() + PATIENCE
    with suppress(SignoffError):  # the round will meet the same error, and record it
        limits = limits_for(home, config, spec)
    while time.monotonic() < deadline:
        try:
            with store.transaction() as tx:
                if not attempt.is_wanted(tx):
                    return None
                return _begin(tx, home, config, attempt, limits)
        except Unavailable as error:
            _say_why(store, attempt.job, error)
            time.sleep(POLL_SECONDS)
        except SignoffError:  # as above: go on without limits, so that the round records it
            if not limits:
                raise
            limits = []
    return None


def keep_edits(store: Store, folder: JobFolder, row: jobs.JobRow) -> None:
    """A runner that died on this machine may have newer edits than it had shared."""
    if row.state != "running" or result_of(row).commit:
        return
    result = salvage(store, folder, row)
    if result != result_of(row):
        with store.transaction() as tx:
            if jobs.get(tx, row.id) == row:
                jobs.save_result(tx, row.lease, encode(result))


def discard(folder: JobFolder) -> None:
    """Remove what an earlier runner left here. The store must have the newest edits."""
    folder.shelf.clear()
    for path in (folder.checkout.folder, folder.scratch, folder.conversation):
        remove(path)


def _begin(
    tx: Transaction, home: Home, config: UserConfig, attempt: Attempt, limits: list[Limit]
) -> tuple[jobs.JobRow, bool]:
    row = attempt.row(tx)
    lease = row.lease
    kinds = [each.kind for each in jobs.rounds(tx, row.id)[attempt.round - 1 :]]
    is_to_run = row.state == "queued" or not (
        result_of(row).commit
        or kinds[0] in jobs.AGENTLESS
        or kinds.count("takeover") >= MOST_TAKEOVERS
    )
    if is_to_run:
        jobs.release_holds(tx, row.id)
        if limits and kinds[0] not in jobs.AGENTLESS:
            take_limits(tx, home, config, spec_of(row), row.id, limits)
    if row.state == "queued":  # its time in the queue is not charged
        budgets.restart_clock(tx, row.id)
    elif is_to_run:
        ended = replace(result_of(row), verdict="incomplete", reasons=[INTERRUPTED], deadline=None)
        lease = jobs.advance(tx, lease, encode(ended), "takeover") or lease
    fleet.assign(tx, row.id, home.machine, attempt.fence)
    jobs.start(tx, lease, os.getpid())
    jobs.set_phase(tx, lease, "prepare", f"Taken by {home.machine}")
    return attempt.row(tx), is_to_run


def _say_why(store: Store, job: str, error: Unavailable) -> None:
    why = None if error.code == "at-capacity" else error.message
    with suppress(Unavailable), store.transaction() as tx:
        jobs.set_queued_activity(tx, job, why)
