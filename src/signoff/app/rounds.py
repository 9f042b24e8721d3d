"""A job as it stood after an earlier round."""

from msgspec import Struct

from signoff.config.home import Home
from signoff.jobs.evidence import Details, read_details
from signoff.jobs.record import Job, record_of, row_after
from signoff.store import jobs
from signoff.store.owner import open_store


class Earlier(Struct, frozen=True):
    round: int
    job: Job  # with that round's verdict and evidence
    details: Details | None


def after_round(home: Home, job: Job, number: int) -> Earlier:
    with open_store(home) as store, store.reading() as tx:
        record = record_of(tx, row_after(tx, jobs.get(tx, job.id), number))
        return Earlier(number, record, read_details(tx, record))


def last_judged(home: Home, job: Job) -> Earlier | None:
    """For an incomplete job, the last round whose work got any other verdict."""
    judged = [each.number for each in job.rounds if each.verdict != "incomplete"]
    return after_round(home, job, judged[-1]) if job.verdict == "incomplete" and judged else None
