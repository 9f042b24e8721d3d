"""The update step of a round: moving the job's work onto a newer commit of the user's."""

from msgspec.structs import replace

from signoff.git.merge import merge
from signoff.jobs.record import Result, result_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import ACCEPTED, rule_for
from signoff.runner.land import take_merge
from signoff.runner.prove import prove_merged
from signoff.runner.round import Round


def bring_up_to_date(round_: Round) -> Result | None:
    """Merge the work with the spec's `onto`, if it has one, and judge that.

    Return the result if it stands. Return None if the author has work to do, as in any other round.
    """
    spec = round_.spec
    if not (spec.onto or spec.is_update):
        return None
    if spec.is_update:
        round_.fetch(str(spec.since))
        round_.fetch(str(spec.checks_tip))
    *earlier, this = round_.recorder.rounds()
    last = result_of(earlier[-1]) if earlier else Result()
    round_.recorder.save(claims=last.claims)
    work = _work_so_far(round_, [result_of(row) for row in earlier])
    if spec.onto:
        work, conflicts = _move(round_, spec.onto, work)
        if conflicts and not spec.members:  # a batch merges its members' work anew
            return _unless_mendable(round_, conflicts)
    is_untouched = len(earlier) == 1 and earlier[0].kind == "take-in"
    has_work_left = _has_work_left(spec, last, is_untouched=is_untouched)
    if spec.members or this.message or (round_.may_run_author and has_work_left):
        return None
    return _unless_mendable(round_, prove_merged(round_, work, last))


def _work_so_far(round_: Round, earlier: list[Result]) -> str:
    if round_.folder.checkout.folder.exists():  # a round that broke off may have left newer edits
        snapshot = round_.folder.snapshot()
        round_.keep(snapshot)
        return snapshot
    snapshots = (result.snapshot for result in reversed(earlier))
    return next(filter(None, snapshots), round_.spec.checks_tip or round_.spec.base)


def _move(round_: Round, onto: str, work: str) -> tuple[str, Result | None]:
    """The merged tree, and the round's result if that has conflicts."""
    spec = round_.spec
    round_.recorder.announce("land", f"Merging with {onto[:12]}")
    round_.fetch(onto)
    moved = replace(spec, base=onto, head=onto, onto=None)
    merged = merge(round_.vault, spec.base, onto, work)
    return merged.tree, take_merge(round_, moved, merged, ended=None)


def _has_work_left(spec: Spec, last: Result, *, is_untouched: bool) -> bool:
    """Whether the author is needed, whatever the judge would now say.

    `is_untouched` is for a goal's update at which no agent has worked yet.
    """
    if not spec.lands:
        return last.verdict not in ACCEPTED
    if not is_untouched or last.verdict in ACCEPTED:
        return True
    # It may only have been interrupted, or the target may have mended what failed.
    return not spec.onto and any(rule_for(reason).fault == "work" for reason in last.reasons)


def _unless_mendable(round_: Round, result: Result) -> Result | None:
    """The result, or None after handing one that is not accepted to the author."""
    if result.verdict in ACCEPTED or not round_.may_run_author:
        return result
    round_.advance(result, "follow-up")
    return None
