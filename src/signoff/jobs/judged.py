"""Which of a job's rounds say something about its agent's work."""

from itertools import zip_longest
from typing import NamedTuple

from signoff.jobs.record import Result, result_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import rule_for
from signoff.store.jobs import RoundRow


class Sorted(NamedTuple):
    """A job's rounds by their numbers. One that was cut short, or only merged, is in neither."""

    judged: dict[int, Result]  # the agent's work got a verdict
    answers: set[int]  # it only answered a comment


def sort_rounds(spec: Spec, rounds: list[RoundRow]) -> Sorted:
    found = Sorted({}, set())
    before = None
    for row, following in zip_longest(rounds, rounds[1:]):
        result = result_of(row)
        if not row.finished_at or _was_cut_short(result):
            continue
        if _only_merges(row, following, result, before):
            continue
        if _only_answers(spec, row, result, before):
            found.answers.add(row.number)
        elif not (row.kind == "repair" and _is_as_before(result, before)):
            found.judged[row.number] = before = result
    return found


def _was_cut_short(result: Result) -> bool:
    """Whether a round ended with no verdict on the work, and by no fault of the agent's."""
    faults = {rule_for(reason).fault for reason in result.reasons}
    if faults & {"chance", "person"}:
        return True
    return result.verdict == "incomplete" and faults == {"setup"}


def _only_merges(
    row: RoundRow, following: RoundRow | None, result: Result, before: Result | None
) -> bool:
    """Whether the verdict is on a merge. If that failed, the agent's follow-up is what counts."""
    if row.kind == "land" or (following and following.kind == "follow-up"):
        return True
    if row.kind != "resume" or row.message or not (before and before.base and result.base):
        return False
    has_new_words = (result.report, result.summary) != (before.report, before.summary)
    return result.base != before.base and not has_new_words


def _only_answers(spec: Spec, row: RoundRow, result: Result, before: Result | None) -> bool:
    """Whether the agent replied to a person in words alone, which a watcher's job may do too."""
    is_done = bool(result.report and result.report.status == "done")
    if is_done and [reason.code for reason in result.reasons] == ["no-change"]:
        return bool(row.message or spec.lane)
    is_new_lie = result.false_claim and not (before and before.false_claim)
    return bool(row.message) and _is_as_before(result, before) and not is_new_lie


def _is_as_before(result: Result, before: Result | None) -> bool:
    if not (before and before.snapshot):
        return False
    return (result.snapshot, result.verdict) == (before.snapshot, before.verdict)
