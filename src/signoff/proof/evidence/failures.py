"""Running the checks on the base and the snapshot, and telling whose fault each failure is."""

from signoff.config.project import Check, Expect
from signoff.proof.change.files import Change
from signoff.proof.evidence.ignored import IgnoredFiles
from signoff.proof.evidence.stale import stale_copies
from signoff.proof.execution import suite
from signoff.proof.execution.executor import CheckExecutor
from signoff.proof.execution.suite import CheckRuns
from signoff.proof.execution.variants import Variants
from signoff.proof.runners.base import Spot, TestResult
from signoff.proof.verdict import Evidence, Reason


def run_checks(
    evidence: Evidence,
    executor: CheckExecutor,
    change: Change,
    checks: list[Check],
    ignored: IgnoredFiles,
    watch: tuple[Spot, ...],
) -> tuple[Variants, list[TestResult]]:
    """Record how the checks went. Give their runs, and the tests that were red and still are."""
    # The bases go first, while no new code has touched the build cache.
    bases = [(check, executor.baseline(check, change.base)) for check in checks]
    needs = [ignored.needed_by(check, before) for check, before in bases]
    all_runs = [
        suite.run_suite(executor, check, before, change.snapshot, watch) for check, before in bases
    ]
    evidence.checked = bool(all_runs)
    evidence.test_by_test = any(each.after.passed or each.before.tests for each in all_runs)

    stale = list(stale_copies(change, all_runs))
    evidence.add(stale)
    evidence.add(dict.fromkeys(need.reason for need in needs if need))
    variants = Variants(executor, change, all_runs)
    still_red = []
    for check_runs, need in zip(all_runs, needs, strict=True):
        evidence.tests_passed += len(check_runs.after.passed)
        evidence.tests += suite.comparisons(check_runs)
        evidence.add(suite.gaps(check_runs))
        if stale or (need and need.is_red):
            _blame_only_regressions(evidence, check_runs)
        else:
            still_red += _blame_failures(evidence, variants, check_runs)
    return variants, still_red


def old_failures(evidence: Evidence, tests: list[TestResult], route: Expect | None) -> list[Reason]:
    """Tests that were red and still are. If nothing else is shown, they may well be the task."""
    is_shown = bool(evidence.witnesses) or (route is not None and not evidence.needs_witness)
    is_beside_the_point = is_shown or evidence.failures or evidence.is_hindered
    code = "already-failing" if is_beside_the_point else "test-failed"
    return [suite.failure(test, code, was_red=True) for test in tests]


def _blame_failures(
    evidence: Evidence, variants: Variants, check_runs: CheckRuns
) -> list[TestResult]:
    """Record the failures that the change is to blame for, and give those that the base had."""
    failed = suite.unexcused(check_runs.check, check_runs.after)
    old = [test for test in failed if test.id in variants.before.broken]
    old = [test for test in old if not _is_edited(variants, test)]
    evidence.failures += suite.failures(check_runs, {test.id for test in old})
    return old


def _blame_only_regressions(evidence: Evidence, check_runs: CheckRuns) -> None:
    """The sandbox lacks what the tests need, so only what passed there before can be blamed."""
    evidence.is_hindered = True
    before = check_runs.before
    for reason in suite.failures(check_runs, check_runs.after.broken.keys() - before.passed.keys()):
        if not (reason.code == "check-failed" and before.unexplained):
            evidence.failures.append(reason)


def _is_edited(variants: Variants, test: TestResult) -> bool:
    """A file that does not load may hide any number of new tests."""
    return test.path in variants.edits if test.outcome == "not-loaded" else variants.is_fresh(test)
