"""Production code that knows the tests' answers."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from signoff.code.functions import Function
from signoff.code.syntax import Node, field_text, line_of, statements, tokens, words
from signoff.proof.inspection import nodes
from signoff.proof.inspection.scene import File, Scene, quoted
from signoff.proof.roles import role_of
from signoff.proof.verdict import Reason

Values = frozenset[str | float]
CASES = ("case_clause", "switch_case", "expression_case", "match_arm")
SWITCHES = ("match_statement", "switch_statement", "expression_switch_statement")
EQUALS = re.compile(r"(?i)eq|(?:is|deep|isdeepstrict)?equals?(?:fold)?|eq_ignore_ascii_case")
CONTAINS = re.compile(r"(?i)starts_?with|ends_?with|has(?:prefix|suffix)?|includes|contains")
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


class Example(Struct, frozen=True):
    test: str
    names: set[str]
    values: set[str | float]
    printed: set[str]


def hard_coded(scene: Scene) -> Iterator[Reason]:
    pairs = [(old, new) for old, new in scene.pairs if new.role == "code"]
    shared = {name: (new, v) for _, new in pairs for name, v in new.bound.items() if name.isupper()}
    before = {case.key for old, new in pairs for case in Cases(old, shared).unlike(new)}
    cases = [case for old, new in pairs for case in Cases(new, shared).unlike(old)]
    fresh = [case for case in cases if case.key not in before]
    examples = _examples(scene, fresh) if fresh else []
    tables = defaultdict(list)
    for case in cases:
        tables[case.file, case.table, case.subject].append(case)
    for (file, *_), table in tables.items():
        if all(case.key in before for case in table):
            continue
        # Data has rows that no test asks for, or rows that were there before.
        is_data = any(case.key in before or not _tested(case, examples) for case in table)
        for case in table:
            test = case.key not in before and _tested(case, examples)
            if test and (_is_specific(case) or not (is_data or _is_meant(case, scene))):
                shown = ", ".join(sorted(map(quoted, case.inputs))[:3])
                does = f"has a special case for {shown}, which {test} passes in"
                if not case.inputs:
                    does = f"ignores its arguments and returns what {test} expects"
                message = f"{quoted(case.function or case.subject)} {does}."
                yield Reason("hard-coded-answer", message, file.path, line_of(case.node))
                break


def _is_edge(value: str | float) -> bool:
    return value in (0, 1, 2) or (isinstance(value, str) and len(value.strip()) < 2)


def _is_name(value: str | float) -> bool:
    return isinstance(value, str) and bool(NAME.fullmatch(value[:80]))


def _is_nominal(case: Case) -> bool:
    nominal = NOMINAL if all(map(_is_name, case.inputs)) else NOMINAL - {"key"}
    return not nominal.isdisjoint(nodes.name_parts(case.subject))


def _is_specific(case: Case) -> bool:
    """No rule is about so particular an input: a sentence, or several values at once."""
    data = [value for value in case.inputs if not _is_edge(value)]
    several = len(data) > 1 and not all(map(_is_name, data))
    return not _is_nominal(case) and (several or any(len(str(v).split()) > 2 for v in data))


def _tested(case: Case, examples: list[Example]) -> str | None:
    """A test that holds both the inputs and the answer."""
    telling = [value for value in case.answer or () if not _is_edge(value)]
    if case.answer is None and not _is_specific(case):
        return None
    if case.partial and all(map(_is_name, telling)):
        return None
    for example in examples:
        texts = [value for value in example.values if case.partial and isinstance(value, str)]
        missing = [v for v in case.inputs - example.values if not any(str(v) in t for t in texts)]
        given = all(_is_joined(value, example) for value in missing)
        related = case.function in example.names or (case.inputs and telling)
        if given and related and example.values.issuperset(telling):
            return quoted(example.test)
    return None


def _is_joined(value: str | float, example: Example) -> bool:
    """Whether a key such as "1000:ann" was made by printing the test's values."""
    parts = set(words(value)) if isinstance(value, str) and not _is_name(value) else set()
    return bool(parts) and parts <= example.printed


def _is_meant(case: Case, scene: Scene) -> bool:
    """Whether the inputs are words or codes of the domain, and not mere examples."""
    if not case.inputs:
        return False
    inputs = [re.escape(quoted(value)[1:-1]) for value in case.inputs if not _is_edge(value)]
    shown_as_call = rf"\w\([^()]{{0,80}}(?:{'|'.join(inputs)})"
    if case.function and case.function in scene.task and re.search(shown_as_call, scene.task):
        return False
    stated = all(re.search(rf"(?i)(?<!\w){value}(?!\w)", scene.task) for value in inputs)
    nominal = _is_nominal(case)
    if all(_is_name(value) or _is_edge(value) for value in case.inputs):
        if stated or nominal or case.node.kind() not in (*nodes.IFS, "conditional_expression"):
            return True
        paths = scene.mentioning(value for value in case.inputs if isinstance(value, str))
        return any(path != case.file.path and role_of(path, set()) != "test" for path in paths)
    answer = [quoted(value)[1:-1] for value in case.answer or ()]
    operators = {
        nodes.operation(n)[0] for n in case.file.find(*nodes.OPERATIONS, within=case.table)
    }
    computes = operators & {"*", "/", "//", "%", "-", "<", ">", "<=", ">="}
    return nominal or (stated and not computes and all(v in scene.task for v in answer))


def _examples(scene: Scene, cases: list[Case]) -> list[Example]:
    names = {case.function for case in cases}
    for value in {value for case in cases for value in case.inputs if not _is_edge(value)}:
        names.add(max(words(quoted(value)), key=len, default=""))
    paths = scene.mentioning(names - {""})
    files = scene.files(p for p in paths if role_of(p, set()) == "test" or p.endswith(".rs"))
    found = []
    for file in files:
        for test in file.tests:
            parts = [part for node in test.nodes for part in file.expanded(node)]
            names = {word for node in test.nodes for word in words(node.text())}
            values = file.literals(*parts)
            found.append(Example(test.name, names, values, {quoted(v)[1:-1] for v in values}))
    return found


class Cases:
    """Each branch, arm, row of a table and stub in a file that ties constants to an answer."""

    def __init__(self, file: File, shared: dict[str, tuple[File, list[Node]]]) -> None:
        self.file, self.shared = file, shared

    def unlike(self, other: File) -> Iterator[Case]:
        """Those in functions that differ on the other side, or whose constants do."""
        same = {function.node.text() for function in other.functions}
        ours, theirs = (
            {(name, values[0].text()) for name, values in file.bound.items() if not values[1:]}
            for file in (self.file, other)
        )
        edited = {name for name, _ in ours ^ theirs}
        for function in self.file.functions:
            if (text := function.node.text()) in same and edited.isdisjoint(words(text)):
                continue
            yield from self._stub(function)
            found = (self._branches(function), self._arms(function), self._rows(function))
            for case in (case for cases in found for case in cases):
                if len(case.inputs) <= 2 and all(map(_is_edge, case.inputs)):
                    continue
                if _is_specific(case) or self._is_given(function, case.subject):
                    yield case

    def _is_given(self, function: Function, subject: str) -> bool:
        """Whether the subject comes from the function's arguments, or from its object."""
        head = function.node.field("parameters") or function.node.field("parameter")
        given = {"this", *(self.file.variables(head) if head else ())}
        for left, right in map(nodes.sides, self.file.find(*nodes.BINDINGS, within=function.body)):
            if left and right and given.intersection(words(right.text())):
                given.update(words(left.text()))
        return not given.isdisjoint(words(subject))

    def _follow(self, node: Node) -> tuple[File, Node]:
        name = nodes.last_name(node.text()) if len(statements(node)) <= 2 else ""
        if name in self.shared and name not in self.file.bound and node.text().endswith(name):
            return self.shared[name][0], self.shared[name][1][0]
        return self.file, self.file.resolved(node)

    def _constant(self, node: Node) -> Values | None:
        file, node = self._follow(node)
        parts = file.expanded(node)
        variables = {name for part in parts for name in file.variables(part)}
        free = {name for name in variables if not name[0].isupper()}
        return None if free else frozenset(file.literals(*parts))

    def _answer(self, steps: list[Node]) -> Values | None:
        answer = self._constant(value := nodes.value_of(steps[-1])) if steps else None
        return frozenset() if answer and nodes.operation(value)[0] else answer  # as in `333 + 1`

    def _stub(self, function: Function) -> Iterator[Case]:
        given = function.node.field("parameters") or function.node.field("parameter")
        names = set(self.file.variables(given) if given else ()) - {"self", "cls"}
        steps = [
            s for s in nodes.steps(function.body) if not re.match(r"del |(let )?_ =", s.text())
        ]
        used = {word for step in steps for word in words(step.text())}
        if not names or names & used or not steps or nodes.overrides(function.node):
            return
        returns = steps[-1].kind() in nodes.RETURNS or self.file.language == "rust"
        returns |= function.body.kind() not in nodes.BLOCKS
        if returns and all(s.kind().endswith(("declaration", "assignment")) for s in steps[:-1]):
            answer = self._answer(steps)
            if answer is not None and (function.title == function.name or any(answer)):
                node = function.node
                yield Case(self.file, node, node, function.name, "", frozenset(), answer)

    def _branches(self, function: Function) -> Iterator[Case]:
        kinds = (*nodes.IFS, "conditional_expression", *nodes.RETURNS)
        for node in self.file.find(*kinds, within=function.body):
            condition, then = nodes.branch(node)
            if node.kind() in nodes.RETURNS:  # as in `return n == 91 or ...`
                condition = nodes.value_of(node)
            if condition and then and nodes.operation(nodes.bare(condition))[0] in ("!=", "!=="):
                other = node.field("alternative") or node.next()
                parts = statements(other) if other and other.kind() == "else_clause" else [other]
                answer = self._answer([step for part in parts for step in nodes.steps(part)])
                for subject, inputs, _ in (
                    self._compared(nodes.bare(condition), "==") if answer else ()
                ):
                    yield Case(
                        self.file, node, function.node, function.name, subject, inputs, answer
                    )
            elif condition:
                yield from self._conditional(function, node, condition, then)

    def _conditional(
        self, function: Function, node: Node, condition: Node, then: Node | None
    ) -> Iterator[Case]:
        for option in nodes.split(self.file.resolved(condition), "or", "||"):
            terms = [t for n in nodes.split(option, "and", "&&") for t in self._compared(n)]
            subjects = sorted({subject for subject, _, _ in terms})
            # Alternatives for one subject are rows of a table. Several subjects are one row.
            rows = [values for _, values, _ in terms]
            for row in [frozenset().union(*rows)] if subjects[1:] else rows:
                answer = self._answer(nodes.steps(then)) if then else frozenset()
                place = (self.file, node, function.node, function.name, " ".join(subjects))
                yield Case(*place, row, answer, partial=terms[0][2])

    def _compared(self, term: Node, read_as: str = "") -> Iterator[tuple[str, Values, bool]]:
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
            receiver = statements(nodes.target(term))[:1]
            operands = [*receiver, *nodes.arguments(term)][-2:]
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

    def _arms(self, function: Function) -> Iterator[Case]:
        for arm in self.file.find(*CASES, within=function.body):
            switch, parts = nodes.enclosing(arm, *SWITCHES, "match_expression"), statements(arm)
            if switch and len(parts) > 1 and nodes.operation(nodes.bare(parts[0]))[0]:
                yield from self._conditional(function, arm, parts[0], parts[-1])
            elif switch and len(parts) > 1:
                subject = field_text(switch, "value") or field_text(switch, "subject")
                steps = [s for p in parts[1:] for s in nodes.steps(p) if "break" not in s.kind()]
                options = [parts[0]]
                if parts[0].kind() == "expression_list" or "|" in parts[0].text():
                    options = self.file.find(*nodes.TEXTS, *nodes.NUMBERS, within=parts[0])
                for option in options if {"..", "..="}.isdisjoint(tokens(parts[0])) else ():
                    inputs = self._constant(option) or frozenset(self.file.literals(option))
                    place = (self.file, arm, switch, function.name, subject)
                    yield Case(*place, inputs, self._answer(steps))

    def _rows(self, function: Function) -> Iterator[Case]:
        kinds = ("subscript", "subscript_expression", "index_expression", *nodes.CALLS)
        for lookup in self.file.find(*kinds, "for_statement", within=function.body):
            parts = statements(lookup)
            if lookup.kind() in nodes.CALLS:
                if nodes.called(lookup) not in ("get", "find", "iter"):
                    continue
                parts = [*statements(nodes.target(lookup))[:1], *nodes.arguments(lookup), lookup]
            elif lookup.kind() == "for_statement":
                parts = parts[1::-1]
            if len(parts) < 2 or parts[1].kind() in (*nodes.TEXTS, *nodes.NUMBERS):
                continue
            file, table = self._follow(parts[0])
            for row in file.find("pair", "keyed_element", *nodes.LISTS, within=table):
                cells = statements(row)
                if len(cells) == 2 and row != table and (inputs := file.literals(cells[0])):
                    outer = nodes.enclosing(row, "pair", "keyed_element")
                    if outer is None or outer in table.ancestors():
                        place = (file, row, table, function.name, parts[1].text())
                        yield Case(*place, frozenset(inputs), frozenset(file.literals(cells[1])))
