"""The decorators, annotations and their like that an old definition gains, loses or alters.

No statement of the definition changes with them, so neither line evidence nor a knock-out sees it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from signoff.code.languages.base import Source
from signoff.code.syntax import Edit, Node, before, field_text, instead_of, line_of, span, tokens
from signoff.code.tests import inline_tests
from signoff.proof.change.edits import without_names
from signoff.proof.change.files import Change
from signoff.proof.change.removals import defined_in, renamed_functions


class Decorator(Struct, frozen=True):
    source: Source
    text: str
    line: int
    undoing: list[Edit]
    node: Node | None = None  # None if it is gone


def changed_decorators(change: Change) -> Iterator[Decorator]:
    """One that only follows a rename is left out, and so is a new one among `declarations`."""
    sides = change.parsed_code()
    renamed = None
    for old, new in sides:
        for definition, was, now in _differing(old, new):
            if renamed is None:
                renamed = _renamed(sides)
            lost, gained = _lacking(was, now, renamed), _lacking(now, was, renamed)
            yield from _undoings(old, new, definition, lost, gained)


def _undoings(
    old: Source, new: Source, definition: Node, lost: list[Node], gained: list[Node]
) -> Iterator[Decorator]:
    for was in lost:
        now = next((each for each in gained if _head(each) == _head(was)), None)
        imports = _imports_for(was, old, new, definition)
        if now:
            gained.remove(now)
            yield Decorator(
                new, now.text(), line_of(now), [*imports, instead_of(now, was.text())], now
            )
        else:
            edit = new.language.decorate(new, definition, was.text())
            yield Decorator(new, was.text(), line_of(definition), [*imports, edit])
    declared = {span(each) for each in new.language.declarations(new)} if gained else set()
    for now in (each for each in gained if span(each) not in declared):
        yield Decorator(new, now.text(), line_of(now), [instead_of(now, "")], now)


def _lacking(these: list[Node], others: list[Node], renamed: set[str]) -> list[Node]:
    known = {without_names(tokens(each), renamed) for each in others}
    return [each for each in these if without_names(tokens(each), renamed) not in known]


def _head(decorator: Node) -> str:
    """What stays the same when only its arguments change, as `@route` or `validates :name`."""
    return re.split(r"""[(,"]""", decorator.text(), maxsplit=1)[0]


def _renamed(sides: list[tuple[Source, Source]]) -> set[str]:
    """The old and the new names of the functions that have kept their bodies."""
    old, new = [each for each, _ in sides], [each for _, each in sides]
    was, now = ({name for source in side for name in defined_in(source)} for side in (old, new))
    return (was ^ now) & (renamed_functions(old, new) | renamed_functions(new, old))


def _imports_for(decorator: Node, old: Source, new: Source, definition: Node) -> list[Edit]:
    """Put back the imports that went with it."""
    missing = {word for word in tokens(decorator) if word in old.names} - new.names
    imports = [
        f"{each.text()}\n"
        for each in old.root.named_children()
        if old.language.is_import(each) and not missing.isdisjoint(tokens(each))
    ]
    outermost = [definition, *definition.ancestors()][-2]
    return [before(outermost, "".join(imports))] if imports else []


def _differing(old: Source, new: Source) -> Iterator[tuple[Node, list[Node], list[Node]]]:
    """Each definition that stays, with its old and its new decorators, if those differ."""
    was, now = _decorated(old), _decorated(new)
    kinds = {kind for kind, _ in (*was, *now)}
    news = _by_name(new, kinds)
    for name, namesakes in _by_name(old, kinds).items():
        for earlier, later in _paired(namesakes, news.get(name, [])):
            olds, current = was.get(_place(earlier), []), now.get(_place(later), [])
            if tokens(*olds) != tokens(*current):
                yield later, olds, current


def _decorated(source: Source) -> dict[tuple[str, tuple[int, int]], list[Node]]:
    found = defaultdict(list)
    tests = inline_tests(source)
    for decorator, definition in source.language.decorators(source):
        if not any(start <= span(decorator)[0] < end for start, end in tests):
            found[_place(definition)].append(decorator)
    return found


def _place(definition: Node) -> tuple[str, tuple[int, int]]:
    return definition.kind(), span(definition)


def _by_name(source: Source, kinds: set[str]) -> dict[tuple[str, ...], list[Node]]:
    found = defaultdict(list)
    for node in source.find(*kinds):
        names = filter(None, map(_name, (node, *node.ancestors())))
        found[(node.kind(), *names)].append(node)
    return found


def _name(node: Node) -> str:
    named = node.field("declarator") or node
    return next(filter(None, (field_text(named, f) for f in ("name", "property", "pattern"))), "")


def _paired(olds: list[Node], news: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Overloads are paired in order. If their number has changed, they go by their parameters."""
    if len(olds) == len(news):
        return zip(olds, news, strict=True)
    by_parameters = {_parameters(each): each for each in news}
    return ((o, by_parameters[_parameters(o)]) for o in olds if _parameters(o) in by_parameters)


def _parameters(node: Node) -> tuple[str, ...]:
    """Those of the definition, or else of the function around it."""
    found = filter(None, (each.field("parameters") for each in (node, *node.ancestors())))
    return tokens(*list(found)[:1], without=frozenset({"modifiers", "decorator"}))
