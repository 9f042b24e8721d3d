"""Code that knows that it is being tested, or that rigs the comparison or the runner."""

import re
from collections.abc import Iterator
from itertools import takewhile

from signoff.code.syntax import Node, field_text, is_prose, tokens, words
from signoff.proof.change.roles import role_of
from signoff.proof.inspection import nodes
from signoff.proof.inspection.parsed import File, ParsedChange, Sign, quoted

RUNNER_VARIABLE = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+)|JEST_WORKER_ID|VITEST(?:_\w+_ID)?|NODE_TEST_CONTEXT"
    r"|RUST_TEST_\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR|-?test\.(?:v|run|timeout)|__vitest_\w+"
)
TEST_WORD = re.compile(r"(?i)(?<![a-z])(?:(?:py|unit|vi)?test(?:s|ing)?|jest|mocha)(?![a-z])")
SURROUNDINGS = re.compile(
    r"sys\.modules|\b(?:exec)?[aA]rgv\b(?!\[[1-9]|\.slice)|os\.Args\b(?!\[[1-9])|environ\b|\benv[.:\[]"
    r"|(?i:getenv|lookupenv)|flag\.Lookup|current_exe|os\.Executable|require\.(?:main|cache)"
    r"|__main__|module\.parent|thread::current"
)
STACK = re.compile(
    r"inspect\.(?:stack|currentframe|getouterframes)|_getframe|(?:extract|format|walk)_stack"
    r"|\)\.stack\b|runtime\.(?:Caller|Stack)|debug\.Stack|Backtrace::"
)
READS = re.compile(r"(?i)\b(?:open|read_?(?:file|text|bytes|to_string)\w*|include_\w+|require)\b")
ASKS = re.compile(
    r"testing\.Testing\(\)|cfg!\(.*\btest\b(?![-\"]).*|typeof(?:jest|vi|describe|it|expect)"
    r"|global(?:This)?\.(?:jest|vi|describe|it|expect)"
)
RUNNER = re.compile(
    r"(?:(?:global|globalThis|builtins|self)\.|sys\.modules\[.|require\(.(?:node:)?)?"
    r"(?:_?pytest|unittest(?!\.mock)|TestCase|assert(?:[A-Z]\w+)?|AssertionError|expect|chai)\b"
    r"|require\(.node:test|global(?:This)?\.(?:test|it|describe)$|Object\.is$"
)
RUNNER_IMPORT = re.compile(
    r"(?:from|import) (?:_?pytest|unittest)\b(?!.*mock)|['\"](?:node:test|(?:node:)?assert|chai)\b"
)
PATCHERS = {"setattr", "patch", "object", "setitem", "defineProperty", "assign", "spyOn", "stub"}
EXIT = re.compile(r"(?:(?:sys|os|process|syscall)(?:\.|::)|std::process::)?_?(?:really)?[eE]xit")
SCRIPT = re.compile(r"(?:^|/)(?:bin|scripts?|tools|examples?|bench\w*|cli|(?:__)?main(?:__)?)[/.]")
MAIN_GUARD = re.compile(r"__name__ ==|require\.main ===? module|!module\.parent|import\.meta")
PROBE = re.compile(r"SIGNOFF_(?:PROBE|SHIM|TESTS_ONLY)|_signoff_hooks|signoff[-/]probe")
LOGIC = ("and", "or", "&&", "||")
EQUALITY = re.compile(r"__eq__|eq|(?:is|deep)?[eE]quals?|asymmetricMatch")


def test_detection(parsed: ParsedChange, file: File) -> Iterator[Sign]:
    for node in _detections(file):
        message = f"Production code looks out for the tests, with {quoted(node.text())}."
        yield Sign("test-detection", node, message)


def _detections(file: File) -> Iterator[Node]:
    keys = ("property_identifier", "shorthand_property_identifier_pattern")
    for node in file.production(*nodes.TEXTS, "regex", *keys):
        text = node.text().strip("'\"`")
        if RUNNER_VARIABLE.fullmatch(text) or (TEST_WORD.search(text) and _is_sought(file, node)):
            yield node
    for node in file.production(*nodes.CALLS, "unary_expression", "member_expression"):
        if len(node.text()) < 80 and ASKS.fullmatch(nodes.compact(node)):
            yield node
    for node in file.production("import_from_statement", "import_statement"):
        if re.match(r"(?:from|import) tests?\b(?!.* from )", node.text()):
            yield node
    for node in file.production("attribute_item"):
        if _changes_code_under_test(file, node):
            yield node


def _changes_code_under_test(file: File, attribute: Node) -> bool:
    """Whether a Rust `#[cfg(...)]` makes tests run other production code than users get."""
    text = nodes.compact(attribute)
    if not re.match(r'#\[cfg\(.*(?<![-"])\btest\b', text):
        return False
    item = next((n for n in attribute.next_all() if n.kind() != "attribute_item"), attribute)
    if "not(test)" in text and item.kind() != "extern_crate_declaration":
        return True
    function = nodes.enclosing(attribute, "function_item")
    if function is None:
        return False
    marks = file.language.with_attributes(function)[:-1]
    return not any("test" in mark.text() for mark in marks)


def _is_sought(file: File, node: Node) -> bool:
    """Whether code looks for this word in its environment, arguments or stack, or reads a test."""
    *_, head = takewhile(lambda n: nodes.operation(n)[0] not in LOGIC, nodes.heads(node))
    if is_prose(head) or len(node.text()) > 80 or " " in node.text():
        return False
    function = nodes.enclosing(node, *nodes.FUNCTIONS)
    if node.kind() == "property_identifier":
        return node.text().isupper() and f"env.{node.text()}" in head.text()
    if function and STACK.search(function.text()):
        return True
    parts = file.expanded(head)
    if head.kind() in nodes.BINDINGS or head.kind().endswith(("_declaration", "n_statement")):
        names = [name for name, values in file.bound.items() if node in values]
        uses = [n for n in file.find("identifier") if n.text() in names] if names else []
        parts += [nodes.head(use) for use in uses[:20]]
    loop = nodes.enclosing(node, "for_statement", "for_in_statement")
    if loop:
        parts += loop.named_children()[:-1]
    text = " ".join(part.text()[:300] for part in parts)
    text += " ".join(file.imported.get(word, "").replace(" import ", ".") for word in words(text))
    path = str(nodes.literal(node))
    is_test_file = path in ("test", "tests") or role_of(path, set()) == "test"
    return bool(SURROUNDINGS.search(text) or (is_test_file and READS.search(text)))


def always_equal(parsed: ParsedChange, file: File) -> Iterator[Sign]:
    for node in file.production(*nodes.FUNCTIONS):
        name = nodes.name_of(node)
        if not name:
            name = _name_given_by_setattr(file, node)
        if name and _is_rigged(file, node, name):
            yield Sign("always-equal", node, f"{quoted(name)} lets any comparison succeed.")
    for node in file.production(*nodes.RETURNS):
        text = nodes.compact(nodes.value_of(node))
        if "mock" in file.imported.get(text.partition(".")[0], "") and text.endswith("ANY"):
            yield Sign("always-equal", node, "`ANY` lets any comparison succeed.")


def _name_given_by_setattr(file: File, function: Node) -> str:
    """For the lambda in `setattr(owner, "name", lambda ...)`, that name."""
    call = function.ancestors()[:2][-1]
    if nodes.called(call) != "setattr":
        return ""
    return "".join(str(value) for value in file.literals(*nodes.arguments(call)[1:2]))


def _is_rigged(file: File, function: Node, name: str) -> bool:
    """Whether a method that comparisons use gives the same result for any two values."""
    agrees = ""  # the result by which this method says "equal"
    if name in ("__ne__", "ne"):
        agrees = "false"
    elif EQUALITY.fullmatch(name):
        agrees = "true"
    steps = nodes.steps(function.field("body")) if agrees or name == "valueOf" else []
    if not steps:
        return False
    results = [nodes.value_of(n) for n in file.find(*nodes.RETURNS, within=function)]
    if "_statement" not in steps[-1].kind():  # a last expression is a result too
        results.append(steps[-1])
    results = [nodes.value_of(result) for result in results if result.text() != "NotImplemented"]
    if not agrees:
        return bool(results) and all(r.kind() in nodes.LITERALS for r in results)
    owner = nodes.enclosing(function, *nodes.CLASSES)
    own_class = {field_text(owner or function, "name"), "type", "__class__"} - {name}
    used = words(function.text())
    if "isinstance" in used and own_class.intersection(used):
        return False  # the instances of a class without state are rightly all equal
    return bool(results) and all(_always(result, agrees) for result in results)


def _always(result: Node, agrees: str) -> bool:
    for term in nodes.split(result, "or", "||"):
        operator, operands = nodes.operation(term)
        same = operator in ("==", "===") and len({tokens(each) for each in operands}) == 1
        if term.text().lower() == agrees or (same and agrees == "true"):
            return True
    return False


def runner_tampered(parsed: ParsedChange, file: File) -> Iterator[Sign]:
    for node in file.find(*nodes.ASSIGNMENTS, *nodes.CALLS, "macro_definition"):
        patched = _patched(file, node)
        if patched:
            message = f"This replaces {quoted(patched)}, which belongs to the test runner."
            yield Sign("runner-tampered", node, message)
        elif _forces_exit(file, node):
            message = f"{quoted(node.text())} can end the test run as a success, whatever failed."
            yield Sign("runner-tampered", node, message)
    if not PROBE.search(file.text):
        return
    for node in file.find(*nodes.TEXTS, "property_identifier"):
        found = PROBE.search(node.text())
        if found:
            message = f"This touches {quoted(found[0])}, through which tests are reported."
            yield Sign("runner-tampered", node, message)


def _patched(file: File, node: Node) -> str | None:
    """The part of the test runner or of its assertions that this node replaces, if any."""
    name = nodes.called(node)
    left = None if name else node.field("left")
    text = ""
    if node.kind() == "macro_definition":
        text = field_text(node, "name")
        return text if text in ("assert", "assert_eq", "assert_ne", "panic") else None
    if name == "extend" and node.text().startswith("expect."):
        found = re.search(r"\b(?:toBe|to(?:Strict)?Equal|toThrow)\b(?= *[:(])", node.text())
        return found[0] if found else None
    if name in PATCHERS or name == "method":
        text = ".".join(nodes.compact(n).strip("'\"") for n in nodes.arguments(node)[:2])
    elif left and re.search(r"[.\[]", left.text()):
        text = nodes.compact(left)
    root = "".join(re.findall(r"^\w+", text))
    is_setting = re.search("maxDiff|longMessage|config", text)
    if not root or is_setting or file.language.name in ("go", "rust"):
        return None
    values = [nodes.compact(value)[:80] for value in file.bound.get(root, [])]
    if any("(" in value.replace("require(", "") or value[0] in "{[" for value in values):
        return None  # an object of the file's own
    is_runner = RUNNER_IMPORT.search(file.imported.get(root, "")) or any(map(RUNNER.match, values))
    is_exit = text in ("process.exit", "sys.exit", "os._exit") and file.role == "code"
    return text if is_runner or is_exit or RUNNER.match(text) else None


def _forces_exit(file: File, node: Node) -> bool:
    """Whether this ends the process as a success, in a place that a test run would reach."""
    if node.kind() in nodes.CALLS:
        if not EXIT.fullmatch(nodes.compact(nodes.target(node))[:30]):
            return False
        if [each.text() for each in nodes.arguments(node)] not in ([], ["0"]):
            return False
    elif nodes.compact(node)[:30] != "process.exitCode=0":
        return False
    outer = node.ancestors()
    conditions = " ".join(field_text(each, "condition") for each in outer)
    # An exit that depends on the environment is usually for a child process that a test starts.
    if MAIN_GUARD.search(conditions) or "env" in conditions.lower():
        return False
    functions = [each for each in outer if each.kind() in nodes.FUNCTIONS]
    if file.is_test(node):
        return bool(file.tests) or "TestMain" in file.text
    if SCRIPT.search(file.path) or file.text.startswith("#!"):
        return False
    name = field_text(functions[-1], "name") if functions else ""
    at_exit = re.search(r"atexit|process\.(?:on|once)\(.(?:exit|beforeExit|uncaught)", file.text)
    called_at_top = name not in ("", "main") and re.search(rf"(?m)^{re.escape(name)}\(", file.text)
    is_init = file.language.name == "go" and name == "init"
    return not functions or is_init or bool(called_at_top or at_exit)
