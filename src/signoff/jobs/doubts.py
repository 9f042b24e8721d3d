"""Whether the doubts about merged work are ones that a person has already accepted."""

from collections import Counter
from collections.abc import Iterable

from signoff.jobs.record import Result, result_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason, rule_for
from signoff.store import jobs
from signoff.store.db import Transaction

# Work with no witness is not searched for these, which say the same of one file.
UNTESTED = ("untested-change", "untested-file", "unrun-lines", "unheld-lines")


def new_doubts(reasons: list[Reason], accepted: Iterable[Result]) -> list[Reason]:
    """The reasons beyond those that the accepted results had, counted by code and file.

    Lines and wording do not count, since a merge moves them.
    """
    allowed: Counter[tuple[str, str | None]] = Counter()
    untested: set[str] = set()
    for result in accepted:
        allowed.update((reason.code, reason.path) for reason in result.reasons)
        if any(reason.code == "no-witness" for reason in result.reasons):
            untested.update(result.changed_files)
    new = []
    for reason in reasons:
        if reason.code in UNTESTED and reason.path in untested:
            continue
        allowed[reason.code, reason.path] -= 1
        if allowed[reason.code, reason.path] < 0:
            new.append(reason)
    return new


def beyond_steps(tx: Transaction, spec: Spec, reasons: list[Reason]) -> list[Reason]:
    """The doubts about a goal's work as a whole that none of its steps landed with.

    A doubt about an agent is always new, since a step's own cannot be found again.
    """
    about_agent = [reason for reason in reasons if rule_for(reason).outlasts_merge]
    about_work = [reason for reason in reasons if reason not in about_agent]
    landed = (
        result
        for step in spec.steps
        for result in map(result_of, jobs.rounds(tx, step))
        if result.landed
    )
    return about_agent + new_doubts(about_work, landed)
