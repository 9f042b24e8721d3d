"""What a change does to each file that holds or supports tests."""

import re
from functools import cached_property

from msgspec import Struct

from signoff.code.syntax import Node, Source, field_text, parse, tokens, words
from signoff.code.tests import Test, inline_tests, support_in, tests_in
from signoff.proof.change.doctests import old_examples
from signoff.proof.change.files import Change, ChangedFile

Tokens = tuple[str, ...]
IMPORTS = {"import_statement", "import_from_statement", "future_import_statement"}
IMPORTS |= {"import_declaration", "use_declaration"}
IMPORT_WORDS = {"import", "from", "as", "const", "require", "use", "type", "crate", "super"}
# The head of a plain group of tests, and the line that opens a Go file.
PLAIN_HEADS = {"argument_list", "identifier", "package_clause"}
# Definitions that a runner uses without being asked.
HOOK = re.compile(
    r"(?i)pytest|set_?up|tear_?down|async|collect_ignore|load_tests|assert|__"
    r"|(?:init|TestMain|run|fail|failureException)$"
)
# Statements that reach past their own file.
GLOBAL = re.compile(r"\bsetattr\b|\bsys \. modules\b|^[\w .]+ \. \w+ =|^func (?:init|TestMain) ")


class TestEdit(Struct, frozen=True, dict=True):
    """Names that only follow a rename in the production code count as unchanged."""

    file: ChangedFile
    old: dict[str, list[Test]] = {}  # by name
    new: dict[str, list[Test]] = {}
    fresh: set[str] = set()  # tests that are new or edited in any way
    altered: set[str] = set()  # old tests that are gone or now say something else
    disturbed: bool = False  # what surrounds the tests has changed, or cannot be read
    rewired: bool = False  # an import has changed
    far_reaching: bool = False  # tests in other files may be affected

    @cached_property
    def rewrites_examples(self) -> bool:
        return self.file.role == "code" and bool(old_examples(self.file))

    def may_alter(self, name: str) -> bool:
        """Whether an old test may now say something else, though syntax may not show that test."""
        unseen = name not in self.old and bool(self.altered or self.rewrites_examples)
        return self.disturbed or unseen or name in self.altered

    def touches(self, name: str) -> bool:
        """A test that syntax does not show, such as one with a computed title, may be touched."""
        return name in self.fresh or name not in self.new


def edits_in(change: Change, with_tests: set[str]) -> dict[str, TestEdit]:
    """`with_tests` are the files in which a runner reported tests."""
    gone, arrived = change.renamed_names
    edits = {}
    for file in change.files:
        old, new = file.old_source, file.new_source
        if file.role == "code" and old and new and new.language == "rust":
            old, new = _test_part(old), _test_part(new)
            if not (old.text or new.text or file.path in with_tests):
                continue
        elif file.role != "test" and file.path not in with_tests:
            continue
        if old and new:
            renamed = (gone - set(words(new.text))) | (arrived - set(words(old.text)))
            edits[file.path] = _compare(file, old, new, renamed, file.path in with_tests)
        else:
            shared = file.old is not None and file.path not in with_tests
            edits[file.path] = TestEdit(file, disturbed=True, far_reaching=shared)
    return edits


def only_adds(old: Source, new: Source) -> bool:
    """Whether a file of fixtures or helpers gains definitions and changes nothing else."""
    return not any(_compare_support(old, new, set()))


def added_names(old: Source, new: Source) -> set[str]:
    before, after = ({_defined(nodes[-1]) for nodes in support_in(each)} for each in (old, new))
    return after - before - {""}


def said_by(test: Test) -> Tokens:
    """All that a test says. A Go example's last comment is its expected output."""
    output = test.body.text().partition("utput:")[2] if test.name.startswith("Example") else ""
    return (*tokens(*test.nodes), *output.split())


def _compare(
    file: ChangedFile, old: Source, new: Source, renamed: set[str], holds_tests: bool
) -> TestEdit:
    before, after = _by_name(old), _by_name(new)
    fresh, altered = set(), set()
    for name in before.keys() | after.keys():
        was, now = before.get(name, []), after.get(name, [])
        if [_text(test) for test in was] == [_text(test) for test in now]:
            continue
        said, says = ({said_by(test) for test in side} for side in (was, now))
        if says - said:
            fresh.add(name)
        if {_blurred(each, renamed) for each in said} - {_blurred(each, renamed) for each in says}:
            altered.add(name)
    if file.role != "test" and new.language != "rust":  # the rest of it is not support
        return TestEdit(file, before, after, fresh, altered)
    disturbed, rewired = _compare_support(old, new, renamed)
    shared = file.role == "test" and not (holds_tests or before or after)
    far = (shared and (disturbed or rewired) and file.old is not None) or _reaches_out(old, new)
    far = far or (shared and "__mocks__" in file.path)
    return TestEdit(file, before, after, fresh, altered, disturbed, rewired, far)


def _compare_support(old: Source, new: Source, renamed: set[str]) -> tuple[bool, bool]:
    """Whether statements, and whether imports, changed in a way that an old test could feel."""
    (old_imports, was), (new_imports, now) = _support(old, renamed), _support(new, renamed)
    used = {word for each in was for word in each} | {
        word for test in tests_in(old) for word in words(_text(test))
    }
    added = [node for each, nodes in now.items() for node in nodes[len(was.get(each, [])) :]]
    removed = any(len(now.get(each, [])) < len(nodes) for each, nodes in was.items())
    disturbed = removed or not all(_harmless(node, used) for node in added)
    rewired = not all(any(each <= other for other in new_imports) for each in old_imports)
    for each in new_imports:
        extended = max((other for other in old_imports if other <= each), key=len, default=set())
        rewired = rewired or bool((each - extended - IMPORT_WORDS) & used)
    return disturbed, rewired


def _support(source: Source, renamed: set[str]) -> tuple[list[set[str]], dict[Tokens, list[Node]]]:
    imports = []
    statements: dict[Tokens, list[Node]] = {}
    for nodes in support_in(source):
        node = nodes[-1]
        if node.kind() in IMPORTS or re.fullmatch(
            r"[^=(]*= *require\([^()]*\)[\w.;]*", node.text()
        ):
            imports.append(set(words(node.text())))
        else:
            statements.setdefault(_blurred(tokens(*nodes), renamed), []).append(node)
    return imports, statements


def _harmless(added: Node, used: set[str]) -> bool:
    if added.kind() in PLAIN_HEADS:
        return True
    name = _defined(added)
    return bool(name) and not (name in used or HOOK.match(name) or "autouse" in added.text())


def _defined(statement: Node) -> str:
    """The one name that a statement defines, if that is all that it does."""
    node = statement.field("definition") or statement.field("declaration") or statement
    if not node.field("name") and len(children := node.named_children()) == 1:
        node = children[0]
    name = field_text(node, "name") or field_text(node, "left")
    return name if name.isidentifier() and "augmented" not in node.kind() else ""


def _reaches_out(old: Source, new: Source) -> bool:
    if new.language not in ("python", "go"):  # elsewhere each file has a process of its own
        return False
    before, after = ({" ".join(tokens(*n)) for n in support_in(each)} for each in (old, new))
    run_at_load = (each for each in before ^ after if not each.startswith(("def ", "@", "class ")))
    return any(GLOBAL.search(each) for each in run_at_load)


def _test_part(source: Source) -> Source:
    """The inline tests alone, on their own lines."""
    parts, position = [], 0
    for start, end in inline_tests(source):
        parts += ["\n" * source.text.count("\n", position, start), source.text[start:end]]
        position = end
    return parse(source.path, "".join(parts).encode()) or source


def _by_name(source: Source) -> dict[str, list[Test]]:
    found: dict[str, list[Test]] = {}
    for test in tests_in(source):
        found.setdefault(test.name, []).append(test)
    return found


def _text(test: Test) -> str:
    return "".join(node.text() for node in test.nodes)


def _blurred(said: Tokens, renamed: set[str]) -> Tokens:
    return tuple("" if token in renamed else token for token in said)
