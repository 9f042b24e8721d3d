"""What line evidence asks of a language. To add one, subclass `Dialect` and list it in table.py."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from signoff.code.languages.base import Source
from signoff.code.syntax import Edit, Node, span


class Dialect(ABC):
    statement_kinds: tuple[str, ...]
    # What a statement holds that is not its own: other statements, and the clauses around them.
    block_kinds: frozenset[str]
    jump_kinds: tuple[str, ...] = ()  # these are dropped whole, whatever they hold
    number_kinds: tuple[str, ...]
    default_kinds: tuple[str, ...] = ()  # a parameter with a default value
    negation = "!({})"
    not_for_tests: re.Pattern[str] | None = None  # paths of files that no test is meant to load
    platform_test: re.Pattern[str]  # in a condition: it depends on the system or on a version
    foreign_platform: re.Pattern[str] | None = None  # such a test that is false here

    def statements(self, source: Source, within: Node) -> list[Node]:
        """Those that do something as they run, in order. Definitions and types are not."""
        found = source.find(*self.statement_kinds, within=within)
        return [node for node in found if self.counts(source, node)]

    def counts(self, source: Source, node: Node) -> bool:
        return True

    def own_nodes(self, statement: Node) -> Iterator[Node]:
        """A statement's nodes in order, without those of the statements in it."""
        pending = [statement]
        while pending:
            node = pending.pop()
            yield node
            pending += (each for each in reversed(node.children()) if not self.is_nested(each))

    def is_nested(self, node: Node) -> bool:
        return node.kind() in self.block_kinds

    def cannot_run(self, source: Source, statement: Node) -> bool:
        """Whether no test on this machine could be expected to run it."""
        return any(self.shuts_out(condition, is_then) for condition, is_then in guards(statement))

    def shuts_out(self, condition: str, is_then: bool) -> bool:
        """Whether this branch of a condition may be for another platform alone."""
        terms = re.split(r"\band\b|\bor\b|&&|\|\|", condition)
        if all(self.platform_test.search(term) for term in terms):
            return True
        needs_all = is_then and not re.search(r"\bor\b|\|\|", condition)
        return needs_all and bool(self.foreign_platform and self.foreign_platform.search(condition))

    @abstractmethod
    def tripwire(self, source: Source, statement: Node) -> Edit:
        """Make the program fail just before the statement. It is an insertion, so many can nest."""

    @abstractmethod
    def drop(self, source: Source, statement: Node) -> Edit | None:
        """Take away what the statement does or gives. None if that could change nothing."""


def guards(statement: Node) -> Iterator[tuple[str, bool]]:
    """Each condition that stands in the way, and whether it has to be true.

    That is each `if` around the statement, and each earlier one that ends in a jump.
    """
    inner = statement
    for outer in statement.ancestors():
        condition, then = outer.field("condition"), outer.field("consequence")
        if condition and then:
            yield condition.text(), span(then) == span(inner)
        for earlier in (
            inner.prev_all() if "block" in outer.kind() or "list" in outer.kind() else ()
        ):
            condition, then = earlier.field("condition"), earlier.field("consequence")
            if condition and then and re.search(r"\b(return|raise|throw)\b.*\s*}?$", then.text()):
                yield condition.text(), False
        inner = outer


def before(node: Node, text: str) -> Edit:
    return span(node)[0], span(node)[0], text


def instead_of(node: Node, text: str) -> Edit:
    return (*span(node), text)


def parent_kind(node: Node) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def is_field(node: Node, field: str) -> bool:
    """Whether the node is this field of its parent."""
    parent = node.parent()
    named = parent.field(field) if parent else None
    return named is not None and span(named) == span(node)
