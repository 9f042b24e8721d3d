"""Gathering the evidence about a change, cheapest first."""

from collections.abc import Iterator

from signoff.config.project import Check
from signoff.proof.change import Change
from signoff.proof.lab import Lab
from signoff.proof.runners.base import Selection
from signoff.proof.testrun import TestRun
from signoff.proof.verdict import Evidence, Reason

BAD = ("failed", "errored", "missing-name", "not-loaded")


def gather(evidence: Evidence, lab: Lab, change: Change, checks: dict[str, Check]) -> None:
    for file in change.with_role("harness"):
        message = "The change edits how the tests are run."
        evidence.objections.append(Reason("harness-edited", message, file.path))
    for check in checks.values():
        run = lab.run("Running the check", check, change.snapshot)
        evidence.checked, evidence.test_by_test = True, bool(run.tests)
        evidence.failures += _failures(run, check)
        if run.tests and not evidence.failures:
            evidence.witnesses += _witnesses(lab, change, check, run)


def _failures(run: TestRun, check: Check) -> Iterator[Reason]:
    if run.breach:
        code = "check-timed-out" if run.breach.limit == "time" else "check-over-limit"
        yield Reason(code, f"`{run.command}` {run.breach.message}.")
        return
    failed = [test for test in run.tests.values() if test.outcome in BAD]
    for test in failed:
        if test.id not in check.known_failures:
            yield Reason("test-failed", f"{test.id}: {test.message}", test.path, test.line)
    if run.exit_code and not failed:
        last = run.output.strip().rpartition("\n")[2][:300]
        yield Reason("check-failed", f"`{run.command}` exited with {run.exit_code}. {last}")


def _witnesses(lab: Lab, change: Change, check: Check, run: TestRun) -> list[str]:
    old_code = lab.vault.edit(change.snapshot, {f.path: f.old for f in change.with_role("code")})
    tests = tuple(file.path for file in change.with_role("test") if file.new)
    selection = Selection(paths=tests) if tests else None
    before = lab.run("Running the new tests on the old code", check, old_code, selection)
    return [
        test.id
        for test in before.tests.values()
        if test.outcome in ("failed", "errored")
        and test.id in run.tests
        and run.tests[test.id].outcome == "passed"
    ]
