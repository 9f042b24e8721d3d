"""Changed code that the tests never saw, since they load an installed copy of it."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from signoff.proof.change.files import Change
from signoff.proof.execution.suite import CheckRuns
from signoff.proof.verdict import Reason


def stale_copies(change: Change, all_runs: list[CheckRuns]) -> Iterator[Reason]:
    """One reason for each such copy. If there is any, the results say nothing of the change."""
    runs = [run for check_runs in all_runs for run in (check_runs.before, check_runs.after)]
    changed: dict[str, str] = {}
    for stale in dict.fromkeys(stale for run in runs for stale in run.stale):
        for file in change.with_role("code"):
            if any(fnmatchcase(file.path, pattern) for pattern in stale.patterns):
                changed.setdefault(stale.place, file.path)
    for place, path in changed.items():
        message = (
            f"The tests load an installed copy, {place}, which does not follow changes to this "
            "file. Install the project as editable or linked, and build it in the check."
        )
        yield Reason("stale-install", message, path)
