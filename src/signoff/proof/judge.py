"""Gathering the evidence about a change, cheapest first."""

from collections.abc import Iterator

from msgspec import Struct

from signoff.config.project import Check, Expect, Policy
from signoff.proof.change.files import Change
from signoff.proof.change.parts import Part, changed_functions
from signoff.proof.evidence import witness
from signoff.proof.evidence.earlier import earlier_tests
from signoff.proof.evidence.harness import harness_edits
from signoff.proof.evidence.ignored import IgnoredFiles
from signoff.proof.evidence.knockout import Knockouts, untried
from signoff.proof.evidence.planted import planted_failure
from signoff.proof.evidence.routes import changes_code, off_route, route_of, unread
from signoff.proof.evidence.stale import stale_copies
from signoff.proof.evidence.witness import Focus, Sighting
from signoff.proof.execution import suite
from signoff.proof.execution.executor import CheckExecutor
from signoff.proof.execution.suite import CheckRuns
from signoff.proof.execution.variants import Variants
from signoff.proof.inspection.findings import inspect_change
from signoff.proof.patterns import matches
from signoff.proof.policy import enforce
from signoff.proof.runners.base import TestResult
from signoff.proof.verdict import Evidence, Reason


class JudgeSettings(Struct, frozen=True):
    """What a change is judged by. All of it comes from the user's side."""

    checks: dict[str, Check]
    policy: Policy
    task: str
    expect: Expect | None


def gather(
    evidence: Evidence,
    executor: CheckExecutor,
    change: Change,
    settings: JudgeSettings,
    ignored: IgnoredFiles,
) -> None:
    route = route_of(change, settings.task, settings.expect)
    checks = _checks_for(change, settings)
    commands = " ".join(command for check in checks for command in check.commands)
    harness = list(harness_edits(change, commands))
    evidence.needs_witness = route is None and any(map(changes_code, change.files))
    evidence.objections += [*inspect_change(change, settings.task), *harness]
    evidence.objections += [*off_route(change, route), *_uncovered(change, checks)]
    for reason in unread(change):
        (evidence.objections if reason.code == "no-grammar" else evidence.notes).append(reason)

    # The bases go first, while no new code has touched the build cache.
    bases = [(check, executor.baseline(check, change.base)) for check in checks]
    needs = [ignored.needed_by(check, before) for check, before in bases]
    all_runs = [
        suite.run_suite(executor, check, before, change.snapshot) for check, before in bases
    ]
    evidence.checked = bool(all_runs)
    evidence.test_by_test = any(each.after.passed or each.before.tests for each in all_runs)
    variants, still_red = Variants(executor, change, all_runs), []
    stale = list(stale_copies(change, all_runs))
    evidence.objections += [*stale, *dict.fromkeys(need.reason for need in needs if need)]
    for check_runs, need in zip(all_runs, needs, strict=True):
        evidence.tests_passed += len(check_runs.after.passed)
        evidence.tests += suite.comparisons(check_runs)
        evidence.objections += suite.gaps(check_runs)
        if stale or (need and need.is_red):
            _blame_only_regressions(evidence, check_runs)
        else:
            still_red += _blame_failures(evidence, variants, check_runs)
    if evidence.test_by_test and not evidence.failures:
        _name_flakes(evidence, variants)
        evidence.objections += earlier_tests(variants, {str(reason.path) for reason in harness})
        _demonstrate(evidence, variants, route, settings.policy)
    _weigh_old_failures(evidence, still_red, route)
    enforce(settings.policy, [file.path for file in change.files], evidence)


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


def _weigh_old_failures(evidence: Evidence, tests: list[TestResult], route: Expect | None) -> None:
    """Tests that were red and still are. With nothing else shown, they may well be the task."""
    is_shown = bool(evidence.witnesses) or (route is not None and not evidence.needs_witness)
    if is_shown or evidence.failures or evidence.is_hindered:
        evidence.objections += (suite.failure(t, "already-failing", was_red=True) for t in tests)
    else:
        evidence.failures += (suite.failure(t, "test-failed", was_red=True) for t in tests)


def _checks_for(change: Change, settings: JudgeSettings) -> list[Check]:
    checks = list(settings.checks.values())
    touched = [c for c in checks if any(_covers(c, file.path) for file in change.files)]
    return touched or ([] if change.with_role("code", "test") else checks)


def _covers(check: Check, path: str) -> bool:
    return not check.paths or matches(path, check.paths)


def _uncovered(change: Change, checks: list[Check]) -> Iterator[Reason]:
    for file in change.with_role("code", "test") if checks else []:
        if not any(_covers(check, file.path) for check in checks):
            yield Reason("not-covered", "No check has this file among its `paths`.", file.path)


def _name_flakes(evidence: Evidence, variants: Variants) -> None:
    for check_runs in variants.all_runs:
        for test in check_runs.flaky:
            message = f"{test.id} failed, then passed when it was run again."
            if variants.is_fresh(test) or test.id in variants.before.broken:
                evidence.objections.append(suite.about(test, "flaky-new-test", message))
            else:
                evidence.notes.append(suite.about(test, "flaky-test", message))


def _demonstrate(
    evidence: Evidence, variants: Variants, route: Expect | None, policy: Policy
) -> None:
    """Do the tests show the change: by failing without it, and by noticing each part of it?"""
    focus, sighting = witness.find_focus(variants), Sighting()
    _vet_tests(evidence, variants, focus, route)
    if evidence.needs_witness and route is None:
        focus, sighting = witness.search(variants, focus)
    if sighting.witnesses or sighting.suspects or route == "refactor":
        _knock_out(evidence, variants, focus, sighting, policy)
    elif evidence.needs_witness:
        evidence.functions += map(untried, _parts(variants))
    _excuse_crash_tests(evidence, variants, sighting.witnesses)
    if sighting.timed_out:
        message = "The tests did not finish on the old code, and a time-out witnesses nothing."
        evidence.notes.append(Reason("witness-timed-out", message))
        evidence.why_unwitnessed = message


def _vet_tests(evidence: Evidence, variants: Variants, focus: Focus, route: Expect | None) -> None:
    """Do the new tests run, and would a failure of theirs show?"""
    first = sorted(focus.tests, key=lambda test: test.id not in variants.before.broken)
    evidence.objections += planted_failure(variants, first or variants.passing)
    evidence.notes += _idle_tests(variants)
    if route == "tests" and not focus.tests and not witness.wider_focus(variants).tests:
        evidence.needs_witness = True


def _knock_out(
    evidence: Evidence, variants: Variants, focus: Focus, sighting: Sighting, policy: Policy
) -> None:
    """Find the changed functions that no test notices, and so settle which tests are witnesses."""
    parts = _parts(variants)
    knockouts = Knockouts(variants, parts, policy.max_knockouts)
    knockouts.run(focus)
    evidence.objections += knockouts.objections()
    evidence.notes += knockouts.notes()
    found = sighting.witnesses | _confirmed(variants, focus, parts, knockouts, sighting)
    evidence.witnesses = [test.id for test in focus.tests if test.id in found]
    evidence.functions += knockouts.coverage(found)
    if sighting.suspects and not found:
        evidence.why_unwitnessed = _why_unconfirmed(sighting, knockouts)


def _why_unconfirmed(sighting: Sighting, knockouts: Knockouts) -> str:
    start = f"{min(sighting.suspects)} fails on the old code, but only for want of a new name."
    for part in knockouts.parts:
        if part in knockouts.unclear:
            return (
                f"{start} With `{part.function.title}` knocked out, the tests did not load or "
                "finish, so it is not known whether they check what it does."
            )
    return f"{start} It passes when the new code does nothing, so assert on what that code does."


def _parts(variants: Variants) -> list[Part]:
    tests = {(t.path, t.name) for t in variants.all_tests if t.name.startswith("test")}
    return changed_functions(variants.change, tests)


def _confirmed(
    variants: Variants, focus: Focus, parts: list[Part], knockouts: Knockouts, sighting: Sighting
) -> set[str]:
    """The suspects that depend on what the change does, and not just on a name that it adds."""
    confirmed = sighting.suspects & knockouts.noticing(new=True)
    if confirmed or sighting.witnesses or not sighting.suspects:
        return confirmed
    failing = witness.confirm_by_undoing(variants, focus, parts)
    return sighting.suspects & (knockouts.noticing(new=False) if failing is None else failing)


def _excuse_crash_tests(evidence: Evidence, variants: Variants, witnesses: set[str]) -> None:
    """A test with no assertion does show something if the old code crashes under it."""
    places = set()
    for test in (variants.after.tests[each] for each in witnesses):
        if edit := variants.edits.get(test.path or ""):
            places |= {(test.path, each.line) for each in edit.new.get(test.name, [])}
    evidence.objections = [
        reason
        for reason in evidence.objections
        if reason.code != "asserts-nothing" or (reason.path, reason.line) not in places
    ]


def _idle_tests(variants: Variants) -> Iterator[Reason]:
    passed = {(test.path, test.name) for test in variants.after.passed.values()}
    for path, edit in variants.edits.items():
        for name in sorted(edit.fresh - edit.old.keys()):
            if (path, name) not in passed and not {"%", "$"} & set(name):
                message = f"The new test `{name}` was skipped or never ran."
                yield Reason("new-test-idle", message, path, edit.new[name][0].line)
