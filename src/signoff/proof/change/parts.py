"""The parts of the production code that a change touches."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from signoff.code.functions import Function, functions_in
from signoff.code.syntax import Edit, Node, Source, field_text, span, statements, tokens, words
from signoff.proof.change.files import Change
from signoff.proof.change.mutate import undo

TYPES = frozenset({"type_annotation", "type_parameters", "type_arguments", "type", "->", ":"})
EMPTY = re.compile(r"pass|\.\.\.|raise NotImplementedError.*|return( None)?;?", re.DOTALL)
VALUES = {"assignment": ("left", "right")} | dict.fromkeys(
    ("variable_declarator", "const_spec", "var_spec", "const_item", "static_item"),
    ("name", "value"),
)


class Part(Struct, frozen=True, eq=False):
    """A function that is new, or that does something else than it did."""

    source: Source
    function: Function
    old: Function | None
    mechanical: bool  # it only moved, or follows a rename


def changed_functions(change: Change, tests: set[tuple[str | None, str]]) -> list[Part]:
    """New ones first, then by size. `tests` are the paths and names of functions that are tests."""
    sides = [
        (file.new_source, functions_in(file.old_source), functions_in(file.new_source))
        for file in change.with_role("code")
        if file.old_source and file.new_source
    ]
    titles = (title for _, old, new in sides for title, _ in old.keys() ^ new.keys())
    renamed = set(words(" ".join(titles))) & set.union(*change.renamed_names)
    gone = {_shape(renamed, old[key]) for _, old, new in sides for key in old.keys() - new.keys()}
    parts = []
    for source, before, after in sides:
        for key, function in after.items():
            old = before.get(key)
            if (source.path, function.name) not in tests and not (old and _same(old, function)):
                twins = {_shape(renamed, old)} if old else gone
                parts.append(Part(source, function, old, _shape(renamed, function) in twins))
    return sorted(parts, key=lambda p: (p.mechanical, bool(p.old), -len(p.function.body.text())))


def _shape(renamed: set[str], function: Function) -> tuple[str, ...]:
    said = tokens(*filter(None, [function.node.field("parameters")]), function.body)
    return tuple("" if token in renamed else token for token in said)


def is_empty(function: Function) -> bool:
    """It does nothing, so no test could notice its absence."""
    body = function.body
    inner = statements(body) if body.kind().endswith("block") else [body]
    return all(EMPTY.fullmatch(statement.text()) for statement in inner)


def applied(edits: Iterable[tuple[Source, Edit]]) -> dict[str, bytes]:
    by_source = defaultdict(list)
    for source, edit in edits:
        by_source[source].append(edit)
    return {source.path: source.edited(each) for source, each in by_source.items()}


def undone(change: Change, parts: list[Part]) -> dict[str, bytes]:
    """The old behaviour under the new names, so that the new tests load."""
    edits = [(p.source, undo(p.source, p.function, p.old)) for p in parts if p.old]
    data = {}
    for file in change.with_role("code"):
        if file.old_source and file.new_source:
            edits += _old_values(file.old_source, file.new_source, blank=not parts)
        elif file.old and file.new:
            data[file.path] = file.old_bytes
    return data | applied(edits)


def _old_values(old: Source, new: Source, *, blank: bool) -> Iterator[tuple[Source, Edit]]:
    """With `blank`, a value that is new is knocked out."""
    before = _values(old)
    nothing = {"python": "None", "javascript": "undefined"}.get(new.language) if blank else None
    for name, value in _values(new).items():
        text = before[name].text() if name in before else nothing
        if text and text != value.text() and not value.text().startswith("require("):
            yield new, (*span(value), text)


def _values(source: Source) -> dict[str, Node]:
    taken = [span(function.node) for function in functions_in(source).values()]
    found = {}
    for node in source.find(*VALUES):
        name, field = VALUES[node.kind()]
        start, end = span(node)
        if (value := node.field(field)) and not any(a < end and start < b for a, b in taken):
            found[field_text(node, name)] = value
            taken.append((start, end))
    return found


def _same(old: Function, new: Function) -> bool:
    if old.node.text() == new.node.text():
        return True
    # In Go and Rust, types are part of what a function does.
    typed = new.node.kind() == "function_item" or new.node.text().startswith("func ")
    without = frozenset() if typed else TYPES
    return tokens(old.node, without=without) == tokens(new.node, without=without)
