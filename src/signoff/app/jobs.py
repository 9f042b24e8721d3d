"""Finding and steering the jobs of every repository. `signoff.api` serves one repository's."""

from msgspec import Struct

from signoff.app.choices import Choices, for_job
from signoff.app.session import reading, up_to_date_store, writing
from signoff.config.home import Home
from signoff.jobs import evidence, stats
from signoff.jobs.decisions import set_aside
from signoff.jobs.record import Job, record_of
from signoff.jobs.recovery import read_job
from signoff.service.decided import why_not_landed
from signoff.service.hold_ups import landing_hold_up
from signoff.store import jobs, summaries
from signoff.store.db import Row, Transaction
from signoff.store.owner import open_store

RECENT = 8


class Overview(Struct, frozen=True):
    running: list[Job]
    recent: list[Row]  # summaries of the jobs that ended last
    roots: list[str]  # the folders of all repositories


class Review(Struct, frozen=True):
    """What a person needs beside a job's record to decide on it."""

    details: evidence.Details | None
    choices: Choices | None
    not_landed: str | None  # why its work has not landed, though a person approved it


def read(home: Home, job: str) -> Job:
    """A job's record, by its id, the start of that, or its branch."""
    with open_store(home) as store:
        return read_job(home, store, job)


def overview(home: Home, most: int) -> Overview:
    with reading(home) as tx:
        recent, _ = summaries.search(tx, [], RECENT)
        roots = [row["root"] for row in summaries.tallies(tx)]
        return Overview(_running(tx, most), recent, roots)


def review_of(home: Home, job: Job) -> Review:
    with reading(home) as tx:
        return Review(
            details=evidence.read_details(tx, job),
            choices=for_job(tx, job),
            not_landed=why_not_landed(job) or landing_hold_up(home, tx, job),
        )


def scorecards(home: Home, repo_ids: list[str] | None = None) -> list[stats.Scorecard]:
    """How each agent and model has done, in these repositories or in all."""
    with up_to_date_store(home) as store:
        return stats.scorecards(store, repo_ids)


def dismiss(home: Home, job: str, by: str | None = None) -> bool:
    """Take a job off the list of those that wait for a review. False if it was not on it."""
    with writing(home) as tx:
        return set_aside(tx, job, "dismissed", by)


def cancel(home: Home, job: str) -> None:
    from signoff.admission.cancel import cancel_job

    with up_to_date_store(home) as store:
        cancel_job(home, store, job)


def _running(tx: Transaction, most: int) -> list[Job]:
    rows = sorted(jobs.unfinished(tx), key=lambda row: -row.created_at)
    return [record_of(tx, row) for row in rows[:most]]
