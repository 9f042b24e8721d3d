"""Witnesses: tests that pass on the snapshot and fail without the production change."""

from msgspec import Struct

from signoff.proof.change.parts import Part, undone
from signoff.proof.execution.mixed import old_code
from signoff.proof.execution.testrun import TestRun
from signoff.proof.execution.variants import Trial, just
from signoff.proof.runners.base import Selection, TestResult

BEHAVIOUR = ("failed", "errored")


class Focus(Struct, frozen=True):
    """Tests that are known to pass on the snapshot when they are selected like this."""

    tests: list[TestResult]
    selection: Selection | None

    def failing_in(self, run: TestRun) -> set[str]:
        """Those that ran and failed. One that did not load has noticed nothing."""
        return {test.id for test in self.tests if test.id in run.broken}


class Sighting(Struct):
    witnesses: set[str] = set()
    suspects: set[str] = set()  # they failed only for want of a name, which shows nothing yet
    timed_out: bool = False


def find_focus(trial: Trial) -> Focus:
    """The tests that the change adds, edits or turns green."""
    tests = [t for t in trial.passing if trial.is_fresh(t) or t.id in trial.before.broken]
    return _controlled(trial, tests)


def wider_focus(trial: Trial) -> Focus:
    """Unchanged tests whose tables, helpers or data changed."""
    edits = trial.edits.values()
    holders = {test.path for test in trial.all_tests}
    if any(e.far_reaching or (e.disturbed and e.file.path not in holders) for e in edits):
        return Focus(trial.passing, None)
    beside = [test for test in trial.passing if test.path in trial.edits]
    return _controlled(trial, [test for test in beside if not trial.is_fresh(test)])


def search(trial: Trial, focus: Focus) -> tuple[Focus, Sighting]:
    """Run the focus on the old code, and a wider one if that shows nothing."""
    sighting = _on_old_code(trial, focus)
    if sighting == Sighting() and (wider := wider_focus(trial)).tests:
        return wider, _on_old_code(trial, wider)
    return focus, sighting


def _on_old_code(trial: Trial, focus: Focus) -> Sighting:
    if not focus.tests:
        return Sighting()
    run = trial.run("Running the new tests on the old code", old_code(trial), focus.selection)
    sighting = Sighting(timed_out=run.breach is not None)
    for test in focus.tests:
        old = run.tests.get(test.id)
        if _is_in_code(trial, test) or (old.outcome == "missing-name" if old else not run.breach):
            sighting.suspects.add(test.id)
        elif old and old.outcome in BEHAVIOUR:
            sighting.witnesses.add(test.id)
    return sighting


def confirm_by_undoing(trial: Trial, focus: Focus, parts: list[Part]) -> set[str] | None:
    """Which tests fail on the old behaviour under the new names. None if they cannot be run so."""
    if not (files := undone(trial.change, parts)):
        # With nothing to undo or knock out, the change is what makes the old tests load.
        return set() if parts else {test.id for test in focus.tests if test.path not in trial.edits}
    run = trial.run("Undoing the change, keeping new names", trial.variant(files), focus.selection)
    return focus.failing_in(run) if any(test.id in run.tests for test in focus.tests) else None


def _is_in_code(trial: Trial, test: TestResult) -> bool:
    """An edited doctest, say: the old code brings the old test with it."""
    edit = trial.edits.get(test.path or "")
    if not edit or edit.file.role != "code" or test.id in trial.before.broken:
        return False
    return not (edit.file.path.endswith(".rs") and test.name in edit.new)


def _controlled(trial: Trial, tests: list[TestResult]) -> Focus:
    """A test that needs its neighbours fails alone on any code, and would pass for a witness."""
    if not tests or len(tests) == len(trial.after.tests):
        return Focus(tests, None if tests else Selection())
    files = Selection(tuple(tests), tuple({test.path for test in tests if test.path}))
    for selection in (just(tests), files):
        run = trial.run("Running the new tests alone", trial.change.snapshot, selection)
        if all(test.id in run.passed for test in tests):
            return Focus(tests, selection)
    return Focus(tests, None)
