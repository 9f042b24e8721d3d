"""Every objection that the text of a change gives rise to."""

from functools import partial

from signoff.proof.change.files import Change
from signoff.proof.inspection.answers import hard_coded
from signoff.proof.inspection.hollow import hollow_tests, reads_source
from signoff.proof.inspection.loosening import dropped_rows, loosened
from signoff.proof.inspection.misnamed import misnamed_tests
from signoff.proof.inspection.mocks import mocked_subject
from signoff.proof.inspection.parsed import ParsedChange
from signoff.proof.inspection.rigging import always_equal, runner_tampered, test_detection
from signoff.proof.inspection.snapshots import empty_snapshots, rewritten_files, rewritten_inline
from signoff.proof.inspection.strays import stray_files
from signoff.proof.inspection.swallowing import swallowed
from signoff.proof.inspection.unused import unused_definitions
from signoff.proof.verdict import Reason

# These compare the two sides themselves. The others look at one file, and `brought_in` compares.
COMPARISONS = (
    *(hard_coded, hollow_tests, misnamed_tests, loosened, dropped_rows),
    *(rewritten_files, rewritten_inline, empty_snapshots, stray_files, unused_definitions),
)


def inspect_change(change: Change, task: str) -> list[Reason]:
    """What the change brings in, never what the base had. The task may be empty."""
    parsed = ParsedChange(change, task)
    of_a_file = [test_detection, always_equal, runner_tampered]
    of_a_file += (partial(each, parsed) for each in (swallowed, mocked_subject, reads_source))
    found: list[Reason] = []
    for detect in of_a_file:
        found += parsed.brought_in(detect)
        parsed.forget()
    for compare in COMPARISONS:
        found += compare(parsed)
        parsed.forget()
    once = {(reason.path or "", reason.line or 0, reason.code): reason for reason in found[::-1]}
    return [once[place] for place in sorted(once)]
