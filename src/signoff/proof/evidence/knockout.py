"""Knock-outs: with a changed function returning nothing, does any test notice?"""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from signoff.proof.change.parts import Part, knocked_out, with_old_bodies
from signoff.proof.evidence.witness import Focus
from signoff.proof.execution.testrun import TestRun
from signoff.proof.execution.variants import Variants, just
from signoff.proof.verdict import KnockoutResult, Reason

# Code that is there to be read or run by hand.
NOT_FOR_TESTS = re.compile(r"(?:^|/)(?:_?examples?|docs?|bench\w*|scripts|fuzz)/")


class Knockouts:
    def __init__(self, variants: Variants, parts: list[Part], limit: int) -> None:
        self.variants = variants
        wanted = [part for part in parts if _worth_testing(part)]
        self.parts, self.left_out = wanted[:limit], wanted[limit:]
        self.noticed: dict[Part, set[str]] = {}  # by these tests
        self.unclear: set[Part] = set()  # the variant did not build, load or finish

    def run(self, focus: Focus) -> None:
        """The tests that should notice come first. The whole suite is the last resort."""
        for part in self.parts if focus.tests else []:
            if not (part.mechanical and self.noticing(new=True)):
                self._try(part, focus)
        for part in self._survivors() if focus.tests else []:
            self._try_undoing(part, focus)
        if related := self._related(focus):
            self._try_together(related)
        if len(related.tests if related else []) + len(focus.tests) < len(self.variants.passing):
            self._try_together(Focus(self.variants.passing, None))

    def noticing(self, *, new: bool) -> set[str]:
        """The tests that noticed a new function, or else a changed one."""
        return {t for p, tests in self.noticed.items() if (p.old is None) == new for t in tests}

    def objections(self) -> Iterator[Reason]:
        for part in self._survivors():
            message = f"No test notices when `{part.function.title}` does nothing."
            yield _about(part, "untested-change", message)

    def notes(self) -> Iterator[Reason]:
        for part in filter(self.unclear.__contains__, self.parts):
            message = f"With `{part.function.title}` knocked out, the tests did not load or finish."
            yield _about(part, "knockout-unclear", message)
        if self.left_out and not self.left_out[0].mechanical:
            message = (
                f"The limit of {len(self.parts)} knock-outs (`policy.max_knockouts`) was reached; "
                f"{len(self.left_out)} more changed functions were not tried, such as this one."
            )
            yield _about(self.left_out[0], "knockout-limit", message)

    def coverage(self, witnesses: set[str]) -> Iterator[KnockoutResult]:
        for part in self.parts:
            row, tests = untried(part), self.noticed.get(part, set())
            if tests & witnesses:
                yield replace(row, state="witnessed", tests=sorted(tests & witnesses))
            elif tests:
                yield replace(row, state="noticed", tests=sorted(tests))
            elif part in self.unclear:
                yield replace(row, state="unclear")
            else:
                yield replace(row, state="moved" if part.mechanical else "unnoticed")
        yield from map(untried, self.left_out)

    def _survivors(self) -> list[Part]:
        """One that only moved is knocked out to confirm witnesses, and needs no test."""
        settled = self.noticed.keys() | self.unclear
        return [part for part in self.parts if not (part in settled or part.mechanical)]

    def _run(self, parts: list[Part], focus: Focus) -> TestRun:
        tree = self.variants.variant(knocked_out(parts))
        names = ", ".join(part.function.title for part in parts)
        return self.variants.run(f"Knocking out {names}", tree, focus.selection)

    def _try(self, part: Part, focus: Focus) -> None:
        run = self._run([part], focus)
        if failing := focus.failing_in(run):
            self.noticed[part] = failing
        elif not _all_ran(run, focus):
            self.unclear.add(part)

    def _try_undoing(self, part: Part, focus: Focus) -> None:
        """A fix that stops a crash, or whose right answer is the neutral value, shows only so."""
        if part.old:
            files = with_old_bodies([part])
            purpose = f"Undoing the change to {part.function.title}"
            run = self.variants.run(purpose, self.variants.variant(files), focus.selection)
            if failing := focus.failing_in(run):
                self.noticed[part] = failing

    def _try_together(self, focus: Focus) -> None:
        """One run for all survivors; only the tests that it breaks are then tried on each."""
        if not (survivors := self._survivors()):
            return
        if len(survivors) > 1:
            run = self._run(survivors, focus)
            doubtful = [test for test in focus.tests if test.id not in run.passed]
            if not doubtful:
                return
            focus = Focus(doubtful, just(doubtful))
        for part in survivors:
            self._try(part, focus)

    def _related(self, focus: Focus) -> Focus | None:
        """Other tests in files that name a survivor or its module."""
        names = {name for part in self._survivors() for name in _names(part)}
        change, tried = self.variants.change, {test.id for test in focus.tests}
        paths = set(change.mentioning(change.snapshot, names))
        tests = [t for t in self.variants.passing if t.path in paths and t.id not in tried]
        return Focus(tests, just(tests)) if tests else None


def untried(part: Part) -> KnockoutResult:
    return KnockoutResult(part.function.title, part.source.path, part.function.line, "untried")


def _all_ran(run: TestRun, focus: Focus) -> bool:
    """Allowing for ids that differ from run to run."""
    unloaded = any(test.outcome == "not-loaded" for test in run.broken.values())
    whole = all(test.id in run.tests for test in focus.tests)
    return whole or bool(run.tests and not (run.breach or run.cut_short or unloaded))


def _worth_testing(part: Part) -> bool:
    if NOT_FOR_TESTS.search(part.source.path):
        return False
    return part.source.language.needs_test(part.source, part.function)


def _names(part: Part) -> set[str]:
    module = posixpath.splitext(posixpath.basename(part.source.path))[0]
    return {*part.function.title.split("."), module} - part.source.language.vague_names


def _about(part: Part, code: str, message: str) -> Reason:
    return Reason(code, message, part.source.path, part.function.line)
