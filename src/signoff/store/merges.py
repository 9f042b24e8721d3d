"""Which jobs are in one of the user's branches. Only this module writes the table of merges."""

from msgspec import Struct

from signoff.store import summaries
from signoff.store.db import Transaction


class Attempt(Struct, frozen=True):
    branch: str  # the full name of the ref
    merged_as: str | None  # a commit of the branch that holds the work, or None if it did not fit
    at: float


def record(tx: Transaction, job: str, branch: str, commit: str) -> None:
    """Note that the job's latest work is in this commit of a branch. It may be repeated."""
    known = latest(tx, job)
    if not (known and known.merged_as):
        _put(tx, job, branch, commit)
        summaries.dismiss(tx, job)
        summaries.mark_stale(tx, job)


def forget(tx: Transaction, job: str) -> None:
    """Note that the job's work is not merged after all."""
    if tx.change("DELETE FROM merges WHERE job = :job", job=job):
        summaries.mark_stale(tx, job)


def record_misfit(tx: Transaction, job: str, branch: str) -> None:
    """Note that the job's work conflicts or fails with a branch, for `resume` to mend."""
    _put(tx, job, branch, None)


def latest(tx: Transaction, job: str) -> Attempt | None:
    """What is known of the job's latest round. A new round is new work."""
    sql = """
        SELECT branch, merged_as, at FROM merges
        WHERE job = :job AND round = (SELECT round FROM jobs WHERE id = :job)
    """
    row = tx.row(sql, job=job)
    return Attempt(**row) if row else None


def is_merged(tx: Transaction, job: str) -> bool:
    known = latest(tx, job)
    return bool(known and known.merged_as)


def was_merged(tx: Transaction, job: str) -> bool:
    """Whether the work of any of the job's rounds was merged."""
    return bool(tx.row("SELECT 1 FROM merges WHERE job = :job AND merged_as IS NOT NULL", job=job))


def _put(tx: Transaction, job: str, branch: str, commit: str | None) -> None:
    tx.change("DELETE FROM merges WHERE job = :job", job=job)
    [row] = tx.rows("SELECT round FROM jobs WHERE id = :job", job=job)
    tx.insert("merges", job=job, round=row["round"], branch=branch, merged_as=commit, at=tx.now)
