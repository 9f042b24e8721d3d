"""Which checks a change is run under, and which of its files none of them covers."""

from collections.abc import Iterator

from signoff.config.project import Check
from signoff.proof.change.files import Change
from signoff.proof.patterns import matches
from signoff.proof.verdict import Reason


def checks_for(change: Change, checks: list[Check]) -> list[Check]:
    """Those whose `paths` the change touches. One that touches no code or test gets them all."""
    touched = [c for c in checks if any(_covers(c, file.path) for file in change.files)]
    return touched or ([] if change.with_role("code", "test") else checks)


def _covers(check: Check, path: str) -> bool:
    return not check.paths or matches(path, check.paths)


def uncovered(change: Change, checks: list[Check]) -> Iterator[Reason]:
    for file in change.with_role("code", "test") if checks else []:
        if not any(_covers(check, file.path) for check in checks):
            yield Reason("not-covered", "No check has this file among its `paths`.", file.path)
