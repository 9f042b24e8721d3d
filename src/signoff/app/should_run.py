"""Asking whether a goal should take a turn. It is apart from `goals.py` so that it loads little."""

from signoff.config.home import Home
from signoff.goals import goal as goals
from signoff.goals.decision import fitted
from signoff.store.db import Row
from signoff.store.owner import open_store


def decision_for(home: Home, goal: str) -> Row:
    """The goal's decision, cut to fit 1 KB. It changes nothing in the store."""
    with open_store(home) as store, store.reading() as tx:
        return fitted(goals.decision(tx, goal))
