"""Branches, options and files that a change cuts out, and the earlier tests that need them."""

from functools import cached_property

from signoff.code.syntax import span
from signoff.proof.change.decorators import changed_decorators
from signoff.proof.change.files import ChangedFile
from signoff.proof.change.parts import Part, changed_functions, with_old_bodies
from signoff.proof.change.removals import only_loses, only_removes
from signoff.proof.execution.variants import Variants, just
from signoff.proof.lines.statements import ChangedLines
from signoff.proof.runners.base import TestResult


class Cuts:
    """Code that loses whole statements, while those that stay are as they were."""

    def __init__(self, variants: Variants, changed: ChangedLines) -> None:
        self.variants = variants
        self.change = variants.change
        self.statements = changed.statements

    def needed_by(self, tests: list[TestResult], tree: str) -> set[str]:
        """Of these tests, which fail on `tree`, the ids of those that pass with the cuts undone."""
        if not tests:
            return set()
        files = {f.path: f.old for f in self.change.with_role("code") if self._is_cut_file(f)}
        parts = [part for part in self._functions if self._is_cut(part)]
        if not (files or parts):
            return set()
        tree = self.change.vault.edit(self.variants.variant(with_old_bodies(parts), tree), files)
        run = self.variants.run("Putting back the code that was removed", tree, just(tests))
        return {test.id for test in tests if test.id in run.passed}

    def are_shown_by(self, tests: list[TestResult]) -> bool:
        """Whether the change only removes, and these old tests notice each function's loss."""
        if self.statements or not only_removes(self.change):
            return False
        if any(changed_decorators(self.change)):
            return False
        return all(self._is_cut(part) and self._is_missed(part, tests) for part in self._functions)

    @cached_property
    def _functions(self) -> list[Part]:
        return changed_functions(self.change, set())

    def _is_cut(self, part: Part) -> bool:
        start, end = span(part.function.node)
        changed = (span(each.node)[0] for each in self.statements if each.source is part.source)
        if part.old is None or any(start <= place < end for place in changed):
            return False
        return only_loses(part.old.node, part.function.node)

    def _is_cut_file(self, file: ChangedFile) -> bool:
        if file.old and not file.new:  # unless it has only moved
            return all(other.new != file.old for other in self.change.files)
        old, new = file.old_source, file.new_source
        if not (old and new) or any(each.source is new for each in self.statements):
            return False
        return only_loses(old.root, new.root)

    def _is_missed(self, part: Part, tests: list[TestResult]) -> bool:
        """Whether one of the tests fails on the base once this function alone is cut."""
        (old,) = (file.old_source for file in self.change.files if file.path == part.source.path)
        assert old
        assert part.old
        files = with_old_bodies([Part(old, part.old, part.function, mechanical=False)])
        tree = self.variants.variant(files, self.change.base)
        run = self.variants.run(f"Cutting {part.function.title} on the base", tree, just(tests))
        return any(test.id in run.broken for test in tests)
