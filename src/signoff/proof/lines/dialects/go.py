"""Go's statements."""

import re

from signoff.code.languages.base import Function, Source
from signoff.code.syntax import Edit, Node, field_text, span, statements
from signoff.proof.lines.dialects.base import Dialect, before, instead_of, is_field, parent_kind

CASES = ("expression_case", "type_case", "default_case", "communication_case")
DROPPABLE = (
    *("expression_statement", "assignment_statement", "inc_statement", "dec_statement"),
    *("send_statement", "go_statement", "defer_statement", "break_statement", "for_statement"),
    *("continue_statement", "expression_switch_statement", "type_switch_statement"),
)
FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
ONLY_ZEROS = re.compile(r'return( *(nil|""|0|false),?)*')
# Other languages pass an error on with no statement at all. The values beside it are plain.
PASSES_AN_ERROR_ON = re.compile(
    r"""(?x) return \s+ (?: (?: [\w.\[\]-]+ (?:\{\})? | "" ) , \s* )*
        (?: err | fmt\.Errorf\( "[^"]*%w[^"]*" (?: , \s* \w+ )* , \s* err \) )"""
)
SYSTEMS = (
    "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 "
    "windows zos 386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm"
)
FOR_ONE_SYSTEM = re.compile(rf"_(?:{'|'.join(SYSTEMS.split())})\.go$")


class Go(Dialect):
    statement_kinds = (
        *DROPPABLE,
        *("short_var_declaration", "return_statement", "if_statement", "select_statement"),
    )
    block_kinds = frozenset({"block", "if_statement", "else", *CASES})
    number_kinds = ("int_literal", "float_literal")
    platform_test = re.compile(r"runtime\.GO(OS|ARCH)")
    foreign_platform = re.compile(r'runtime\.GOOS == "(?!linux)')

    def counts(self, source: Source, node: Node) -> bool:
        """Not the part of an `if`, a `for` or a `case` that comes before its block."""
        is_listed = parent_kind(node) in ("block", "statement_list", "labeled_statement", *CASES)
        return (is_listed and not is_field(node, "communication")) or is_field(node, "alternative")

    def cannot_run(self, source: Source, statement: Node) -> bool:
        if FOR_ONE_SYSTEM.search(source.path) or re.search(r"(?m)^//go:build ", source.text):
            return True
        heads = [outer.text().partition("{")[0] for outer in statement.ancestors()]
        if any(head.startswith(("func main()", "switch runtime.GO")) for head in heads):
            return True
        return _passes_an_error_on(statement) or super().cannot_run(source, statement)

    def tripwire(self, source: Source, statement: Node) -> Edit:
        joint = "else" if is_field(statement, "alternative") else ";"
        if parent_kind(statement) == "labeled_statement":
            statement = statement.ancestors()[0]
        return before(statement, f'if true {{ panic("reached") }} {joint} ')

    def drop(self, source: Source, statement: Node) -> Edit | None:
        """The statement stays in the file, since an unused name would not compile."""
        if statement.kind() in DROPPABLE:
            return instead_of(statement, f"if false {{ {statement.text()} }}")
        owner = next((each for each in statement.ancestors() if each.kind() in FUNCTIONS), None)
        is_return = statement.kind() == "return_statement"
        if not (owner and is_return) or ONLY_ZEROS.fullmatch(statement.text()):
            return None
        _, _, returns_zeros = source.language.knock_out(
            source, Function("", "", owner, owner, None)
        )
        return before(statement, returns_zeros)


def _passes_an_error_on(statement: Node) -> bool:
    """Whether it is the `return` of `if err != nil { return err }`."""
    branch = next((each for each in statement.ancestors() if each.kind() == "if_statement"), None)
    if branch is None or field_text(branch, "condition") != "err != nil":
        return False
    is_alone = [span(each) for each in statements(branch.field("consequence"))] == [span(statement)]
    return is_alone and bool(PASSES_AN_ERROR_ON.fullmatch(statement.text()))
