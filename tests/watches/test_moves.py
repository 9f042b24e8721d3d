"""A ticket or a conversation changes its state only as the list of moves allows."""

from itertools import permutations
from typing import get_args

import pytest
from msgspec.structs import replace

from signoff.errors import Bug
from signoff.goals import watches
from signoff.store import outbox

WAYS_TO = {
    "idle": [],
    "working": ["working"],
    "publishing": ["working", "publishing"],
    "review": ["working", "review"],
    "paused": ["paused"],
}
UNLISTED = {
    ("idle", "publishing"),
    ("idle", "review"),
    ("publishing", "paused"),
    ("review", "publishing"),
    ("paused", "publishing"),
}


def thread_in(store, name, state):
    with store.transaction() as tx:
        watches.register(tx, "team", "forge")
        thread = watches.save(tx, watches.Thread("team", name, slug="#7"))
        for step in WAYS_TO[state]:
            thread = watches.save(tx, replace(thread, state=step))
    return thread


@pytest.mark.parametrize("home", ["sqlite"], indirect=True)
def test_only_listed_moves_are_stored(store):
    refused = set()
    for before, after in permutations(get_args(watches.State), 2):
        thread = thread_in(store, f"{before} to {after}", before)
        try:
            with store.transaction() as tx:
                watches.save(tx, replace(thread, state=after))
        except Bug:
            refused.add((before, after))
        with store.reading() as tx:
            stored = watches.thread(tx, "team", thread.thread)
        assert stored.state == (before if (before, after) in refused else after)
    assert refused == UNLISTED


def test_an_unlisted_move_undoes_its_whole_transaction(store):
    thread = thread_in(store, "7", "idle")
    with pytest.raises(Bug, match="#7 may not go from idle to review"), store.transaction() as tx:
        outbox.add(tx, "key", "forge", "The work is in review.")
        watches.save(tx, replace(thread, state="review"))
    with store.reading() as tx:
        assert watches.thread(tx, "team", "7") == thread
        assert outbox.newest(tx, 1) == []
