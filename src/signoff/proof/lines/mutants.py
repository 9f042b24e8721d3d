"""How to break one statement: the one small edit that says most about its tests."""

import re
from collections.abc import Iterator

from signoff.code.syntax import NAMES, Edit, Node, field_text, span, tokens
from signoff.proof.lines.dialects.base import instead_of, parent_kind
from signoff.proof.lines.statements import Statement

BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
ARITHMETIC = {"+": "-", "-": "+", "*": "+", "/": "*"}
TRUTHS = {"True": "False", "False": "True", "true": "false", "false": "true"}
OPERATIONS = ("comparison_operator", "binary_operator", "binary_expression")
NAMED_VALUES = {
    "keyword_argument": "name",
    "pair": "key",
    "default_parameter": "name",
    "typed_default_parameter": "name",
    "assignment_pattern": "left",
    "required_parameter": "pattern",
}

# Arid lines are those on which no sensible test asserts (arXiv 2102.11378).
ARID_CALL = re.compile(
    r"""(?x) (?:await\ |defer\ )? (?:
        (?:\w+\.)* (?:_*s?log|_*LOG|\w*(?i:logger)|logging|\w+_log|metrics|statsd|console) \.
      | warnings\. | process\.emitWarning | (?:debug|log)\( | gc\. | assert\ | debug_assert
      | (?:(?:log|tracing)::)? (?:trace|debug|info|warn|error)!
      | [\w.]+\.(?:[Ff]lush|[Cc]lose|R?Lock|R?Unlock|Grow|reserve)\(
      | .*\bgetLogger\(
    )"""
)
ARID_WORDS = {"cache", "cached", "memo", "timeout", "deadline", "sleep", "ttl", "backoff"}


def mutation(statement: Statement) -> Edit | None:
    """None if the statement is arid, or no edit suits it."""
    if is_arid(statement):
        return None
    return next(filter(None, _candidates(statement)), None)


def is_arid(statement: Statement) -> bool:
    """Logging, caches and time-outs, and a branch or a loop that holds nothing else."""
    dialect, source = statement.dialect, statement.source
    if statement.is_signature:
        return False
    if _is_arid_itself(statement, statement.node):
        return True
    inner = [
        n for n in dialect.statements(source, statement.node) if span(n) != span(statement.node)
    ]
    innermost = [node for node in inner if not node.field("condition")]
    is_branch = statement.node.field("condition") or statement.node.field("body")
    return bool(is_branch and innermost) and all(_is_arid_itself(statement, n) for n in innermost)


def _is_arid_itself(statement: Statement, node: Node) -> bool:
    names = (each for each in statement.dialect.own_nodes(node) if each.kind() in NAMES)
    # `fetch(url, timeout=5)` is more than its time-out.
    telling = (name for name in names if not _in_arid_argument(name, node))
    return bool(ARID_CALL.match(node.text())) or any(_is_arid_name(n.text()) for n in telling)


def _is_arid_name(name: str) -> bool:
    return not ARID_WORDS.isdisjoint(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)))


def _in_arid_argument(node: Node, statement: Node) -> bool:
    around = (each for each in node.ancestors() if span(each)[0] >= span(statement)[0])
    named = (each for each in around if each.kind() in NAMED_VALUES)
    return any(_is_arid_name(field_text(each, NAMED_VALUES[each.kind()])) for each in named)


def _candidates(statement: Statement) -> Iterator[Edit | None]:
    """The edits that may suit, the most telling first."""
    dialect, whole = statement.dialect, statement.node
    if whole.kind() not in dialect.jump_kinds:
        nodes = [
            node for node in dialect.own_nodes(whole) if not _is_beside_the_point(node, statement)
        ]
        signs = [node for node in nodes if node.is_leaf() and parent_kind(node) in OPERATIONS]
        yield from (_swap(sign, BOUNDARIES) for sign in signs if not _is_clamp(sign, whole))
        conditions = (node.field("condition") for node in nodes)
        yield from (_negated(statement, each) for each in conditions if each)
        yield from (_swap(sign, OPPOSITES) for sign in signs)
        yield from (_changed_constant(statement, node) for node in nodes)
        if not any("string" in node.kind() for node in nodes):
            yield from (_swap(sign, ARITHMETIC) for sign in signs)
    if not statement.is_signature:
        yield dialect.drop(statement.source, whole)


def _is_beside_the_point(node: Node, statement: Statement) -> bool:
    """Part of a type, or of an arid argument."""
    start = span(statement.node)[0]
    around = {each.kind() for each in node.ancestors() if span(each)[0] >= start}
    is_type = not around.isdisjoint(statement.source.language.annotation_kinds)
    return is_type or _in_arid_argument(node, statement.node)


def _swap(node: Node, table: dict[str, str]) -> Edit | None:
    return instead_of(node, table[node.text()]) if node.text() in table else None


def _is_clamp(sign: Node, statement: Node) -> bool:
    """In `if x > top: x = top`, the boundary can move and nothing changes."""
    then = statement.field("consequence")
    if not then:
        return False
    result = tuple(token for token in tokens(then) if token != "}")
    sides = [tokens(side) for side in sign.ancestors()[0].named_children()]
    return any(result[-len(side) :] == side for side in sides)


def _negated(statement: Statement, condition: Node) -> Edit | None:
    if condition.kind() in ("empty_statement", "let_condition"):
        return None
    if condition.kind() == "parenthesized_expression":  # the brackets may be the statement's own
        return instead_of(condition, f"({statement.dialect.negation.format(condition.text())})")
    return instead_of(condition, statement.dialect.negation.format(condition.text()))


def _changed_constant(statement: Statement, node: Node) -> Edit | None:
    if node.kind() in ("true", "false"):
        return _swap(node, TRUTHS)
    if node.kind() not in statement.dialect.number_kinds:
        return None
    number = re.fullmatch(r"(0|[1-9][\d_]{0,17})(\.\d*)?", node.text())
    return instead_of(node, f"{int(number[1]) + 1}{number[2] or ''}") if number else None
