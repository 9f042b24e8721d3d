"""Changed values, declarations and data files: with the old one put back, does any test notice?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from signoff.code.languages.base import Source
from signoff.code.syntax import Edit, line_of, span
from signoff.config.project import Expect, Policy
from signoff.git.vault import Entry
from signoff.proof.change.data import is_program, used_data
from signoff.proof.change.declarations import Declaration, new_declarations
from signoff.proof.change.decorators import Decorator, changed_decorators
from signoff.proof.change.files import Change, ChangedFile
from signoff.proof.change.formats import format_of
from signoff.proof.change.properties import Properties, Setting, changed_settings
from signoff.proof.change.values import Value, changed_values
from signoff.proof.evidence.witness import Focus, OutsideTests, focus_on
from signoff.proof.execution.testrun import TestRun
from signoff.proof.execution.variants import Variants
from signoff.proof.verdict import Evidence, Reason
from signoff.words import few


class Undo(Struct, frozen=True, eq=False):
    """How to take back one part of a change, and what to say if no test notices."""

    title: str
    objection: Reason
    edits: tuple[Source | Properties, list[Edit]] | None = None  # for a part of a file
    entry: Entry | None = None  # or else what the file becomes; None removes it
    is_loss: bool = False  # no other evidence speaks for what is gone, so this must be clear


def unnoticed_parts(
    evidence: Evidence,
    variants: Variants,
    focus: Focus,
    outside: list[OutsideTests],
    route: Expect | None,
    policy: Policy,
) -> Iterable[Reason]:
    """Try the tests in `focus`, then the whole suite, and then those that others wrote.

    Work with no witness has a graver reason against it already, and is not worth the runs.
    """
    is_refactor = route == "refactor"
    if not (evidence.witnesses or is_refactor):
        return []
    broken = {reason.path for reason in evidence.objections if reason.code == "untested-file"}
    undos = [u for u in _undos(variants.change, is_refactor) if u.objection.path not in broken]
    trial = _Trial(undos, policy.max_knockouts)
    trial.run(variants, focus)
    if len(focus.tests) < len(variants.passing):
        trial.run(variants, Focus(variants.passing, None))
    for tests in outside:
        trial.run(tests.variants, tests.focus)
    return trial.reasons()


class _Trial:
    def __init__(self, undos: list[Undo], limit: int) -> None:
        self.unnoticed = undos
        self.limit = limit
        self.tried_alone: set[Undo] = set()
        self.unclear: set[Undo] = set()  # the tests did not build, load or finish
        self.left_out: list[Undo] = []

    def run(self, variants: Variants, focus: Focus) -> None:
        """Undo all at once. Only if that breaks a test is it worth finding out which one did."""
        if not (self.unnoticed and focus.tests):
            return
        if len(self.unnoticed) > 1:
            run = _run(variants, self.unnoticed, focus)
            if not focus.failing_in(run) and run.is_whole:
                return
            focus = _narrowed(variants, focus, run)
        for undo in list(self.unnoticed):
            if undo in self.tried_alone or len(self.tried_alone) < self.limit:
                self.tried_alone.add(undo)
            else:
                self.unnoticed.remove(undo)
                self.left_out.append(undo)
        chosen = list(self.unnoticed)
        runs = variants.side_by_side(lambda undo: _run(variants, [undo], focus), chosen)
        for undo, run in zip(chosen, runs, strict=True):
            if focus.failing_in(run):
                self.unnoticed.remove(undo)
            elif not run.is_whole:
                self.unclear.add(undo)

    def reasons(self) -> Iterator[Reason]:
        for undo in self.unnoticed:
            place = undo.objection.path, undo.objection.line
            if undo in self.unclear:
                message = f"With {undo.title} undone, the tests did not load or finish."
                code = undo.objection.code if undo.is_loss else "knockout-unclear"
                yield Reason(code, message, *place)
            else:
                yield undo.objection
        if self.left_out:
            first = self.left_out[0].objection
            message = (
                f"The limit of {self.limit} (`policy.max_knockouts`) was reached; "
                f"{len(self.left_out)} more changed values and files were not tried one by one, "
                "such as this one."
            )
            yield Reason("knockout-limit", message, first.path, first.line)


def _narrowed(variants: Variants, focus: Focus, run: TestRun) -> Focus:
    """Of a whole suite, the tests that this run broke."""
    broken = [test for test in focus.tests if test.id in run.broken]
    if focus.selection is not None or not run.is_whole or len(broken) == len(focus.tests):
        return focus
    return focus_on(variants, broken)


def _run(variants: Variants, undos: list[Undo], focus: Focus) -> TestRun:
    edits: dict[Source | Properties, list[Edit]] = defaultdict(list)
    for source, more in (undo.edits for undo in undos if undo.edits):
        edits[source] += [each for each in more if each not in edits[source]]
    tree = variants.variant({source.path: source.edited(each) for source, each in edits.items()})
    files = {str(undo.objection.path): undo.entry for undo in undos if not undo.edits}
    tree = variants.change.vault.edit(tree, files)
    titles = ", ".join(few([undo.title for undo in undos], 3))
    return variants.run(f"Undoing {titles}", tree, focus.selection)


def _undos(change: Change, is_refactor: bool) -> Iterator[Undo]:
    values = list(changed_values(change))
    for old, new in values:
        if is_program(new.source.path):
            yield from _for_value(old, new, is_refactor)
    # A declaration with a changed option is judged by that option.
    judged = {(new.source, span(outer)) for _, new in values for outer in new.node.ancestors()}
    for decorator in changed_decorators(change):
        place = (decorator.source, span(decorator.node)) if decorator.node else None
        if is_program(decorator.source.path) and place not in judged:
            yield _for_decorator(decorator)
            judged |= {place} if place else set()
    for each in new_declarations(change):
        if is_program(each.source.path) and (each.source, span(each.node)) not in judged:
            yield _for_declaration(each)
    for file in used_data(change):
        settings = [] if is_refactor else list(changed_settings(file))
        if len(settings) > 1:  # a test of one says nothing of the others
            yield from map(_for_setting, settings)
        else:
            yield _for_file(change, file, is_refactor)


def _for_value(old: Value, new: Value, is_refactor: bool) -> Iterator[Undo]:
    """A refactor may spell the same value in another way. It is then knocked out instead."""
    text: str | None = old.node.text()
    what = "has its old value"
    if is_refactor and not (old.is_literal and new.is_literal):
        text, what = new.source.language.emptied(new.source, new.node), "is empty"
    if text:
        message = f"No test notices when `{new.title}` {what}."
        objection = Reason("untested-change", message, new.source.path, new.line)
        yield Undo(f"`{new.title}`", objection, edits=(new.source, [(*span(new.node), text)]))


def _for_declaration(declaration: Declaration) -> Undo:
    node = declaration.node
    name = node.text().splitlines()[0]
    return _for_part(name, declaration.source, line_of(node), [declaration.undoing])


def _for_decorator(decorator: Decorator) -> Undo:
    name, source = decorator.text.splitlines()[0], decorator.source
    if decorator.node:
        return _for_part(name, source, decorator.line, decorator.undoing)
    message = f"No test notices when `{name}` is put back."
    objection = Reason("untested-change", message, source.path, decorator.line)
    return Undo(f"the loss of `{name}`", objection, (source, decorator.undoing), is_loss=True)


def _for_setting(setting: Setting) -> Undo:
    return _for_part(setting.key, setting.file, setting.line, [setting.undoing])


def _for_part(name: str, file: Source | Properties, line: int, undoing: list[Edit]) -> Undo:
    title = f"`{name}`"
    message = f"No test notices when the change to {title} is undone."
    return Undo(title, Reason("untested-change", message, file.path, line), edits=(file, undoing))


def _for_file(change: Change, file: ChangedFile, is_refactor: bool) -> Undo:
    """Likewise, a refactor may reword a template or a query. It is then emptied instead."""
    entry = file.old
    what = "has its old contents" if file.old else "is missing"
    if not file.new:
        what = "is put back, though the program still names it"
    elif is_refactor and file.old and not format_of(file.path):
        entry, what = change.vault.write(b""), "is empty"
    objection = Reason("untested-file", f"No test notices when this file {what}.", file.path)
    return Undo(file.path, objection, entry=entry)
