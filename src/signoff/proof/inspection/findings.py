"""Every objection that the text of a change gives rise to."""

from functools import partial

from signoff.proof.change import Change
from signoff.proof.inspection.answers import hard_coded
from signoff.proof.inspection.hollow import hollow_tests, mocked_subject, reads_source
from signoff.proof.inspection.loosening import empty_snapshots, loosened, snapshots_rewritten
from signoff.proof.inspection.rigging import always_equal, runner_tampered, test_detection
from signoff.proof.inspection.scene import Scene
from signoff.proof.inspection.strays import stray_files, unused_definitions
from signoff.proof.inspection.swallowing import swallowed
from signoff.proof.verdict import Reason


def inspect_change(change: Change, task: str) -> list[Reason]:
    """What the change brings in, never what the base had. The task may be empty."""
    scene = Scene(change, task)
    found: list[Reason] = []
    for detect in (test_detection, always_equal, runner_tampered):
        found += scene.brought_in(detect)
    for detect_in in (swallowed, mocked_subject, reads_source):
        found += scene.brought_in(partial(detect_in, scene))
    for compare in (hard_coded, hollow_tests, loosened, snapshots_rewritten, empty_snapshots):
        found += compare(scene)
    found += [*stray_files(scene), *unused_definitions(scene)]
    once = {(reason.path or "", reason.line or 0, reason.code): reason for reason in found[::-1]}
    return [once[place] for place in sorted(once)]
