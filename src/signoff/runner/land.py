"""Bringing a job's accepted work up to its goal's tip. One job of a goal does so at a time."""

import time

from msgspec.structs import replace

from signoff.git.merge import Conflict, merge
from signoff.goals import goal as goals
from signoff.goals.branch import tip_to_land_on
from signoff.jobs.clones import clone_with
from signoff.jobs.commit import last_accepted
from signoff.jobs.record import Result, result_of
from signoff.jobs.recovery import recover_all
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.relay.usage import Usage
from signoff.runner.prove import prove_merged
from signoff.runner.round import Bench
from signoff.store import jobs
from signoff.text import printable

POLL_SECONDS = 0.2


def approved_work(bench: Bench) -> Result:
    return replace(
        last_accepted(bench.store, bench.lease),
        usage=Usage(),
        commit=None,
        branch=None,
        landed=None,
    )


def may_land(bench: Bench, result: Result) -> bool:
    """A person's approval covers the reasons that they saw, and no work that an agent adds."""
    if not bench.spec.lands or result.verdict not in ACCEPTED:
        return False
    seen = approved_work(bench).reasons if bench.kind == "land" else []
    doubts = {(each.code, each.path) for each in result.reasons}
    return bench.spec.lands == "review" or doubts <= {(each.code, each.path) for each in seen}


def combine(bench: Bench, result: Result) -> Result:
    """The verdict on the job's work together with all that has landed since it began."""
    assert result.snapshot and bench.spec.goal
    _wait_for_turn(bench)
    tip = _tip(bench, bench.spec.goal)
    if not tip:
        return result
    since = _shared_with(bench, tip)
    if tip == since:
        return result
    bench.vault.import_commit(bench.spec.repo, tip)
    merged = merge(bench.vault, since, tip, result.snapshot)
    if merged.tree == bench.vault.tree(tip) and not merged.conflicts:
        return replace(result, landed=tip)  # all of it is there already
    # No marks will show whether these were settled, so the judge is told what to look for.
    unmarked = {printable(c.path): c.versions for c in merged.conflicts if not c.is_marked}
    bench.spec = replace(bench.spec, conflicts=bench.spec.conflicts | unmarked)
    bench.move_onto(tip, merged.tree, result)
    if merged.conflicts:
        return replace(bench.known, reasons=[conflict_reason(each) for each in merged.conflicts])
    return prove_merged(bench, merged.tree, result)


def conflict_reason(conflict: Conflict) -> Reason:
    advice = (
        "Keep what both meant, and leave no conflict marks."
        if conflict.is_marked
        else "Git cannot mark that in this file. The other version, if any, is in HEAD. Join them."
    )
    return Reason("conflict", f"Other work has changed this too. {advice}", conflict.path)


def _tip(bench: Bench, goal: str) -> str | None:
    """A worker has no branch of the goal's. The tip is on origin, as the branch of its job."""
    if not bench.spec.origin:
        return tip_to_land_on(bench.home, bench.store, goal)
    with bench.store.reading() as tx:
        tip = goals.find(tx, goal).tip
    if tip:
        clone_with(bench.home, bench.spec.origin, tip)
    return tip


def _shared_with(bench: Bench, tip: str) -> str:
    """The job's base, or the commit of an earlier round from that base which the tip holds."""
    with bench.store.reading() as tx:
        results = [result_of(row) for row in jobs.rounds(tx, bench.lease.job)]
    spec = bench.spec
    commits = (each.commit for each in reversed(results) if each.commit and each.base == spec.base)
    return next((each for each in commits if spec.repo.is_ancestor(each, tip)), spec.base)


def _wait_for_turn(bench: Bench) -> None:
    """The turn is a hold, which ends with the job however the job ends."""
    scope, job = f"landing:{bench.spec.goal}", bench.lease.job
    bench.announce("land", "Waiting for its turn to land")
    while True:
        with bench.store.transaction() as tx:
            if not jobs.holders(tx, scope):
                jobs.hold(tx, scope, job)
            if jobs.holders(tx, scope) == [job]:
                return
        recover_all(bench.home, bench.store)
        time.sleep(POLL_SECONDS)
