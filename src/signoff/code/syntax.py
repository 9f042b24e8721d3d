"""Syntax trees, and what the trees of all grammars have in common."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache

from ast_grep_py import SgNode, SgRoot

Node = SgNode
Span = tuple[int, int]  # from and to, as offsets in a file's text
Edit = tuple[int, int, str]  # from, to, and the text to put there
MAX_BYTES = 2 * 2**20

# By extension. ast-grep panics on a grammar that it lacks, so only these are ever asked for.
GRAMMARS = {
    extension: grammar
    for grammar, extensions in {
        "python": "py pyi",
        "javascript": "js cjs mjs jsx",
        "typescript": "ts cts mts",
        "tsx": "tsx",
        "go": "go",
        "rust": "rs",
        "bash": "sh bash",
        "c": "c h",
        "cpp": "cc cpp cxx hh hpp",
        "csharp": "cs",
        "elixir": "ex exs",
        "haskell": "hs",
        "java": "java",
        "kotlin": "kt kts",
        "lua": "lua",
        "php": "php",
        "ruby": "rb",
        "scala": "scala",
        "swift": "swift",
    }.items()
    for extension in extensions.split()
}
STRINGS = {"string", "string_literal", "interpreted_string_literal", "raw_string_literal"}
NAMES = (
    *("identifier", "type_identifier", "field_identifier", "package_identifier"),
    *("property_identifier", "shorthand_property_identifier", "private_property_identifier"),
)


def find_kinds(grammar: str, node: Node, kinds: Iterable[str], regex: str = "") -> list[Node]:
    """Nodes of these kinds, in order. A kind that this grammar lacks matches nothing."""
    known = [kind for kind in kinds if _has_kind(grammar, kind)]
    if not known:
        return []
    if regex:
        return node.find_all(any=[{"kind": kind} for kind in known], regex=regex)
    return node.find_all(any=[{"kind": kind} for kind in known])


@cache
def _has_kind(grammar: str, kind: str) -> bool:
    try:
        SgRoot("", grammar).root().matches(kind=kind)
    except RuntimeError:
        return False
    return True


def grammar_of(path: str) -> str | None:
    return GRAMMARS.get(posixpath.splitext(path)[1][1:])


def line_of(node: Node) -> int:
    return node.range().start.line + 1


def has_line(nodes: list[Node], line: int) -> bool:
    """Whether a line lies between the start of the first node and the end of the last."""
    return line_of(nodes[0]) <= line <= nodes[-1].range().end.line + 1


def span(node: Node) -> Span:
    place = node.range()
    return place.start.index, place.end.index


def field_text(node: Node, field: str) -> str:
    child = node.field(field)
    return child.text() if child else ""


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def is_prose(node: Node) -> bool:
    """A comment or a docstring."""
    if node.kind() == "expression_statement":
        return [child.kind() for child in node.children()] == ["string"]
    return node.kind().endswith("comment")


def statements(node: Node | None) -> list[Node]:
    """The statements directly in a file or a block."""
    children = [child for child in node.named_children() if not is_prose(child)] if node else []
    if [child.kind() for child in children] == ["statement_list"]:
        return statements(children[0])
    return children


def tokens(*nodes: Node, without: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """The code's tokens, in a form that stays the same when the code is only reformatted.

    Layout, the style of quotes, comments and docstrings are left out. So are nodes of the kinds
    in `without`.
    """
    return tuple(_tokens([*reversed(nodes)], without))


def _tokens(pending: list[Node | str], without: frozenset[str]) -> Iterator[str]:
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.kind() in without or is_prose(node):
            continue
        elif node.kind() in STRINGS:
            yield from re.findall(r"\w+|\W", node.text().replace("'", '"'))
        elif node.is_leaf():
            if node.kind() not in (",", ";"):
                yield from node.text().split()
        else:
            if node.kind() == "block":
                pending.append("}")  # Python's has no closing token, yet where it ends matters
            pending += reversed(node.children())
