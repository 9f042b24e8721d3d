"""Variants of one file: a function knocked out, a change undone, or a failure planted."""

import re
from collections.abc import Iterator

from signoff.code.functions import Function
from signoff.code.syntax import Edit, Node, Source, field_text, span, statements
from signoff.code.tests import Test

# A condition that always holds, in a form that compilers and linters do not call dead code.
EARLY_RETURN = {
    "python": "if __name__:\n    return {}",
    "javascript": "if (Date.now()) return {};",
    "go": "if true {{ return {} }};",
    "rust": "if true {{ return {}; }}",
}
FAILURE = {
    "python": "assert not __name__",
    "javascript": 'if (Date.now()) throw new Error("planted");',
    "go": 'if true { T.Fatal("planted") };',
    "rust": 'assert_eq!(1, 2, "planted");',
}
# A test's own way to compare, so that a rigged assertion shows as well as a rigged runner.
COMPARISON = re.compile(
    r"\bself\.assertEqual(?=\()|\b(?:t\.)?assert\.(?:deep|strict|deepStrict)?[eE]qual(?=\()"
)
MATCHER = re.compile(r"\bexpect\(.*?\)\s*\.(toBe|toEqual|toStrictEqual)\(", re.DOTALL)


def knock_out(source: Source, function: Function) -> Edit:
    """Return a neutral value at once. The body stays, so its imports are still used."""
    value = _neutral(source, function.node)
    if source.language == "javascript" and function.body.kind() != "statement_block":
        return (*span(function.body), f"(Date.now() ? {value} : ({function.body.text()}))")
    if source.language == "python" and _yields(source, function):
        value = ""
    statement = EARLY_RETURN[source.language].format(value).replace("return \n", "return\n")
    if function.name == "constructor" or re.match(r"(static )?set ", function.node.text()):
        statement = "if (Date.now()) return;"
    return _first_statement(source, function.body, statement.rstrip())


def undo(source: Source, function: Function, old: Function) -> Edit:
    """The old body under the new signature and docstring."""
    if source.language != "python":
        return (*span(function.body), old.body.text())
    now, was = statements(function.body), statements(old.body)
    if not now or not was:
        return (*span(function.node), old.node.text())
    text = old.body.text()[span(was[0])[0] - span(old.body)[0] :]
    indents = (" " * each[0].range().start.column for each in (was, now))
    old_indent, new_indent = indents
    if old_indent != new_indent:
        text = text.replace(f"\n{old_indent}", f"\n{new_indent}")
    return span(now[0])[0], span(function.body)[1], text


def plant_failure(source: Source, test: Test) -> Edit | None:
    text, head = test.body.text(), "".join(node.text() for node in test.nodes)
    if "should_panic" in head or re.match(r"\w+\.fail(s|ing)\b", head):
        return None
    statement = FAILURE[source.language]
    if source.language == "go":
        if not (parameter := re.search(r"\((\w+) \*testing\.T\)", head.partition("{")[0])):
            return None
        statement = statement.replace("T.", f"{parameter[1]}.")
    elif source.language != "rust" and (comparison := COMPARISON.search(text)):
        statement = f"{comparison[0]}([1], [2])" + ";" * (source.language != "python")
    elif source.language == "javascript" and (matcher := MATCHER.search(text)):
        statement = f"expect([1]).{matcher[1]}([2]);"
    if source.language == "javascript" and test.body.kind() != "statement_block":
        return (*span(test.body), f"{{ {statement} }}")
    return _first_statement(source, test.body, statement)


def _first_statement(source: Source, body: Node, statement: str) -> Edit:
    first = next(iter(statements(body)), None)
    if source.language != "python":
        # A derived class must call super before it returns.
        after_super = first and first.text().startswith("super(")
        position = span(first)[1] if first and after_super else span(body)[0] + 1
        return position, position, f"{';' * bool(after_super)} {statement} "
    start, end = span(first or body)[0], span(body)[1]
    before = source.text[source.text.rfind("\n", 0, start) + 1 : start]
    if before.strip():  # the whole definition is on one line
        return start, end, statement.rpartition("\n")[2].strip()
    return start, start, f"{statement}\n".replace("\n", f"\n{before}")


def _yields(source: Source, function: Function) -> bool:
    return bool(source.find("yield", within=function.body))


def _neutral(source: Source, function: Node) -> str:
    if source.language == "go":
        return ", ".join(f"*new({kind})" for kind in _go_results(function.field("result")))
    if source.language == "rust":
        return _rust_neutral(field_text(function, "return_type"))
    if source.language == "python":
        return "None"
    return "undefined as never" if re.search(r"\.[cm]?tsx?$", source.path) else "undefined"


def _go_results(result: Node | None) -> Iterator[str]:
    if result and result.kind() != "parameter_list":
        yield result.text()
    elif result:
        for each in statements(result):
            yield from [field_text(each, "type")] * max(1, len(each.field_children("name")))


def _rust_neutral(kind: str) -> str:
    """Types with no default give a variant that does not compile, which shows nothing."""
    if result := re.match(r"(?:\w+::)*Result\b(?:<\s*(.*))?", kind, re.DOTALL):
        return f"Ok({_rust_neutral(result[1] or '')})"
    if kind.startswith("impl Iterator"):
        return "std::iter::empty()"
    if re.match(r"(?:\w+::)*Ordering\b", kind):
        return "core::cmp::Ordering::Equal"
    return "Default::default()"
