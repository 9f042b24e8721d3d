"""Knock-outs: with a changed function returning nothing, does any test notice?"""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from signoff.proof.change.parts import Part, knocked_out, with_old_bodies
from signoff.proof.evidence.witness import Focus, OutsideTests
from signoff.proof.execution.testrun import TestRun
from signoff.proof.execution.variants import Variants, just
from signoff.proof.verdict import KnockoutResult, Reason

# Code that is there to be read or run by hand.
NOT_FOR_TESTS = re.compile(r"(?:^|/)(?:_?examples?|docs?|bench\w*|scripts|fuzz)/")


class Knockouts:
    """Knocks out the first `limit` changed functions, and records which tests then fail.

    A function survives if no test fails with it knocked out.
    """

    def __init__(self, variants: Variants, parts: list[Part], limit: int) -> None:
        self.variants = variants
        wanted = [part for part in parts if _worth_testing(part)]
        self.parts, self.left_out = wanted[:limit], wanted[limit:]
        self.noticed: dict[Part, set[str]] = {}  # the ids of the tests that failed for each
        self.unclear: set[Part] = set()  # the variant did not build, load or finish

    def run(self, focus: Focus) -> None:
        """Try the tests in `focus`. For survivors, try related tests, and then the whole suite."""
        if focus.tests:
            for part in self.parts:
                if not (part.mechanical and self.noticing(new=True)):
                    self._try(part, focus)
            for part in self._survivors():
                self._try_undoing(part, focus)
        tried = len(focus.tests)
        related = self._related(focus)
        if related:
            self._try_together(related)
            tried += len(related.tests)
        if tried < len(self.variants.passing):
            self._try_together(Focus(self.variants.passing, None))

    def run_outside(self, tests: OutsideTests) -> None:
        """Try tests that the author did not write, on the functions that none has noticed yet."""
        unnoticed = [p for p in self.parts if p not in self.noticed and not p.mechanical]
        others = Knockouts(tests.variants, unnoticed, len(unnoticed))
        others.run(tests.focus)
        for part, ids in others.noticed.items():
            self.noticed[part] = set(tests.shown(ids))
            self.unclear.discard(part)

    def noticing(self, *, new: bool) -> set[str]:
        """The tests that noticed the knock-out of a new function, or of a changed one."""
        return {t for p, tests in self.noticed.items() if (p.old is None) == new for t in tests}

    def objections(self) -> Iterator[Reason]:
        for part in self._survivors():
            message = f"No test notices when `{part.function.title}` does nothing."
            yield _about(part, "untested-change", message)

    def notes(self) -> Iterator[Reason]:
        for part in [part for part in self.parts if part in self.unclear]:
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
            row = untried(part)
            tests = self.noticed.get(part, set())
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
        """The functions that no test has noticed so far.

        One that only moved is not among them. It needs no test, and is knocked out only to
        confirm witnesses.
        """
        settled = self.noticed.keys() | self.unclear
        return [part for part in self.parts if not (part in settled or part.mechanical)]

    def _run(self, parts: list[Part], focus: Focus) -> TestRun:
        tree = self.variants.variant(knocked_out(parts))
        names = ", ".join(part.function.title for part in parts)
        return self.variants.run(f"Knocking out {names}", tree, focus.selection)

    def _try(self, part: Part, focus: Focus) -> None:
        run = self._run([part], focus)
        failing = focus.failing_in(run)
        if failing:
            self.noticed[part] = failing
        elif not _all_ran(run, focus):
            self.unclear.add(part)

    def _try_undoing(self, part: Part, focus: Focus) -> None:
        """Put the function's old body back, and see whether a test fails.

        A knock-out misses a fix that stops a crash, or whose right answer is the neutral value.
        """
        if part.old:
            files = with_old_bodies([part])
            purpose = f"Undoing the change to {part.function.title}"
            run = self.variants.run(purpose, self.variants.variant(files), focus.selection)
            failing = focus.failing_in(run)
            if failing:
                self.noticed[part] = failing

    def _try_together(self, focus: Focus) -> None:
        """Knock out all survivors at once, then each alone with only the tests that this broke."""
        survivors = self._survivors()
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
        tried = {test.id for test in focus.tests}
        change = self.variants.change
        paths = set(change.mentioning(change.snapshot, names))
        tests = [t for t in self.variants.passing if t.path in paths and t.id not in tried]
        return Focus(tests, just(tests)) if tests else None


def untried(part: Part) -> KnockoutResult:
    return KnockoutResult(part.function.title, part.source.path, part.function.line, "untried")


def _all_ran(run: TestRun, focus: Focus) -> bool:
    """Whether every test in the focus ran.

    Ids can differ from run to run, so it is enough that the run loaded and came to its end.
    """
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
