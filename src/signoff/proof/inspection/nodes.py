"""Calls, branches, literals and the like, as the inspected languages write them."""

import re
from collections.abc import Iterator

from signoff.code.languages.javascript import FUNCTION_VALUES
from signoff.code.syntax import STRINGS, Node, field_text, statements

# The languages whose kinds of node are listed here.
KNOWN_LANGUAGES = frozenset({"python", "javascript", "go", "rust"})
WORD = re.compile(r"\w+")
CALLS = ("call", "call_expression", "new_expression", "macro_invocation")
TEXTS = (*STRINGS, "template_string", "char_literal", "rune_literal")
NUMBERS = ("integer", "float", "number", "int_literal", "integer_literal", "float_literal")
LITERALS = (*TEXTS, *NUMBERS)
OPERATIONS = ("comparison_operator", "boolean_operator", "binary_operator", "binary_expression")
ASSIGNMENTS = ("assignment", "assignment_expression", "assignment_statement")
BINDINGS = (
    *(*ASSIGNMENTS, "variable_declarator", "short_var_declaration", "var_spec", "const_spec"),
    *("let_declaration", "const_item", "static_item"),
)
LISTS = ("list", "tuple", "set", "array", "array_expression", "tuple_expression", "literal_value")
LAMBDAS = (*FUNCTION_VALUES, "lambda", "func_literal", "closure_expression")
NAMED = (
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("method_definition", "method_declaration", "function_item"),
)
FUNCTIONS = (*NAMED, *LAMBDAS)
CLASSES = ("class_definition", "class_declaration", "class", "abstract_class_declaration")
BLOCKS = ("block", "statement_block", "statement_list", "module", "program", "source_file")
BLOCK_IFS = ("if_statement", "elif_clause", "if_expression")
IFS = (*BLOCK_IFS, "ternary_expression")
BRANCHES = (*IFS, "conditional_expression")  # with Python's ternary, whose parts have no names
ARMS = ("case_clause", "switch_case", "expression_case", "match_arm")
RETURNS = ("return_statement", "return_expression")
IMPORTS = ("import_statement", "import_from_statement", "import_spec", "use_declaration")
WRAPPERS = {"parenthesized_expression", "expression_statement", "expression_list", "await"}
WRAPPERS |= {"await_expression", "literal_element", "reference_expression"}


def bare(node: Node) -> Node:
    """The expression inside any brackets, `await` and the like."""
    while node.kind() in WRAPPERS:
        inner = statements(node)
        if len(inner) != 1:
            break
        node = inner[0]
    return node


def compact(node: Node | None) -> str:
    return "".join(node.text().split()) if node else ""


def target(call: Node) -> Node | None:
    return call.field("function") or call.field("macro") or call.field("constructor")


def called(call: Node) -> str:
    """The last name of what is called, or nothing if this is no call."""
    node = target(call) if call.kind() in CALLS else None
    if node and node.kind() == "generic_function":
        node = node.field("function")
    return last_name(node.text()) if node else ""


def last_name(text: str) -> str:
    """The last word, such as `c` in `a.b.c`. Only the end is searched, as the text may be long."""
    found = WORD.search(text[:-100:-1])
    return found[0][::-1] if found else ""


def arguments(call: Node) -> list[Node]:
    return statements(call.field("arguments"))


def receiver(call: Node) -> list[Node]:
    """The `a` of `a.f()`, or nothing."""
    return statements(target(call))[:1]


def sides(binding: Node) -> tuple[Node | None, Node | None]:
    """The name and the value in an assignment or a declaration."""
    left = binding.field("left") or binding.field("name") or binding.field("pattern")
    right = binding.field("right") or binding.field("value")
    return left and bare(left), right and bare(right)


def operation(node: Node) -> tuple[str, list[Node]]:
    """An operator and its operands. For anything else, no operator and the node itself."""
    if node.kind() not in OPERATIONS:
        return "", [node]
    signs = [child.text() for child in node.children() if not child.is_named()]
    return " ".join(signs), [bare(child) for child in statements(node)]


def split(node: Node, *operators: str) -> list[Node]:
    """The terms of a chain such as `a or b or c`."""
    terms = []
    pending = [bare(node)]
    while pending:
        term = pending.pop()
        operator, operands = operation(term)
        if operator in operators:
            pending += operands[::-1]
        else:
            terms.append(term)
    return terms


def enclosing(node: Node, *kinds: str) -> Node | None:
    return next((outer for outer in node.ancestors() if outer.kind() in kinds), None)


def branch(node: Node) -> tuple[Node | None, Node | None]:
    """The condition of an `if` or a ternary, and what follows when it holds."""
    parts = statements(node) if node.kind() == "conditional_expression" else []
    if len(parts) > 1:
        return parts[1], parts[0]
    return node.field("condition"), node.field("consequence")


def otherwise(node: Node) -> list[Node]:
    """What follows when the condition of an `if` or a ternary does not hold."""
    if node.kind() == "conditional_expression":
        return statements(node)[2:]
    holder = node.parent() or node
    statement = holder if holder.kind() == "expression_statement" else node  # as Rust's `if` is
    other = node.field("alternative") or next(
        (n for n in statement.next_all() if n.is_named()), None
    )
    parts = statements(other) if other and other.kind() == "else_clause" else [other]
    return [step for part in parts for step in steps(part)]


def steps(body: Node | None) -> list[Node]:
    """A block's statements, or the one expression that stands in for a block."""
    if body is None:
        return []
    found = statements(body) if body.kind() in BLOCKS else [body]
    return [bare(node) for node in found if node.kind() != "empty_statement"]


def value_of(step: Node) -> Node:
    """What a statement returns or assigns."""
    if step.kind() in RETURNS:
        return bare((statements(step) or [step])[0])
    return (sides(step)[1] if step.kind() in BINDINGS else None) or step


def literal(node: Node) -> str | float:
    """The value of a string or a number. A sign is no part of it."""
    text = node.text()
    if node.kind() in TEXTS:
        return re.sub(r"\\(?=['\"])", "", re.sub(r"^[A-Za-z]*#*", "", text).strip("#'\"`"))
    return number(text)


def number(text: str) -> str | float:
    """The number that this literal spells, or else its text."""
    try:
        digits = re.sub(r"_|[iuf](?:8|16|32|64|128|size)$|n$", "", text)
        return float(int(digits, 0) if digits[:2] in ("0x", "0o", "0b") else digits)
    except (ValueError, OverflowError):
        return text


def name_of(function: Node) -> str:
    holder = function.parent() or function
    if holder.kind() == "expression_list":
        holder = holder.parent() or holder
    name = function.field("name") or holder.field("key")
    name = name or (sides(holder)[0] if holder.kind() in BINDINGS else None)
    return last_name(name.text()) if name else ""


def name_parts(name: str) -> list[str]:
    """`parseURL_list` is parse, url, list."""
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def overrides(function: Node) -> bool:
    """Whether a base class, a trait or an interface may be what calls this method."""
    owner = enclosing(function, *CLASSES, "impl_item", "trait_item")
    if owner is None:
        return False
    inherits = any(child.kind() == "class_heritage" for child in owner.children())
    bases = field_text(owner, "superclasses").strip("()") not in ("", "object")
    return inherits or bases or bool(owner.field("trait")) or owner.kind() == "trait_item"


def heads(node: Node) -> Iterator[Node]:
    """The node and what holds it, up to its statement, or to the condition that it is in."""
    for _ in range(12):  # bounded, since finding a parent is slow in a deep tree
        yield node
        outer = node.parent()
        if outer is None or outer.kind() in (*BLOCKS, *BLOCK_IFS, *NAMED, "for_statement"):
            return
        node = outer


def head(node: Node) -> Node:
    """The whole statement or condition that the node is in."""
    return list(heads(node))[-1]
