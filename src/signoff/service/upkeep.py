"""Bringing the store up to date with what has happened while nobody looked."""

from contextlib import suppress

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.goals import claims
from signoff.goals import goal as goals
from signoff.goals.branch import catch_up
from signoff.goals.target import look_at_targets
from signoff.jobs.reclaim_soon import reclaim_soon
from signoff.store import jobs
from signoff.store.db import Store


def tidy_up(home: Home, store: Store, *, with_targets: bool = True) -> None:
    """Record what has happened by itself: dead runners, lapsed leases, branches that have moved.

    Looking at the goals' targets starts a git, so a loop may leave that out of most of its turns.
    """
    with store.reading() as tx:
        has_jobs = bool(jobs.unfinished(tx))
        untidy = claims.untidy(tx)
        lagging = goals.lagging(tx)
    reclaim_soon(home)
    if has_jobs:
        from signoff.jobs.recovery import recover_all  # late: `status` must be quick

        recover_all(home, store)
    for name in untidy:
        with store.transaction() as tx:
            claims.tidy(tx, name)
    for goal in lagging:
        with suppress(SignoffError):
            catch_up(home, store, goal.name)
    if with_targets:
        look_at_targets(home, store)
