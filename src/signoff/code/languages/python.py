"""Python, with pytest and unittest."""

import configparser
import re
import shlex
import shutil
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Source,
    Test,
    file_names,
    named_function,
    owner_names,
)
from signoff.code.languages.django import django_command
from signoff.code.syntax import Edit, Node, Span, field_text, is_prose, span, statements

DISCOVERED = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")  # by pytest or by unittest
MAY_NAME_PYTEST = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements.txt"),
)
FOR_PEOPLE = ("__repr__", "__dir__")  # what they return is for a person who is debugging
CHANGES_A_MODULE = re.compile(r"\bsetattr\b|\bsys \. modules\b|^[\w .]+ \. \w+ =")
MISSING_NAME = re.compile(
    r"""(?x) (?:cannot[ ]import[ ]name | keyword[ ]argument | fixture | Error:[ ]name)[ ]'(\w+)'
      | No[ ]module[ ]named[ ]'(?:[\w.]+\.)?(\w+)'
      | module[ ]'[\w.]+'[ ]has[ ]no[ ]attribute[ ]'(\w+)'"""
)
MISSING_MEMBER = re.compile(
    r"(?<!module )'(?:[\w.]+\.)?(?P<owner>\w+)' (?:object )?has no attribute '(?P<name>\w+)'"
)


def _read_ini(text: str) -> dict[str, Any]:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from error
    return {name: dict(section) for name, section in parser.items()}


class Python(Language):
    name = "python"
    grammars = ("python",)

    # Files

    test_files = file_names(r"test_[^/]*\.py | tests?\.py")
    harness_files = file_names(
        r"""conftest\.py | \.?pytest\.(?:ini|toml) | tox\.ini | noxfile\.py | setup\.(?:cfg|py)
          | pyproject\.toml | (?:site|user)customize\.py | [^/]*\.pth"""
    )
    project_files = (
        *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
        *("pytest.ini", "tox.ini", "manage.py"),
    )
    manifests: Mapping[str, Manifest] = {
        "pyproject.toml": Manifest(
            tomllib.loads,
            r"tool\.(pytest|coverage|tox|poe|taskipy|hatch\.envs|pdm\.scripts|pixi)|.*pytest11",
        ),
        "setup.cfg": Manifest(_read_ini, r"tool:pytest|coverage:|tox:|testenv|aliases|.*pytest11"),
        "tox.ini": Manifest(_read_ini, r"pytest|coverage:|testenv(\.|:py|:.*test)", program="tox"),
        "pytest.ini": Manifest(_read_ini, r""),
    }
    risky_lines: Mapping[str, str] = {"setup.py": r"(?i)test|cmdclass"}
    fixture_files = ("conftest.py",)
    script_suffixes = (".py",)

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        tests = [path for path in paths if DISCOVERED.search(path)]
        if not tests:
            return None
        python = "python" if shutil.which("python") else "python3"
        command = django_command(python, paths, tests, read)
        if command:
            return command
        if _uses_pytest(paths, tests, read):
            return f"{python} -m pytest -q"
        folder = tests[0].rpartition("/")[0]
        if not folder or f"{folder}/__init__.py" in paths:
            return f"{python} -m unittest"
        return f"{python} -m unittest discover -s {shlex.quote(folder)}"

    def asks_for_fixture(self, text: str, names: set[str]) -> bool:
        return bool(re.search(rf"def (?:test\w*\([^)]*\b)?(?:{'|'.join(names)})\b", text))

    # Functions and values

    function_kinds = ("function_definition",)
    value_kinds: Mapping[str, tuple[str, str]] = {"assignment": ("left", "right")}
    annotation_kinds = frozenset({"type", "->", ":"})
    idle_statement = re.compile(
        r"pass|\.\.\.|raise NotImplementedError.*|return( None)?;?", re.DOTALL
    )
    bare_definition = r"^\s*NAME\s*(?::|=[^=])"

    def as_function(self, node: Node) -> Function | None:
        owners = owner_names(node.ancestors(), {"class_definition": "name"})
        return named_function(node, field_text(node, "name"), owners)

    def needs_test(self, source: Source, function: Function) -> bool:
        if source.path.endswith(".pyi") or function.name in FOR_PEOPLE:
            return False
        return super().needs_test(source, function)

    def with_attributes(self, node: Node) -> list[Node]:
        """One node holds both a definition and its decorators."""
        parent = node.parent()
        return [parent] if parent and parent.kind() == "decorated_definition" else [node]

    # Tests

    test_kinds = function_kinds
    doctests = re.compile(r"(?ms)^\s*>>> .*?(?=^\s*(?:$|\"\"\"|'''|```))")

    def as_test(self, node: Node) -> Test | None:
        name, body = field_text(node, "name"), node.field("body")
        if not (body and node.kind() in self.test_kinds and name.startswith("test")):
            return None
        nodes = self.with_attributes(node)
        is_fixture = "fixture" in nodes[0].text().partition("def ")[0]
        is_nested = any(outer.kind() == "function_definition" for outer in node.ancestors())
        return None if is_fixture or is_nested else Test(name, nodes, body)

    def as_group(self, node: Node) -> Group | None:
        body = node.field("body") if node.kind() == "class_definition" else None
        if not body or not any(self.as_test(self.unwrap(each)) for each in statements(body)):
            return None
        whole = self.with_attributes(node)[0]
        head = [child for child in whole.children() if child.kind() == "decorator"]
        bases = node.field("superclasses")
        if bases:
            head.append(bases)
        return Group(head, body)

    def unwrap(self, statement: Node) -> Node:
        return statement.field("definition") or statement

    def documentation(self, function: Function) -> Span | None:
        first = function.body.named_children()[:1]
        return span(first[0]) if first and is_prose(first[0]) else None

    # The statements around tests

    import_kinds = ("import_statement", "import_from_statement", "future_import_statement")
    harmless_kinds = ("argument_list",)  # the bases of a class of tests
    missing_name = MISSING_NAME
    missing_member = MISSING_MEMBER

    def affects_other_files(self, statement: str) -> bool:
        """All test files share one process, so what one does as it loads reaches the others."""
        runs_on_load = not statement.startswith(("def ", "@", "class "))
        return runs_on_load and bool(CHANGES_A_MODULE.search(statement))

    # Edits

    empty_value = "None"
    empty_body = "pass"

    def knock_out(self, source: Source, function: Function) -> Edit:
        # An async generator may not return a value, even None.
        statement = "return" if source.find("yield", within=function.body) else "return None"
        return _put_first(source, function.body, f"if __name__:\n    {statement}")

    def plant_failure(self, source: Source, test: Test) -> Edit | None:
        if re.search(r"\bself\.assertEqual\(", test.body.text()):
            return _put_first(source, test.body, "self.assertEqual([1], [2])")
        return _put_first(source, test.body, "assert not __name__")

    def undo(self, function: Function, old: Function) -> Edit:
        now, was = statements(function.body), statements(old.body)
        if not now or not was:
            return (*span(function.node), old.node.text())
        after_docstring = span(was[0])[0] - span(old.body)[0]
        text = old.body.text()[after_docstring:]
        text = text.replace(f"\n{_indent(was[0])}", f"\n{_indent(now[0])}")
        return span(now[0])[0], span(function.body)[1], text


def _uses_pytest(paths: Collection[str], tests: list[str], read: Read) -> bool:
    if any(path.endswith(("conftest.py", "pytest.ini")) for path in paths):
        return True
    if any("pytest" in read(name) for name in MAY_NAME_PYTEST):
        return True
    samples = (read(test) for test in tests[:5])
    return any("pytest" in text or "TestCase" not in text for text in samples)


def _indent(statement: Node) -> str:
    return " " * statement.range().start.column


def _put_first(source: Source, body: Node, statement: str) -> Edit:
    """Put a statement at the start of a body, after any docstring."""
    first = next(iter(statements(body)), body)
    start = span(first)[0]
    line_start = source.text.rfind("\n", 0, start) + 1
    before = source.text[line_start:start]
    if before.strip():
        # The whole definition is on one line, where no `if` can stand. So replace the body.
        return start, span(body)[1], statement.rpartition("\n")[2].strip()
    return start, start, f"{statement}\n".replace("\n", f"\n{before}")
