"""Whether the doubts about merged work are ones that a person has already accepted."""

from collections import Counter

from signoff.jobs.record import Result, result_of, spec_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason, rule_for
from signoff.store import jobs
from signoff.store.db import Transaction

# Work with no witness is not searched for these, which say the same of one file.
UNTESTED = ("untested-change", "untested-file", "unrun-lines", "unheld-lines")


def new_doubts(reasons: list[Reason], accepted: list[Result]) -> list[Reason]:
    """The reasons beyond those that the accepted results had, counted by code and file.

    Lines and wording do not count, since a merge moves them.
    """
    untested = {
        path
        for result in accepted
        if any(reason.code == "no-witness" for reason in result.reasons)
        for path in result.changed_files
    }
    rest = [each for each in reasons if not (each.code in UNTESTED and each.path in untested)]
    return _beyond(rest, accepted)


def beyond_steps(
    tx: Transaction, spec: Spec, reasons: list[Reason], *, was_edited: bool = False
) -> list[Reason]:
    """The doubts about a goal's work as a whole that none of its steps landed with.

    A doubt about an agent is always new, since a step's own cannot be found again. If an agent has
    edited the merge, an untested step does not excuse all that is untested in its files.
    """
    own = [
        each for each in reasons if rule_for(each).outlasts_merge or each.code == "lost-in-merge"
    ]
    about_work = [reason for reason in reasons if reason not in own]
    landed: list[Result] = []
    for step in spec.steps:
        if spec_of(jobs.get(tx, step)).is_update:  # it had the doubts of all that came before it
            landed = []
        landed += [result for result in map(result_of, jobs.rounds(tx, step)) if result.landed]
    return own + (_beyond if was_edited else new_doubts)(about_work, landed)


def _beyond(reasons: list[Reason], accepted: list[Result]) -> list[Reason]:
    allowed = Counter((each.code, each.path) for result in accepted for each in result.reasons)
    new = []
    for reason in reasons:
        allowed[reason.code, reason.path] -= 1
        if allowed[reason.code, reason.path] < 0:
            new.append(reason)
    return new
