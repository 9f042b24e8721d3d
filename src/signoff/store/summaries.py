"""A summary of each finished job, for lists, search and statistics.

No read here takes longer as the number of jobs grows. Only this module writes the tables of
summaries, terms and tallies.
"""

from collections.abc import Iterable, Sequence

from signoff.store.db import Row, Transaction, insertion

SEARCHED = 1000  # one page of a search looks at this many jobs that have its rarest term
NEWEST = 2**62


def put(tx: Transaction, summary: Row, terms: Iterable[str]) -> None:
    """Store a job's summary as the newest, in place of any that it had. `terms` will find it."""
    number = tx.next_number("summaries")
    old = tx.row("SELECT * FROM summaries WHERE job = :job", job=summary["job"])
    if old:
        _tally(tx, old, -1)
        tx.change("DELETE FROM summaries WHERE job = :job", job=summary["job"])
    tx.insert("summaries", number=number, **summary)
    _tally(tx, summary, 1)
    rows = [{"term": term, "number": number} for term in terms]
    tx.database.execute_many("INSERT INTO terms VALUES (:term, :number)", rows)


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
    return tx.rows("SELECT * FROM tallies WHERE jobs > 0")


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
    if not summary["counted"]:
        return
    proven, priced = summary["verdict"] == "proven", summary["usd"] is not None
    counts = {"jobs": 1, "proven": proven, "priced": priced, "priced_proven": priced and proven}
    counts |= {"claims": summary["claimed"], "false_claims": summary["false_claim"]}
    counts |= {"usd": summary["usd"] or 0.0, "seconds": summary["seconds"]}
    row = {name: summary[name] or "" for name in ("repo", "agent", "model", "root")}
    row |= {name: sign * count for name, count in counts.items()}
    added = ", ".join(f"{name} = tallies.{name} + excluded.{name}" for name in counts)
    upsert = f"ON CONFLICT (repo, agent, model) DO UPDATE SET {added}"
    tx.change(f"{insertion('tallies', row)} {upsert}", **row)
