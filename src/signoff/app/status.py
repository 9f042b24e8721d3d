"""What needs a person, and how each goal stands."""

import json
from collections.abc import Iterator

from msgspec.structs import replace

from signoff.app.session import reading, up_to_date_store
from signoff.config.home import Home
from signoff.goals.status import LISTED, Attention, Status, read_status
from signoff.service.hand_merges import record_hand_merges
from signoff.store import jobs, outbox, summaries
from signoff.store.db import Row, Transaction
from signoff.store.owner import choose_store


def status_of(home: Home, goal: str | None = None) -> Status:
    """The status of one goal, or of all unfinished goals, the watches and the outbox."""
    with reading(home) as tx:
        status = read_status(tx, goal)
        troubles = [] if goal else list(_troubles(home, tx))
        running = _running(tx, goal)
    return replace(status, attention=[*troubles, *status.attention], running=running)


def _running(tx: Transaction, goal: str | None) -> int:
    """How many jobs have not finished, in this goal or anywhere. A batch counts as its members."""
    rows = [row for row in jobs.unfinished(tx) if row.mode not in ("batch", "attempts")]
    return sum(not goal or json.loads(row.spec).get("goal") == goal for row in rows)


def with_reviews(home: Home, status: Status) -> Status:
    """Add the jobs outside any goal that wait for a review, newest first."""
    with up_to_date_store(home, in_a_hurry=True) as store:
        with store.reading() as tx:
            waiting = [jobs.get(tx, row["job"]) for row in summaries.waiting(tx, LISTED)]
        record_hand_merges(store, waiting)
        with store.reading() as tx:
            rows = summaries.waiting(tx, LISTED + 1)
    items = [_review(row) for row in rows[:LISTED]]
    if rows[LISTED:]:
        text = "Older jobs wait too. They are listed as you decide on these."
        items.append(Attention("review", None, None, text, None))
    return replace(status, attention=[*status.attention, *items])


def _review(summary: Row) -> Attention:
    job = summary["job"]
    text = f"{summary['title']} (in {summary['root']}). {summary['reason'] or ''}".strip()
    return Attention("review", job, None, text, f"signoff show {job}", job)


def _troubles(home: Home, tx: Transaction) -> Iterator[Attention]:
    """What keeps messages or work from moving, though nothing has failed."""
    store, choice = choose_store(home)
    with store:
        if choice.warning:
            yield Attention("store", None, None, choice.warning, "signoff store status")
    for row in outbox.delayed_by_channel(tx):
        why = row["error"] or _wait_of(home, tx, f"m{row['first']}")
        text = f"{row['count']} pending for {row['channel']}. {why}"
        yield Attention("pending", None, None, text, "signoff outbox flush")


def _wait_of(home: Home, tx: Transaction, message_id: str) -> str:
    from signoff.delivery.waiting import hold_up  # late: `status` must be quick

    why = hold_up(home, tx, outbox.find(tx, message_id))
    return f"The first is {message_id}. {why}" if why else "No sender has tried."
