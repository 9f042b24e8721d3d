"""Java, with Maven or Gradle, and JUnit or TestNG."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from posixpath import basename, dirname
from typing import Any
from xml.etree import ElementTree

from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Test,
    after_brace,
    file_names,
    has_make_test,
    named_function,
    owner_names,
)
from signoff.code.languages.protocols import NEVER
from signoff.code.languages.protocols.expressions import Constant, Kinds, Row
from signoff.code.languages.protocols.idioms import Imported
from signoff.code.languages.protocols.statements import MARK, MARKS_FOLDER
from signoff.code.syntax import (
    Edit,
    Node,
    Tree,
    around,
    before,
    compact,
    enclosing,
    field_text,
    find_kinds,
    instead_of,
    is_field,
    last_name,
    parent_kind,
    span,
    statements,
    words,
)

# Builds

TEST_SETS = r"src/(?:test\w*|\w+Tests?|it)/"
GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
POM_PROSE = (
    *("name", "description", "url", "inceptionYear", "organization", "licenses", "developers"),
    *("contributors", "mailingLists", "scm", "issueManagement", "ciManagement"),
)
VERSION_PROPERTY = r"(?i)(?!maven\.compiler|java|jdk)(?:.*[.-]version|version[.-].*)"
GRADLE_LABEL = r"""(version|description)[ =]+(?:["']([^"'$\\]*)["']|([\w.+-]+))"""
GRADLE_DEPENDENCY = r"""(?x)
    (?: \w*(?:[iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly) ) [ (]+
    (?: (?:platform|project)\( )?
    (?: libs\.[\w.]+ | (?: (?:\w+[ ]*[:=][ ]*)? ["'](?:[\w.:+@$-]|\{\w+\})+["'] ,?[ ]* )+ ) \)*"""
# What the readers of manifests call all that is neither a dependency, a version nor prose.
BUILD = r"build\b"

# Syntax

CLASSES = (
    *("class_declaration", "record_declaration", "enum_declaration", "interface_declaration"),
    "annotation_type_declaration",
)
OWNERS = dict.fromkeys([*CLASSES, "enum_constant"], "name")
FUNCTIONS = ("method_declaration", "constructor_declaration", "compact_constructor_declaration")
ANNOTATIONS = ("annotation", "marker_annotation")
LISTS_OF_STATEMENTS = ("block", "constructor_body", "switch_block_statement_group")
LOOPS = ("for_statement", "enhanced_for_statement", "while_statement", "do_statement")
JUMPS = ("break_statement", "continue_statement", "throw_statement")
STATEMENTS = (
    *(*LOOPS, *JUMPS, "expression_statement", "return_statement", "yield_statement"),
    *("if_statement", "assert_statement", "try_with_resources_statement"),
)
DELEGATION = "explicit_constructor_invocation"  # `super(...)` or `this(...)`
EMPTY_VALUES = {
    **dict.fromkeys(["int", "long", "short", "byte", "char", "float", "double"], "0"),
    "void": "",
    "boolean": "false",
    "String": '""',
}
EMPTY_LITERALS = {"decimal_integer_literal": "0", "string_literal": '""', "true": "false"}
# For the types of `java.util`. A raw type suits any type arguments, in any version of Java.
EMPTY_COLLECTIONS = {
    "List": "new java.util.ArrayList()",
    "Collection": "new java.util.ArrayList()",
    "Set": "new java.util.HashSet()",
    "Map": "new java.util.HashMap()",
    "Optional": "java.util.Optional.empty()",
}
IMPOSSIBLE = r"throw new (?:AssertionError|InternalError|UnsupportedOperationException)\("
# What a checked exception forces on code that only passes it on.
PASSES_AN_ERROR_ON = r"""(?x) Thread\.currentThread\(\)\.interrupt\(\); | throw\s+\w+;
    | throw\s+new\s+(?:UncheckedIO|Runtime|IllegalState)Exception\( (?:"[^"]*",\s*)? \w+ \);"""
# A class of its own, at the end of the file, is clear of the code's names and of its initialisers.
MARKS = """
final class %(class)s {
    private static final boolean[] TRIED = new boolean[%(count)d];
    static void mark(int number) {
        if (TRIED[number]) return;
        TRIED[number] = true;
        try {
            java.lang.String folder = java.lang.System.getenv("%(folder)s").toString();
            new java.io.File(folder, "%(mark)s" + number).createNewFile();
        } catch (java.lang.Exception error) { %(else)s }
    }
}
"""

# Tests

TEST_MARK = r"(?!Before|After)\w*Test|TestFactory|TestTemplate|Theory|Property"
# Annotations that make no runner or framework do anything with what they mark.
PLAIN_MARK = (
    r"Deprecated|Suppress\w+|SafeVarargs|FunctionalInterface|Nullable|No[nt][nN]ull"
    r"|VisibleForTesting|DisplayName|Nested"
)
# In production code, these too only speak to readers, compilers and analysers.
ADVISORY_MARK = (
    rf"{PLAIN_MARK}|Override|Serial|Generated|Documented|Target|Contract|API|Beta|Experimental"
    r"|Incubating|Internal|Since|InlineMe|CanIgnoreReturnValue|CheckReturnValue|CheckForNull"
    r"|Null(?:Un)?[mM]arked|\w+ByDefault|(?:Not)?ThreadSafe|Immutable|GuardedBy|Gwt\w+"
)
EXPECTED_EXCEPTION = r"\bexpected(?:Exceptions)?\s*=\s*\{?\s*(?:\w+\.)*(\w+)\.class"
# By how a test calls the library: the import that shows which it is, and a call that fails.
PLANTED = (
    ("assertThat", "org.assertj", "org.assertj.core.api.Assertions.assertThat(1).isEqualTo(2)"),
    ("assert", "org.junit.jupiter", "org.junit.jupiter.api.Assertions.assertEquals(1, 2)"),
    ("assert", "org.junit.Assert", "org.junit.Assert.assertEquals(1, 2)"),
    ("assert", "org.testng.Assert", "org.testng.Assert.assertEquals(1, 2)"),
)
MISSING_NAME = re.compile(
    r"(?:cannot find symbol|reference): \w+ (?:<[^>]*>)?(\w+)|package \S*?(\w+) does not exist"
)
MISSING_MEMBER = re.compile(
    r"symbol: (?:method|variable) (?P<name>\w+).* in (?:variable \w+ of type|class|interface) "
    r"(?P<owner>\w+)\b(?<!Test)(?<!Tests)"
)
SETS_UP_THE_PROCESS = re.compile(
    r"^static \{|\bprotected\b|\bset(?:Property|Default|Out|Err)\b|@ (?:Before|After)Suite"
)
LIBRARY = re.compile(
    r"/java/((?:org/(?:junit|opentest4j|testng|hamcrest|assertj|mockito)|junit/framework)/.*)\.java$"
)
RUNNER_NAME = r'"[\w.-]*(?i:junit|surefire|testng|gradle\.test)[\w.-]*"'
LOOKS_AROUND = r"getStackTrace|StackWalker|forName|loadClass|getPropert|getenv|getBoolean"
MAKES_COLLECTION = r"(?:\w+\.)*(?:(?:List|Set|\w*Stream|Map)\.of(?:Entries)?|asList)"
CSV_SOURCE = re.compile(r'@CsvSource\((?:"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|[^")])*+\)')

# Assertions

OPENS_CHAIN = r"assertThat\w*|then(?:ThrownBy)?"  # as in `assertThat(a).isEqualTo(b)`
# In such a chain, these only say what or how to compare.
PREPARES = r"as(?:[A-Z]\w*)?|describedAs|(?:with|using|ignoring|overriding|extracting|filtered)\w*"
SAME_MEANING = {
    "assertEqual": "assertEquals assertArrayEquals assertIterableEquals assertSame isEqualTo "
    "isSameAs containsExactly containsExactlyInAnyOrder is equalTo sameInstance",
    "assertNotEqual": "assertNotEquals assertNotSame isNotEqualTo not",
    "assertTrue": "isTrue",
    "assertFalse": "isFalse",
    "assertDefined": "isPresent",
    "assertNotNull": "isNotNull notNullValue isNotBlank",
    "assertNull": "isNull nullValue",
    "assertClose": "isCloseTo closeTo",
    "assertGreater": "isGreaterThanOrEqualTo greaterThanOrEqualTo isPositive isBetween",
    "assertLess": "isLessThanOrEqualTo lessThanOrEqualTo isNegative",
    "assertLen": "hasSize",
    "assertRaises": "assertThrows assertThrowsExactly expectThrows",
    "contains": "containsKey",
    "equals": "equalsIgnoreCase contentEquals",
    "fullmatch": "matches",
    "get": "getOrDefault",
}


def _pom(text: str) -> dict[str, Any]:
    """Sorts a pom into its version, its prose, its dependencies and its build."""
    try:
        root = ElementTree.fromstring(text.lstrip() or "<project/>")
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from error
    found: dict[str, Any] = {}
    for key, value in _pom_settings(root):
        found.setdefault(key, []).append(value)
    return {key: "\n".join(values) for key, values in found.items()}


def _pom_settings(root: ElementTree.Element) -> Iterator[tuple[str, str]]:
    group = root.findtext("{*}groupId")
    for part in root:
        if _tag(part) == "properties":
            yield from ((_property_key(_tag(each)), _says(each)) for each in part)
        elif _tag(part) == "parent":
            is_own = group in (None, part.findtext("{*}groupId"))
            version = "project.version" if is_own else "dependencies.parent"
            yield from ((version if _tag(n) == "version" else "build", _says(n)) for n in part)
        elif _tag(part) in ("dependencies", "dependencyManagement"):
            for each in part.iterfind(".//{*}dependency"):
                is_file = each.find("{*}systemPath") is not None  # it could hold anything
                yield "build" if is_file else f"dependencies.{_tag(part)}", _says(each)
        elif _tag(part) in POM_PROSE:
            yield "documentation", _says(part)
        else:
            yield "version" if _tag(part) == "version" else "build", _says(part)


def _property_key(name: str) -> str:
    if name == "revision":
        return "package.version"
    if name == "project.build.outputTimestamp":
        return "documentation"
    return f"{'dependencies' if re.fullmatch(VERSION_PROPERTY, name) else 'build'}.{name}"


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _says(element: ElementTree.Element) -> str:
    """An element's text. One that holds others is given without its layout and comments."""
    if _tag(element) in ("version", "revision"):
        return (element.text or "").strip()
    return repr([(_tag(n), len(n), n.attrib, (n.text or "").split()) for n in element.iter()])


def _gradle_file(text: str) -> dict[str, Any]:
    """Sorts a script or gradle.properties likewise. A line must be plain to be harmless."""
    found: dict[str, Any] = {}
    dependencies, build = [], []
    for line in filter(None, map(str.strip, text.split("\n"))):
        label = re.fullmatch(GRADLE_LABEL, line)
        if label and label[1] not in found:
            found[label[1]] = label[2] or label[3]
        elif re.fullmatch(rf"{GRADLE_DEPENDENCY}|\w+Version[ ]*=[ ]*[\w.'\"+-]+", line):
            dependencies.append(line)
        elif not line.startswith(("//", "# ")) or "*/" in line:
            build.append(line)
    return found | {"dependencies": dependencies, "build": build}


class Java(Language):
    name = "java"
    grammars = ("java",)

    # Files

    test_files = file_names(rf"{TEST_SETS}(?:java|resources)/.* | [^/]*Tests?\.java")
    harness_files = file_names(
        r"""pom\.xml | mvnw(?:\.cmd)? | \.mvn/.* | lombok\.config
          | [^/]*\.gradle(?:\.kts)? | gradlew(?:\.bat)? | gradle\.properties
          | gradle/(?:wrapper/.*|[^/]*\.toml) | (?:buildSrc|build-logic)/.*
          | junit-platform\.properties | testng[^/]*\.xml | mockito-extensions/.*
          | META-INF/services/org\.(?:junit|testng|apache\.maven\.surefire)\.[^/]*"""
    )
    project_files = ("pom.xml", *GRADLE_FILES)
    manifests: Mapping[str, Manifest] = {
        "pom.xml": Manifest(_pom, BUILD, dependency_keys="dependencies"),
        **dict.fromkeys(
            ("build.gradle", "build.gradle.kts", "gradle.properties"),
            Manifest(_gradle_file, BUILD, dependency_keys="dependencies"),
        ),
        "libs.versions.toml": Manifest(
            tomllib.loads, r"plugins", dependency_keys=r"versions|libraries|bundles"
        ),
    }
    dependency_files = file_names(
        r"""pom\.xml | build\.gradle(?:\.kts)? | gradle\.(?:properties|lockfile)
          | libs\.versions\.toml"""
    )
    version_files = r"Version\w*\.java$"
    script_suffixes = ("mvnw", "gradlew")
    production_folder = (
        rf"(?!(?:.*/)?{TEST_SETS}(?:.*/)?src/main/)((?:.*?/)??src)/main/(?:java|kotlin|resources)/"
    )
    # Frameworks find these by convention. Translations, licences and logging are left out.
    resource_files = (
        r"(?:^|/)src/main/resources/"
        r"(?!.*_[a-z]{2}(?:_[A-Z]{2})?\.properties$|log\w*[.-]|META-INF/(?!services/))"
    )

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        """A Makefile's `test` knows the project's own flags."""
        if has_make_test(read):
            return None
        if "pom.xml" in paths:
            return f"{'./mvnw' if 'mvnw' in paths else 'mvn'} -B test"
        if any(name in paths for name in GRADLE_FILES):
            return f"{'./gradlew' if 'gradlew' in paths else 'gradle'} test"
        return None

    def shadows(self, path: str, paths: Collection[str]) -> str | None:
        """The tests' classes and resources come first on the class path, and libraries last."""
        real = re.sub(rf"(?:^|(?<=/)){TEST_SETS}", "src/main/", path, count=1)
        is_twin = real != path and real in paths and re.search("/(?:java|resources)/", real)
        if is_twin and not path.endswith("-info.java"):
            return real
        library = LIBRARY.search(path)
        if not library or "src/" not in path:
            return None
        # The library's own repository has more of it.
        is_own = sum(dirname(each) == dirname(path) for each in paths) > 3
        return None if is_own else library[1].replace("/", ".")

    # Functions and values

    function_kinds = FUNCTIONS
    value_kinds: Mapping[str, tuple[str, str]] = {
        "variable_declarator": ("name", "value"),
        "assignment_expression": ("left", "right"),
        "enum_constant": ("name", "arguments"),
    }
    descriptive_name = "serialVersionUID"
    annotation_kinds = frozenset({"final"})
    idle_statement = re.compile(rf"return;|{IMPOSSIBLE}.*", re.DOTALL)

    def as_function(self, node: Node) -> Function | None:
        return named_function(node, field_text(node, "name"), owner_names(node.ancestors(), OWNERS))

    def needs_test(self, tree: Tree, function: Function) -> bool:
        """Java demands a constructor that only hands its parameters to its superclass."""
        steps = statements(function.body)
        if [step.kind() for step in steps] != [DELEGATION]:
            return super().needs_test(tree, function)
        is_forced = re.fullmatch(r"super\((?:[a-z]\w*,?)*\);", compact(steps[0]))
        return not is_forced and _with_empty_arguments(tree, function) != steps[0].text()

    def declarations(self, tree: Tree) -> list[Node]:
        """Annotations and enum constants, which have no statement that a marker could watch."""
        return [*(mark for mark, _ in self.decorators(tree)), *tree.find("enum_constant")]

    def decorators(self, tree: Tree) -> Iterator[tuple[Node, Node]]:
        for mark in tree.find(*ANNOTATIONS):
            is_advice = re.fullmatch(ADVISORY_MARK, last_name(field_text(mark, "name")))
            is_local = enclosing(mark, "block", "constructor_body")
            if parent_kind(mark) == "modifiers" and not (is_advice or is_local):
                yield mark, mark.ancestors()[1]

    # Tests

    test_kinds = ("method_declaration",)
    inherits_tests = True

    def as_test(self, node: Node) -> Test | None:
        body = node.field("body") if node.kind() in self.test_kinds else None
        if body is None:
            return None
        marks = _annotations(node)
        if any(re.fullmatch(TEST_MARK, name) for name in marks) or _is_unmarked_test(node):
            return Test(field_text(node, "name"), [node], body)
        return None

    def as_group(self, node: Node) -> Group | None:
        """A class within another is only a helper, unless it holds tests."""
        body = node.field("body")
        if not body or node.kind() not in ("class_declaration", "interface_declaration"):
            return None
        if parent_kind(node) != "program" and not re.search(rf"@(?:{TEST_MARK})\b", node.text()):
            return None
        parents = [*node.field_children("superclass"), *node.field_children("interfaces")]
        return Group([*_telling_annotations(node), *parents], body)

    # The statements around tests

    import_kinds = ("import_declaration", "package_declaration")
    import_words = frozenset({"import", "static", "package"})
    missing_name = MISSING_NAME
    missing_member = MISSING_MEMBER

    def defined_name(self, statement: Node) -> str:
        declarators = statement.field_children("declarator")
        if statement.kind() in (*FUNCTIONS, *CLASSES):
            return field_text(statement, "name")
        return field_text(declarators[0], "name") if len(declarators) == 1 else ""

    def is_hook(self, name: str, statement: Node) -> bool:
        is_constructor = statement.kind() == "constructor_declaration"
        marks = {last_name(field_text(each, "name")) for each in _telling_annotations(statement)}
        is_marked = bool(marks - {"DataProvider"})
        return is_constructor or is_marked or name in ("setUp", "tearDown", "suite", "runTest")

    def affects_other_files(self, statement: str) -> bool:
        """A module's tests share one process, and a class may inherit from one in another file."""
        return bool(SETS_UP_THE_PROCESS.search(statement))

    # Edits. javac takes no `if (true)` or `if (false)` to make code unreachable.

    def emptied(self, tree: Tree, value: Node) -> str | None:
        declaration = value.ancestors()[1]
        return _empty_value(tree, declaration) if declaration.field("declarator") else None

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        node, body = function.node, function.body
        if node.kind() == "method_declaration":
            return after_brace(body, _early_return(tree, node))
        if node.kind() == "compact_constructor_declaration":  # it may not return
            return instead_of(body, f"{{ if (false) {body.text()} }}")
        steps = statements(body)
        fields = "".join(f"this.{name} = {value}; " for name, value in _finals_set_by(tree, node))
        leave = f"if (true) {{ {fields}return; }}"
        if not steps or steps[0].kind() != DELEGATION:
            return after_brace(body, leave)
        if len(steps) == 1:
            return instead_of(steps[0], _with_empty_arguments(tree, function))
        return _after(steps[0], leave)

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        """A library is called by its full name, which no method of the tests can hide."""
        if self.demanded_failure(test.nodes):
            return after_brace(test.body, "if (true) return;")
        calls = (
            call
            for style, library, call in PLANTED
            if style in test.body.text() and library in _imports(tree.root)
        )
        is_obscured = re.search(r"\borg\b(?!\.)", tree.text)  # by a variable of that name
        failure = None if is_obscured else next(calls, None)
        return after_brace(test.body, f"{failure or _throw('planted')};")

    # Statements

    statement_kinds = (*STATEMENTS, "local_variable_declaration", "switch_expression", DELEGATION)
    nested_kinds = frozenset(
        {
            *(*STATEMENTS, "block", "switch_block", "class_body", "else"),
            *("try_statement", "catch_clause", "finally_clause"),
        }
    )
    jump_kinds = JUMPS
    arid_call = (
        rf"{Language.arid_call}|System\.err\.|\w+\.(?:printStackTrace|ensureCapacity|(?:un)?lock)\("
    )
    platform_test = r'"(?:os\.(?:name|arch)|java\.\w*\.?version)"|File\.separator|(?i:is_?windows)'

    def counts(self, statement: Node) -> bool:
        kind = statement.kind()
        if kind == "local_variable_declaration":
            has_value = any(each.field("value") for each in statement.field_children("declarator"))
            return has_value and parent_kind(statement) in LISTS_OF_STATEMENTS
        if kind == "switch_expression":
            return _is_statement(statement)
        is_endless = kind in LOOPS and compact(statement.field("condition")) in ("(true)", "true")
        return not is_endless

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        text = statement.text()
        outer = statement.ancestors()
        if re.match(rf"{IMPOSSIBLE}|assert false\b", text) or any(map(_is_main, outer)):
            return True
        if parent_kind(outer[0]) == "catch_clause":
            return all(re.fullmatch(PASSES_AN_ERROR_ON, n.text()) for n in statements(outer[0]))
        arms = (each for each in outer[:2] if each.kind() in self.kinds.arms)
        is_demanded = any(each.text().startswith("default") for each in arms)
        if is_demanded and text.startswith("throw new IllegalStateException"):
            return True
        return super().cannot_run(tree, statement)

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        return _preceded(statement, f"{_throw('reached')};")

    def marker(self, tree: Tree, statement: Node, number: int, insist: bool) -> list[Edit]:
        return _preceded(statement, f"{_marks_class(tree)}.mark({number});")

    def marker_support(self, tree: Tree, numbers: list[int], insist: bool) -> list[Edit]:
        parts = {"class": _marks_class(tree), "count": max(numbers) + 1, "mark": MARK}
        parts["folder"] = MARKS_FOLDER
        parts["else"] = "java.lang.Runtime.getRuntime().halt(1);" if insist else ""
        return [(len(tree.text), len(tree.text), MARKS % parts)]

    def negate(self, condition: Node) -> Edit | None:
        """Not what a `switch` looks at, nor a pattern whose variable would go out of scope."""
        tests = find_kinds("java", condition, ["instanceof_expression"])
        binds = any(each.field("name") or each.field("pattern") for each in tests)
        is_subject = parent_kind(condition) == "switch_expression"
        return None if binds or is_subject else super().negate(condition)

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        """What the statement does stays in the file, or a `catch` might have nothing to catch."""
        kind, text = statement.kind(), statement.text()
        if kind in ANNOTATIONS:
            return instead_of(statement, "\n" * text.count("\n"))
        if kind == "enum_constant":
            return _without_literals(statement.field("arguments"))
        owner = enclosing(statement, *self.kinds.functions)
        gives_value = owner is not None and field_text(owner, "type") not in ("", "void")
        if kind in ("return_statement", "throw_statement") and owner and gives_value:
            leave = _early_return(tree, owner)
            is_idle = leave.endswith(text) or text == "return null;"
            if is_idle or not _may_return(statement):
                return None
            return instead_of(statement, f"{{ {leave} {text} }}")
        given = _first_value(tree, statement)
        if given:
            value, empty = given
            is_idle = value.text() in (empty, "null") or value.kind() == "array_initializer"
            return None if is_idle else before(value, f"true ? {empty} : ")
        can_go = kind in ("expression_statement", "enhanced_for_statement", *JUMPS)
        if (can_go or text == "return;") and parent_kind(statement) != "labeled_statement":
            dropped = instead_of(statement, f"{{ if (false) {text} }}")
            return dropped if _may_return(statement) else None
        return None

    # Expressions

    kinds = Kinds(
        comments=("line_comment", "block_comment"),
        texts=("string_literal", "character_literal"),
        numbers=(
            *("decimal_integer_literal", "hex_integer_literal", "binary_integer_literal"),
            *("octal_integer_literal", "decimal_floating_point_literal"),
        ),
        # Java writes a list as the arguments of a call such as `List.of`.
        lists=("array_initializer", "element_value_array_initializer", "argument_list"),
        lookups=("array_access",),
        calls=("method_invocation", "object_creation_expression"),
        blocks=("block", "constructor_body", "program"),
        switches=("switch_expression",),
        arms=("switch_rule", "switch_block_statement_group"),
        loops=("for_statement", "enhanced_for_statement", "while_statement"),
        iterations=("enhanced_for_statement",),
        named_functions=FUNCTIONS,
        classes=CLASSES,
        imports=("import_declaration",),
    )
    receiver_field = "object"
    target_fields = ("name", "type")
    synonyms: Mapping[str, str] = {
        name: verb for verb, names in SAME_MEANING.items() for name in names.split()
    }
    number_suffix = r"[lLfFdD]"

    def legible(self, text: str) -> str:
        """The rows of a `@CsvSource` become the lists of values that they stand for."""
        return CSV_SOURCE.sub(lambda found: _as_table(found[0]), text)

    def target(self, call: Node) -> Node | None:
        """Without the types in `new A<B>()`."""
        node = super().target(call)
        return statements(node)[0] if node and node.kind() == "generic_type" else node

    def chain(self, call: Node) -> Iterator[Node]:
        """Each link of a fluent assertion stands alone, whatever comes between."""
        opener = self._opener(call)
        if opener is None:
            return super().chain(call)
        return filter(None, [self.target(call), self.target(opener)])

    def value_of(self, step: Node) -> Node:
        is_yield = step.kind() == "yield_statement"
        return self.bare(statements(step)[0]) if is_yield else super().value_of(step)

    def arm(self, arm: Node) -> tuple[list[Node], list[Node]]:
        """A label with no statements falls through to the next."""
        parts = statements(arm)
        labels = [each for each in parts if each.kind() == "switch_label"]
        body = parts[len(labels) :]
        later = (each for each in arm.next_all() if each.kind() == arm.kind())
        body = body or next(filter(None, (statements(each)[1:] for each in later)), [])
        patterns = [each for label in labels for each in statements(label)]
        return [statements(n)[0] if n.kind() == "guard" else n for n in patterns], body

    def number(self, text: str) -> Constant:
        """The last digit of a hexadecimal number may look like a suffix."""
        if re.fullmatch(r"0[xX][\da-fA-F][\da-fA-F_]{0,30}[lL]?", text):
            return float(int(text.replace("_", "").rstrip("lL"), 16))
        return super().number(text)

    def members(self, tree: Tree, collection: Node) -> list[Node]:
        for found in tree.find(*self.kinds.lists, within=collection):
            call = found.parent() or found
            if found.kind() != "argument_list" or self._makes_collection(call):
                is_map = call.kind() == "method_invocation" and "Map.of" in self.callee(call)
                return statements(found)[:: 2 if is_map else 1]
        return []

    def rows(self, tree: Tree, table: Node) -> Iterator[Row]:
        """Those of `Map.of` and `Map.entry`, and what is `put` into the map anywhere."""
        name = compact(self.sides(self.holder_of(table))[0]) or table.text()
        inside = tree.find("method_invocation", within=table)
        for call in tree.find("method_invocation") if f"{name}.put(" in tree.text else inside:
            callee, given = self.callee(call), self.arguments(call)
            is_row = call in inside and re.search(r"Map\.of$|\b(?:entry|put)$", callee)
            if is_row or callee == f"{name}.put":
                yield from zip(given[::2], given[::2], given[1::2], strict=False)

    def holder_of(self, value: Node) -> Node:
        holder = super().holder_of(value)
        is_maker = holder.kind() == "array_creation_expression" or (
            value.kind() == "argument_list" and self._makes_collection(holder)
        )
        return super().holder_of(holder) if is_maker else holder

    def _makes_collection(self, call: Node) -> bool:
        is_call = call.kind() == "method_invocation"
        return is_call and bool(re.fullmatch(MAKES_COLLECTION, self.callee(call)))

    def overrides(self, definition: Node) -> bool:
        return "Override" in _annotations(definition)

    # Idioms

    plain_names = r"of|ofEntries|asList|valueOf|List|Set|Map|Arrays|Optional|Integer|BigDecimal"
    length = r".*\.(?:length|size)(?:\(\))?"
    from_outside = r"\b[a-z]"  # a field needs no `this`
    broad_errors = frozenset({"Exception", "RuntimeException", "Throwable", "Error"})
    nothing = r"continue|(?:return)?(?:null)?|\w+\.printStackTrace\(\)"
    finalizers = ("finalize",)
    surroundings = rf"{Language.surroundings}|getProperty|getBoolean|forName"
    stack = r"getStackTrace|StackWalker"
    exits = r"(?:java\.lang\.)?System\.exit|Runtime\.getRuntime\(\)\.(?:exit|halt)"
    conversion = r"compareTo"
    conventional_names = (
        r"main|toString|equals|hashCode|compareTo|compare|clone|close|finalize|iterator|run|call"
        r"|(?:read|write)(?:Object|External)|readResolve|writeReplace"
    )

    def runs_unasked(self, tree: Tree, function: Node) -> bool:
        return "addShutdownHook" in function.text() and not _is_main(function)

    def verdicts(self, function: Node, results: list[Node]) -> list[Node]:
        """A check of the other's type is no comparison, if the class has anything to compare."""
        if field_text(function, "name") == "compareTo":
            return results if all(each.text() == "0" for each in results) else []
        fields = (each for each in function.ancestors()[0].children() if each.field("declarator"))
        if all("static" in _modifiers(each) for each in fields):
            return results
        return [each for each in results if not _refuses_other_types(each)]

    def is_called_unnamed(self, name: str, definition: Node) -> bool:
        is_marked = bool(_telling_annotations(definition))
        return is_marked or super().is_called_unnamed(name, definition)

    def is_private(self, name: str, definition: Node) -> bool:
        return "private" in _modifiers(definition)

    # Test libraries

    assertion = rf"{Language.assertion}|^then(?:ThrownBy)?\.|(?:^|\.)shouldHave"
    subject_first = NEVER  # `asserted` finds the subject
    assertion_errors = frozenset(
        {"AssertionError", "AssertionFailedError", "ComparisonFailure", "Error", "Throwable"}
    )
    broad_errors_hide_assertions = False
    blur = r".*\.(?:size\(\)|length(?:\(\))?|getClass\(\))$|Math\.round\("
    builds_object = r"new |[A-Z]\w*\.(?:of|valueOf|from|parse|create|builder|get)|.*\.hashCode\("
    truism = r"\.(?:size\(\)|length(?:\(\))?)>=0\)?;?$"
    other_ways_to_fail = rf"\bthrow\b|{EXPECTED_EXCEPTION}|@Timeout|\btime[oO]ut\s*="
    expects_failure = rf"{Language.expects_failure}|Exception"
    failure_name = "exception"
    group_head = NEVER  # a class's first line may be an annotation
    setup_names = frozenset({"setUp", "setup", "init", "before", "beforeEach"})
    file_readers = ("readString", "readAllLines", "readAllBytes", "lines", "FileReader")
    looped_name = r"\bfor\s*\([^;:\n]{1,80}:\s*(\w+)"

    def links(self, call: Node) -> list[Node]:
        if self._opener(call) is None:
            given = self.arguments(call)
            is_unfinished = re.fullmatch(OPENS_CHAIN, self.called(call)) and len(given) < 2
            is_bundle = self.called(call) == "assertAll" and "->" in call.text()
            return [] if is_unfinished or is_bundle else [call]
        found = []
        while not re.fullmatch(OPENS_CHAIN, self.called(call)):
            found.append(call)
            call = self.receiver(call)[0]
        if self.called(call).endswith("Exception") or "ExceptionOf" in self.called(call):
            return found
        return [each for each in found if not re.fullmatch(PREPARES, self.called(each))]

    def asserted(self, call: Node) -> tuple[str, list[Node]]:
        verb, given = self.verb(call), self.arguments(call)
        opener = self._opener(call)
        if opener:
            is_type = "ThrownBy" in self.called(opener) and verb.endswith("InstanceOf")
            if is_type or verb == "isThrownBy":
                return "assertRaises", _types([*self.arguments(opener), *given])
            return verb, [*self.arguments(opener)[:1], *given]
        if verb == "assertThat" and len(given) > 1:
            return self._matched(*given[-2:])
        if verb == "assertRaises":
            return verb, _types(given)
        if verb in ("assertTrue", "assertFalse", "assertNull", "assertNotNull"):
            return verb, given[-1:] if given[1:] and _puts_message_first(call) else given[:1]
        if verb in ("assertEqual", "assertNotEqual") and self.called(call).startswith("assert"):
            return self._compared(call, verb, given)
        return verb, given

    def _opener(self, call: Node) -> Node | None:
        """The `assertThat(a)` that this call is chained to."""
        link = call.field("object")
        while link and link.kind() == "method_invocation":
            if re.fullmatch(OPENS_CHAIN, self.called(link)):
                return link
            link = link.field("object")
        return None

    def _matched(self, subject: Node, matcher: Node) -> tuple[str, list[Node]]:
        """Hamcrest's `assertThat(a, is(b))`."""
        given = self.arguments(matcher)
        is_wrapper = self.called(matcher) == "is" and given and self.called(given[0])
        if is_wrapper and not (given[0].field("object") or given[0].field("type")):
            return self._matched(subject, given[0])
        return self.verb(matcher) or "assertMatches", [subject, *given]

    def _compared(self, call: Node, verb: str, given: list[Node]) -> tuple[str, list[Node]]:
        """The two values, with any tolerance and without any message."""
        extra = given[2:]
        if extra and (extra[1:] or not _is_tolerance(given[0], extra[0])):
            given = given[1:] if _puts_message_first(call) else given[:-1]
        if "org.testng.Assert" not in _imports(call.get_root().root()):
            given[:2] = given[1::-1]
        return "assertClose" if given[2:] and verb == "assertEqual" else verb, given

    def demanded_failure(self, test: list[Node]) -> int:
        marks = " ".join(each.text() for each in _annotations(test[-1]).values())
        found = re.search(EXPECTED_EXCEPTION, marks)
        return (1 if found[1] in self.broad_errors else 2) if found else 0

    def set_up_for(self, test: Node) -> list[Node]:
        return _providers(test)

    def takes_cases(self, holder: Node, table: Node) -> bool:
        """Also an annotation's list, and the one that a provider of cases returns."""
        if holder.kind() == "return_statement":
            method = enclosing(holder, *FUNCTIONS) or holder
            return bool(re.search(r"Arguments|Object\[\]|Stream<", field_text(method, "type")))
        is_listed = table.kind() == "element_value_array_initializer"
        annotation = enclosing(table, "annotation") if is_listed else None
        is_source = annotation is not None and "Source" in field_text(annotation, "name")
        return is_source or super().takes_cases(holder, table)

    def mocked_by(self, call: Node, imported: Imported) -> Iterable[str]:
        """Only if the tests call it on the mock itself, since its owner may have a namesake."""
        stubbed = self._stubbed(call)
        scope = enclosing(call, *FUNCTIONS) if stubbed else None
        if scope is None:
            return
        code = compact(scope if self.as_test(scope) else scope.parent())
        if re.search(rf"(?<!when\()(?<!given\()(?<!->)(?<!\.){re.escape(stubbed)}\(", code):
            yield last_name(stubbed)

    def _stubbed(self, call: Node) -> str:
        """The `a.f` of Mockito's `when(a.f())`, `when(() -> a.f())` or `doReturn().when(a).f()`."""
        for owner in self.receiver(call):
            if self.called(owner) == "when" and re.match(r"(?:Mockito\.)?do[A-Z]", owner.text()):
                return f"{compact(owner.field('arguments'))[1:-1]}.{self.called(call)}"
        for given in self.arguments(call)[:1] if self.called(call) in ("when", "given") else ():
            inner = given.field("body") or given
            if inner.kind() == "method_reference":
                return compact(inner).replace("::", ".")
            if inner.kind() == "method_invocation":
                return self.callee(inner)
        return ""

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        texts = tree.find("string_literal") if re.search(LOOKS_AROUND, tree.text) else []
        return (each for each in texts if re.fullmatch(RUNNER_NAME, each.text()))

    def redefinitions(self, tree: Tree) -> Iterable[tuple[Node, str]]:
        """A method hides every import of its name. One that can fail is only a helper."""
        for method in tree.find("method_declaration"):
            name, body = field_text(method, "name"), field_text(method, "body")
            is_standard = re.fullmatch(r"assert(?:Not)?(?:Equals|True|False|Null|Throws)", name)
            if is_standard and body and not re.search(r"(?i)assert|fail|throw", body):
                yield method, name


# Definitions


def _modifiers(definition: Node) -> list[str]:
    first = definition.child(0)
    return [n.text() for n in first.children()] if first and first.kind() == "modifiers" else []


def _annotations(definition: Node) -> dict[str, Node]:
    """By their names, without any package."""
    first = definition.child(0)
    found = first.children() if first and first.kind() == "modifiers" else []
    return {last_name(field_text(n, "name")): n for n in found if n.kind() in ANNOTATIONS}


def _telling_annotations(definition: Node) -> list[Node]:
    found = _annotations(definition).items()
    return [node for name, node in found if not re.fullmatch(PLAIN_MARK, name)]


def _imports(root: Node) -> str:
    return "".join(each.text() for each in root.children() if each.kind() == "import_declaration")


def _is_main(node: Node) -> bool:
    return field_text(node, "name") == "main" and "static" in _modifiers(node)


def _is_unmarked_test(method: Node) -> bool:
    """One of JUnit 3, or of a class that TestNG's `@Test` marks as a whole."""
    modifiers = _modifiers(method)
    if "public" not in modifiers or "static" in modifiers or field_text(method, "type") != "void":
        return False
    owner = enclosing(method, *CLASSES) or method
    if "Test" in _annotations(owner):
        return not _telling_annotations(method)
    is_named_so = field_text(method, "name").startswith("test")
    is_plain = is_named_so and not statements(method.field("parameters"))
    return is_plain and bool(owner.field("superclass")) and "@Test" not in owner.text()


def _providers(test: Node) -> list[Node]:
    """The methods and fields beside a test that its annotations name as the source of its cases."""
    marks = _annotations(test)
    sources = [marks[name].text() for name in ("MethodSource", "FieldSource") if name in marks]
    sources += re.findall(r'dataProvider\s*=\s*("[^"]*")', "".join(_modifiers(test)))
    if not sources:
        return []
    names = set(re.findall(r'(\w+)"', "".join(sources))) or {field_text(test, "name")}
    return [
        member
        for member in test.ancestors()[0].named_children()
        if member != test
        and names.intersection(
            [field_text(member.field("declarator") or member, "name"), *_provider_names(member)]
        )
    ]


def _provider_names(member: Node) -> list[str]:
    mark = _annotations(member).get("DataProvider")
    return re.findall(r'"(\w+)"', mark.text()) if mark else []


# Edits


def _throw(message: str) -> str:
    return f'if (true) throw new AssertionError("{message}")'


def _after(node: Node, code: str) -> Edit:
    return span(node)[1], span(node)[1], f" {code}"


def _marks_class(tree: Tree) -> str:
    return "SignoffMarks_" + "_".join(words(basename(tree.path)))


def _empty_value(tree: Tree, declaration: Node) -> str:
    """The neutral value of the type that a method, field, variable or parameter declares."""
    declarator = declaration.field("declarator") or declaration
    written = field_text(declaration, "type")
    if declarator.field("dimensions") or written.endswith("]"):
        return "null"
    name = written.partition("<")[0].strip()
    if name in EMPTY_COLLECTIONS and re.search(rf"import java\.util\.(?:{name}|\*);", tree.text):
        return EMPTY_COLLECTIONS[name]
    return EMPTY_VALUES.get(name, "null")


def _early_return(tree: Tree, method: Node) -> str:
    """A builder's method still gives its builder, or any chain of calls would notice."""
    is_fluent = [step.text() for step in statements(method.field("body"))[-1:]] == ["return this;"]
    value = "this" if is_fluent else _empty_value(tree, method)
    return f"if (true) return {value};" if value else "if (true) return;"


def _fields(member: Node) -> Iterator[tuple[Node, Node]]:
    """The declaration and the declarator of each field beside a member, or of each component."""
    body, owner = member.parent() or member, enclosing(member, *CLASSES) or member
    if owner.kind() == "record_declaration":
        yield from ((each, each) for each in statements(owner.field("parameters")))
    for declaration in body.children():
        yield from ((declaration, each) for each in declaration.field_children("declarator"))


def _finals_set_by(tree: Tree, member: Node) -> Iterator[tuple[str, str]]:
    """The fields that a constructor or an initialiser must assign, each with a neutral value."""
    assignments = tree.find("assignment_expression", within=member)
    assigned = {compact(each.field("left")).removeprefix("this.") for each in assignments}
    for declaration, declarator in _fields(member):
        name = field_text(declarator, "name")
        is_final = declaration == declarator or "final" in _modifiers(declaration)
        if name in assigned and is_final and not declarator.field("value"):
            yield name, _empty_value(tree, declaration)


def _with_empty_arguments(tree: Tree, constructor: Function) -> str:
    """Its `this(...)` or `super(...)`, with neutral values for its parameters and literals."""
    call = statements(constructor.body)[0]
    parameters = {field_text(each, "name"): each for each in statements(constructor.parameters)}
    text, start = call.text(), span(call)[0]
    for node in reversed(statements(call.field("arguments"))):
        parameter = parameters.get(node.text())
        empty = EMPTY_LITERALS.get(node.kind())
        if parameter:  # its type picks the same overload
            empty = f"true ? {_empty_value(tree, parameter)} : {node.text()}"
        if empty and "\n" not in node.text() and not re.fullmatch(r"\d+[lL]", node.text()):
            text = text[: span(node)[0] - start] + empty + text[span(node)[1] - start :]
    return text


def _without_literals(arguments: Node | None) -> Edit | None:
    """Neutral values for the literals in a list. Each stays behind, to keep its type."""
    if arguments is None:
        return None
    given = [each.text() for each in statements(arguments)]
    emptied = [
        f"true ? {empty} : {each.text()}"
        if (empty := EMPTY_LITERALS.get(each.kind())) and each.text() != empty
        else each.text()
        for each in statements(arguments)
    ]
    return None if emptied == given else instead_of(arguments, f"({', '.join(emptied)})")


def _first_value(tree: Tree, statement: Node) -> tuple[Node, str] | None:
    """A value that a variable cannot be left without, and the neutral one of its type."""
    declarator = statement.field("declarator")
    if declarator:
        value = declarator.field("value")
        is_typed = field_text(statement, "type") != "var"
        return (value, _empty_value(tree, statement)) if value and is_typed else None
    assignment = statement.child(0) or statement
    if statement.kind() != "expression_statement" or field_text(assignment, "operator") != "=":
        return None
    name, value = compact(assignment.field("left")), assignment.field("right")
    blanks = {
        field_text(declarator, "name"): _empty_value(tree, declaration)
        for block in reversed(statement.ancestors())
        for declaration in block.children()
        if declaration.kind() == "local_variable_declaration"
        for declarator in declaration.field_children("declarator")
        if not declarator.field("value")
    }
    if member := enclosing(statement, "constructor_declaration", "static_initializer"):
        for field, empty in _finals_set_by(tree, member):
            blanks |= {field: empty, f"this.{field}": empty}
    return (value, blanks[name]) if value and name in blanks else None


def _is_statement(switch: Node) -> bool:
    """Whether a `switch` stands by itself, and gives no value."""
    holder = switch.parent() or switch
    if holder.kind() == "expression_statement":
        return parent_kind(holder) != "switch_rule"
    is_body = holder.kind() in (*LOOPS, "if_statement") and not is_field(switch, "value")
    return is_body or holder.kind() in (*LISTS_OF_STATEMENTS, "labeled_statement")


def _may_return(statement: Node) -> bool:
    """No jump may leave a `switch` that gives a value, and each of its arms must give one."""
    for outer in statement.ancestors():
        if outer.kind() in (*FUNCTIONS, "lambda_expression"):
            break
        if outer.kind() == "switch_expression" and not _is_statement(outer):
            return False
    return True


def _preceded(statement: Node, code: str) -> list[Edit]:
    if statement.kind() == DELEGATION:  # nothing may come before it
        return [_after(statement, code)]
    while parent_kind(statement) == "labeled_statement":
        statement = statement.ancestors()[0]
    if parent_kind(statement) in LISTS_OF_STATEMENTS:
        return [before(statement, f"{code} ")]
    is_arm = parent_kind(statement) == "switch_rule" and statement.kind() == "expression_statement"
    switch = enclosing(statement, "switch_expression") if is_arm else None
    prefix = "yield " if switch and not _is_statement(switch) else ""
    return around(statement, f"{{ {code} {prefix}", " }")


# Inspection


def _as_table(annotation: str) -> str:
    """A `@CsvSource` with a list of values in the place of each row."""
    chosen = re.search(r"""delimiter\w*\s*=\s*["']([^"']+)""", annotation)
    delimiter = chosen[1] if chosen else ","

    def row(text: str) -> str:
        cells = (re.sub(r'["\\]', "", cell).strip().strip("'") for cell in text.split(delimiter))
        values = (c if re.fullmatch(r"-?\d+(?:\.\d+)?", c) else f'"{c}"' for c in cells)
        return f"{{{', '.join(values)}}}"

    def rows(found: re.Match[str]) -> str:
        if found[1] is None:
            return row(found[0][1:-1])
        lines = (line.strip() for line in found[1].split("\n"))
        return "{{{}}}".format("\n".join(f"{row(n)}," if n[:1] not in "#" else "" for n in lines))

    return re.sub(r'"""((?s:.*?))"""|"(?:\\.|[^"\\\n])*"', rows, annotation)


def _types(given: list[Node]) -> list[Node]:
    """The `A` of each `A.class`."""
    return [statements(each)[0] for each in given if each.kind() == "class_literal"]


def _puts_message_first(call: Node) -> bool:
    """JUnit 3 and 4 do. JUnit 5 and TestNG put it last."""
    imports = _imports(call.get_root().root())
    return not re.search(r"jupiter\.api\.(?:Assertions|\*)|org\.testng\.Assert\b", imports)


def _is_tolerance(first: Node, third: Node) -> bool:
    """Whether three arguments end in a tolerance, or else hold a message."""
    if "string" in first.kind() or first.text().startswith('"'):
        return False
    is_named_so = re.search(r"(?i)delta|eps|tol|precision", third.text()) and third.is_leaf()
    is_message = re.search(r'(?i)message|msg|"', first.text()) and not first.field("arguments")
    return bool(is_named_so or (third.text()[:1] in "0123456789." and not is_message))


def _refuses_other_types(result: Node) -> bool:
    branch = enclosing(result, "if_statement")
    if branch is None or result.text() != "false":
        return False
    terms = compact(branch.field("condition")).split("||")
    return all(re.search(r"instanceof|getClass\(\)|^\(?\w+==null", term) for term in terms)
