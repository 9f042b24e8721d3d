"""The statements of JavaScript and TypeScript."""

import re
import sys

from signoff.code.languages.base import Source
from signoff.code.languages.javascript import FUNCTION_VALUES
from signoff.code.syntax import Edit, Node, is_prose, span
from signoff.proof.lines.dialects.base import Dialect, before, instead_of, is_field, parent_kind

DECLARATIONS = ("lexical_declaration", "variable_declaration")
STATEMENTS = (
    *("expression_statement", "return_statement", "throw_statement", "if_statement"),
    *("for_statement", "for_in_statement", "while_statement", "do_statement", "switch_statement"),
    *("break_statement", "continue_statement"),
)
LISTS = ("program", "statement_block", "switch_case", "switch_default")  # of statements
MAIN_GUARD = re.compile(
    r"require\.main\b|import\.meta\.main|import\.meta\.url.*argv|argv.*meta\.url"
)
EXPORT_LIST = re.compile(r"(module\.)?exports(\.\w+)? *= *(\{[\w\s,]*\}|[A-Za-z_$][\w$]*);?$")
MARKS_THE_IMPOSSIBLE = re.compile(r"(return |throw )?assert(Never|Unreachable)\(|\w+ \w+: never\b")
# Compilers and linters do not see that these are always true, or false.
ALWAYS, NEVER = "Date.now()", "!Date.now()"
THROW = 'throw new Error("reached");'


class JavaScript(Dialect):
    statement_kinds = (*STATEMENTS, *DECLARATIONS, "arrow_function", "export_statement")
    block_kinds = frozenset({"statement_block", "switch_body", "else_clause", *STATEMENTS})
    jump_kinds = ("throw_statement",)
    number_kinds = ("number",)
    default_kinds = ("assignment_pattern", "required_parameter", "object_assignment_pattern")
    not_for_tests = re.compile(r"\.(?:d|config|stories|min)\.\w+$|(?:^|/)(?:gulp|Grunt)file\.")
    platform_test = re.compile(
        r"process\.(platform|arch|versions?)\b|\bplatform\(\)|\b(?i:is_?(win(dows)?|mac(os)?))\b"
        r"|typeof (window|document|self|define|module|exports|process|navigator|Deno|Bun)\b"
    )
    foreign_platform = re.compile(rf"""platform(\(\))? *===? *['"](?!{sys.platform})""")

    def statements(self, source: Source, within: Node) -> list[Node]:
        """The expression that is all of a named function's body counts as one."""
        found = super().statements(source, within)
        nodes = (node.field("body") if node.kind() == "arrow_function" else node for node in found)
        return [node for node in nodes if node]

    def counts(self, source: Source, node: Node) -> bool:
        if node.kind() == "arrow_function":
            function = source.language.as_function(node)
            return function is not None and function.body.kind() != "statement_block"
        if parent_kind(node) == "for_statement" and not is_field(node, "body"):
            return False
        if node.kind() in (*DECLARATIONS, "export_statement"):
            values = _values_of(node)
            return any(not _only_defines(source, value) for value in values)
        first = next(iter(node.named_children()), node)
        if node.kind() == "expression_statement":
            assigned = first.field("right") if first.kind() == "assignment_expression" else None
            if first.kind() == "internal_module" or (assigned and _only_defines(source, assigned)):
                return False
        is_guard = node.kind() == "if_statement" and MAIN_GUARD.search(first.text())
        return not (is_guard or is_prose(node) or EXPORT_LIST.match(node.text()))

    def cannot_run(self, source: Source, statement: Node) -> bool:
        is_impossible = MARKS_THE_IMPOSSIBLE.match(statement.text())
        return bool(is_impossible) or super().cannot_run(source, statement)

    def shuts_out(self, condition: str, is_then: bool) -> bool:
        return (is_then and bool(MAIN_GUARD.search(condition))) or super().shuts_out(
            condition, is_then
        )

    def tripwire(self, source: Source, statement: Node) -> Edit:
        if parent_kind(statement) == "arrow_function":
            return before(statement, f"{ALWAYS} ? (() => {{ {THROW} }})() : ")
        while parent_kind(statement) in ("export_statement", "labeled_statement"):
            statement = statement.ancestors()[0]
        joint = "" if parent_kind(statement) in LISTS else "else "
        return before(statement, f"if ({ALWAYS}) {THROW} {joint}")

    def drop(self, source: Source, statement: Node) -> Edit | None:
        is_typescript = re.search(r"\.[cm]?tsx?$", source.path)
        nothing = "undefined as never" if is_typescript else "undefined"
        value = next(iter(_values_of(statement)), None)
        if value and value.text() not in ("undefined", "null"):
            return instead_of(value, f"({ALWAYS} ? {nothing} : ({value.text()}))")
        if statement.kind() not in STATEMENTS or _changes_nothing(statement):
            return None
        return instead_of(statement, f"{{ if ({NEVER}) {statement.text()} }}")


def _values_of(statement: Node) -> list[Node]:
    """What it declares, exports or returns."""
    if parent_kind(statement) == "arrow_function":
        return [statement]
    if statement.kind() == "return_statement":
        return [each for each in statement.named_children() if not is_prose(each)]
    holders = statement.named_children() if statement.kind() in DECLARATIONS else []
    if statement.kind() == "export_statement":
        holders = [statement]
    values = (holder.field("value") for holder in holders)
    is_export = statement.kind() == "export_statement"
    return [each for each in values if each and not (is_export and each.kind() == "identifier")]


def _only_defines(source: Source, value: Node) -> bool:
    return value.kind() in (*FUNCTION_VALUES, "class") or source.language.loads_module(value)


def _changes_nothing(statement: Node) -> bool:
    """A jump at the very end of a function or of a `switch`, or a call that must be made."""
    if statement.text().startswith("super("):
        return True
    ends = {
        "return_statement": re.compile("function|method"),
        "break_statement": re.compile("switch_body"),
    }
    block = statement.parent()
    outer = block.parent() if block else None
    if not (block and outer and statement.kind() in ends):
        return False
    is_last = span(outer.named_children()[-1]) == span(block)
    return is_last and bool(ends[statement.kind()].search(outer.kind()))
