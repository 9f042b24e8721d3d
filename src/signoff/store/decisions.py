"""The history of what people have decided. Entries are only ever added."""

from typing import Literal

from msgspec import Struct

from signoff.store import journal, summaries
from signoff.store.db import Row, Transaction

# `answered` is for an agent's question. `dismissed` and `applied` end a review with no ruling.
Action = Literal[
    "approved", "rejected", "sent-back", "reopened", "answered", "dismissed", "applied"
]


class Entry(Struct, frozen=True):
    number: int
    job: str | None  # with `round`, the work that it is about
    round: int | None
    gate: int | None  # the gate that it answered
    action: Action
    person: str | None  # these two are None if release 0.1 stored the answer
    at: float | None
    note: str | None


def add(
    tx: Transaction,
    action: Action,
    person: str | None,
    note: str | None,
    *,
    job: str | None,
    round_: int | None,
    gate: int | None = None,
) -> None:
    tx.insert(
        "decisions",
        number=tx.next_number("decisions"),
        job=job,
        round=round_,
        gate=gate,
        action=action,
        person=person,
        at=tx.now,
        note=note,
    )
    summaries.mark_stale(tx, job)
    about = " ".join(filter(None, [f"g{gate}" if gate else None, job]))
    journal.add(tx, f"{action.upper()} {about}, by {person or 'someone'}\n{note or ''}")


def of_job(tx: Transaction, job: str) -> list[Entry]:
    """Oldest first."""
    return _entries(tx.rows("SELECT * FROM decisions WHERE job = :job ORDER BY number", job=job))


def approved_unmerged(tx: Transaction, among: int) -> list[str]:
    """The jobs outside any goal whose last word is an approval, and that are not merged.

    It looks among that many of the latest decisions, and gives the newest first.
    """
    sql = """
        SELECT jobs.id FROM (SELECT * FROM decisions ORDER BY number DESC LIMIT :among) AS this
        JOIN jobs ON jobs.id = this.job AND jobs.round = this.round
        WHERE action = 'approved' AND gate IS NULL AND cleaned = 0
        AND NOT EXISTS (SELECT 1 FROM decisions WHERE job = this.job AND number > this.number)
        AND NOT EXISTS (
            SELECT 1 FROM merges
            WHERE job = this.job AND merges.round = this.round AND merged_as IS NOT NULL
        ) ORDER BY this.number DESC
    """
    return [row["id"] for row in tx.rows(sql, among=among)]


def at_gate(tx: Transaction, gate: int) -> list[Entry]:
    """Oldest first."""
    sql = "SELECT * FROM decisions WHERE gate = :gate ORDER BY number"
    return _entries(tx.rows(sql, gate=gate))


def in_goal(tx: Transaction, goal: str, most: int) -> list[Entry]:
    """The latest about the goal's gates and its todos' jobs, oldest first."""
    sql = """
        SELECT * FROM decisions WHERE gate IN (SELECT number FROM gates WHERE goal = :goal)
        OR job IN (SELECT job FROM todos WHERE goal = :goal) ORDER BY number DESC LIMIT :most
    """
    return _entries(tx.rows(sql, goal=goal, most=most))[::-1]


def _entries(rows: list[Row]) -> list[Entry]:
    return [Entry(**row) for row in rows]
