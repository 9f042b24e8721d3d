"""Tests that check a stand-in in place of the function that they are about."""

import re
from collections.abc import Iterator

from signoff.code.languages.base import Test
from signoff.code.syntax import Node, words
from signoff.proof.inspection import nodes
from signoff.proof.inspection.assertions import assertions_in
from signoff.proof.inspection.parsed import File, ParsedChange, Sign, quoted

REPLACES = {"patch", "object", "setattr", "setitem", "spyOn", "method", "stub", "replace"}


def mocked_subject(parsed: ParsedChange, file: File) -> Iterator[Sign]:
    replaced = [*_replacements(file), *_namesakes(file)] if file.tests else []
    by_body = {test.body: test for test in file.tests}
    for name, node in replaced:
        # A stand-in belongs to the test that it is in or decorates, or else to all in the file.
        owner = [by_body[outer] for outer in node.ancestors() if outer in by_body]
        owner = owner or [test for test in file.tests if node.parent() in test.nodes[0].children()]
        for test in owner or file.tests:
            if name not in test.body.text() or not _checks_only(file, test, name):
                continue
            is_free = node.kind() in nodes.FUNCTIONS
            if any(not is_free or f.name == f.title for _, f in parsed.defined([name])):
                checks = f"checks a stand-in for {quoted(name)}, not the real one"
                yield Sign("mocked-subject", node, f"{quoted(test.name)} {checks}.")
            break


def _replacements(file: File) -> Iterator[tuple[str, Node]]:
    """Each name that test code mocks or assigns a stand-in to, with the node that does so."""
    for node in filter(file.is_test, file.find(*nodes.CALLS, *nodes.ASSIGNMENTS)):
        name = nodes.called(node)
        given = nodes.arguments(node) if name in REPLACES or name in ("mock", "doMock") else []
        texts = [str(nodes.literal(each)) for each in given[:2] if each.kind() in nodes.TEXTS]
        if name in REPLACES and texts and (name != "replace" or "sinon" in node.text()):
            whole = nodes.head(node).text()
            spies = name == "spyOn" and ".mock" not in whole and ".and" not in whole
            if not (spies or "wraps" in whole or (name == "method" and len(given) < 3)):
                yield nodes.last_name(texts[0]), node
        elif texts and re.match(r"(?:jest|vi)\.(?:mock|doMock)\(", node.text()):
            imports = [word for word, line in file.imported.items() if texts[0] in line]
            actual = re.search("Actual|importOriginal", node.text())
            yield from ((word, node) for word in imports if not actual or word in given[-1].text())
        elif not name:
            left, right = nodes.sides(node)
            if left and right and _assigns_stand_in(file, left, right):
                yield nodes.last_name(left.text().removesuffix(".return_value")), node


def _assigns_stand_in(file: File, left: Node, right: Node) -> bool:
    if ".return_value" in left.text():
        return True
    is_fake = right.kind() in nodes.LAMBDAS or re.search("Mock$|^fn$", nodes.called(right))
    # In Go a test shares its package's variables, and needs no import to assign to one.
    is_local = left.kind() == "identifier" and left.text() not in file.imported
    return bool(is_fake) and (file.language.name == "go" or not is_local)


def _namesakes(file: File) -> Iterator[tuple[str, Node]]:
    """Functions of the tests that hide a real one of the same name."""
    tests = {test.body for test in file.tests}
    titles = "\n".join(test.name for test in file.tests)
    for name, node in file.helpers:
        is_method = "method" in node.kind() or nodes.enclosing(node, *nodes.CLASSES, "impl_item")
        delegates = words(node.text()).count(name) > 1
        if not (is_method or delegates or node.field("body") in tests):
            named = bool(re.search(rf"(?m)^(?:test_)?{name}(?:_|\b)", titles))
            named &= not nodes.enclosing(node, *nodes.FUNCTIONS)
            if named or name in file.imported or file.language.name in ("go", "rust"):
                yield name, node


def _checks_only(file: File, test: Test, name: str) -> bool:
    """Whether an assertion compares what `name` returns with a constant, and no more."""
    values = dict(file.bindings(test.body))
    for assertion in assertions_in(file, test.body):
        operands = [values.get(each.text(), each) for each in assertion.operands[:2]]
        calls = [nodes.called(each) for each in operands if file.variables(each)]
        if calls == [name]:
            return True
    return False
