"""The user's hidden tests. Only their names may leave this file: never their text or output."""

from collections.abc import Iterator

from msgspec import Struct

from signoff.code.languages.table import parse
from signoff.code.tests import tests_in
from signoff.proof.asked.outside import BareCode, Overlay
from signoff.proof.asked.records import Files
from signoff.proof.evidence.witness import OutsideTests
from signoff.proof.execution.testrun import TestRun
from signoff.proof.runners.base import TestResult
from signoff.proof.verdict import Reason
from signoff.words import few

PLACE_THEM = "Put them where the check's command finds them."


class HiddenRun(Struct, frozen=True):
    reasons: list[Reason]
    has_run: bool
    tests: OutsideTests | None = None  # if all of them pass


def run_hidden(bare: BareCode, files: Files) -> HiddenRun:
    overlay = Overlay(bare, bare.own.executor.unseen, files, bare.checks)
    run = overlay.run("Running the hidden tests")
    if run.broken and not run.breach:
        run = overlay.run("Running the hidden tests again")  # as for any test, once may be chance
    failures = list(_failures(run, names_tests=bool(bare.own.all_runs)))
    if failures:
        return HiddenRun(failures, has_run=True)
    gaps = list(_gaps(run, files))
    passed = list(run.passed.values())
    if not passed:
        return HiddenRun(gaps, has_run=False)
    names = {test.id: _name(test) for test in passed}
    return HiddenRun(gaps, has_run=True, tests=overlay.as_evidence(passed, [], names))


def _name(test: TestResult) -> str:
    """Not the id, which may spell out a test's inputs and its expected answer."""
    if test.path and test.name:
        return f"{test.path}::{test.name}"
    return test.id.partition("[")[0]


def _failures(run: TestRun, *, names_tests: bool) -> Iterator[Reason]:
    """`names_tests` is whether the check reports test by test. If not, its exit code has to do."""
    outcomes = {_name(test): test.outcome for test in run.broken.values()}
    for name, outcome in outcomes.items():
        what = "did not load" if outcome == "not-loaded" else "fails"
        yield Reason("hidden-test-failed", f"The hidden test {name} {what}.")
    if run.breach:
        yield Reason("hidden-test-failed", f"The run of the hidden tests {run.breach.message}.")
    elif run.exit_code != 0 and not (names_tests or run.tests):
        yield Reason("hidden-test-failed", "The check fails once the hidden tests are added.")


def _gaps(run: TestRun, files: Files) -> Iterator[Reason]:
    idle = [_name(test) for test in run.tests.values() if test.outcome != "passed"]
    idle += _unreported(run, files)
    if not run.tests:
        yield Reason("hidden-not-run", f"The check ran none of the hidden tests. {PLACE_THEM}")
    elif idle:
        names = ", ".join(few(list(dict.fromkeys(idle)), 3))
        yield Reason("hidden-not-run", f"These hidden tests were skipped or never ran: {names}.")
    elif run.cut_short:
        yield Reason("hidden-not-run", "The run of the hidden tests broke off.")


def _unreported(run: TestRun, files: Files) -> Iterator[str]:
    """Files with tests, of which the runner said nothing."""
    reported = {test.path for test in run.tests.values()}
    for path, file in files.items():
        source = parse(path, file.data)
        if source and tests_in(source) and not reported & {path, None}:
            yield path
