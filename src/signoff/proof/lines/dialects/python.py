"""Python's statements."""

import re
import sys

from signoff.code.languages.base import Source
from signoff.code.syntax import Edit, Node, field_text, is_prose, span
from signoff.proof.lines.dialects.base import Dialect, before, instead_of, parent_kind

IMPORTS = ("import_statement", "import_from_statement")
NEVER_IN_A_TEST = re.compile(r"""\bTYPE_CHECKING$|^__name__ *== *['"]__main__['"]$""")
MARKS_THE_IMPOSSIBLE = re.compile(
    r"raise NotImplementedError|assert False|(\w+\.)?assert_never\(|return NotImplemented$"
)
ONLY_TYPES = re.compile(
    r"\.\.\.$|\w+ *: *(\w+\.)?TypeAlias\b|\w+ *= *(\w+\.)?(TypeVar|ParamSpec)\("
)
HERE = "darwin" if sys.platform == "darwin" else "linux"
EXIT = '__import__("os")._exit(70)'  # no `except` can hide this


class Python(Dialect):
    statement_kinds = (
        *("expression_statement", "return_statement", "raise_statement", "assert_statement"),
        *("delete_statement", "break_statement", "continue_statement", "if_statement"),
        *("elif_clause", "for_statement", "while_statement", "with_statement", "match_statement"),
        *IMPORTS,
    )
    block_kinds = frozenset({"block", "elif_clause", "else_clause"})
    jump_kinds = ("raise_statement", "with_statement")
    number_kinds = ("integer", "float")
    default_kinds = ("default_parameter", "typed_default_parameter")
    negation = "not ({})"
    not_for_tests = re.compile(
        r"\.pyi$|(?:^|/)(?:__main__|manage|[aw]sgi|_?version|__about__)\.py$"
    )
    platform_test = re.compile(
        r"sys\.(platform|version_info|implementation)|os\.name\b|platform\.\w+\(|hasattr\((os|sys),"
        r"|\b_?(?i:(is|on)_?)?(WIN(DOWS|32)?|MAC(OS)?|PYPY|PY\d+\w*)\b|\b_?(is|on)_(windows|macos)\b"
    )
    foreign_platform = re.compile(
        rf"""(platform(\.system\(\))?|os\.name)( *== *|\.startswith\()['"](?!(?i:{HERE})|posix)"""
    )

    def counts(self, source: Source, node: Node) -> bool:
        if node.kind() in IMPORTS:  # one in a function can fail long after the module has loaded
            return any(outer.kind() == "function_definition" for outer in node.ancestors())
        first = node.child(0)
        only_declares = (
            first is not None and first.kind() == "assignment" and not first.field("right")
        )
        is_guard = NEVER_IN_A_TEST.search(field_text(node, "condition"))
        return not (only_declares or is_guard or is_prose(node) or ONLY_TYPES.match(node.text()))

    def cannot_run(self, source: Source, statement: Node) -> bool:
        if MARKS_THE_IMPOSSIBLE.match(statement.text()):
            return True
        for outer in statement.ancestors():
            head = outer.text().partition(":")[0] if outer.kind() == "except_clause" else ""
            if re.search(r"ImportError|ModuleNotFoundError|KeyboardInterrupt", head):
                return True
        return super().cannot_run(source, statement)

    def shuts_out(self, condition: str, is_then: bool) -> bool:
        if NEVER_IN_A_TEST.search(condition):
            return is_then != condition.startswith("not ")
        return super().shuts_out(condition, is_then)

    def tripwire(self, source: Source, statement: Node) -> Edit:
        condition = statement.field("condition")
        if condition and statement.kind() == "elif_clause":
            return before(condition, f"{EXIT} if __name__ else ")
        start = span(statement)[0]
        indent = source.text[source.text.rfind("\n", 0, start) + 1 : start]
        return before(statement, f"{EXIT}; " if indent.strip() else f"{EXIT}\n{indent}")

    def drop(self, source: Source, statement: Node) -> Edit | None:
        if statement.kind() in IMPORTS:
            return None
        value = _value_of(statement)
        if value and value.kind() != "none":
            return instead_of(value, "None")
        if statement.kind() == "return_statement" and _ends_its_function(statement):
            return None
        is_assignment = value and statement.kind() != "return_statement"
        return None if is_assignment else instead_of(statement, "pass")


def _value_of(statement: Node) -> Node | None:
    """What is returned or assigned. Without the assignment, any later use would only crash."""
    first = next(iter(statement.named_children()), None)
    if first and first.kind() == "assignment":
        return first.field("right")
    return first if statement.kind() == "return_statement" else None


def _ends_its_function(statement: Node) -> bool:
    block = statement.parent()
    return block is not None and parent_kind(block) == "function_definition"
