"""What each page shows. A page's function has the name of its template."""

from collections.abc import Mapping
from itertools import accumulate

from signoff.app.desk import at_desk, desk, status_of
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.goals import goal as stored_goals
from signoff.goals.status import read_details, read_status
from signoff.goals.watches import read_watches
from signoff.jobs import evidence
from signoff.jobs.record import Job, record_of
from signoff.jobs.recovery import read_job
from signoff.jobs.stats import FILTERS, scorecards, terms_for
from signoff.store import jobs as stored_jobs
from signoff.store import outbox as messages
from signoff.store import summaries
from signoff.store.db import Row, Transaction, numbered
from signoff.store.owner import open_store
from signoff.web.reader import DIFF_LINES, diff_page, log_page

Query = Mapping[str, str]
ROWS, POINTS, LOG_TAIL = 50, 200, 6000


def inbox(home: Home, query: Query) -> Row:
    status = status_of(home)
    with at_desk(home, write=False) as tx:
        return {
            "attention": status.attention,
            "reviews": summaries.waiting(tx, ROWS),
            "running": _running(tx),
            "recent": summaries.search(tx, [], 8)[0],
        }


def jobs(home: Home, query: Query) -> Row:
    chosen = {name: query[name] for name in ("q", *FILTERS) if query.get(name)}
    terms, before = terms_for(chosen.get("q", ""), chosen), _number(query, "before")
    with at_desk(home, write=False) as tx:
        rows, older = summaries.search(tx, terms, ROWS, before or summaries.NEWEST)
        running, tallies = [] if before or chosen else _running(tx), summaries.tallies(tx)
    repos = {row["repo"]: row["root"] for row in tallies}
    choices = {"agents": sorted({row["agent"] for row in tallies}), "repos": repos}
    return {"rows": rows, "older": older, "running": running, "chosen": chosen, **choices}


def job(home: Home, query: Query) -> Row:
    return job_view(home, query["id"], DIFF_LINES)


def job_view(home: Home, job_id: str, diff_lines: int) -> Row:
    record = _record(home, job_id)
    with at_desk(home, write=False) as tx:
        details = evidence.read_details(tx, record)
        waits = tx.row("SELECT 1 FROM summaries WHERE job = :job AND waiting = 1", job=record.id)
        gate = tx.row(
            "SELECT number FROM gates WHERE goal = :goal AND state = 'open' AND job = :job",
            goal=record.goal or "",
            job=record.id,
        )
    view: Row = {"job": record, "details": details, "waits": waits, "gate": gate}
    view |= {"log": log_page(home, record.id, most=LOG_TAIL), "diff": None, "no_diff": None}
    try:  # not while it runs, as each look would take a snapshot
        return view | {"diff": record.verdict and diff_page(home, record.id, most=diff_lines)}
    except SignoffError as error:
        return view | {"no_diff": error.message}


def diff(home: Home, query: Query) -> Row:
    place = _number(query, "start"), query.get("path", ""), _number(query, "line")
    return {"job": _record(home, query["id"]), "diff": diff_page(home, query["id"], *place)}


def log(home: Home, query: Query) -> Row:
    start = _number(query, "start") if "start" in query else None
    return {"job": _record(home, query["id"]), "log": log_page(home, query["id"], start)}


def goals(home: Home, query: Query) -> Row:
    with at_desk(home, write=False) as tx:
        return {"cards": read_status(tx, finished="all" in query).goals, "all": "all" in query}


def goal(home: Home, query: Query) -> Row:
    with at_desk(home, write=False) as tx:
        status, found = read_status(tx, query["id"]), stored_goals.find(tx, query["id"])
        view = {"card": status.goals[0], "attention": status.attention, "since": found.created_at}
        return view | read_details(tx, found.name, 200) | {"spend": _spend(tx, found.scope)}


def agents(home: Home, query: Query) -> Row:
    with desk(home) as store:
        return {"scorecards": scorecards(store)}


def outbox(home: Home, query: Query) -> Row:
    with at_desk(home, write=False) as tx:
        stuck = messages.undelivered(tx, ROWS)
        sent = [each for each in messages.newest(tx, ROWS) if each.state == "delivered"]
        return {"messages": stuck + sent, "watches": read_watches(tx)}


def _record(home: Home, job_id: str) -> Job:
    with open_store(home) as store:
        return read_job(home, store, job_id)


def _running(tx: Transaction) -> list[Job]:
    rows = sorted(stored_jobs.unfinished(tx), key=lambda row: -row.created_at)
    return [record_of(tx, row) for row in rows[:ROWS]]


def _spend(tx: Transaction, scope: str) -> dict[str, list[tuple[float, float]]]:
    """For each unit, the total after each job: its time, and the amount."""
    sql = "SELECT at, usd, hours, 1 AS jobs FROM charges WHERE scope = :scope AND held = 0"
    rows = tx.rows(f"{sql} ORDER BY at", scope=scope)
    totals = {}
    for unit in ("usd", "jobs", "hours"):
        known = [row for row in rows if row[unit] is not None]
        sums = accumulate(row[unit] for row in known)
        points = list(zip((row["at"] for row in known), sums, strict=True))
        totals[unit] = points[:: -(len(points) // POINTS + 1)][::-1]
    return totals


def _number(query: Query, name: str) -> int:
    return numbered("", query.get(name, ""))
