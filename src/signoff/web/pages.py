"""What each page shows. A page's function has the name of its template."""

from collections.abc import Mapping

from msgspec.structs import replace

from signoff.app import goals as app_goals
from signoff.app import inbox as app_inbox
from signoff.app import jobs as app_jobs
from signoff.app import outbox as app_outbox
from signoff.app.rounds import after_round, last_judged
from signoff.app.search import search
from signoff.app.status import status_of
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.jobs.account import account_of
from signoff.jobs.search_terms import FILTERS, NO_MODEL
from signoff.proof.verdict import Side
from signoff.store.db import Row, numbered
from signoff.web.reader import Page, diff_page, exam_page, log_page, log_since

Query = Mapping[str, str]
ROWS = 50
TODOS = 200
CHART_POINTS = 200
FIRST_DIFF_LINES = 250  # on a job's page, which also has the lines of each reason
LOG_TAIL = 6000  # bytes of the log on a job's page


def inbox(home: Home, query: Query) -> Row:
    waiting = app_inbox.read(home, status_of(home).attention, ROWS)
    overview = app_jobs.overview(home, ROWS)
    return {
        "needs": waiting.needs,
        "reviews": waiting.reviews,
        "approved": waiting.approved,
        "running": overview.running,
        "recent": overview.recent,
        "roots": overview.roots,
    }


def jobs(home: Home, query: Query) -> Row:
    chosen = {name: query[name] for name in ("q", *FILTERS) if query.get(name)}
    filters = {name: value for name, value in chosen.items() if name != "q"}
    found = search(home, chosen.get("q", ""), filters, ROWS, _number(query, "before"))
    return {
        "rows": found.summaries,
        "older": found.older,
        "running": found.running,
        "chosen": chosen,
        "agents": found.agents,
        "models": found.models,
        "repos": found.repos,
        "roots": list(found.repos.values()),
    }


def job(home: Home, query: Query) -> Row:
    view = job_view(home, query["id"], FIRST_DIFF_LINES)
    return view | _continued(home, query, view["log"])


def job_view(home: Home, job_id: str, diff_lines: int) -> Row:
    record = app_jobs.read(home, job_id)
    review = app_jobs.review_of(home, record)
    earlier = last_judged(home, record)
    has_own_details = not earlier or earlier.job.snapshot != record.snapshot
    view: Row = {
        "job": record,
        "details": review.details if has_own_details else None,
        "earlier": earlier,
        "earlier_diff": None,
        "choices": review.choices,
        "not_landed": review.not_landed,
        "log": log_page(home, record.id, most=LOG_TAIL),
        "diff": None,
        "no_diff": None,
        "exam": None,
        "no_exam": None,
    }
    if record.verdict:  # while it runs, each look at its diff would take a snapshot
        try:
            view["diff"] = diff_page(home, record.id, most=diff_lines)
            if earlier:
                view["earlier_diff"] = diff_page(home, record.id, most=0, round_=earlier.round)
        except SignoffError as error:
            view["no_diff"] = error.message
    if account_of(record).has_exam:
        try:
            view["exam"] = exam_page(home, record.id, most=diff_lines)
        except SignoffError as error:
            view["no_exam"] = error.message
    return view


def diff(home: Home, query: Query) -> Row:
    record, round_ = app_jobs.read(home, query["id"]), _number(query, "round") or None
    if round_:
        record = after_round(home, record, round_).job
    start, path, line = _number(query, "start"), query.get("path", ""), _number(query, "line")
    side: Side = "old" if query.get("side") == "old" else "new"
    choices = None if round_ else app_jobs.review_of(home, record).choices
    view: Row = {"job": record, "round": round_, "asked": path, "choices": choices}
    try:
        return view | {"diff": diff_page(home, record.id, start, path, line, side, round_=round_)}
    except SignoffError as error:
        return view | {"diff": None, "no_diff": error.message}


def exam(home: Home, query: Query) -> Row:
    page = exam_page(home, query["id"], _number(query, "start"))
    return {"job": app_jobs.read(home, query["id"]), "exam": page}


def log(home: Home, query: Query) -> Row:
    start = _number(query, "start") if "start" in query else None
    record = app_jobs.read(home, query["id"])
    return {"job": record} | _continued(home, query, log_page(home, record.id, start))


def goals(home: Home, query: Query) -> Row:
    return {"cards": app_goals.cards(home, finished="all" in query), "all": "all" in query}


def goal(home: Home, query: Query) -> Row:
    report = app_goals.report(home, query["id"], TODOS)
    return report.details | {
        "card": report.card,
        "needs": app_inbox.needs(home, report.attention),
        "hold_up": report.hold_up,
        "since": report.created_at,
        "spend": {unit: _thinned(points) for unit, points in report.spend.items()},
    }


def agents(home: Home, query: Query) -> Row:
    return {"scorecards": app_jobs.scorecards(home), "no_model": NO_MODEL}


def outbox(home: Home, query: Query) -> Row:
    found = app_outbox.overview(home, ROWS)
    return {"messages": found.messages, "waits": found.waits, "watches": found.watches}


def _continued(home: Home, query: Query, log: Page) -> Row:
    """A live update asks only for what is new in a log that a person is reading."""
    if "since" not in query or log.later:
        return {"log": log}
    since = _number(query, "since")
    text, end = log_since(home, query["id"], since)
    return {"log": replace(log, text=text, end=end), "log_since": since}


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Few enough points for a chart. They are counted from the end, so that the last one stays."""
    step = len(points) // CHART_POINTS + 1
    return points[::-step][::-1]


def _number(query: Query, name: str) -> int:
    return numbered("", query.get(name, ""))
