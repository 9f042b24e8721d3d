"""The tests that reach a changed function, as the values that they pass in and expect."""

import re
from collections.abc import Iterable
from functools import cached_property

from signoff.code.languages.base import Test
from signoff.code.languages.table import may_hold_inline_tests
from signoff.code.syntax import Node, statements, words
from signoff.proof.change.roles import role_of
from signoff.proof.inspection import nodes
from signoff.proof.inspection.parsed import File, ParsedChange, Value, brief

EXPECTS_FAILURE = re.compile(
    r"(?i)raises|throw|rejects|\bexcept\b|\bcatch\b|panic|is_err|(?:unwrap|expect)_err|\bErr\("
    r"|err == nil|want_?err|errors\.(?:Is|As)|\.(?:Equal)?Error(?:Is|As|Contains)?\(t\b"
)
# A literal that is handed straight to one of these is a title, a message or an expected value.
NOT_THE_SUBJECT = re.compile(r"it|test|Run|(?:Error|Fatal|Log)f?|to[A-Z]\w+|assert\w*|\w*[eE]qual")


class Example:
    """The names and the literal values that one test uses."""

    def __init__(self, file: File, test: Test, is_old: bool) -> None:
        self._file = file
        self._test = test
        self.name = test.name
        self.is_old = is_old  # the base had it, so the code was written to it
        self.names = set(words(test.text))

    @cached_property
    def values(self) -> set[Value]:
        return self._file.values(*self._test.nodes)

    @cached_property
    def printed(self) -> set[str]:
        """The values as text."""
        return set(map(brief, self.values))

    @cached_property
    def expects_failure(self) -> bool:
        return bool(EXPECTS_FAILURE.search(self._test.text))

    @cached_property
    def inputs(self) -> set[Value]:
        """The values that it may pass to the code."""
        return {nodes.literal(node) for node in self._find(*nodes.LITERALS) if _is_input(node)}

    @cached_property
    def lengths(self) -> set[Value]:
        """The lengths of the texts and lists that it may pass to the code."""
        texts = {len(value) for value in self.inputs if isinstance(value, str)}
        lists = {len(statements(node)) for node in self._find(*nodes.LISTS) if _is_input(node)}
        return set(map(float, texts | lists))

    def _find(self, *kinds: str) -> list[Node]:
        parts = (part for node in self._test.nodes for part in self._file.expanded(node))
        return [node for part in parts for node in self._file.find(*kinds, within=part)]


def _is_input(node: Node) -> bool:
    holder = node.parent() or node
    if holder.kind() in ("arguments", "argument_list"):
        return not NOT_THE_SUBJECT.fullmatch(nodes.called(holder.parent() or holder))
    return nodes.operation(holder)[0] not in ("==", "!=", "===", "!==")


def examples_mentioning(parsed: ParsedChange, names: Iterable[str]) -> list[Example]:
    """The tests in the files that mention any of these names."""
    paths = parsed.mentioning(names)
    with_tests = [p for p in paths if role_of(p, set()) == "test" or may_hold_inline_tests(p)]
    old = {test.text for _, test in parsed.old_tests}
    return [
        Example(file, test, is_old=file not in parsed.new or test.text in old)
        for file in parsed.files(with_tests)
        for test in file.tests
    ]


def with_callers(file: File, name: str) -> set[str]:
    """This function, and those in its file through which a test may reach it."""
    names = {name}
    for _ in range(2):
        calls = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\(")
        names |= {each.name for each in file.functions if calls.search(each.body.text())}
    return names
