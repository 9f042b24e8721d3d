"""A worker takes a placed job: its own limits, and a new round if another worker had it."""

import os
import time
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from signoff.admission.admit import take_limits
from signoff.admission.capacity import Limit, agent_limit, machine_limit
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError, Unavailable
from signoff.files import remove
from signoff.jobs.folder import JobFolder
from signoff.jobs.record import encode, result_of, spec_of
from signoff.jobs.recovery import INTERRUPTED, salvage
from signoff.store import fleet, jobs
from signoff.store.db import Store, Transaction

MOST_TAKEOVERS = 5
POLL_SECONDS, PATIENCE = 0.5, 10


class Attempt(Struct, frozen=True):
    """One of Temporal's tries at an admitted round. `fence` is when Temporal began it."""

    job: str
    round: int
    fence: float

    def row(self, tx: Transaction) -> jobs.JobRow:
        return jobs.get(tx, self.job)

    def is_wanted(self, tx: Transaction) -> bool:
        """Whether it is the newest, and there is still work to do."""
        place = fleet.placement(tx, self.job)
        is_newest = place.round == self.round and place.fence <= self.fence
        return is_newest and self.row(tx).state != "finished"

    def has_job(self, tx: Transaction) -> bool:
        place = fleet.placement(tx, self.job)
        return (place.round, place.fence) == (self.round, self.fence)


def take(
    home: Home, store: Store, config: UserConfig, attempt: Attempt
) -> tuple[jobs.JobRow, bool] | None:
    """The job, and whether its round is to be run rather than just ended. If no room comes soon,
    None, so that Temporal offers it again, perhaps to a worker that has some."""
    with store.reading() as tx:
        spec = spec_of(attempt.row(tx))
    limits, deadline = list[Limit](), time.monotonic() + PATIENCE
    with suppress(SignoffError):  # then the round fails, with the reason
        if spec.agent:
            own = machine_limit(home, config, spec.lane)
            limits = [agent_limit(spec.agent, spec.agent_in(config)), own]
    while time.monotonic() < deadline:
        try:
            with store.transaction() as tx:
                if not attempt.is_wanted(tx):
                    return None
                return _begin(tx, home, config, attempt, limits)
        except Unavailable as error:
            _say_why(store, attempt.job, error)
            time.sleep(POLL_SECONDS)
        except SignoffError:  # likewise
            if not limits:
                raise
            limits = []
    return None


def keep_edits(store: Store, folder: JobFolder, row: jobs.JobRow) -> None:
    """A runner that died on this machine may have newer edits than it had shared."""
    if row.state != "running" or result_of(row).commit:
        return
    if (result := salvage(store, folder, row)) != result_of(row):
        with store.transaction() as tx:
            if jobs.get(tx, row.id) == row:
                jobs.save_result(tx, row.lease, encode(result))


def discard(folder: JobFolder) -> None:
    """What an earlier runner left here, once the store has the newest."""
    for path in (folder.checkout.folder, folder.scratch, folder.conversation):
        remove(path)


def _begin(
    tx: Transaction, home: Home, config: UserConfig, attempt: Attempt, limits: list[Limit]
) -> tuple[jobs.JobRow, bool]:
    row = attempt.row(tx)
    lease, kinds = row.lease, [each.kind for each in jobs.rounds(tx, row.id)[attempt.round - 1 :]]
    is_to_run = row.state == "queued" or not (
        result_of(row).commit or kinds[0] == "land" or kinds.count("takeover") >= MOST_TAKEOVERS
    )
    if is_to_run:
        tx.change("DELETE FROM holds WHERE job = :job", job=row.id)
        if limits and kinds[0] != "land":
            take_limits(tx, home, config, spec_of(row), row.id, limits)
    if row.state == "queued":  # its time in the queue is not charged
        tx.update("charges", {"job": row.id, "held": 1}, {"at": tx.now})
    elif is_to_run:
        ended = replace(result_of(row), verdict="incomplete", reasons=[INTERRUPTED], deadline=None)
        lease = jobs.advance(tx, lease, encode(ended), "takeover") or lease
    tx.update("placements", {"job": row.id}, {"fence": attempt.fence, "worker": home.machine})
    jobs.start(tx, lease, os.getpid())
    jobs.set_phase(tx, lease, "prepare", f"Taken by {home.machine}")
    return attempt.row(tx), is_to_run


def _say_why(store: Store, job: str, error: Unavailable) -> None:
    why = None if error.code == "at-capacity" else error.message
    with suppress(Unavailable), store.transaction() as tx:
        tx.update("jobs", {"id": job, "state": "queued"}, {"activity": why})
