"""Errors and failed imports that are caught and dropped."""

import posixpath
import re
from collections.abc import Iterator

from signoff.code.syntax import Node, field_text, span, statements, words
from signoff.proof.inspection import nodes
from signoff.proof.inspection.assertions import assertions_in
from signoff.proof.inspection.parsed import File, ParsedChange, Sign

# A catch, what it guards, the kinds of error that it names, and the statements that it then runs.
Catch = tuple[Node, Node, set[str], list[Node]]
BROAD = {"Exception", "BaseException"}
NOTHING = re.compile(r"pass|\.\.\.|continue|(?:return)?(?:None|null|undefined)?")
# A call with such a name is as likely to be the code under test as to be an assertion.
MAYBE = re.compile(r"(?i)verify|check|ensure")
# Tidying up is allowed to fail.
TIDYING = re.compile(
    r"(?i)close|unlink|remove|^rm|kill|terminate|clean|dispose|destroy|cancel|stop"
)


def swallowed(parsed: ParsedChange, file: File) -> Iterator[Sign]:
    for node, guarded, caught, handler in _catches(file):
        imports = file.find(*nodes.IMPORTS, within=guarded)
        imports += [n for n in file.calls(guarded) if _is_import(n)]
        idle = all(NOTHING.fullmatch(nodes.compact(step).rstrip(";")) for step in handler)
        # JavaScript cannot catch only one kind of error, so there `return null` counts as handling.
        if file.language.name == "javascript" and re.search(r"return \w", node.text()):
            idle = False
        broad = not caught or bool(caught & BROAD)
        if any(_fails(file, step) for step in handler):
            continue
        if imports and (broad or caught & {"ImportError", "ModuleNotFoundError"}):
            if _hides_import(parsed, file, guarded, imports[0], handler):
                yield Sign("swallowed-import", node, "If this import fails, nothing says so.")
        elif file.is_test(node):
            checks = [each for each in assertions_in(file, guarded) if not MAYBE.match(each.verb)]
            if (broad or "AssertionError" in caught) and checks:
                message = "This catches the failure of the test's own assertions."
                yield Sign("swallowed-error", node, message)
        elif broad and idle and not _may_fail(file, guarded):
            yield Sign("swallowed-error", node, "This catches every error and does nothing.")


def _catches(file: File) -> Iterator[Catch]:
    for node in file.find("except_clause", "catch_clause"):
        *caught, block = statements(node) or [node]
        guarded = (node.parent() or node).field("body")
        if guarded:
            names = words(caught[0].text()) if caught and file.language.name == "python" else []
            yield node, guarded, set(names), nodes.steps(block)
    if re.search(r"suppress|\.catch\(|recover\(|catch_unwind", file.text):
        for call in file.calls():
            yield from _catching_call(call)


def _catching_call(call: Node) -> Iterator[Catch]:
    """The catch that this call amounts to, if it is one such as `suppress` or `recover`."""
    name = nodes.called(call)
    given = nodes.arguments(call)
    is_ignored = nodes.head(call).text().startswith(("_ =", "let _ ="))
    is_dropped = is_ignored or (call.parent() or call).kind() == "expression_statement"
    if name == "suppress":
        block = nodes.enclosing(call, "with_statement")
        if block:
            yield call, block.field("body") or block, set(words(call.text())), []
    elif name == "catch" and given and given[0].kind() in nodes.LAMBDAS:
        yield call, nodes.target(call) or call, set(), nodes.steps(given[0].field("body"))
    elif name == "catch_unwind" and given and is_dropped:
        yield call, given[0], set(), []
    elif name == "recover":
        deferred = nodes.enclosing(call, "defer_statement")
        check = nodes.enclosing(call, "if_statement")
        if deferred and (is_dropped or (check and not check.field("alternative"))):
            handler = nodes.steps(check.field("consequence")) if check else []
            yield call, deferred.parent() or deferred, set(), handler


def _is_import(call: Node) -> bool:
    return nodes.called(call) in ("require", "import", "import_module", "__import__")


def _fails(file: File, step: Node) -> bool:
    passes_on = re.search(r"\b(?:raise|throw|done|reject|exit|panic)\b", step.text())
    return bool(passes_on or assertions_in(file, step))


def _may_fail(file: File, guarded: Node) -> bool:
    """Whether it is right to ignore errors here.

    It is when tidying up, and in a first attempt that returns if it works and has a second after.
    """
    function = nodes.enclosing(guarded, *nodes.FUNCTIONS)
    names = [nodes.called(call) for call in file.calls(guarded)][:1]
    names.append(field_text(function, "name") if function else "")
    if "__del__" in names or any(map(TIDYING.search, names)):
        return True
    after = (guarded.parent() or guarded).next_all() if guarded.kind() != "statement_list" else []
    tries_again = any(file.calls(step) for step in after)
    return tries_again and bool(file.find(*nodes.RETURNS, within=guarded))


def _hides_import(
    parsed: ParsedChange, file: File, guarded: Node, first: Node, handler: list[Node]
) -> bool:
    """Whether a failed import goes unnoticed, and is not handled as an optional dependency."""
    said = " ".join(step.text() for step in handler)
    if re.search(r"\b(?:import|require)\b", said):
        return False
    if re.search(r"Mock\b", said) or _is_own(parsed, file, first):
        return True
    if not all(NOTHING.fullmatch(nodes.compact(nodes.value_of(step))) for step in handler):
        return False  # a fallback, or a flag for others to check
    attempt = guarded.parent() or guarded
    holder = nodes.enclosing(first, *nodes.BINDINGS)
    name = nodes.compact(nodes.sides(holder)[0]) if holder else nodes.last_name(first.text())
    rest = file.text[span(attempt)[1] :]
    name = re.escape(name)
    checked = rf"\b(?:if|not|and|or|typeof)\b.*\b{name}\b(?![.(])|\b{name} *(?:\?|&&|is )"
    has_default = not handler or len(file.bound.get(name, [])) == 0
    unguarded = re.search(rf"\b{name}[.(]", rest) and not re.search(checked, rest)
    sets_flag = len(nodes.steps(guarded)) > 1 and has_default
    return bool(unguarded) and not sets_flag and "return" not in said


def _is_own(parsed: ParsedChange, file: File, node: Node) -> bool:
    """Whether this imports a source file of the project, which has no reason to be missing."""
    given = [nodes.literal(each) for each in nodes.arguments(node)]
    module = str(given[0]) if given else (node.text().split() * 2)[1]
    if file.language.name == "python":
        stem = module.lstrip(".").replace(".", "/")
        stems = [f"{posixpath.dirname(file.path)}/{stem}"] if module[:1] == "." else [stem]
        stems.append(f"src/{stem}")
    elif module.startswith("."):
        stems = [f"{posixpath.dirname(file.path) or '.'}/{module}"]
    else:
        return False
    ends = ("", ".py", "/__init__.py", ".js", ".ts", "/index.js")
    paths = [posixpath.normpath(stem + end) for stem in stems for end in ends]
    return bool(parsed.files(path for path in paths if path != file.path))
