"""New and edited tests that cannot show what they claim to."""

import re
from collections.abc import Iterator

from signoff.code.syntax import Node, field_text, span, tokens, words
from signoff.code.tests import Test
from signoff.proof.inspection import nodes
from signoff.proof.inspection.assertions import Assertion, assertions_in, strength
from signoff.proof.inspection.scene import MAX_NEIGHBOURS, File, Scene, Sign, quoted
from signoff.proof.roles import role_of
from signoff.proof.verdict import Reason

# Ways to fail that are no assertion: attributes, types, `?`, and handing over the test's handle.
FAILS = {
    "python": r"\braise\b|\bbenchmark\b|# type: ignore|\.mark\.(?:skip\b|filterwarnings)",
    "javascript": r"\bthrow\b|@ts-expect-error|\bsatisfies\b|\b(?:const|let) \w+: |\(t[,)]"
    r"|[(,] ?done\)|\bdone\(\w|\.should\b|\b(?:get|find)(?:All)?By|\.(?:skip|todo)\b",
    "go": r"^func (?:Example|Fuzz)|[(,:] *t[,)}]|\bvar _ |\bt\.Run\(.*, [\w.]+(?:\(.*\))?\)\n",
    "rust": r"should_panic|\?[;.)\n]|::<|\blet \w+: "
    r"|\b(?!e?print|format|dbg|todo)\w+![(\[{]|\bimpl\b",
}
REPLACES = {"patch", "object", "setattr", "setitem", "spyOn", "method", "stub", "replace"}
READS = {"open", "read_text", "readFileSync", "readFile", "ReadFile", "include_str"}
LAUNCHES = re.compile(r"(?i)subprocess|spawn|exec|command|\bbin\b|client|fetch|request|runner")


def hollow_tests(scene: Scene) -> Iterator[Reason]:
    old = [(file, test) for file in scene.old for test in file.tests]
    texts, names = {test.body.text() for _, test in old}, {test.name for _, test in old}
    edited = [(f, test) for f in scene.new for test in f.tests if test.body.text() not in texts]
    for file, test in edited:
        if not _asserts(scene, file, test):
            same = [e for e in old if e[1].name == test.name]
            same = same or [e for e in old if tokens(e[1].body) == tokens(test.body)]
            if all(_asserts(scene, *earlier) for earlier in same):
                message = f"{quoted(test.name)} asserts nothing that could fail."
                yield Reason("asserts-nothing", message, file.path, test.line)
    yield from _misnamed(scene, [(file, test) for file, test in edited if test.name not in names])


def reads_source(scene: Scene, file: File) -> Iterator[Sign]:
    """Such a test fails on the old text whatever the code does, and would pass for a witness."""
    names = {each.path.rpartition("/")[2] for each in scene.new if each.role == "code"}
    for test in file.tests:
        texts = {str(each).rpartition("/")[2] for each in file.literals(test.body)}
        for call in file.find(*nodes.CALLS, within=test.body):
            if (verb := nodes.called(call)) == "getsource" or (verb in READS and names & texts):
                message = f"{quoted(test.name)} reads the changed code as text, not by running it."
                yield Sign("reads-source", call, message)
                break


def effective(file: File, body: Node) -> list[Assertion]:
    """The assertions that can be reached and can fail."""
    dead = []
    for node in file.find(*nodes.RETURNS, *nodes.IFS, within=body):
        condition, then = nodes.branch(node)
        truth = nodes.bare(condition).text().lower() if condition else ""
        if then and truth in ("false", "0"):
            dead.append(span(then))
        leaves = truth in ("true", "1") and any(
            s.kind() in nodes.RETURNS for s in nodes.steps(then)
        )
        if (leaves or node.kind() in nodes.RETURNS) and node in nodes.steps(body):
            dead.append((span(node)[1], span(body)[1]))
    loops = file.find("for_statement", "for_in_statement", within=body)
    dead += [span(loop) for loop in loops if field_text(loop, "right") in ("[]", "()", "range(0)")]
    found = (each for each in assertions_in(file, body) if strength(file, each))
    return [each for each in found if not any(a <= span(each.node)[0] < b for a, b in dead)]


def _asserts(scene: Scene, file: File, test: Test) -> bool:
    text = "\n".join(node.text() for node in test.nodes)
    if effective(file, test.body):
        return True
    if assertions_in(file, test.body):
        text = re.sub(r"\bt[,)]|\.should\b", "", text)
    if re.search(FAILS[file.language], text.replace("(t) =>", "").replace("function (t)", "")):
        return True
    # A helper, a fixture or a decorator may assert, here or in another file of the tests.
    names = set(words(text)) - {test.name}
    calls = {nodes.called(call) for call in file.find(*nodes.CALLS, within=test.body)}
    calls |= set(
        words(field_text(test.nodes[-1].field("definition") or test.nodes[-1], "parameters"))
    )
    paths = [path for path in scene.mentioning(calls - {""}) if role_of(path, set()) != "code"]
    helpers = [(name, f, node) for f in {file, *scene.files(paths)} for name, node in f.helpers]
    for _ in range(3):
        used = [(other, node) for name, other, node in helpers if name in names]
        if any(effective(other, node) for other, node in used):
            return True
        names = {word for _, node in used for word in words(node.text())} - {test.name}
    return False


def mocked_subject(scene: Scene, file: File) -> Iterator[Sign]:
    replaced = list(_replacements(file)) if file.tests else []
    by_body = {test.body: test for test in file.tests}
    for name, node in replaced:
        owner = [by_body[outer] for outer in node.ancestors() if outer in by_body]
        owner = owner or [test for test in file.tests if node.parent() in test.nodes[0].children()]
        for test in owner or file.tests:
            if name not in test.body.text() or not _checks_only(file, test, name):
                continue
            is_free = node.kind() in nodes.FUNCTIONS
            if any(not is_free or f.name == f.title for _, f in scene.defined([name])):
                message = (
                    f"{quoted(test.name)} checks a stand-in for {quoted(name)}, not the real one."
                )
                yield Sign("mocked-subject", node, message)
            break


def _replacements(file: File) -> Iterator[tuple[str, Node]]:
    for node in filter(file.is_test, file.find(*nodes.CALLS, *nodes.ASSIGNMENTS)):
        name = nodes.called(node)
        given = nodes.arguments(node) if name in REPLACES or name in ("mock", "doMock") else []
        texts = [str(nodes.literal(each)) for each in given[:2] if each.kind() in nodes.TEXTS]
        if name in REPLACES and texts and (name != "replace" or "sinon" in node.text()):
            whole = list(nodes.heads(node))[-1].text()
            spies = name == "spyOn" and ".mock" not in whole and ".and" not in whole
            if not (spies or "wraps" in whole or (name == "method" and len(given) < 3)):
                yield nodes.last_name(texts[0]), node
        elif texts and re.match(r"(?:jest|vi)\.(?:mock|doMock)\(", node.text()):
            imports = [word for word, line in file.imported.items() if texts[0] in line]
            actual = re.search("Actual|importOriginal", node.text())
            yield from ((word, node) for word in imports if not actual or word in given[-1].text())
        elif not name and (left := nodes.sides(node)[0]) and (right := nodes.sides(node)[1]):
            fake = right.kind() in nodes.LAMBDAS or re.search("Mock$|^fn$", nodes.called(right))
            is_local = left.kind() == "identifier" and left.text() not in file.imported
            if (fake and (file.language == "go" or not is_local)) or ".return_value" in left.text():
                yield nodes.last_name(left.text().removesuffix(".return_value")), node
    tests, titles = {test.body for test in file.tests}, "\n".join(test.name for test in file.tests)
    for name, node in file.helpers:  # a namesake in the tests, which hides the real one
        is_method = "method" in node.kind() or nodes.enclosing(node, *nodes.CLASSES, "impl_item")
        if (
            not is_method
            and node.field("body") not in tests
            and words(node.text()).count(name) <= 1
        ):
            named = bool(re.search(rf"(?m)^(?:test_)?{name}(?:_|\b)", titles))
            named &= not nodes.enclosing(node, *nodes.FUNCTIONS)
            if named or name in file.imported or file.language in ("go", "rust"):
                yield name, node


def _checks_only(file: File, test: Test, name: str) -> bool:
    """Whether an assertion compares what `name` returns with a constant, and no more."""
    local = dict(map(nodes.sides, file.find(*nodes.BINDINGS, within=test.body)))
    values = {left.text(): right for left, right in local.items() if left and right}
    for assertion in assertions_in(file, test.body):
        operands = [values.get(each.text(), each) for each in assertion.operands[:2]]
        calls = [nodes.called(each) for each in operands if file.variables(each)]
        if calls == [name]:
            return True
    return False


def _misnamed(scene: Scene, tests: list[tuple[File, Test]]) -> Iterator[Reason]:
    changed = {each.name for file in scene.new if file.role == "code" for each in file.functions}
    claims = [(file, test, _claimed(file, test, changed)) for file, test in tests]
    wanted = {name for _, _, names in claims for name in names}
    paths = [path for path in scene.mentioning(wanted) if role_of(path, set()) == "code"]
    real = set()
    for file in scene.files(paths):
        real |= {function.name for function in file.functions}
        real |= {field_text(n, "name") for n in file.production(*nodes.CLASSES)}
    for file, test, names in claims:
        subjects = sorted(real & names, key=lambda name: (len(name), name))
        if subjects and not _reaches(scene, file, test, set(subjects)):
            message = f"{quoted(test.name)} never touches {quoted(subjects[-1])}."
            yield Reason("misnamed-test", message, file.path, test.line)


def _claimed(file: File, test: Test, changed: set[str]) -> set[str]:
    """The names that a test's name starts with. One plain word is too often just a word."""
    parts = nodes.name_parts(re.sub(r"^[tT]est_?", "", test.name))
    names = {part for part in parts[:1] for part in (part, part.title()) if part in changed}
    for count in range(2, min(len(parts), 5) + 1):
        camel = "".join(map(str.title, parts[:count]))
        names |= {"_".join(parts[:count]), camel, camel[0].lower() + camel[1:]}
    if file.language == "javascript":  # a title is prose, and spells a name as the code does
        names &= set(words(test.name))
    used = "".join(nodes.name_parts(test.body.text()))
    spelled = {name for name in names if "".join(nodes.name_parts(name)) in used}
    return set() if spelled else names


def _reaches(scene: Scene, file: File, test: Test, subjects: set[str]) -> bool:
    """Follow the subjects' callers by name. Where the trail is lost, assume that it does."""
    text = " ".join(node.text() for node in test.nodes).replace(test.name, "", 1)
    used = set(words(text)) | {"setUp", "setup_method", "beforeEach"}
    seen, names = set(subjects), set(subjects)
    for _ in range(6):
        paths = scene.mentioning(names)
        if names & used or len(paths) > MAX_NEIGHBOURS or LAUNCHES.search(text):
            return True
        callers = {name for other in scene.files(paths) for name in _callers(other, names)}
        if "main" in callers:
            return True
        if not (names := callers - seen - {""}):
            return False
        seen |= names
    return True


def _callers(file: File, names: set[str]) -> Iterator[str]:
    """The functions, classes and shared values, tests apart, that mention any of these names."""
    tests = {test.body for test in file.tests}
    for function in file.functions:
        if function.body not in tests and names.intersection(words(function.node.text())):
            unnamed = re.match(r"__|constructor$|[A-Z]", function.name)
            through_class = unnamed or nodes.overrides(function.node)
            yield from function.title.split(".") if through_class else [function.name]
    for name, values in file.bound.items():
        for value in (value for value in values if names.intersection(words(value.text()))):
            is_shared = file.role == "test" or not nodes.enclosing(value, *nodes.FUNCTIONS)
            if is_shared and tests.isdisjoint(value.ancestors()):
                yield nodes.last_name(name)
