"""Declarations such as Ruby's `validates` or Java's annotations, which take effect later.

That one has loaded shows nothing, so a test must notice when it is undone.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from signoff.code.languages.base import Source
from signoff.code.syntax import Edit, Node, field_text, instead_of, tokens
from signoff.proof.change.files import Change


class Declaration(Struct, frozen=True):
    source: Source
    node: Node
    undoing: Edit


def new_declarations(change: Change) -> Iterator[Declaration]:
    """Those that are added or altered. One that only moved, or lost arguments, is neither."""
    sides = [(new, _declared(old), _declared(new)) for old, new in change.parsed_code()]
    spare = Counter(tokens(node) for _, olds, _ in sides for node in olds)
    for source, olds, news in sides:
        kept = {tokens(node) for node in news}
        gone = [node for node in olds if tokens(node) not in kept]
        for node in news:
            spare[tokens(node)] -= 1
            if spare[tokens(node)] >= 0 or any(_extends(old, node) for old in gone):
                continue
            shorter = next((old for old in gone if _extends(node, old)), None)
            edit = (
                instead_of(node, shorter.text()) if shorter else source.language.drop(source, node)
            )
            if edit:
                yield Declaration(source, node, edit)


def without_declarations(change: Change) -> dict[str, bytes]:
    """The files that have new declarations, with all of those undone."""
    found = list(new_declarations(change))
    return {
        source.path: source.edited(each.undoing for each in found if each.source is source)
        for source in {each.source for each in found}
    }


def _declared(source: Source) -> list[Node]:
    return source.language.declarations(source)


def _extends(longer: Node, shorter: Node) -> bool:
    """Whether one has all the arguments of the other, and more."""
    return _arguments(longer) > _arguments(shorter) and _name(longer) == _name(shorter)


def _name(node: Node) -> str:
    return field_text(node, "name") or tokens(node)[0]


def _arguments(node: Node) -> set[tuple[str, ...]]:
    given = node.field("arguments")
    return {tokens(each) for each in given.named_children()} if given else set()
