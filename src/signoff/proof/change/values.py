"""The values that production code sets outside its functions, and which of them a change alters."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from signoff.code.functions import functions_in
from signoff.code.languages.base import Source
from signoff.code.syntax import Node, field_text, line_of, span, tokens
from signoff.code.tests import inline_tests
from signoff.proof.change.files import Change

# The project's own version. A name such as API_VERSION decides what the program does.
VERSION_NAME = re.compile(
    r"(?i)(?:exports\.)?_*(?:(?:app|pkg|package|lib)_?)?version"
    r"(?:_?(?:info|tuple|string|major|minor|patch|micro))?_*"
)
VERSION_VALUE = re.compile(
    r"""["'`]v?\d+\.\d[\w.+!-]*["'`](?: as const)?"""
    r"""|[(\[]\d+(?:, *(?:\d+|["']\w*["']))+,?[)\]]"""
)
PART_OF_VERSION = re.compile(r"(?i)major|minor|patch|micro")
EXPORT_LIST = re.compile(
    r"\{(?:\s*(?:\.\.\.)?[A-Za-z_$][\w$]*(?:: *[A-Za-z_$][\w$.]*)?\s*,?)*\s*\}"
)
LOGGER = re.compile(r"(?:\w+\.)*get_?[lL]ogger\(")
# What stands under such a condition may never be set while tests run on this machine.
NOT_HERE = (
    r"__main__|require\.main|import\.meta\.main|TYPE_CHECKING|\bplatform\b|os\.name|version_info"
    r"|(?i:\b(?:is_?)?win(?:dows|32)?\b)"
)
Key = tuple[str, int]  # a value's title, and how many before it have the same


class Value(Struct, frozen=True):
    source: Source
    name: str
    title: str  # with its class or table, such as Config.retries
    node: Node  # what is assigned

    @property
    def line(self) -> int:
        return line_of(self.node.parent() or self.node)

    @property
    def is_version(self) -> bool:
        if re.fullmatch(self.source.language.version_name, self.name):
            return bool(re.fullmatch(r'"?\d[\w.+-]*"?', self.node.text().strip()))
        may_be_inside = re.search(self.source.language.version_files, self.source.path)
        if (self.title != self.name and not may_be_inside) or not VERSION_NAME.fullmatch(self.name):
            return False
        text = self.source.language.bare(self.node).text()
        is_part = text.isdigit() and PART_OF_VERSION.search(self.name)
        return bool(is_part or VERSION_VALUE.fullmatch(text))

    @property
    def is_all_exports(self) -> bool:
        return self.name in ("module.exports", "exports", "default")

    @property
    def is_export_list(self) -> bool:
        return bool(self.is_all_exports and EXPORT_LIST.fullmatch(self.node.text()))

    @property
    def is_literal(self) -> bool:
        """Whether it is written out, with no name or arithmetic in it."""
        language = self.source.language
        kinds = (*language.name_kinds, *language.kinds.operations, *language.kinds.regexes)
        return self.node.kind() not in kinds and not self.source.find(*kinds, within=self.node)


def values_in(source: Source) -> dict[Key, Value]:
    """The values that neither are, hold nor stand inside a function, a test or another value."""
    taken = [span(function.node) for function in functions_in(source).values()]
    taken += inline_tests(source)
    found = {}
    seen: Counter[str] = Counter()
    end_of_last = 0
    for node in source.find(*source.language.value_kinds):
        name, assigned = source.language.as_value(node)
        start, end = span(node)
        if not assigned or start < end_of_last:
            continue
        if any(first < end and start < last for first, last in taken):
            continue
        name = name or "default"
        title = ".".join([*_owners(node), name])
        found[title, seen[title]] = Value(source, name, title, assigned)
        seen[title] += 1
        end_of_last = end
    return found


def changed_values(change: Change) -> Iterator[tuple[Value, Value]]:
    """Each value that a test could tell from the one that it replaces, as (old, new)."""
    sides = [(values_in(old), values_in(new)) for old, new in change.parsed_code()]
    moved = {
        (old.source.language.name, old.title): old
        for before, after in sides
        for key, old in before.items()
        if key not in after
    }
    for before, after in sides:
        earlier = _by_title(before)
        for title, values in _by_title(after).items():
            elsewhere = moved.get((values[0].source.language.name, title))
            olds = earlier.get(title) or ([elsewhere] if elsewhere else [])
            for old, new in _paired(olds, values):
                if _differ(old, new) and _needs_test(new):
                    yield old, new


def _by_title(values: dict[Key, Value]) -> dict[str, list[Value]]:
    found: dict[str, list[Value]] = {}
    for value in values.values():
        found.setdefault(value.title, []).append(value)
    return found


def _paired(olds: list[Value], news: list[Value]) -> list[tuple[Value, Value]]:
    """The assignments to one name, in order. One that was added is set against the last."""
    if len(olds) == len(news):
        return list(zip(olds, news, strict=True))
    known = {old.node.text() for old in olds}
    return [(olds[-1], new) for new in news if olds and new.node.text() not in known]


def same_code(old: Source, new: Source, was: Node, now: Node) -> bool:
    """Whether a node of each version differs only in layout and comments."""
    if was.text() == now.text():
        return True
    is_spelled_alike = _spelling(old, was) == _spelling(new, now)
    return is_spelled_alike and _fine_points(old, was) == _fine_points(new, now)


def _fine_points(source: Source, node: Node) -> list[str]:
    """What `tokens` leaves out and yet matters: what a comma makes, and spaces inside text."""
    kinds = [each.kind() for each in source.find(*source.language.comma_kinds, within=node)]
    texts = source.find(*source.language.verbatim_kinds, within=node)
    return kinds + [each.text() for each in texts]


def _spelling(source: Source, node: Node) -> tuple[str, ...]:
    """The node's tokens, with 1_000 as 1000."""
    if node.kind() in source.language.kinds.numbers:
        return (node.text().replace("_", ""),)
    return tokens(node)


def _differ(old: Value, new: Value) -> bool:
    return not same_code(old.source, new.source, _bare(old.node), _bare(new.node))


def _bare(node: Node) -> Node:
    """The expression without the brackets and casts around it, which do nothing when it runs."""
    while node.kind() in ("parenthesized_expression", "as_expression", "satisfies_expression"):
        node = next(child for child in node.named_children() if child.kind() != "comment")
    return node


def _needs_test(value: Value) -> bool:
    language = value.source.language
    is_descriptive = re.fullmatch(language.descriptive_name, value.name)
    if value.is_version or value.is_export_list or is_descriptive:
        return False
    if language.loads_module(value.node) or LOGGER.match(value.node.text()):
        return False
    return not (_is_type(value) or _may_not_run_here(value))


def _is_type(value: Value) -> bool:
    language = value.source.language
    return value.source.path.endswith(language.declaration_suffixes) or language.is_type(value.node)


def _may_not_run_here(value: Value) -> bool:
    conditions = "\n".join(field_text(each, "condition") for each in value.node.ancestors())
    return bool(re.search(f"{NOT_HERE}|{value.source.language.unset_here}", conditions))


def _owners(node: Node) -> list[str]:
    """The names of the classes, modules and tables around a node, the outermost first."""
    names = (field_text(each, "name") or field_text(each, "key") for each in node.ancestors())
    return [name for name in names if name][::-1]
