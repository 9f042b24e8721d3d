"""All that waits for a person, each with what they can do about it."""

from msgspec import Struct

from signoff.app import choices
from signoff.app.choices import Choices
from signoff.app.session import reading, up_to_date_store
from signoff.config.home import Home
from signoff.goals import gates
from signoff.goals.status import Attention, gate_view
from signoff.jobs.record import Job, record_of
from signoff.service.hand_merges import record_hand_merges
from signoff.store import decisions, jobs, summaries
from signoff.store.db import Row, Transaction

APPROVED = 10
LATEST_DECISIONS = 1000  # among which approved work is looked for

Work = tuple[Job, Choices | None]


class Need(Struct, frozen=True):
    item: Attention
    choices: Choices | None
    history: list[Row]  # for a gate that was reopened, all that has been said at it


class Inbox(Struct, frozen=True):
    needs: list[Need]
    reviews: list[Work]  # the jobs outside any goal that wait for a decision, newest first
    approved: list[Work]  # those that wait to be merged


def read(home: Home, attention: list[Attention], most: int) -> Inbox:
    """The items of a status, and up to `most` jobs beside them."""
    with up_to_date_store(home, in_a_hurry=True) as store:
        with store.reading() as tx:
            rows = [jobs.get(tx, job) for ids in _waiting(tx, most) for job in ids]
        record_hand_merges(store, rows)
        with store.reading() as tx:
            reviews, approved = ([_work(tx, job) for job in ids] for ids in _waiting(tx, most))
            approved = [(job, offer) for job, offer in approved if job.branch]
            return Inbox(_needs(tx, attention), reviews, approved)


def needs(home: Home, attention: list[Attention]) -> list[Need]:
    with reading(home) as tx:
        return _needs(tx, attention)


def _waiting(tx: Transaction, most: int) -> tuple[list[str], list[str]]:
    """The ids of the jobs that wait for a review, and of those that wait for a merge."""
    reviews = [row["job"] for row in summaries.waiting(tx, most)]
    return reviews, decisions.approved_unmerged(tx, LATEST_DECISIONS)[:APPROVED]


def _needs(tx: Transaction, attention: list[Attention]) -> list[Need]:
    return [Need(item, choices.for_item(tx, item), _history(tx, item)) for item in attention]


def _history(tx: Transaction, item: Attention) -> list[Row]:
    is_gate = item.kind in ("gate", "stalled")
    return gate_view(tx, gates.find(tx, str(item.id)))["history"] if is_gate else []


def _work(tx: Transaction, job_id: str) -> Work:
    job = record_of(tx, jobs.get(tx, job_id))
    return job, choices.for_job(tx, job)
