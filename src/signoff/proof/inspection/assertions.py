"""What a test asserts, and how strongly, whatever the language and the library."""

import re
from enum import IntEnum

from msgspec import Struct

from signoff.code.syntax import Node, field_text, span, statements, tokens, words
from signoff.proof.inspection import nodes
from signoff.proof.inspection.parsed import File


class Strength(IntEnum):
    VACUOUS = 0  # it cannot fail, or does not depend on the code under test
    TRUTHY = 1  # true, present, or anything but one value
    PARTIAL = 2  # a part, a bound, a size or an approximation
    EXACT = 3


class Assertion(Struct, frozen=True):
    node: Node
    verb: str  # an operator, or the name of the method
    operands: list[Node]
    negated: bool = False


ASSERTS = re.compile(
    r"(?i)(?:^|[._:])(?:assert|expect(?!ed)|verify|should|must|check|ensure|require\.)"
    r"|(?:^|\.)(?:raises|warns|deprecated_call|fail\w*|panic|unreachable|unwrap(?:_err)?)$"
    r"|snapshot|^t\.(?!(?:log|run|skip|parallel|helper|clean|temp|setenv|name|mock|test|diag|end))"
)
REPORTS = re.compile(r"\b(?:[tb]|tb)\.(?:Error|Fatal|Fail)|^\W*(?:raise|throw|panic)\b|\.fail\(")
COMPARES = re.compile(r"(?i)^(?:to)?(?:be|is|eq|ne|eql|same)$|equal|_eq$|_ne$|^assertIs(?:Not)?$")
PARTIAL = re.compile(
    r"(?i)^in$|[<>]|(?:assert|not)in$|contain|includ|match|regex|greater|less|almost|close|delta"
    r"|epsilon|len(?:gth)?$|property|starts_?with|ends_?with|prefix|suffix|subset|approx"
)
LOOSE = re.compile(
    r"(?i)|or|\|\||&&|.*(?:truthy|falsy|defined|none|nil|null|called|instance(?:of)?|empty|error)"
)
ALWAYS = re.compile(r"(?:len\(.*\)|\.length)>=0\)?$|isinstance\(.*,object\)$")
RAISES = re.compile(r"(?i)raises|throw|rejects|warns")
# What keeps only a part of a value, before the value is compared.
BLURS = re.compile(r"typeof |(?:\w+\.)?(?:len|type|round|bool|sum|set|sorted|approx|any\w*)\(")
EXPECTED = re.compile(r"-?\d|[\[{]|True$|False$|None$")
FLIPPED = {"!=": "==", "!==": "===", "is not": "is", "not in": "in"}
TRUTHS = {"true", "false", "none", "nil", "null", "undefined"}


def assertions_in(file: File, body: Node) -> list[Assertion]:
    """The `assert` statements, calls of assertions, and `if`s that report a failure."""
    found: list[Assertion] = []
    covered = 0  # where the last one ended; what is inside it does not count again
    for node in file.find("assert_statement", "if_statement", *nodes.CALLS, within=body):
        if span(node)[0] < covered:
            continue
        if node.kind() == "assert_statement":
            found += _claims(node, (statements(node) or [node])[0], negated=False)
        elif node.kind() == "if_statement":
            condition, then = nodes.branch(node)
            reports = [s for s in nodes.steps(then) if REPORTS.search(s.text().partition("\n")[0])]
            if not (condition and reports):
                continue
            found += _claims(node, condition, negated=True)
            node = reports[-1]
        else:
            callee = _callee(node)
            if not ASSERTS.search(callee):
                continue
            found += _from_call(node, callee)
            if file.find(*nodes.LAMBDAS, within=node):  # a callback may hold more assertions
                node = nodes.target(node) or node
        covered = span(node)[1]
    return found


def effective(file: File, body: Node) -> list[Assertion]:
    """The assertions that can be reached and can fail."""
    dead = []
    for node in file.find(*nodes.RETURNS, *nodes.IFS, within=body):
        condition, then = nodes.branch(node)
        truth = nodes.bare(condition).text().lower() if condition else ""
        if then and truth in ("false", "0"):
            dead.append(span(then))
        certain = [node, *nodes.steps(then)] if truth in ("true", "1") else [node]
        if any(step.kind() in nodes.RETURNS for step in certain) and node in nodes.steps(body):
            dead.append((span(node)[1], span(body)[1]))
    loops = file.find("for_statement", "for_in_statement", within=body)
    dead += [span(loop) for loop in loops if field_text(loop, "right") in ("[]", "()", "range(0)")]
    found = (each for each in assertions_in(file, body) if strength(file, each))
    return [each for each in found if not any(a <= span(each.node)[0] < b for a, b in dead)]


def _callee(call: Node) -> str:
    """The chain of names that is called, without the arguments along it."""
    names: list[str] = []
    node = nodes.target(call)
    while node and len(names) < 20:
        parts = statements(node)
        if node.kind() not in nodes.CALLS:
            names.append(nodes.last_name(node.text().partition("::<")[0]))
        node = parts[0] if parts else None
    return ".".join(names[::-1])


def _from_call(call: Node, callee: str) -> list[Assertion]:
    verb = nodes.called(call)
    given = [each for each in nodes.arguments(call) if each.text() != "t"]  # `t` is the test
    if re.fullmatch(r"(?:debug_)?assert|ok|(?:assert)?(?:True|False)", verb) and given:
        if verb == "assertTrue" and given[1:] and EXPECTED.match(given[1].text()):
            return []  # it was meant as an expected value, and is taken as the message
        return _claims(call, given[0], negated=verb.endswith("False"))
    truths = [each.text().lower() for each in given[1:2]]
    if COMPARES.search(verb) and truths in (["true"], ["false"]) and "not" not in callee.lower():
        return _claims(call, given[0], negated=truths == ["false"])
    inner = nodes.target(call)
    while inner and inner.kind() not in nodes.CALLS:  # as in `expect(a).not.toBe(b)`
        inner = next(iter(statements(inner)), None)
    if inner and callee.startswith("expect"):
        given = nodes.arguments(inner)[:1] + given
    negated = bool({"not", "ne"}.intersection(nodes.name_parts(callee)))
    return [Assertion(call, verb, [nodes.bare(each) for each in given], negated)]


def _claims(node: Node, claim: Node, negated: bool) -> list[Assertion]:
    """One assertion for each part of a condition that must hold, or if `negated`, must not."""
    found = []
    joiners = ("or", "||") if negated else ("and", "&&")
    for term in nodes.split(claim, *joiners):
        denied = negated
        if re.match(r"!|not ", term.text()) and term.kind() not in nodes.OPERATIONS:
            term = nodes.bare((statements(term) or [term])[0])
            denied = not denied
        verb, operands = nodes.operation(term)
        name = nodes.called(term)
        if COMPARES.search(name) or PARTIAL.search(name):
            verb = name
            operands = [*nodes.receiver(term), *nodes.arguments(term)]
            if COMPARES.search(name):
                operands = operands[-2:]
        found.append(Assertion(node, FLIPPED.get(verb, verb), operands, denied ^ (verb in FLIPPED)))
    return found


def strength(file: File, assertion: Assertion) -> Strength:
    verb = assertion.verb
    texts = [each.text() for each in assertion.operands]
    compares = verb in ("==", "===") or bool(COMPARES.search(verb))
    if _is_vacuous(file, assertion, compares):
        return Strength.VACUOUS
    if RAISES.search(verb):
        named = [n for n in assertion.operands if n.kind() not in nodes.LAMBDAS]
        if any(file.literals(each) or each.kind() == "regex" for each in named):
            return Strength.EXACT
        narrow = {each.text() for each in named} - {"Exception", "BaseException", "Error"}
        return Strength.PARTIAL if narrow else Strength.TRUTHY
    if assertion.negated or (compares and TRUTHS.intersection(map(str.lower, texts))):
        return Strength.TRUTHY
    if compares:
        return Strength.PARTIAL if any(map(BLURS.match, texts[:2])) else Strength.EXACT
    if "snapshot" in verb.lower():
        return Strength.EXACT
    if PARTIAL.search(verb):
        return Strength.PARTIAL
    return Strength.TRUTHY if LOOSE.fullmatch(verb) else Strength.EXACT


def _is_vacuous(file: File, assertion: Assertion, compares: bool) -> bool:
    """Whether it holds whatever the code does, as with `x == x`, or that an import exists."""
    verb = assertion.verb
    operands = assertion.operands[:2]
    text = nodes.compact(assertion.node)[:200]
    if verb == "expect" and file.language.name == "javascript":
        return text.startswith("expect(")  # with no matcher
    if not operands or not (compares or re.match(r"(?i)$|or$|\W|in$|tobe|.*(?:none|nil)$", verb)):
        return False
    if verb in ("or", "||"):
        return not assertion.negated and any(n.text() in ("True", "true", "1") for n in operands)
    if all(_is_constant(file, each) for each in operands):
        return (operands[0].text().lower() in ("false", "0")) == assertion.negated or bool(verb)
    if compares and len(operands) == 2 and tokens(operands[0]) == tokens(operands[1]):
        # Comparing two objects that are built alike is a real test of their equality.
        return not re.match(r"(?:new |hash\(|[A-Z])", operands[0].text())
    exists = re.match(r"(?:callable|hasattr)\(|typeof [\w.]+$", operands[0].text())
    if exists or (not verb and operands[0].kind() == "tuple"):
        subject = words(operands[0].text())[1:2]
        return operands[0].kind() == "tuple" or all(name in file.imported for name in subject)
    if operands[0].text() in file.imported and operands[0].text() not in file.bound:
        return not verb or bool(re.search(r"(?i)defined|truthy|not_?(?:none|nil)", text))
    return not assertion.negated and bool(ALWAYS.search(text))


def _is_constant(file: File, node: Node) -> bool:
    function = nodes.enclosing(node, *nodes.FUNCTIONS) if node.kind() == "identifier" else None
    if function:
        # Follow a name that is only set and then asserted. Any third use may have changed it.
        bindings = map(nodes.sides, file.find(*nodes.BINDINGS, within=function))
        values = [right for left, right in bindings if left and left.text() == node.text()]
        if values and values[0] and words(function.text()).count(node.text()) == 2:
            node = values[0]
    return not file.variables(node) and not file.calls(node)


def tolerance(file: File, assertion: Assertion) -> float | None:
    """How far from the expected value a result may be. None if this is no approximate check."""
    operands = assertion.operands
    verb = assertion.verb.lower()
    approximations = [call for call in file.calls(assertion.node) if "approx" in nodes.called(call)]
    in_digits = False  # whether it is given as a number of decimal places
    if approximations:
        given = nodes.arguments(approximations[0])[1:]
        default = 1e-6
    elif re.search("almost|close|delta|epsilon", verb):
        given = operands[3:] if verb == "isclose" else operands[2:]  # the first is then `math`
        default = 0.005 if "closeto" in verb else 1e-7
        has_delta = "delta" in assertion.node.text()
        in_digits = verb == "tobecloseto" or ("almost" in verb and not has_delta)
    elif verb[:1] in ("<", ">") and re.search(r"(?i)\babs\(", file.resolved(operands[0]).text()):
        given = operands[1:]
        default = 0.0
    else:
        return None
    numbers = [value for value in file.values(*given) if isinstance(value, float)]
    return max((10 ** -min(n, 99) / 2 if in_digits else n for n in numbers), default=default)
