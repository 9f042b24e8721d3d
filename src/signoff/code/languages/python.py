"""Python, with pytest and unittest."""

import ast
import configparser
import posixpath
import re
import shlex
import shutil
import sys
import tomllib
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Test,
    Unparsable,
    file_names,
    folder_name,
    named_function,
    owner_names,
)
from signoff.code.languages.django import django_command
from signoff.code.languages.protocols.expressions import Kinds
from signoff.code.languages.protocols.idioms import Catch, Imported
from signoff.code.syntax import (
    Edit,
    Node,
    Span,
    Tree,
    before,
    compact,
    enclosing,
    field_text,
    instead_of,
    is_prose,
    last_name,
    line_of,
    parent_kind,
    span,
    statements,
    words,
)

DISCOVERED = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")  # by pytest or by unittest
MAY_NAME_PYTEST = (
    *("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements.txt"),
)
FOR_PEOPLE = ("__repr__", "__dir__")  # what they return is for a person who is debugging
# Decorators that speak to readers and type checkers, or that only follow a function's parameters.
ADVISORY = r"overload|override|final|no_type_check|abstractmethod|wraps|staticmethod"
CHANGES_A_MODULE = re.compile(r"\bsetattr\b|\bsys \. modules\b|^[\w .]+ \. \w+ =")
MISSING_NAME = re.compile(
    r"""(?x) (?:cannot[ ]import[ ]name | keyword[ ]argument | fixture | Error:[ ]name)[ ]'(\w+)'
      | No[ ]module[ ]named[ ]'(?:[\w.]+\.)?(\w+)'
      | module[ ]'[\w.]+'[ ]has[ ]no[ ]attribute[ ]'(\w+)'"""
)
MISSING_MEMBER = re.compile(
    r"(?<!module )'(?:[\w.]+\.)?(?P<owner>\w+)' (?:object )?has no attribute '(?P<name>\w+)'"
)
IMPORTS = ("import_statement", "import_from_statement")
DEFAULTS = ("default_parameter", "typed_default_parameter")
PRAGMA = r"#\s*(?:pragma|PRAGMA)[:\s]?\s*(?:no|NO)\s*(?:cover|COVER)"
NEVER_IN_A_TEST = r"""\bTYPE_CHECKING$|^__name__ *== *['"]__main__['"]$"""
MARKS_THE_IMPOSSIBLE = (
    r"raise NotImplementedError|assert False|(\w+\.)?assert_never\(|return NotImplemented$"
)
ONLY_TYPES = r"\.\.\.$|\w+ *: *(\w+\.)?TypeAlias\b|\w+ *= *(\w+\.)?(TypeVar|ParamSpec)\("
HERE = "darwin" if sys.platform == "darwin" else "linux"
EXIT = '__import__("os")._exit(70)'  # no `except` can hide this
TYPE_VALUE = (
    r"\(?\s*(?:\w+\.)*(?:(?:TypeVar|TypeVarTuple|ParamSpec|NewType)\("
    r"|(?:Union|Optional|Callable|Literal|Type|List|Dict|Tuple|Set|Mapping|Sequence|Iterable"
    r"|Iterator|type|list|dict|tuple|set)\[|(?:str|bytes|int|float|bool) \|)"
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
        r"""conftest\.py | \.?pytest\.(?:ini|toml) | tox\.(?:ini|toml) | noxfile\.py
          | setup\.(?:cfg|py) | pyproject\.toml | (?:site|user)customize\.py | [^/]*\.pth"""
    )
    project_files = (
        *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"),
        *("pytest.ini", "tox.ini", "tox.toml", "noxfile.py", "manage.py"),
    )
    manifests: Mapping[str, Manifest] = {
        "pyproject.toml": Manifest(
            tomllib.loads,
            r"tool\.(pytest|coverage|tox|poe|taskipy|hatch\.envs|pdm\.scripts|pixi)|.*pytest11",
            dependency_keys=r"project\.(?:(?:optional-)?dependencies|requires-python)"
            r"|dependency-groups|tool\.poetry\.(?:group\.[^.]+\.|dev-)?dependencies"
            r"|tool\.(?:uv|pdm)\.dev-dependencies",
        ),
        "setup.cfg": Manifest(
            _read_ini,
            r"tool:pytest|coverage:|tox:|testenv|aliases|.*pytest11",
            dependency_keys=r"options\.(?:(?:install|python)_requires|(?:extras|tests)_require)",
        ),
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

    def module_name(self, path: str) -> str:
        name = super().module_name(path)
        return (name == "__init__" and folder_name(path)) or name

    def syntax_error(self, old: Tree, new: Tree) -> Unparsable | None:
        """The grammar has to agree, since the project's Python may be newer than Signoff's."""
        error = _syntax_error(new.text)
        if not error or _syntax_error(old.text):
            return None
        is_sure = isinstance(error, IndentationError) or "never closed" in error.msg
        return (
            Unparsable("Python", error.msg, error.lineno) if is_sure or new.find("ERROR") else None
        )

    # Functions and values

    function_kinds = ("function_definition",)
    value_kinds: Mapping[str, tuple[str, str]] = {"assignment": ("left", "right")}
    descriptive_name = (
        r"__(?:all|slots|doc|title|description|url|date|authors?|(?:author_)?email|maintainer"
        r"|credits|copyright|license|status)__"
    )
    annotation_kinds = frozenset({"type", "->", ":"})
    comma_kinds = ("tuple", "expression_list", "concatenated_string")
    idle_statement = re.compile(
        r"pass|\.\.\.|raise NotImplementedError.*|return( None)?;?", re.DOTALL
    )
    bare_definition = r"^\s*NAME\s*(?::|=[^=])"

    def as_function(self, node: Node) -> Function | None:
        owners = owner_names(node.ancestors(), {"class_definition": "name"})
        return named_function(node, field_text(node, "name"), owners)

    def needs_test(self, tree: Tree, function: Function) -> bool:
        if tree.path.endswith(".pyi") or function.name in FOR_PEOPLE:
            return False
        return super().needs_test(tree, function)

    def decorators(self, tree: Tree) -> Iterator[tuple[Node, Node]]:
        for node in tree.find("decorator") if not tree.path.endswith(".pyi") else ():
            if not re.fullmatch(ADVISORY, last_name(node.text().partition("(")[0])):
                yield node, self.unwrap(node.ancestors()[0])

    def decorate(self, tree: Tree, definition: Node, decorator: str) -> Edit:
        start = span(definition)[0]
        indent = tree.text[tree.text.rfind("\n", 0, start) + 1 : start]
        return before(definition, f"{decorator}\n{indent}")

    def is_type(self, value: Node) -> bool:
        annotation = field_text(value.parent() or value, "type")
        return "TypeAlias" in annotation or bool(re.match(TYPE_VALUE, value.text()))

    def with_attributes(self, node: Node) -> list[Node]:
        """One node holds both a definition and its decorators."""
        parent = node.parent()
        return [parent] if parent and parent.kind() == "decorated_definition" else [node]

    # Tests

    test_kinds = function_kinds
    inherits_tests = True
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

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        # An async generator may not return a value, even None.
        statement = "return" if tree.find("yield", within=function.body) else "return None"
        return _put_first(tree, function.body, f"if __name__:\n    {statement}")

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        if re.search(r"\bself\.assertEqual\(", test.body.text()):
            return _put_first(tree, test.body, "self.assertEqual([1], [2])")
        return _put_first(tree, test.body, "assert not __name__")

    def undo(self, function: Function, old: Function) -> Edit:
        now, was = statements(function.body), statements(old.body)
        if not now or not was:
            return (*span(function.node), old.node.text())
        after_docstring = span(was[0])[0] - span(old.body)[0]
        text = old.body.text()[after_docstring:]
        text = text.replace(f"\n{_indent(was[0])}", f"\n{_indent(now[0])}")
        return span(now[0])[0], span(function.body)[1], text

    # Statements

    statement_kinds = (
        *("expression_statement", "return_statement", "raise_statement", "assert_statement"),
        *("delete_statement", "break_statement", "continue_statement", "if_statement"),
        *("elif_clause", "for_statement", "while_statement", "with_statement", "match_statement"),
        *IMPORTS,
    )
    nested_kinds = frozenset({"block", "elif_clause", "else_clause"})
    jump_kinds = ("raise_statement", "with_statement")
    default_kinds: Mapping[str, str] = dict.fromkeys(DEFAULTS, "value")
    named_values: Mapping[str, str] = {
        **dict.fromkeys(("keyword_argument", *DEFAULTS), "name"),
        "pair": "key",
    }
    is_compiled = False
    arid_call = rf"(?:await )?(?:{Language.arid_call}|warnings\.|gc\.)"
    negation = "not ({})"
    not_for_tests = r"\.pyi$|(?:^|/)(?:__main__|manage|[aw]sgi|_?version|__about__)\.py$"
    platform_test = (
        r"sys\.(platform|version_info|implementation)|os\.name\b|platform\.\w+\(|hasattr\((os|sys),"
        r"|\b_?(?i:(is|on)_?)?(WIN(DOWS|32)?|MAC(OS)?|PYPY|PY\d+\w*)\b|\b_?(is|on)_(windows|macos)\b"
    )
    foreign_platform = (
        rf"""(platform(\.system\(\))?|os\.name)( *== *|\.startswith\()['"](?!(?i:{HERE})|posix)"""
    )

    def counts(self, node: Node) -> bool:
        if node.kind() in IMPORTS:  # one in a function can fail long after the module has loaded
            return any(outer.kind() == "function_definition" for outer in node.ancestors())
        first = node.child(0)
        only_declares = (
            first is not None and first.kind() == "assignment" and not first.field("right")
        )
        is_guard = re.search(NEVER_IN_A_TEST, field_text(node, "condition"))
        return not (
            only_declares or is_guard or is_prose(node) or re.match(ONLY_TYPES, node.text())
        )

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        if re.match(MARKS_THE_IMPOSSIBLE, statement.text()):
            return True
        for outer in statement.ancestors():
            if field_text(outer, "name") in FOR_PEOPLE:
                return True
            head = outer.text().partition(":")[0] if outer.kind() == "except_clause" else ""
            if re.search(r"ImportError|ModuleNotFoundError|KeyboardInterrupt", head):
                return True
        return super().cannot_run(tree, statement)

    def shuts_out(self, condition: str, is_then: bool) -> bool:
        if re.search(NEVER_IN_A_TEST, condition):
            return is_then != condition.startswith("not ")
        return super().shuts_out(condition, is_then)

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        condition = statement.field("condition")
        if condition and statement.kind() == "elif_clause":
            return [before(condition, f"{EXIT} if __name__ else ")]
        start = span(statement)[0]
        indent = tree.text[tree.text.rfind("\n", 0, start) + 1 : start]
        return [before(statement, f"{EXIT}; " if indent.strip() else f"{EXIT}\n{indent}")]

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        if statement.kind() in IMPORTS:
            return None
        value = _value_of(statement)
        if value and value.kind() != "none":
            return instead_of(value, "None")
        if statement.kind() == "return_statement" and _ends_its_function(statement):
            return None
        is_assignment = value and statement.kind() != "return_statement"
        return None if is_assignment else instead_of(statement, "pass")

    def left_out(
        self, tree: Tree, comments: list[Node], patterns: list[re.Pattern[str]]
    ) -> Iterable[Span]:
        return _left_out(tree, comments, [re.compile(PRAGMA), *patterns])

    # Expressions

    kinds = Kinds(
        lists=("list", "tuple", "set"),
        maps=("dictionary",),
        wrappers=("parenthesized_expression", "expression_statement", "expression_list", "await"),
        operations=("comparison_operator", "boolean_operator", "binary_operator"),
        negations=("not_operator",),
        lookups=("subscript", "for_statement"),
        calls=("call",),
        assignments=("assignment",),
        blocks=("block", "module"),
        ifs=("if_statement", "elif_clause"),
        ternaries=("conditional_expression",),
        switches=("match_statement",),
        arms=("case_clause",),
        iterations=("for_statement", "for_in_clause"),
        catches=("except_clause",),
        lambdas=("lambda",),
        classes=("class_definition",),
        imports=IMPORTS,
    )

    def branch(self, node: Node) -> tuple[Node | None, Node | None]:
        """The parts of a ternary have no names."""
        parts = statements(node) if node.kind() == "conditional_expression" else []
        return (parts[1], parts[0]) if len(parts) > 1 else super().branch(node)

    def otherwise(self, branch: Node) -> list[Node]:
        if branch.kind() == "conditional_expression":
            return statements(branch)[2:]
        return super().otherwise(branch)

    def looked_up(self, node: Node) -> list[Node]:
        """A loop over pairs is a search for its variable."""
        parts = super().looked_up(node)
        return parts[1::-1] if node.kind() == "for_statement" else parts

    def overrides(self, definition: Node) -> bool:
        owner = enclosing(definition, "class_definition")
        return bool(owner and field_text(owner, "superclasses").strip("()") not in ("", "object"))

    # Idioms

    discard = r"del |_ ="
    broad_errors = frozenset({"Exception", "BaseException"})
    import_errors = frozenset({"ImportError", "ModuleNotFoundError"})
    loaders = ("import_module", "__import__")
    nothing = r"pass|\.\.\.|continue|(?:return)?(?:None)?"
    finalizers = ("__del__",)
    surroundings = rf"{Language.surroundings}|sys\.modules|__main__"
    stack = (
        r"inspect\.(?:stack|currentframe|getouterframes)|_getframe|(?:extract|format|walk)_stack"
    )
    exits = r"(?:(?:sys|os)\.)?_?[eE]xit"
    main_guard = r"__name__ =="
    equality = rf"{Language.equality}|__eq__"
    inequality = r"ne|__ne__"
    conventional_names = rf"{Language.conventional_names}|pytest_\w+|toJSON"
    plain_marks = r"@(?:static|class)method|@property"
    declaration_suffixes = (".pyi",)
    export_list = public_list = r"__all__"
    entry_points = r"(?:^|/)(?:__init__|index|mod|lib)\.\w+$"

    def catches(self, tree: Tree) -> Iterator[Catch]:
        yield from super().catches(tree)
        for call in tree.find(*self.kinds.calls) if "suppress" in tree.text else ():
            block = enclosing(call, "with_statement") if self.called(call) == "suppress" else None
            if block:
                yield Catch(
                    call, block, [block.field("body") or block], set(words(call.text())), []
                )

    def module_paths(self, importer: str, module: str) -> list[str]:
        stem = module.lstrip(".").replace(".", "/")
        first = f"{posixpath.dirname(importer)}/{stem}" if module[:1] == "." else stem
        return [each + end for each in (first, f"src/{stem}") for end in (".py", "/__init__.py")]

    def name_as_method(self, function: Node) -> str:
        """The lambda in `setattr(owner, "name", lambda ...)` has that name."""
        name = self.name_of(function)
        call = function.ancestors()[:2][-1] if not name else function
        if self.called(call) != "setattr":
            return name
        return "".join(str(self.literal(each)) for each in self.arguments(call)[1:2])

    def verdicts(self, function: Node, results: list[Node]) -> list[Node]:
        owner = enclosing(function, "class_definition") or function
        own_class = {field_text(owner, "name"), "type", "__class__"} - {self.name_of(function)}
        used = words(function.text())
        if "isinstance" in used and own_class.intersection(used):
            return []  # the instances of a class without state are rightly all equal
        return [result for result in results if result.text() != "NotImplemented"]

    def equals_anything(self, value: Node, imported: Imported) -> bool:
        text = compact(value)
        return text.endswith("ANY") and "mock" in imported.get(text.partition(".")[0], "")

    def is_called_unnamed(self, name: str, definition: Node) -> bool:
        """A base class may keep a list of its subclasses."""
        is_subclass = definition.field("superclasses") is not None
        return is_subclass or super().is_called_unnamed(name, definition)

    # Test libraries

    assertion = rf"{Language.assertion}|(?:^|\.)(?:warns|deprecated_call)$"
    truism = rf"{Language.truism}|isinstance\(.*,object\)$"
    existence_check = r"(?:callable|hasattr)\("
    always_true_kinds = ("tuple",)
    other_ways_to_fail = r"\braise\b|\bbenchmark\b|# type: ignore|\.mark\.(?:skip\b|filterwarnings)"
    setup_names = frozenset({"setUp", "setup_method"})
    file_readers = ("open", "read_text")
    source_readers = ("getsource",)
    looped_name = rf"{Language.looped_name}|parametrize\([^()]*,\s*(\w+)"
    runner_variables = r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_\w+)"
    runner_objects = (
        r"(?:(?:builtins|self)\.|sys\.modules\[.)?"
        r"(?:_?pytest|unittest(?!\.mock)|TestCase|assert(?:[A-Z]\w+)?|AssertionError|expect)\b"
    )
    runner_imports = r"(?:from|import) (?:_?pytest|unittest)\b(?!.*mock)"
    patchers = ("setattr", "patch", "object", "setitem")

    def takes_cases(self, holder: Node, table: Node) -> bool:
        if self.called(holder) == "parametrize":
            return table not in self.arguments(holder)[:1]  # the first has the names
        return super().takes_cases(holder, table)

    def mocked_by(self, call: Node, imported: Imported) -> Iterable[str]:
        given = self.arguments(call)[:2] if self.called(call) in self.patchers else []
        texts = [str(self.literal(each)) for each in given if each.kind() == "string"]
        return [last_name(texts[0])] if texts and "wraps" not in self.head(call).text() else []

    def assigned_stand_in(self, left: Node, right: Node, imported: Imported) -> str:
        if ".return_value" in left.text():
            return last_name(left.text().removesuffix(".return_value"))
        return super().assigned_stand_in(left, right, imported)

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        pattern = r"(?:from|import) tests?\b(?!.* from )"
        return (node for node in self.imports(tree) if re.match(pattern, node.text()))


def _uses_pytest(paths: Collection[str], tests: list[str], read: Read) -> bool:
    if any(path.endswith(("conftest.py", "pytest.ini")) for path in paths):
        return True
    if any("pytest" in read(name) for name in MAY_NAME_PYTEST):
        return True
    samples = (read(test) for test in tests[:5])
    return any("pytest" in text or "TestCase" not in text for text in samples)


def _indent(statement: Node) -> str:
    return " " * statement.range().start.column


def _put_first(tree: Tree, body: Node, statement: str) -> Edit:
    """Put a statement at the start of a body, after any docstring."""
    first = next(iter(statements(body)), body)
    start = span(first)[0]
    line_start = tree.text.rfind("\n", 0, start) + 1
    before = tree.text[line_start:start]
    if before.strip():
        # The whole definition is on one line, where no `if` can stand. So replace the body.
        return start, span(body)[1], statement.rpartition("\n")[2].strip()
    return start, start, f"{statement}\n".replace("\n", f"\n{before}")


def _value_of(statement: Node) -> Node | None:
    """What is returned or assigned. Without the assignment, any later use would only crash."""
    first = next(iter(statement.named_children()), None)
    if first and first.kind() == "assignment":
        return first.field("right")
    return first if statement.kind() == "return_statement" else None


def _ends_its_function(statement: Node) -> bool:
    block = statement.parent()
    return block is not None and parent_kind(block) == "function_definition"


def parse_python(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as of an unknown escape in a string
        return ast.parse(text)


def _syntax_error(text: str) -> SyntaxError | None:
    try:
        parse_python(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):  # past what the parser can take
        return None
    return None


def _left_out(
    tree: Tree, old_comments: list[Node], patterns: list[re.Pattern[str]]
) -> Iterator[Span]:
    kept = {span(comment) for comment in old_comments}
    text = tree.text
    for start, end in {span(comment) for comment in tree.find("comment")} - kept:
        text = text[:start] + " " * (end - start) + text[end:]
    found = (match for pattern in patterns for match in pattern.finditer(text))
    places = {text.rfind("\n", 0, match.start()) + 1 for match in found}  # where their lines start
    lines = {text.count("\n", 0, place) + 1 for place in places}
    pending = tree.root.named_children() if lines else []
    while pending:
        node = pending.pop()
        block = next((each for each in node.children() if each.kind() == "block"), None)
        if node.kind() == "decorated_definition":
            head = range(line_of(node), line_of(node.named_children()[-1]))
        elif block:  # a clause's pragma is for its own block, and not for an `else` after it
            colon = next(each for each in block.prev_all() if each.kind() != "comment")
            head = range(line_of(node), line_of(colon) + 1)
        elif node.kind().endswith("_statement"):
            head = range(line_of(node), node.range().end.line + 2)
        else:
            head = range(0)
        if not lines.isdisjoint(head):
            yield span(node)[0], span(block or node)[1]
        pending += node.named_children()
