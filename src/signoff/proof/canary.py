"""A planted failure. Code under test shares a process with its runner, so any of it could lie."""

from collections.abc import Iterator

from signoff.code.syntax import parse
from signoff.code.tests import tests_in
from signoff.proof.mutate import plant_failure
from signoff.proof.runners.base import TestResult
from signoff.proof.suite import about
from signoff.proof.trial import Trial, just
from signoff.proof.verdict import Reason

MAX_PLANTED = 5


def planted_failure(trial: Trial, tests: list[TestResult]) -> Iterator[Reason]:
    """Make some passing tests fail on their first line, and see that the runner says so."""
    planted = list({(test.path, test.name): test for test in tests if test.path}.values())
    planted = planted[:MAX_PLANTED]
    files, doomed = {}, []
    for path, data in trial.change.read(
        trial.change.snapshot, {str(t.path) for t in planted}
    ).items():
        if not (source := parse(path, data)):
            continue
        wanted = {test.name: test for test in planted if test.path == path}
        found = [test for test in tests_in(source) if test.name in wanted]
        edits = [plant_failure(source, test) for test in found]
        if found and all(edits):
            files[path] = source.edited(filter(None, edits))
            doomed += [wanted[name] for name in {test.name for test in found}]
    if not doomed:
        return
    run = trial.run("Planting a failure", trial.variant(files), just(doomed))
    unseen = run.exit_code == 0 and not run.broken
    for test in [test for test in doomed if test.id in run.passed or unseen][:1]:
        message = f"A failure was planted in {test.id}, and the check did not report it."
        yield about(test, "failure-not-reported", message)
