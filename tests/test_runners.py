"""What holds for every runner. The other test_runners files borrow `run_in` and `outcomes`."""

import tempfile
from pathlib import Path

from boxes import make_box
from msgspec.structs import replace

from signoff.config.project import Check
from signoff.proof.runners.base import Selection
from signoff.proof.testrun import run_check
from signoff.sandbox.choose import choose_sandbox


def run_in(tmp_path, files, *commands, tests=None, paths=None, sandbox="auto", box=(), **check):
    """Write `files` over the checkout of earlier calls, and run with a fresh scratch folder."""
    scratch = Path(tempfile.mkdtemp(prefix="scratch ", dir=tmp_path))
    made = replace(make_box(tmp_path, files), scratch=scratch)
    extra = dict(box)
    made = replace(made, mounts=(*made.mounts, *extra.pop("mounts", ())), **extra)
    chosen = None if tests is paths is None else Selection(tuple(tests or ()), tuple(paths or ()))
    return run_check(choose_sandbox(sandbox), made, Check(commands, **check), chosen, print)


def outcomes(run):
    return {test.id: test.outcome for test in run.tests.values()}
