"""Checking an agent's word that certain tests show a criterion."""

from collections.abc import Collection, Iterator

from signoff.proof.asked.records import Claims
from signoff.proof.runners.base import TestResult
from signoff.proof.verdict import Criterion, Reason, Status
from signoff.words import cut, flat

MAX_TESTS = 20  # that are listed for one criterion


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
        if criterion.status != "unshown":
            continue
        if who is None:
            why = "With no agent to name its tests, pass `--examiner NAME`."
        elif claims.get(number):
            why = f"The {who} named {cut(', '.join(claims[number]), 200)}, which did not count."
        else:
            why = f"The {who} named none, in a line `ACCEPT {number}: TEST`."
        text = cut(flat(criterion.text), 200)
        yield Reason("criterion-unshown", f'No test shows criterion {number}, "{text}". {why}')


def tests_named(claim: str, tests: list[TestResult]) -> list[TestResult]:
    """The tests that a line names. A title may hold a comma, so a list is only the second guess."""
    whole = [test for test in tests if _is_named(test, claim)]
    parts = [part.strip(" `") for part in claim.split(",")]
    return whole or [test for test in tests if any(_is_named(test, part) for part in parts)]


def _is_named(test: TestResult, claim: str) -> bool:
    """Agents write a test as its runner's id, as `path::name`, or as its name alone."""
    claim = claim.removeprefix("./")
    if not claim:
        return False
    if claim in (test.id, test.name) or test.id.startswith((f"{claim}[", f"{claim}/")):
        return True
    path, colons, rest = claim.partition("::")
    is_in_file = bool(colons) and f"/{test.path}".endswith(f"/{path}")
    if not (is_in_file and rest):
        return False
    last = rest.rpartition("::")[2].rpartition(" > ")[2]
    return test.name in (rest, last) or test.id.endswith(f".{rest}")


def _status(tests: list[TestResult], fail_without: Collection[str]) -> Status:
    if not tests:
        return "unshown"
    if any(test.outcome != "passed" for test in tests):
        return "failed"
    return "witnessed" if any(test.id in fail_without for test in tests) else "holds"
