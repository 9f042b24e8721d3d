"""The store as a face uses it: brought up to date first, and with its news sent on after."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from msgspec.structs import replace

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.goals import gates, todos
from signoff.goals.status import Attention, Status, gate_view, read_status
from signoff.service.upkeep import tidy_up
from signoff.store.db import Row, Store, Transaction
from signoff.store.outbox import WAITING, Message, release
from signoff.store.owner import choose_store, open_store


@contextmanager
def desk(home: Home, *, only_reads: bool = False) -> Iterator[Store]:
    with open_store(home) as store:
        tidy_up(home, store)
        try:
            yield store
        finally:
            with suppress(SignoffError):
                _send_news(home, store, in_a_hurry=only_reads)


@contextmanager
def at_desk(home: Home, *, write: bool = True) -> Iterator[Transaction]:
    with desk(home, only_reads=not write) as store, store.transaction(write=write) as tx:
        yield tx


def status_of(home: Home, goal: str | None = None) -> Status:
    with at_desk(home, write=False) as tx:
        status = read_status(tx, goal)
        troubles = [] if goal else list(_troubles(home, tx))
    return replace(status, attention=[*troubles, *status.attention])


def answer_gate(home: Home, gate_id: str, state: gates.Answer, note: str | None) -> Row:
    with desk(home) as store:
        with store.transaction() as tx:
            view = gate_view(tx, gate := gates.answer(tx, gate_id, state, note))
        if (gate.kind, state) == ("review", "approved"):
            from signoff.service.goal_loop import advance

            with suppress(SignoffError):  # the answer stands, and `status` has the problem
                advance(home, store, gate.goal, only_land=True)
    return view


def drop_todo(home: Home, todo_id: str) -> None:
    from signoff.service.goal_loop import drop_todos

    with desk(home) as store:
        with store.reading() as tx:
            number = todos.find(tx, todo_id).number
        drop_todos(home, store, "number = :number", number=number)


def release_message(home: Home, message: str, state: Literal["pending", "dropped"]) -> Message:
    from signoff.delivery.post import send_soon

    with desk(home) as store:
        with store.transaction() as tx:
            found = release(tx, message, state)
        send_soon(home, store)
    return found


def _send_news(home: Home, store: Store, *, in_a_hurry: bool) -> None:
    with store.reading() as tx:
        has_news = tx.row("SELECT 1 FROM events LIMIT 1")
    if not has_news:
        return
    from signoff.delivery.post import hand_over_news, send_soon  # late: `status` has 0.3 s in all

    if in_a_hurry:
        hand_over_news(home, store)
    else:
        send_soon(home, store)


def _troubles(home: Home, tx: Transaction) -> Iterator[Attention]:
    """What keeps messages or work from moving, though nothing has failed."""
    store, choice = choose_store(home)
    with store:
        if choice.warning:
            yield Attention("store", None, None, choice.warning, "signoff store status")
    late = f"{WAITING} AND (error IS NOT NULL OR created_at < :now - 300)"
    sql = f"SELECT channel, COUNT(*) AS n, MAX(error) AS error FROM messages WHERE {late}"
    for row in tx.rows(f"{sql} GROUP BY channel"):
        text = f"{row['n']} pending for {row['channel']}. {row['error'] or 'No sender has tried.'}"
        yield Attention("pending", None, None, text, "signoff outbox flush")
