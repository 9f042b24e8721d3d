"""The ids that a shell offers when a person presses Tab."""

from collections.abc import Callable

from signoff.config.home import Home
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.store import gates, job_ids, outbox
from signoff.store.db import Transaction
from signoff.store.owner import open_store

MOST = 100
READERS: dict[str, Callable[[Transaction], list[str]]] = {
    "job": lambda tx: job_ids.newest(tx, MOST),
    "goal": lambda tx: goals.newest_names(tx, MOST),
    "todo": lambda tx: todos.unclosed_ids(tx, MOST),
    "gate": gates.answerable_ids,
    "message": lambda tx: outbox.releasable_ids(tx, MOST),
}


def ids_starting_with(home: Home, kind: str, start: str) -> list[str]:
    """The ids of one kind in `READERS` that are worth offering. It changes nothing in the store."""
    with open_store(home) as store, store.reading() as tx:
        return [each for each in READERS[kind](tx) if each.startswith(start)]
