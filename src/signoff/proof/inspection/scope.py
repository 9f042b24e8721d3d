"""Inside one changed function: what is constant, what the caller gives, and what is answered."""

import re
from collections.abc import Iterator
from functools import cached_property

from signoff.code.languages.base import Function
from signoff.code.syntax import Node, last_name, statements, words
from signoff.proof.inspection.parsed import File, ParsedChange, Value

Shared = dict[str, tuple[File, list[Node]]]  # the changed files' constants, by name
Values = frozenset[Value]


class Scope:
    def __init__(self, file: File, function: Function, shared: Shared) -> None:
        self.file = file
        self.language = file.language
        self.function = function
        self.shared = shared
        head = function.parameters or function.node.field("parameter")  # as in `x => ...`
        self.parameters = set(file.variables(head) if head else ())

    @cached_property
    def _given(self) -> set[str]:
        """The names whose values come from the caller."""
        given = {"this", *self.parameters}
        kinds = self.file.kinds
        body = self.function.body
        for node in self.file.find(*kinds.bindings, *kinds.iterations, within=body):
            name, value = self.language.sides(node)
            if name and value and given.intersection(words(value.text())):
                given.update(words(name.text()))
        for arm in self.file.find(*kinds.arms, within=body):  # as in `case n if n > 9`
            for pattern in self.language.arm(arm)[0]:
                given.update(re.findall(r"^[a-z]\w*(?= if |$)", pattern.text()))
        return given

    def is_given(self, subject: str) -> bool:
        """Whether this expression depends on what the caller passes in."""
        is_outer = re.search(self.language.from_outside, subject)
        return bool(is_outer) or not self._given.isdisjoint(words(subject))

    def is_cut(self, subject: str) -> bool:
        """Whether this expression is a piece of a value, such as a slice."""
        bound = self.file.bindings(self.function.body)
        texts = [subject, *(value.text() for name, value in bound if name == subject)]
        return any(re.search(self.language.piece, text[:200]) for text in texts)

    def follow(self, node: Node) -> tuple[File, Node]:
        """What a name stands for, and the file where that is, which may be another changed one."""
        name = last_name(node.text()) if len(statements(node)) <= 2 else ""
        if name in self.shared and name not in self.file.bound and node.text().endswith(name):
            return self.shared[name][0], self.shared[name][1][0]
        return self.file, self.file.resolved(node)

    def constant(self, node: Node) -> Values | None:
        """The literals of an expression, or None if it depends on a variable."""
        if self.parameters.intersection(self.file.variables(node)):
            return None  # even if another function has a constant of that name
        file, node = self.follow(node)
        names = (name for part in file.expanded(node) for name in file.variables(part))
        return frozenset(file.values(node)) if all(name[:1].isupper() for name in names) else None

    def answer(self, steps: list[Node]) -> Values | None:
        """The literals that these statements end by giving, or None if that is not constant."""
        if not steps:
            return None
        if self.fails(steps):
            return frozenset()  # a test seldom spells out an error's message
        value = self.language.value_of(steps[-1])
        answer = self.constant(value)
        # No test holds the literals of an operation such as `333 + 1`.
        is_operation = self.language.operation(value)[0]
        return frozenset() if answer and is_operation else answer

    def fails(self, steps: list[Node]) -> bool:
        """Whether these statements end by raising or returning an error."""
        return bool(steps and re.match(self.language.failure, steps[-1].text()[:200]))


def changed_scopes(parsed: ParsedChange) -> tuple[Iterator[Scope], Iterator[Scope]]:
    """The production functions that differ: the base's, and the snapshot's.

    They come one at a time, since a large change's scopes together take hundreds of megabytes.
    """
    pairs = [(old, new) for old, new in parsed.pairs if new.role == "code"]
    shared = {name: (new, v) for _, new in pairs for name, v in new.bound.items() if name.isupper()}
    before = (scope for old, new in pairs for scope in _differing(old, new, shared))
    return before, (scope for old, new in pairs for scope in _differing(new, old, shared))


def _differing(file: File, other: File, shared: Shared) -> Iterator[Scope]:
    """A function also differs if it uses a name whose value does."""
    same = {function.node.text() for function in other.functions}
    edited = {name for name, _ in _constants(file) ^ _constants(other)}
    for function in file.functions:
        text = function.node.text()
        if text not in same or edited.intersection(words(text)):
            yield Scope(file, function, shared)


def _constants(file: File) -> set[tuple[str, str]]:
    """Each name that is given only one value, with the text of that value."""
    return {(name, values[0].text()) for name, values in file.bound.items() if len(values) == 1}
