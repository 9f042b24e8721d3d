"""Each branch, arm, row of a table and stub that ties constants to an answer."""

import re
from collections.abc import Iterator

from msgspec import Struct

from signoff.code.languages.base import Function
from signoff.code.syntax import Node, field_text, statements, tokens, words
from signoff.proof.inspection import nodes
from signoff.proof.inspection.parsed import File, Value

Shared = dict[str, tuple[File, list[Node]]]  # the changed files' constants, by name
Values = frozenset[Value]
CASES = ("case_clause", "switch_case", "expression_case", "match_arm")
SWITCHES = ("match_statement", "switch_statement", "expression_switch_statement")
LOOKUPS = ("subscript", "subscript_expression", "index_expression", "for_statement", *nodes.CALLS)
EQUALS = re.compile(r"(?i)eq|(?:is|deep|isdeepstrict)?equals?(?:fold)?|eq_ignore_ascii_case")
CONTAINS = re.compile(r"(?i)starts_?with|ends_?with|has(?:prefix|suffix)?|includes|contains")
DISCARDS = re.compile(r"del |(let )?_ =")
NAME = re.compile(r"[-.:/@$%]{0,2}[^\W\d]+(?:[-_./:+][^\W\d]+)*-?\d{0,3}[:=]?|\W+")
# What is called so holds one of a set of codes, and a case for each is how those are handled.
NOMINAL = {"status", "code", "errno", "kind", "type", "version", "mode", "port", "level", "unit"}
NOMINAL |= {"format", "method", "op", "ext", "scheme", "key", "month", "flag", "signal", "base"}


class Case(Struct, frozen=True):
    """For these inputs, that answer."""

    file: File
    node: Node
    table: Node  # what holds it and its alternatives
    function: str
    subject: str  # what is compared or looked up
    inputs: Values
    answer: Values | None  # None if it is computed
    partial: bool = False  # the inputs need only occur in the subject

    @property
    def key(self) -> object:
        return self.inputs or self.function, self.answer

    @property
    def is_nominal(self) -> bool:
        nominal = NOMINAL if all(map(is_name, self.inputs)) else NOMINAL - {"key"}
        return not nominal.isdisjoint(nodes.name_parts(self.subject))

    @property
    def is_specific(self) -> bool:
        """No rule is about so particular an input: a sentence, or several values at once."""
        data = [value for value in self.inputs if not is_edge(value)]
        several = len(data) > 1 and not all(map(is_name, data))
        return not self.is_nominal and (several or any(len(str(v).split()) > 2 for v in data))


def is_edge(value: Value) -> bool:
    return value in (0, 1, 2) or (isinstance(value, str) and len(value.strip()) < 2)


def is_name(value: Value) -> bool:
    return isinstance(value, str) and bool(NAME.fullmatch(value[:80]))


def cases_in(file: File, shared: Shared, unlike: File) -> Iterator[Case]:
    """Those in functions that differ in the file's other version, or whose constants do."""
    same = {function.node.text() for function in unlike.functions}
    ours, theirs = (
        {(name, values[0].text()) for name, values in each.bound.items() if not values[1:]}
        for each in (file, unlike)
    )
    edited = {name for name, _ in ours ^ theirs}
    for function in file.functions:
        if (text := function.node.text()) not in same or edited.intersection(words(text)):
            yield from _Finder(file, function, shared).cases()


class _Finder:
    def __init__(self, file: File, function: Function, shared: Shared) -> None:
        self.file, self.function, self.shared = file, function, shared
        head = function.node.field("parameters") or function.node.field("parameter")
        self.parameters = set(file.variables(head) if head else ())

    def cases(self) -> Iterator[Case]:
        yield from self._stub()
        given = {"this", *self.parameters}  # and then whatever is made from these
        for name, value in self.file.bindings(self.function.body):
            if given.intersection(words(value.text())):
                given.update(words(name))
        for case in (*self._branches(), *self._arms(), *self._rows()):
            is_trivial = len(case.inputs) <= 2 and all(map(is_edge, case.inputs))
            if not is_trivial and (case.is_specific or given.intersection(words(case.subject))):
                yield case

    def _follow(self, node: Node) -> tuple[File, Node]:
        name = nodes.last_name(node.text()) if len(statements(node)) <= 2 else ""
        if name in self.shared and name not in self.file.bound and node.text().endswith(name):
            return self.shared[name][0], self.shared[name][1][0]
        return self.file, self.file.resolved(node)

    def _constant(self, node: Node) -> Values | None:
        file, node = self._follow(node)
        names = (name for part in file.expanded(node) for name in file.variables(part))
        return frozenset(file.values(node)) if all(name[:1].isupper() for name in names) else None

    def _answer(self, steps: list[Node]) -> Values | None:
        answer = self._constant(value := nodes.value_of(steps[-1])) if steps else None
        return frozenset() if answer and nodes.operation(value)[0] else answer  # as in `333 + 1`

    def _stub(self) -> Iterator[Case]:
        function, node = self.function, self.function.node
        names = self.parameters - {"self", "cls"}
        steps = [s for s in nodes.steps(function.body) if not DISCARDS.match(s.text())]
        used = {word for step in steps for word in words(step.text())}
        if not names or names & used or not steps or nodes.overrides(node):
            return
        returns = steps[-1].kind() in nodes.RETURNS or self.file.language.name == "rust"
        returns |= function.body.kind() not in nodes.BLOCKS
        if returns and all(s.kind().endswith(("declaration", "assignment")) for s in steps[:-1]):
            answer = self._answer(steps)
            if answer is not None and (function.title == function.name or any(answer)):
                yield Case(self.file, node, node, function.name, "", frozenset(), answer)

    def _branches(self) -> Iterator[Case]:
        for node in self.file.find(*nodes.BRANCHES, *nodes.RETURNS, within=self.function.body):
            condition, then = nodes.branch(node)
            if node.kind() in nodes.RETURNS:  # as in `return n == 91 or ...`
                condition = nodes.value_of(node)
            if condition and then and nodes.operation(nodes.bare(condition))[0] in ("!=", "!=="):
                yield from self._otherwise(node, nodes.bare(condition))
            elif condition:
                yield from self._conditional(node, condition, then)

    def _otherwise(self, node: Node, inequality: Node) -> Iterator[Case]:
        """The answer comes in the `else`, or after the `if`."""
        other = node.field("alternative") or node.next()
        parts = statements(other) if other and other.kind() == "else_clause" else [other]
        if answer := self._answer([step for part in parts for step in nodes.steps(part)]):
            place = (self.file, node, self.function.node, self.function.name)
            for subject, inputs, _ in self._compared(inequality, read_as="=="):
                yield Case(*place, subject, inputs, answer)

    def _conditional(self, node: Node, condition: Node, then: Node | None) -> Iterator[Case]:
        place = (self.file, node, self.function.node, self.function.name)
        for option in nodes.split(self.file.resolved(condition), "or", "||"):
            terms = [t for n in nodes.split(option, "and", "&&") for t in self._compared(n)]
            subjects = sorted({subject for subject, _, _ in terms})
            # Alternatives for one subject are rows of a table. Several subjects are one row.
            rows = [values for _, values, _ in terms]
            for row in [frozenset().union(*rows)] if subjects[1:] else rows:
                answer = self._answer(nodes.steps(then)) if then else frozenset()
                yield Case(*place, " ".join(subjects), row, answer, partial=terms[0][2])

    def _compared(self, term: Node, read_as: str = "") -> Iterator[tuple[str, Values, bool]]:
        """The subject, the constants that it is compared with, and whether a part is enough."""
        operator, operands = nodes.operation(term)
        operator = read_as or operator
        if term.kind() == "let_condition":
            operator, operands = "==", statements(term)
        if (name := nodes.called(term)) == "matches" and term.kind() == "macro_invocation":
            subject_text = term.text().partition(",")[0].partition("(")[2]
            listed = set() if ".." in term.text() else self.file.literals(term)
            yield from ((subject_text, frozenset([value]), False) for value in listed)
        elif EQUALS.fullmatch(name) or CONTAINS.fullmatch(name):
            operator = "==" if EQUALS.fullmatch(name) else "in"
            operands = [*nodes.receiver(term), *nodes.arguments(term)][-2:]
        if operator not in ("==", "===", "in") or len(operands) != 2:
            return
        for subject, other in (operands, operands[::-1]):
            values = self._constant(other)
            if values and not self._constant(subject) and "typeof" not in subject.text():
                file, other = self._follow(other)
                if operator == "in" and other.kind() in nodes.LISTS:
                    rows = [frozenset(file.literals(item)) for item in statements(other)]
                    yield from ((subject.text(), row, False) for row in rows)
                elif operator != "in" or other.kind() in nodes.TEXTS:
                    yield subject.text(), values, operator == "in"

    def _arms(self) -> Iterator[Case]:
        for arm in self.file.find(*CASES, within=self.function.body):
            switch, parts = nodes.enclosing(arm, *SWITCHES, "match_expression"), statements(arm)
            if not switch or len(parts) < 2:
                continue
            pattern, *body = parts
            if nodes.operation(nodes.bare(pattern))[0]:
                yield from self._conditional(arm, pattern, body[-1])
            elif {"..", "..="}.isdisjoint(tokens(pattern)):
                subject = field_text(switch, "value") or field_text(switch, "subject")
                answer = self._answer(
                    [step for p in body for step in nodes.steps(p) if "break" not in step.kind()]
                )
                options = [pattern]
                if pattern.kind() == "expression_list" or "|" in pattern.text():
                    options = self.file.find(*nodes.LITERALS, within=pattern)
                for option in options:
                    inputs = self._constant(option) or frozenset(self.file.literals(option))
                    yield Case(self.file, arm, switch, self.function.name, subject, inputs, answer)

    def _rows(self) -> Iterator[Case]:
        for lookup in self.file.find(*LOOKUPS, within=self.function.body):
            parts = statements(lookup)  # the table, then the key
            if lookup.kind() in nodes.CALLS:
                if nodes.called(lookup) not in ("get", "find", "iter"):
                    continue
                parts = [*nodes.receiver(lookup), *nodes.arguments(lookup), lookup]
            elif lookup.kind() == "for_statement":
                parts = parts[1::-1]
            if len(parts) < 2 or parts[1].kind() in nodes.LITERALS:
                continue
            file, table = self._follow(parts[0])
            for row in file.find("pair", "keyed_element", *nodes.LISTS, within=table):
                cells = statements(row)
                if len(cells) == 2 and row != table and (inputs := file.literals(cells[0])):
                    outer = nodes.enclosing(row, "pair", "keyed_element")
                    if outer is None or outer in table.ancestors():
                        place = (file, row, table, self.function.name, parts[1].text())
                        yield Case(*place, frozenset(inputs), frozenset(file.literals(cells[1])))
