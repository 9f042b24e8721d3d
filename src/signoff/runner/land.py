"""The land step of a round: merging accepted work with its goal's tip, and judging the merge.

A goal's jobs take turns at this, so the tip cannot move between the merge and the commit.
"""

import time

from msgspec.structs import replace

from signoff.admission.onto import with_settings_at
from signoff.config.project import SHARED_FILE
from signoff.git.merge import Conflict, Merge, merge
from signoff.git.shared import jobs_in
from signoff.jobs.apply import differing
from signoff.jobs.commit import last_accepted
from signoff.jobs.doubts import beyond_steps, new_doubts
from signoff.jobs.record import Result, result_of
from signoff.jobs.recovery import recover_all
from signoff.jobs.spec import Spec
from signoff.jobs.steps import specs_of_steps, with_steps
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.relay.usage import Usage
from signoff.runner.implement import take_snapshot, work
from signoff.runner.prove import prove, prove_merged
from signoff.runner.round import Round
from signoff.store import jobs
from signoff.text import printable

POLL_SECONDS = 0.2


def land(round_: Round, result: Result) -> Result:
    """The result of the work together with its goal's, if it may land. Otherwise `result`.

    Work that passes alone may conflict or fail with what has landed since it began. Its author
    then gets one round to mend that.
    """
    if not may_land(round_, result):
        return result
    result = _merge_with_tip(round_, result)
    if result.verdict in ACCEPTED or not (round_.may_run_author and round_.author.has_time):
        return result
    round_.advance(result, "follow-up")
    reply = work(round_)
    return prove(round_, take_snapshot(round_), reply)


def approved_work(round_: Round) -> Result:
    """The earlier result that a person has approved, less what belongs only to its own round."""
    return replace(
        last_accepted(round_.store, round_.recorder.lease),
        usage=Usage(),
        models={},
        assessors=[],
        commit=None,
        branch=None,
        landed=None,
    )


def may_land(round_: Round, result: Result) -> bool:
    """Whether the work may go onto its goal's branch without a person looking at it first.

    It may if it is proven, if the goal lands work that needs review, or if a person has accepted
    every reason that it has now.
    """
    spec = round_.spec
    if not spec.lands or result.verdict not in ACCEPTED:
        return False
    if spec.lands == "review":
        return True
    if round_.admitted_as == "land":
        return not new_doubts(result.reasons, [approved_work(round_)])
    with round_.store.reading() as tx:
        return not beyond_steps(tx, spec, result.reasons, was_edited=round_.may_run_author)


def take_merge(round_: Round, moved: Spec, merged: Merge, ended: Result | None) -> Result | None:
    """Go on with the spec `moved`, and with the merged tree as the work.

    `ended` is as for `Round.move_onto`. If the merge has conflicts, return the result that says so.
    """
    # No marks will show whether these were settled, so the judge is told what to look for.
    unmarked = {printable(c.path): c.versions for c in merged.conflicts if not c.is_marked}
    round_.move_onto(replace(moved, conflicts=moved.conflicts | unmarked), merged.tree, ended)
    reasons = [conflict_reason(each) for each in merged.conflicts]
    return replace(round_.recorder.known, reasons=reasons) if reasons else None


def conflict_reason(conflict: Conflict) -> Reason:
    advice = (
        "Keep what both meant, and leave no conflict marks."
        if conflict.is_marked
        else "Git cannot mark that in this file. The other version, if any, is in HEAD. Join them."
    )
    return Reason("conflict", f"Other work has changed this too. {advice}", conflict.path)


def _merge_with_tip(round_: Round, result: Result) -> Result:
    """The verdict on the job's work together with all that has landed since it began."""
    assert result.snapshot and round_.spec.goal
    _wait_for_turn(round_)
    tip = round_.site.goal_tip(round_.home, round_.store, round_.spec)
    if not tip:
        return result
    since = round_.spec.checks_tip or _shared_with(round_, tip)
    if tip == since:
        return result
    round_.vault.import_commit(round_.spec.repo, tip)
    merged = merge(round_.vault, since, tip, result.snapshot)
    if merged.tree == round_.vault.tree(tip) and not merged.conflicts:
        return replace(result, landed=tip)  # all of it is there already
    conflicts = take_merge(round_, _on_tip(round_, tip), merged, result)
    return conflicts or prove_merged(round_, merged.tree, result)


def _on_tip(round_: Round, tip: str) -> Spec:
    """The job's spec, for work that holds the goal's tip.

    A step's base moves to the tip. An update's stays on the target, and its work gains the steps.
    """
    spec = round_.spec
    if not spec.is_update:
        if SHARED_FILE in differing(round_.vault, spec.base, tip):  # the target may have come in
            spec = with_settings_at(round_.home, spec, spec.repo, tip)
        own = round_.site.users_commit(spec, tip) if spec.setup.commands else None
        if own:
            round_.vault.import_commit(spec.repo, own)
        return replace(spec, base=tip, head=tip, own=own)
    ids = [*spec.steps, *jobs_in(spec.repo, tip, f"^{spec.checks_tip}")]
    with round_.store.reading() as tx:
        return with_steps(replace(spec, checks_tip=tip), specs_of_steps(tx, str(spec.goal), ids))


def _shared_with(round_: Round, tip: str) -> str:
    """The commit to merge from: an earlier round's if the tip holds it, or else the base."""
    results = [result_of(row) for row in round_.recorder.rounds()]
    spec = round_.spec
    commits = (each.commit for each in reversed(results) if each.commit and each.base == spec.base)
    return next((each for each in commits if spec.repo.is_ancestor(each, tip)), spec.base)


def _wait_for_turn(round_: Round) -> None:
    """Take the goal's turn to land. It is held like a slot, so it is freed however the job ends."""
    scope = f"landing:{round_.spec.goal}"
    job = round_.recorder.lease.job
    round_.recorder.announce("land", "Waiting for its turn to land")
    while True:
        with round_.store.transaction() as tx:
            if not jobs.holders(tx, scope):
                jobs.hold(tx, scope, job)
            if jobs.holders(tx, scope) == [job]:
                return
        recover_all(round_.home, round_.store)
        time.sleep(POLL_SECONDS)
