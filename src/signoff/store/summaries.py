"""A summary of each finished job, for lists, search and statistics.

No read here takes longer as the number of jobs grows. Only this module writes the tables of
summaries, terms and tallies.
"""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from signoff.store.db import Row, Transaction, insertion

SEARCHED = 1000  # one page of a search looks at this many jobs that have its rarest term
NEWEST = 2**62


class Score(Struct, frozen=True, omit_defaults=True):
    """What one job adds to its agent's tally. Each field is a column of `tallies`."""

    jobs: int = 0
    proven: int = 0
    rounds: int = 0
    rejected_rounds: int = 0
    claims: int = 0
    false_claims: int = 0
    priced: int = 0
    priced_proven: int = 0
    usd: float = 0
    seconds: float = 0
    reviews: int = 0
    approved: int = 0
    merged: int = 0


def put(tx: Transaction, summary: Row) -> None:
    """Store a job's summary as the newest, in place of any that it had. `revise` completes it."""
    number = tx.next_number("summaries")
    old = tx.row("SELECT * FROM summaries WHERE job = :job", job=summary["job"])
    if old:
        _tally(tx, old, -1)
        tx.change("DELETE FROM summaries WHERE job = :job", job=summary["job"])
    tx.insert("summaries", number=number, **summary)


def revise(
    tx: Transaction, job: str, score: Score, false_round: int | None, terms: Iterable[str]
) -> None:
    """Replace a summary's score, and add to the terms that find it."""
    [old] = tx.rows("SELECT * FROM summaries WHERE job = :job", job=job)
    new = {"score": msgspec.json.encode(score).decode(), "false_round": false_round, "is_stale": 0}
    _tally(tx, old, -1)
    _tally(tx, old | new, 1)
    tx.update("summaries", {"job": job}, new)
    rows = [{"term": term, "number": old["number"]} for term in terms]
    sql = "INSERT INTO terms VALUES (:term, :number) ON CONFLICT DO NOTHING"
    tx.database.execute_many(sql, rows)


def mark_stale(tx: Transaction, job: str | None) -> None:
    """Note that something which the job's score depends on has changed since it ended."""
    tx.change("UPDATE summaries SET is_stale = 1 WHERE job = :job", job=job or "")


def set_taker(tx: Transaction, job: str, taken_by: str | None) -> None:
    """Note which job's result, if any, holds this one's work."""
    tx.update("summaries", {"job": job}, {"taken_by": taken_by, "is_stale": 1})


def stale(tx: Transaction, most: int) -> list[Row]:
    sql = "SELECT * FROM summaries WHERE is_stale = 1 ORDER BY number DESC LIMIT :most"
    return tx.rows(sql, most=most)


def is_waiting(tx: Transaction, job: str) -> bool:
    """Whether the job waits for a person's review."""
    return bool(tx.row("SELECT 1 FROM summaries WHERE job = :job AND waiting = 1", job=job))


def waiting(tx: Transaction, most: int) -> list[Row]:
    """The newest jobs that wait for a person's review."""
    sql = "SELECT * FROM summaries WHERE waiting = 1 ORDER BY number DESC LIMIT :most"
    return tx.rows(sql, most=most)


def dismiss(tx: Transaction, job: str) -> None:
    """Take the job off the list of those that wait for a review."""
    tx.change("UPDATE summaries SET waiting = 0 WHERE job = :job", job=job)


def relocate(tx: Transaction, job: str, repo: str, root: str) -> None:
    """File a job's summary, if it has one, under a repository that has moved."""
    old = tx.row("SELECT * FROM summaries WHERE job = :job", job=job)
    if not old:
        return
    place = {"repo": repo, "root": root}
    _tally(tx, old, -1)
    _tally(tx, old | place, 1)
    tx.update("summaries", {"job": job}, place)
    term = {"term": f"repo:{old['repo']}", "number": old["number"]}
    tx.update("terms", term, {"term": f"repo:{repo}"})


def forget_terms(tx: Transaction, terms: Iterable[str]) -> None:
    tx.database.execute_many("DELETE FROM terms WHERE term = :term", [{"term": t} for t in terms])


def search(
    tx: Transaction, terms: Sequence[str], most: int, before: int = NEWEST
) -> tuple[list[Row], int | None]:
    """A page of the summaries that have every term, newest first.

    The second result is the `before` for the next page, or None if this is the last.
    """
    source = "summaries"
    values = {f"t{n}": term for n, term in enumerate(terms)}
    floor = 0
    if terms:
        floor, _, rarest = min((*_reach(tx, term, before), term) for term in terms)
        source = "(SELECT number FROM terms WHERE term = :rarest AND number >= :floor) AS hits "
        source += "JOIN summaries USING (number)"
        values["rarest"] = rarest
    number = "hits.number" if terms else "summaries.number"
    has = "".join(
        f" AND EXISTS (SELECT 1 FROM terms WHERE term = :t{n} AND terms.number = {number})"
        for n in range(len(terms))
    )
    rows = tx.rows(
        f"SELECT summaries.* FROM {source} WHERE {number} < :before {has} AND "
        "(SELECT state FROM jobs WHERE id = summaries.job) = 'finished' "
        f"ORDER BY {number} DESC LIMIT :most",
        before=before,
        floor=floor,
        most=most + 1,
        **values,
    )
    if len(rows) > most:
        return rows[:most], rows[most - 1]["number"]
    return rows, floor or None


def tallies(tx: Transaction) -> list[Row]:
    """One for each repository, agent and model that has a summary. An empty name means none."""
    return tx.rows("SELECT * FROM tallies WHERE listed > 0")


def _reach(tx: Transaction, term: str, before: int) -> tuple[int, int]:
    """The oldest summary that one page by this term would reach, and how many it would read.

    The first is 0 if the page would reach every summary that has the term.
    """
    [found] = tx.rows(
        "SELECT MIN(number) AS floor, COUNT(*) AS n FROM (SELECT number FROM terms "
        "WHERE term = :term AND number < :before ORDER BY number DESC LIMIT :most) AS hits",
        term=term,
        before=before,
        most=SEARCHED,
    )
    return found["floor"] if found["n"] == SEARCHED else 0, found["n"]


def _tally(tx: Transaction, summary: Row, sign: int) -> None:
    """Add a summary to its agent's running totals, or with a `sign` of -1 take it out."""
    if not summary["score"]:
        return
    counts = msgspec.structs.asdict(msgspec.json.decode(summary["score"], type=Score))
    counts["listed"] = 1
    row = {name: summary[name] or "" for name in ("repo", "agent", "model", "root")}
    row |= {name: sign * count for name, count in counts.items()}
    added = ", ".join(f"{name} = tallies.{name} + excluded.{name}" for name in counts)
    upsert = f"ON CONFLICT (repo, agent, model) DO UPDATE SET {added}"
    tx.change(f"{insertion('tallies', row)} {upsert}", **row)
