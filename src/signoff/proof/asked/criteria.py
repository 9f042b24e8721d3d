"""Checking an agent's word that certain tests show a criterion."""

import re
from collections.abc import Collection, Iterator

from signoff.proof.asked.records import Claims
from signoff.proof.runners.base import TestResult
from signoff.proof.verdict import Criterion, Reason, Status
from signoff.words import cut, flat

MAX_TESTS = 20  # that are listed for one criterion
SEPARATOR = re.compile(r"::|\.| > ")


def judge_criteria(
    texts: tuple[str, ...],
    claims: Claims,
    ran: list[TestResult],
    fail_without: Collection[str],
    *,
    by_examiner: bool,
) -> list[Criterion]:
    """`ran` has the tests that passed or failed on the work, and may be named."""
    criteria = []
    for number, text in enumerate(texts, 1):
        named = [test for claim in claims.get(number, []) for test in tests_named(claim, ran)]
        if by_examiner and claims.get(number) == []:
            status: Status = "untestable"
        else:
            status = _status(named, fail_without)
        failed_first = sorted(named, key=lambda test: test.outcome == "passed")
        ids = list(dict.fromkeys(test.id for test in failed_first))
        criteria.append(Criterion(text, status, ids[:MAX_TESTS]))
    return criteria


def unshown(criteria: list[Criterion], claims: Claims, who: str | None) -> Iterator[Reason]:
    """An objection for each criterion with no test. `who` is the agent that had to name them."""
    for number, criterion in enumerate(criteria, 1):
        is_failing = criterion.status == "failed" and who == "author"  # an exam's objects anyway
        if criterion.status != "unshown" and not is_failing:
            continue
        if is_failing:
            why = f"The author named {criterion.tests[0]}, which fails."
        elif who is None:
            why = "With no agent to name its tests, pass `--examiner NAME`."
        elif claims.get(number):
            why = f"The {who} named {cut(', '.join(claims[number]), 200)}, which did not count."
        else:
            why = f"The {who} named none, in a line `ACCEPT {number}: TEST`."
        text = cut(flat(criterion.text), 200)
        yield Reason("criterion-unshown", f'No test shows criterion {number}, "{text}". {why}')


def tests_named(claim: str, tests: list[TestResult]) -> list[TestResult]:
    """The tests that a line names. A title may hold a comma, so a list is only the second guess."""
    parts = [part.strip(" `") for part in claim.split(",")]
    return _named(claim, tests) or [test for part in parts for test in _named(part, tests)]


def _named(claim: str, tests: list[TestResult]) -> list[TestResult]:
    """Agents write a test as its runner's id, as `path::name`, or as its name alone.

    A name that two tests share names neither, unless its class or group tells them apart.
    """
    claim = claim.removeprefix("./")
    by_id = [t for t in tests if t.id == claim or t.id.startswith((f"{claim}[", f"{claim}/"))]
    if by_id or not claim:
        return by_id
    path, colons, rest = claim.partition("::")
    in_file = [test for test in tests if f"/{test.path}".endswith(f"/{path}")]
    among, name = (in_file, rest) if colons and in_file else (tests, claim)
    found = [test for test in among if _ends_with(test, name)]
    if not found and among is in_file:  # it may have the file and the name right, but no group
        found = [test for test in in_file if test.name == re.split("::| > ", name)[-1]]
    return found if len({(test.path, test.line) for test in found}) == 1 else []


def _ends_with(test: TestResult, name: str) -> bool:
    """Runners join a test's name to its groups in different ways."""
    parts = SEPARATOR.split(name)
    for spelling in (test.id, test.id.rpartition(test.name)[0] + test.name):  # with no parameters
        if SEPARATOR.split(spelling)[-len(parts) :] == parts:
            return True
    return False


def _status(tests: list[TestResult], fail_without: Collection[str]) -> Status:
    if not tests:
        return "unshown"
    if any(test.outcome != "passed" for test in tests):
        return "failed"
    return "witnessed" if any(test.id in fail_without for test in tests) else "holds"
