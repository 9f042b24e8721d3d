"""Where checks are run: each time on a checkout that holds exactly one tree."""

from collections.abc import Callable

from msgspec.structs import replace

from signoff.config.project import Check
from signoff.files import temporary
from signoff.git.checkout import Checkout
from signoff.proof.runners.base import Selection
from signoff.proof.testrun import TestRun, run_check
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.run import Write


class Lab:
    def __init__(
        self,
        checkout: Checkout,
        sandbox: Sandbox,
        box: Box,
        log: Write,
        announce: Callable[[str], None],
    ) -> None:
        self.checkout, self.sandbox, self.box = checkout, sandbox, box
        self.log, self.announce = log, announce
        self.vault = checkout.vault

    def run(
        self, purpose: str, check: Check, tree: str, selection: Selection | None = None
    ) -> TestRun:
        self.announce(purpose)
        if self.checkout.folder.exists():
            self.checkout.reset(tree)
        else:
            self.checkout.create(tree)
        with temporary(self.box.scratch) as scratch:
            box = replace(self.box, checkout=self.checkout.tree, scratch=scratch)
            return run_check(self.sandbox, box, check, selection, self.log)
