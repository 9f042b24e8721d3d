"""What a language must supply, and the records that it answers with.

To add a language, write a subclass of `Language` in a file of its own and list it in `table.py`.
This file has its files, functions and tests. It inherits the rest from `protocols/`:

- `Expressions`: how its grammar writes calls, branches and literals
- `Statements`: what line evidence watches and breaks
- `Idioms` and `Libraries`: what the inspection must know of its production code and of its tests
"""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Protocol

from msgspec import Struct

from signoff.code.languages.protocols import NEVER
from signoff.code.languages.protocols.libraries import Libraries
from signoff.code.languages.protocols.statements import Statements
from signoff.code.syntax import (
    NAMES,
    Edit,
    Node,
    Span,
    Tree,
    before,
    field_text,
    is_prose,
    line_of,
    span,
    statements,
    words,
)

Read = Callable[[str], str]  # gives a file's text by its path, or "" if there is no such file
# Names that test runners commonly call or read by themselves.
HOOK_NAMES = re.compile(
    r"(?i)pytest|set_?up|tear_?down|async|collect_ignore|load_tests|assert|__"
    r"|(?:init|TestMain|run|fail|failureException)$"
)


class Source(Tree):
    """A file in one of the languages."""

    def __init__(
        self, path: str, text: str, language: "Language", root: Node | None = None
    ) -> None:
        self.language = language
        super().__init__(path, text, root)

    def parsable(self) -> str:
        return self.language.parsable(self.text)

    @cached_property
    def names(self) -> set[str]:
        """Every name that the file defines or uses."""
        return {node.text() for node in self.find(*self.language.name_kinds)}


class Function(Struct, frozen=True):
    name: str
    title: str  # with its class or type, such as Invoice.add
    node: Node
    body: Node
    parameters: Node | None

    @property
    def line(self) -> int:
        return line_of(self.node)


class Test(Struct, frozen=True):
    name: str  # the function's name, or the title
    nodes: list[Node]  # all of it, with decorators or attributes
    body: Node
    expected_output: str = ""  # where a comment says what it must print, as in Go's examples
    # A program may run many test functions, and be reported as one test.
    within: str = ""  # for such a function: the name of that test
    is_run: bool = True  # and whether the program, as it is written, does run it
    own: list[Node] | None = None  # for the program: its steps, less those that only run one

    @property
    def line(self) -> int:
        return line_of(self.nodes[-1])

    @property
    def text(self) -> str:
        return "\n".join(node.text() for node in self.nodes)


class Group(Struct, frozen=True):
    """A class, module or block that holds tests."""

    head: list[Node]  # what can affect its tests, such as decorators; not its name
    body: Node


class Manifest(Struct, frozen=True):
    """A file of settings, only some of which bear on the tests."""

    read: Callable[[str], Any]  # turns its text into nested dictionaries, or raises ValueError
    test_keys: str  # a regular expression for how the dotted keys of those settings start
    program: str | None = None  # if the check runs this program, the whole file bears on them
    dependency_keys: str = ""  # how the keys of its dependencies start, if it lists any


class Unparsable(Struct, frozen=True):
    form: str  # what the file was, such as "Python"
    problem: str
    line: int | None


class Language(Statements, Libraries, Protocol):
    """A member with no value or body is required. The others have defaults that suit most."""

    name: str
    grammars: tuple[str, ...]  # ast-grep's names for them, from `syntax.GRAMMARS`
    name_kinds: tuple[str, ...] = NAMES  # the kinds of node that are a name
    # Attributes that stand before a definition as nodes of their own, such as Rust's `#[test]`.
    attribute_kinds: tuple[str, ...] = ()

    def parsable(self, text: str) -> str:
        """A file's text with blanks where the grammar would misread it. Nothing may move."""
        return text

    def hidden_words(self, tree: Tree) -> list[str]:
        """Code that is not in the tree: what `parsable` blanks, and comments that are obeyed."""
        return []

    def unreadable_changes(self, old: Tree, new: Tree) -> Iterable[tuple[int | None, str]]:
        """Changes that no evidence can reach: the line, and words that follow "Signoff"."""
        return ()

    # Files

    test_files: re.Pattern[str]  # make it with `file_names`
    sample_files: str = NEVER  # in the path of source that tests only read, or compile
    harness_files: re.Pattern[str]  # those that decide how tests are run or reported
    # Starts the path of a file that is built into the product, whatever its folders are called.
    # Its first group is the part that may still say what the file is for.
    production_folder: str = NEVER
    resource_files: str = NEVER  # in the path of data that the program may use without naming it
    project_files: tuple[str, ...] = ()  # a folder with one of these may be a project
    leading_files: tuple[str, ...] = ()  # with one of these, its command comes before any other's
    version_files: str = NEVER  # in the path of one that may have the version in a class or module
    # An edit to a harness file is an objection, unless one of the next three shows that it is
    # harmless. Each goes by the file's name. A manifest may also go by its extension, as `*.x`.
    manifests: Mapping[str, Manifest] = {}
    risky_lines: Mapping[str, str] = {}  # only the lines that match this bear on the tests
    fixture_files: tuple[str, ...] = ()  # these may gain fixtures that no old test asks for
    script_files: Mapping[str, str] = {}  # by program, the file whose scripts it runs
    script_suffixes: tuple[str, ...] = ()  # such a script is not searched for shell commands
    # Those that list dependencies, unless `proof/change/requirements.py` compares them one by one.
    dependency_files: re.Pattern[str] = re.compile(NEVER)
    # In a lock file: the project's own version, after a first group that stays the same.
    locked_version: str | None = None

    def enforces_dependencies(self, commands: Iterable[str]) -> bool:
        """Whether these commands run with just what the `dependency_files` name, or else fail."""
        return True

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        """The commands that run a project's tests, one a line. None for another language's."""
        return None

    def only_lists(
        self, path: str, old: str, new: str, added: Collection[str], removed: Collection[str]
    ) -> bool:
        """Whether an edit to a build script only follows the files that were added and removed."""
        return False

    def only_sets_version(self, path: str, old: str, new: str) -> bool:
        """Whether an edit to a build script changes the project's version, and nothing else."""
        return False

    def asks_for_fixture(self, text: str, names: set[str]) -> bool:
        """Whether a test file's text uses or defines a fixture with one of these names."""
        return True

    def replaces_a_module(self, path: str) -> bool:
        """Whether runners load the file at this path in place of a real module, unasked."""
        return False

    def shadows(self, path: str, paths: Collection[str]) -> str | None:
        """What a new file would be loaded in place of, if anything. `paths` are all the files."""
        return None

    def module_name(self, path: str) -> str:
        """The word by which other files refer to the one at this path."""
        return posixpath.splitext(posixpath.basename(path))[0]

    def syntax_error(self, old: Tree, new: Tree) -> Unparsable | None:
        """Why a file that was valid no longer is. A compiled language leaves that to its build."""
        return None

    # Functions and values

    function_kinds: tuple[str, ...]
    # For each kind of node that gives a name a value: its fields for the name and the value.
    value_kinds: Mapping[str, tuple[str, str]] = {}
    version_name: str = NEVER  # the whole name of a value that is the project's own version
    descriptive_name: str = NEVER  # the whole name of one that no sensible test asserts
    unset_here: str = NEVER  # in a condition: a value under it may never be set as tests run here
    annotation_kinds: frozenset[str] = frozenset()  # these have no effect when the code runs
    # Nodes whose commas or spaces matter, though `syntax.tokens` leaves those out.
    comma_kinds: tuple[str, ...] = ()
    verbatim_kinds: tuple[str, ...] = ()
    idle_statement: re.Pattern[str] = re.compile(r"return( None)?;?")  # one that does nothing
    # Names of modules and functions that are too common to tell which tests are about them.
    vague_names: frozenset[str] = frozenset({"__init__", "index", "lib", "mod"})
    # For search: a regular expression for a line that may define NAME with no keyword such as
    # `def` before it, or None if there is no such line. Other files need not be parsed.
    bare_definition: str | None = "NAME"

    @abstractmethod
    def as_function(self, node: Node) -> Function | None:
        """The function at a node of one of the `function_kinds`, if it has a name and a body."""

    def as_value(self, node: Node) -> tuple[str, Node | None]:
        """The name and the value at a node of one of the `value_kinds`."""
        name, value = self.value_kinds[node.kind()]
        return field_text(node, name), node.field(value)

    def needs_test(self, tree: Tree, function: Function) -> bool:
        """Whether some test should fail when this function is knocked out."""
        body = function.body
        steps = statements(body) if body.kind() in self.kinds.blocks else [body]
        return not all(self.idle_statement.fullmatch(step.text()) for step in steps)

    def declarations(self, tree: Tree) -> list[Node]:
        """The statements that give a class behaviour as it loads, with no function of their own."""
        return []

    def decorators(self, tree: Tree) -> Iterable[tuple[Node, Node]]:
        """Each decorator or the like that changes what a definition does, with that definition."""
        return ()

    def decorate(self, tree: Tree, definition: Node, decorator: str) -> Edit:
        return before(definition, f"{decorator} ")

    def loads_module(self, value: Node) -> bool:
        """Whether this value is an import in all but syntax."""
        return False

    def is_type(self, value: Node) -> bool:
        """Whether this value only describes a type."""
        return False

    def with_attributes(self, node: Node) -> list[Node]:
        """A definition, after its decorators or attributes."""
        nodes = [node]
        earlier = node.prev()
        while earlier and (earlier.kind() in self.attribute_kinds or is_prose(earlier)):
            if not is_prose(earlier):
                nodes.insert(0, earlier)
            earlier = earlier.prev()
        return nodes

    # Tests

    test_kinds: tuple[str, ...]
    # Whether production files hold tests that can be cut out, and put at the end of another
    # version of the file. If so, `inline_tests` finds them.
    has_inline_tests: bool = False
    inherits_tests: bool = False  # a class runs the tests of its bases as its own
    doctests: re.Pattern[str] | None = None  # finds the examples in documentation that are run

    @abstractmethod
    def as_test(self, node: Node) -> Test | None:
        """The test that this node defines, if any. The node may be of any kind."""

    def as_group(self, node: Node) -> Group | None:
        """The group of tests that this node defines, if any."""
        return None

    def unwrap(self, statement: Node) -> Node:
        """The node in a statement that may be a test or a group."""
        return statement

    def inline_tests(self, tree: Tree) -> list[Span]:
        """Where a production file holds tests, in order and without overlap."""
        return []

    def documentation(self, function: Function) -> Span | None:
        """Where a function's documentation stands: by default, in the comments above it."""
        comments = []
        for node in function.node.prev_all():
            if is_prose(node):
                comments.append(span(node))
            elif comments or node.kind() not in self.attribute_kinds:
                break
        return (comments[-1][0], comments[0][1]) if comments else None

    # The statements around tests

    import_kinds: tuple[str, ...]
    # The words of an import that are its syntax, and not something that it imports.
    import_words: frozenset[str] = frozenset(
        {"import", "from", "as", "const", "require", "use", "type", "crate", "super"}
    )
    harmless_kinds: tuple[str, ...] = ()  # adding such a statement or head affects no old test
    import_part_kinds: tuple[str, ...] = ()  # where one statement holds several whole imports
    # Finds a name that does not exist, in a runner's or compiler's error. The last group that
    # matches is the name.
    missing_name: re.Pattern[str] | None = None
    # The same for a member, in the group `name`. The group `owner` is its type, or its variable.
    missing_member: re.Pattern[str] | None = None

    def is_import(self, statement: Node) -> bool:
        return statement.kind() in self.import_kinds

    def defined_name(self, statement: Node) -> str:
        """The one name that a statement defines, or "" if it does anything else."""
        node = statement.field("definition") or statement.field("declaration") or statement
        children = node.named_children()
        if not node.field("name") and len(children) == 1:
            node = children[0]
        name = field_text(node, "name") or field_text(node, "left")
        return name if name.isidentifier() and "augmented" not in node.kind() else ""

    def is_hook(self, name: str, statement: Node) -> bool:
        """Whether a runner may use this definition though no test names it."""
        return bool(HOOK_NAMES.match(name)) or "autouse" in statement.text()

    def affects_other_files(self, statement: str) -> bool:
        """Whether a statement in a test file can change what the tests of other files do.

        The statement is given as its tokens, with a space between each two.
        """
        return False

    # Edits. What they add must get past compilers and linters, so a condition that always holds
    # is written in a form that those do not call dead code.

    empty_value: str | None = None  # what any name can be set to, to knock its value out
    empty_body: str = "{}"
    # For a language in which extensions to others are written: a first line that no file survives.
    build_breaker: str = ""

    def emptied(self, tree: Tree, value: Node) -> str | None:
        """`empty_value`, unless that depends on the type of the name that has this value."""
        return self.empty_value

    def excuse_unused_imports(self, tree: Tree) -> list[Edit]:
        """Edits that let a file compile though it no longer uses all that it imports."""
        return []

    @abstractmethod
    def knock_out(self, tree: Tree, function: Function) -> Edit:
        """Make a function return a neutral value at once.

        The rest of its body stays, so that what it imports is still used.
        """

    @abstractmethod
    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        """Make a test fail on its first line. None if that cannot be done to this test.

        Where possible, compare as the test itself does. That exposes a rigged assertion as well
        as a rigged runner.
        """

    def undo(self, function: Function, old: Function) -> Edit:
        """Give a function its old body, and keep its new signature and documentation."""
        return (*span(function.body), old.body.text())


def file_names(pattern: str) -> re.Pattern[str]:
    """Compile a verbose regular expression for a file's name, to be searched for in a path."""
    return re.compile(rf"(?:^|/)(?:{pattern})$", re.VERBOSE)


def has_make_test(read: Read) -> bool:
    """Whether the project's Makefile has the target `test`."""
    return bool(re.search(r"(?m)^test\s*:", read("Makefile")))


def new_grammar_error(form: str, old: Tree, new: Tree) -> Unparsable | None:
    """The first error that the grammar finds in a file in which it used to find none."""
    errors = new.find("ERROR")
    if not errors or old.find("ERROR"):
        return None
    return Unparsable(form, "a syntax error", line_of(errors[0]))


def named_function(node: Node, name: str, owners: Iterable[str]) -> Function | None:
    """The function at a node with the usual fields, `body` and `parameters`."""
    name = "".join(words(name)[-1:])  # `exports.add` is `add`
    body = node.field("body")
    if not (name and body):
        return None
    return Function(name, ".".join([*owners, name]), node, body, node.field("parameters"))


def owner_names(ancestors: list[Node], fields: Mapping[str, str]) -> list[str]:
    """The names of the classes and modules among a node's ancestors, the outermost first.

    `fields` has the field that holds the name, for each kind of node that counts.
    """
    names = [field_text(each, fields[each.kind()]) for each in ancestors if each.kind() in fields]
    return [name.partition("<")[0] for name in reversed(names) if name]


def folder_name(path: str) -> str:
    """The name of the folder that holds a file, or "" at the root."""
    return posixpath.basename(posixpath.dirname(path))


def after_brace(body: Node, statement: str) -> Edit:
    """Put a statement first in a body that starts with `{`. No line changes its number."""
    position = span(body)[0] + 1
    return position, position, f" {statement} "
