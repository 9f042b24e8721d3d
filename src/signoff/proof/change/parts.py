"""The parts of the production code that a change touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from signoff.code.functions import functions_in, paired_with
from signoff.code.languages.base import Function, Language, Source
from signoff.code.syntax import Edit, span, tokens, words
from signoff.proof.change.edits import Tokens, without_names
from signoff.proof.change.files import Change
from signoff.proof.change.values import values_in


class Part(Struct, frozen=True, eq=False):
    """A function that is new, or that does something else than it did."""

    source: Source
    function: Function
    old: Function | None
    mechanical: bool  # it only moved, or follows a rename


def changed_functions(change: Change, tests: set[tuple[str | None, str]]) -> list[Part]:
    """New functions first, then changed ones, then those that only moved; the largest first.

    `tests` has the path and name of each function that is a test, and so is left out.
    """
    sides = [(new, functions_in(old), functions_in(new)) for old, new in change.parsed_code()]
    sides = [(source, paired_with(old, new), new) for source, old, new in sides]
    added_or_removed = (title for _, old, new in sides for title, _ in old.keys() ^ new.keys())
    named = set(words(" ".join(added_or_removed)))
    renamed = {name for name in set.union(*change.renamed_names) if name.rstrip("?!") in named}
    gone = {_shape(old[key], renamed) for _, old, new in sides for key in old.keys() - new.keys()}
    parts = []
    for source, before, after in sides:
        for key, function in after.items():
            old = before.get(key)
            if (source.path, function.name) in tests:
                continue
            if old and _does_the_same(source.language, old, function):
                continue
            old_shapes = {_shape(old, renamed)} if old else gone
            parts.append(Part(source, function, old, _shape(function, renamed) in old_shapes))
    return sorted(parts, key=lambda p: (p.mechanical, bool(p.old), -len(p.function.body.text())))


def knocked_out(parts: list[Part]) -> dict[str, bytes]:
    """The files of these functions, with each function returning a neutral value at once."""
    return _applied(
        (part.source, part.source.language.knock_out(part.source, part.function)) for part in parts
    )


def with_old_bodies(parts: list[Part]) -> dict[str, bytes]:
    """The files of these functions, with each function's old body under its new signature."""
    return _applied(_old_bodies(parts))


def undone(change: Change, parts: list[Part]) -> dict[str, bytes]:
    """Files with the old functions, values and data under the new names, so that new tests load."""
    edits = list(_old_bodies(parts))
    data = {}
    for file in change.with_role("code"):
        if file.old_source and file.new_source:
            edits += _old_values(file.old_source, file.new_source, empty_new_ones=not parts)
        elif file.old and file.new:
            data[file.path] = file.old_bytes
    return data | _applied(edits)


def _applied(edits: Iterable[tuple[Source, Edit]]) -> dict[str, bytes]:
    by_source = defaultdict(list)
    for source, edit in edits:
        by_source[source].append(edit)
    return {source.path: source.edited(each) for source, each in by_source.items()}


def _old_bodies(parts: list[Part]) -> Iterator[tuple[Source, Edit]]:
    for part in parts:
        if part.old:
            yield part.source, part.source.language.undo(part.function, part.old)


def _old_values(old: Source, new: Source, *, empty_new_ones: bool) -> Iterator[tuple[Source, Edit]]:
    """Edits that give each name outside the functions the value that it had."""
    before = values_in(old)
    for key, value in values_in(new).items():
        for_new_names = new.language.emptied(new, value.node) if empty_new_ones else None
        text = before[key].node.text() if key in before else for_new_names
        gives_names = value.is_all_exports or new.language.loads_module(value.node)
        if text and text != value.node.text() and not gives_names:
            yield new, (*span(value.node), text)


def _shape(function: Function, renamed: set[str]) -> Tokens:
    """A function's parameters and body, which stay the same when it is moved or renamed."""
    nodes = [function.parameters, function.body] if function.parameters else [function.body]
    return without_names(tokens(*nodes), renamed)


def _does_the_same(language: Language, old: Function, new: Function) -> bool:
    """Whether they differ only in layout, comments and annotations."""
    if old.node.text() == new.node.text():
        return True
    ignored = language.annotation_kinds
    return tokens(old.node, without=ignored) == tokens(new.node, without=ignored)
