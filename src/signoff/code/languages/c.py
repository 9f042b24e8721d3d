"""C and C++, with CTest and GoogleTest. They are read with no preprocessor."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, pairwise

from msgspec import Struct

from signoff.code.languages import cmake
from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Read,
    Test,
    after_brace,
    file_names,
    owner_names,
)
from signoff.code.languages.protocols import NEVER
from signoff.code.languages.protocols.expressions import Constant, Kinds
from signoff.code.languages.protocols.idioms import Catch, Imported
from signoff.code.languages.protocols.statements import MARK, MARKS_FOLDER
from signoff.code.syntax import (
    NAMES,
    Edit,
    Node,
    Span,
    Tree,
    around,
    before,
    compact,
    enclosing,
    field_text,
    is_field,
    last_name,
    line_of,
    parent_kind,
    span,
    statements,
    tokens,
    words,
)

# Builds

SUFFIX = r"\.(?:c|cc|cpp|cxx)"
QUOTED = r"[`'\u2018](?:[\w:]*::|struct |class )?(\w+)"
MISSING_NAME = re.compile(
    rf"{QUOTED}['\u2019] (?:was not declared|undeclared|has not been declared|does not name a type"
    r"|is not a member of|in namespace)"
    r"|(?:undefined reference to|declaration of function|undeclared (?:identifier|function)"
    rf"|unknown type name|no member named) {QUOTED}"
    r"|undefined symbol: (\w+)|(\w+)\.h\w*'?(?:: No such file| file not found)"
)

# Syntax

JUMPS = ("break_statement", "continue_statement", "goto_statement", "throw_statement")
LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
DROPPABLE = ("expression_statement", "switch_statement", *JUMPS, *LOOPS)
CLASSES = ("class_specifier", "struct_specifier", "union_specifier")
TEXT_OR_COMMENT = re.compile(
    r"""//(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) | R"(\w{0,16})\(.*?\)\1"
      | "(?:\\.|[^"\\\n])*" | (?<![0-9])'(?:\\.|[^'\\\n]){1,10}'""",
    re.VERBOSE | re.DOTALL,
)
DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:\\\n|[^\n])*")
ONLY_FOR_CPP = re.compile(
    r"(?m)^# *if.*\b__cplusplus\b.*\s*(?:extern\s*\{|\})\s*^# *endif"  # once its "C" is blank
)
INCLUDE_GUARD = re.compile(r"\A\s*(# *ifndef +(\w+)\s*# *define +\2\b.*)(?s:.*)(# *endif)\s*\Z")
MACRO = r"\b(?:_*[A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{3,})\b"
BRACKETS = r"\((?:[^()]|\([^()]*\))*\)"
SCOPE = re.compile(r"(?:\b(?:namespace|class|struct|union)\b[^()]*|\bextern\s*)\Z")
SPECIFIERS = r"static|inline|extern|const|volatile|virtual|explicit|constexpr|friend|typedef"
# In the head of a declaration, the first group of each is a macro that stands for an attribute.
ATTRIBUTES = (
    rf"\b(?:class|struct)\s+({MACRO}(?:{BRACKETS})?)\s+(?!final\b)\w+\s*(?:final\s*)?(?::|\{{)",
    rf"\)\s*(?:(?:const|override)\s+)*((?:{MACRO}(?:{BRACKETS})?\s*)+)[;{{]",
    rf"\w[\s*&>]+[a-z]\w*\s+({MACRO}{BRACKETS})\s*[;=]",
    rf"\A\s*({MACRO})[ \t]*\n\s*(?:\n|\}}|\Z|(?:namespace|template|class|typedef|public)\b)",
)
BEFORE_A_FUNCTION = re.compile(
    r"((?:\w+(?:::\w+)*(?:<[^()]*>)?[\s*&]+)+)[\w:~]+(?:<[^()]*>::\w+)?\s*\("
)
# A macro that is given the result's type, as in `API(char *) name(void)`.
AROUND_A_TYPE = re.compile(rf"\s*(?:extern\s+)?({MACRO}\()[\w\s*&:]+(\))\s*\w+\s*\(")
MAX_HEAD = 600
CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef")
DEFINES = ("preproc_def", "preproc_function_def")
LOOSE = (
    *("expression_statement", "return_statement", "if_statement", "switch_statement"),
    *("for_statement", "while_statement", "do_statement", "compound_statement"),
)
DECLARATIONS = ("declaration", "field_declaration", "type_definition", "alias_declaration")
NUMBER_TYPE = re.compile(
    r"\b(?:bool|char|short|int|long|float|double|(?:un)?signed|u?int\w+_t|s?size_t|[uif]\d\d?)\b"
)
COUNTS_OTHERS = re.compile(r"(?i)count|max|num|last|end|size|total|(?:^|_)nr?_")
ZERO = re.compile(r"\{?(?:0[.0fuUlL]*|NULL|nullptr|false|\"\")?\}?")
# In a macro: a statement that branches, or a comparison with a particular value.
BRANCHES = re.compile(
    r"""\b(?:if|switch|for|goto|return)\b | \bwhile\b(?!\s*\(\s*(?:0|false)\s*\))
      | (?:[=!<>]=|(?<![<>-])[<>])[\s(]*-?(?:[2-9'"]|\d\d|0x) | (?:[2-9'"]|\d\d)[\s)]*[=!]=
      | cmp\s*\(.*" """,
    re.VERBOSE,
)

# Edits

OWNERS = ("function_definition", "lambda_expression")
STATEMENT_LISTS = ("compound_statement", "case_statement", "preproc_else", *CONDITIONALS)
ONLY_IN_CPP = (
    *("namespace_definition", "class_specifier", "template_declaration", "qualified_identifier"),
    *("reference_declarator", "placeholder_type_specifier", "this", "operator_name"),
)
# The C library's functions are declared under other names, so that no header can disagree.
SUPPORT = """\
#ifndef SIGNOFF_MARKS_@ID
#define SIGNOFF_MARKS_@ID
#define SIGNOFF_TEXT_(name) #name
#define SIGNOFF_TEXT(name) SIGNOFF_TEXT_(name)
extern char *signoff_getenv(const char *) __asm__(SIGNOFF_TEXT(__USER_LABEL_PREFIX__) "getenv");
extern int signoff_creat(const char *, int) __asm__(SIGNOFF_TEXT(__USER_LABEL_PREFIX__) "creat");
extern int signoff_close(int) __asm__(SIGNOFF_TEXT(__USER_LABEL_PREFIX__) "close");
static char signoff_tried_@ID[@SIZE] __attribute__((unused));
static __inline__ __attribute__((unused)) void signoff_mark_@ID(int number) {
    char path[4096];
    const char *folder;
    int file = -1;
    if (__atomic_load_n(&signoff_tried_@ID[number], __ATOMIC_RELAXED)) return;
    __atomic_store_n(&signoff_tried_@ID[number], 1, __ATOMIC_RELAXED);
    folder = signoff_getenv("@FOLDER");
    if (folder && __builtin_snprintf(path, sizeof path, "%s/@MARK%d", folder, number) < 4096)
        file = signoff_creat(path, 0600);
    if (file >= 0) signoff_close(file); else { @ELSE }
}
#endif
#line 1
"""
# A type with no default constructor gets an object whose bytes are all zero.
ANY_CLASS = """
#if __cplusplus >= 201402L
return [](auto *none) -> @TYPE {
    using Zero = decltype(+none);
    if constexpr (__is_constructible(__typeof__(*none))) return __typeof__(*none){};
    else return static_cast<__typeof__(*none) &&>(*(Zero)__builtin_calloc(1, sizeof *none));
}((@TYPE *)0);
#else
return {};
#endif
#line @LINE
"""

# Lines that need no test

PLATFORM = (
    r"\b_+(?:WIN(?:32|64|DOWS)|MSC_VER|APPLE|MACH|linux|unix|\w+BSD|CYGWIN|MINGW\d*|ANDROID|sun|AIX"
    r"|EMSCRIPTEN|GNUC|clang|cplusplus|STDC_VERSION|x86_64|i386|aarch64|arm|M_\w+|BYTE_ORDER)_*\b"
    r"|\bWIN32\b|\bHAVE_\w+|\b__has_\w+"
)
ALLOCATES = r"(?i:\w*(?:alloc|strn?dup)\w*)\s*\(|new\s*\(std::nothrow\)"
RELEASES = r"(?i:(?:[\w.>:-]*[_.>:])?(?:free|f?close|dealloc(?:ate)?))\s*\(|delete\b"
IMPOSSIBLE = (
    r"(?:std::)?(?:abort|terminate|unreachable|__builtin_unreachable)\(\)"
    r"|assert\((?:0|false|!\")|\w*UNREACHABLE"
)
# As in Go, and as other languages do with no statement at all.
PASSES_AN_ERROR_ON = (
    r"if\((?:(?P<code>rc|ret|rv|err|error|status)(?:<0|!=0|!=\w*(?:OK|SUCCESS))?"
    r"|!(?P<status>\w+)\.ok\(\))\)\{?return(?:(?P=code)|(?P=status));\}?"
)

# Tests

CASE = re.compile(r"\w*TEST\w*\(\s*\w+\s*,\s*(\w+)\s*\)")
TITLED = re.compile(r'(?:\w*TEST_CASE\w*|SCENARIO)\s*\([^"]*"((?:\\.|[^"\\])*)"')
NAMED_SO = re.compile(r"(?i:test)[_A-Z\d]\w*|\w+_(?:test|should_\w+)|\w+[a-z]Test|should_\w+")
RUNS_ONE = r"(?i:\w*(?:run|test)\w*)\s*\((?:[^();]*,)?\s*&?"  # and then its name
STARTS_A_FRAMEWORK = re.compile(r"RUN_ALL_TESTS|Catch::Session|doctest::Context")
IGNORED = re.compile(r"TEST_IGNORE|TEST_PASS|SKIP|skip\(")
NOT_RUN = re.compile(r"\[\.|\[!(?:hide|mayfail|shouldfail)|doctest::(?:skip|may_fail|should_fail)")
PLAIN_ASSERTION = re.compile(r"(?i)(?:\w+_)?(?:assert|check|expect|require|verify)(?:_true)?")

# Assertions

FOR_TESTS = re.compile(r"(?i)(?<![a-z])(?:unit_?|g|c)?test(?:s|ing)?(?![a-z])|^UNITY_")
ASSERTION_MACRO = re.compile(r"(?:EXPECT|ASSERT|TEST_ASSERT)_\w+|TEST_ASSERT|assert|RUN_TEST")
COMPARISONS = {
    "assertEqual": "EQ STREQ EQUAL EQUALS",
    "assertNotEqual": "NE STRNE",
    "assertTrue": "TRUE",
    "assertFalse": "FALSE",
    "assertGreater": "GT GE",
    "assertLess": "LT LE",
    "assertClose": "NEAR",
    "assertRaises": "THROW THROWS_AS ANY_THROW THROWS",
}
SYNONYMS = {
    **{
        f"{family}_{ending}": verb
        for family in ("EXPECT", "ASSERT", "CHECK", "REQUIRE", "TEST_ASSERT")
        for verb, endings in COMPARISONS.items()
        for ending in endings.split()
    },
    **dict.fromkeys(("CHECK", "REQUIRE", "ASSERT", "EXPECT", "VERIFY", "TEST_ASSERT"), "assert"),
    **dict.fromkeys(("strstr", "count"), "contains"),
    "at": "get",
    "starts_with": "startswith",
    "ends_with": "endswith",
    "strlen": "len",
    "FAIL": "fail",
    "ADD_FAILURE": "fail",
    "TEST_FAIL": "fail",
    "TEST_FAIL_MESSAGE": "fail",
}


class _Declared(Struct, frozen=True):
    name: Node
    size: tuple[str, ...]  # its types of number, its bits and its lengths
    value: str


class C(Language):
    name = "c"
    grammars = ("c", "cpp")
    name_kinds = (*NAMES, "namespace_identifier")

    def parsable(self, text: str) -> str:
        """The text with blanks in place of what the grammar misreads. Nothing moves."""
        code = TEXT_OR_COMMENT.sub(lambda found: _blank(found[0]), text)
        hidden = [found.span() for found in ONLY_FOR_CPP.finditer(code)]
        if guard := INCLUDE_GUARD.match(code):
            hidden += [guard.span(1), guard.span(3)] if _is_balanced(code[guard.end(1) :]) else []
        code = _blanked(code, hidden)
        hidden += _attributes(DIRECTIVE.sub(lambda found: _blank(found[0]), code))
        # The grammar takes a comment for part of a macro.
        for directive in DIRECTIVE.finditer(code):
            inside = TEXT_OR_COMMENT.finditer(text, *directive.span())
            hidden += [each.span() for each in inside if re.fullmatch(r"//.*|/\*.*\*/", each[0])]
        return _blanked(text, hidden)

    def hidden_words(self, tree: Tree) -> list[str]:
        """The code that `parsable` has hidden."""
        code = TEXT_OR_COMMENT.sub(" ", tree.text), TEXT_OR_COMMENT.sub(" ", tree.root.text())
        return sorted((Counter(words(code[0])) - Counter(words(code[1]))).elements())

    def unreadable_changes(self, old: Tree, new: Tree) -> Iterator[tuple[int | None, str]]:
        for search in (_changed_loose_code, _changed_macros, _changed_guards, _changed_names):
            for node, why in search(old, new):
                yield (line_of(node) if node else None), why

    # Files

    test_files = file_names(
        rf"""(?: tests? | test[_-][^/]* | [^/]*\wTests? ){SUFFIX}
          | [^/]*[_.-](?:(?:unit_?)?tests?|ut){SUFFIX}
          | unit_?tests?/.*(?:{SUFFIX}|\.h|\.hpp)"""
    )
    sample_files = r"(?:^|/)(?:_*fixtures?_*|(?:test_?)?data|inputs|samples|resources|corpus)/"
    harness_files = file_names(r"[^/]*\.cmake(?:\.in)? | CMake(?:User)?Presets\.json")
    project_files = (cmake.LISTS,)
    build_breaker = "#error Signoff asks whether this file is compiled\n"
    dependency_files = file_names(r"vcpkg\.json | conanfile\.txt")

    def enforces_dependencies(self, commands: Iterable[str]) -> bool:
        """CMake builds with whichever versions it finds."""
        return False

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        """A `make test` that the project wrote is kept, since it may know more."""
        has_own = re.search(r"(?m)^test\s*:.*(?:\n\t.*)*\b(?:ctest|cmake)\b", read("Makefile"))
        return None if has_own else cmake.usual_command(paths, read)

    def only_lists(
        self, path: str, old: str, new: str, added: Collection[str], removed: Collection[str]
    ) -> bool:
        is_script = posixpath.basename(path) == cmake.LISTS or path.endswith(".cmake")
        return is_script and cmake.Listing(old, new, added, removed).is_harmless()

    def only_sets_version(self, path: str, old: str, new: str) -> bool:
        if posixpath.basename(path) != cmake.LISTS or cmake.commands(old) == cmake.commands(new):
            return False
        return cmake.without_version(old) == cmake.without_version(new)

    # Functions and values

    function_kinds = ("function_definition",)
    value_kinds: Mapping[str, tuple[str, str]] = {
        "init_declarator": ("declarator", "value"),
        "field_declaration": ("declarator", "default_value"),
        "optional_parameter_declaration": ("declarator", "default_value"),
        "enumerator": ("name", "value"),
        **dict.fromkeys(DEFINES, ("name", "value")),
    }
    version_name = (
        rf"(?!\w*(?:{cmake.OTHER_VERSIONS}))[A-Z0-9]+_VERSION(?:_(?:MAJOR|MINOR|PATCH|STRING))?"
    )
    comma_kinds = ("expression_statement", "comma_expression")
    idle_statement = re.compile(r"return;|;|\(void\) ?\w+;")
    vague_names = frozenset({"main", "lib", "util", "utils"})

    def as_function(self, node: Node) -> Function | None:
        head, body = _signature(node), node.field("body")
        body = body or next((n for n in node.children() if n.kind() == "try_statement"), None)
        if not (head and body) or CASE.fullmatch(head.text()):
            return None
        spelled = " ".join(_declared(node).text().split())
        if head.kind() == "operator_cast":
            spelled = spelled.partition("(")[0]
        spelled = re.sub(r"(?<!operator)(?<!<)<[^()]*?>(?=::)", "", spelled)
        *outer, name = re.split(r"::(?![^<]*>)", spelled, maxsplit=spelled.count("::"))
        owners = owner_names(node.ancestors(), dict.fromkeys(CLASSES, "name"))
        title = ".".join([*owners, *filter(None, outer), name])
        return Function(name, title, node, body, head.field("parameters"))

    def needs_test(self, tree: Tree, function: Function) -> bool:
        """No assertion sees memory being given back."""
        found = self.statements_in(tree, function.node)
        steps = [each for each in found if not (each.field("condition") or each.field("body"))]
        idle = rf"{RELEASES}|(?:{self.idle_statement.pattern})$"
        return not all(re.match(idle, step.text()) for step in steps)

    def as_value(self, node: Node) -> tuple[str, Node | None]:
        """An array's size is no part of its name."""
        name, value = super().as_value(node)
        return _declared(node).text() if node.field("declarator") else name, value

    # Tests

    test_kinds = ("function_definition", "compound_statement")

    def as_test(self, node: Node) -> Test | None:
        if node.kind() == "compound_statement":
            return _titled(node)
        head = _signature(node) if node.kind() == "function_definition" else None
        body = node.field("body")
        if not (head and body):
            return None
        if case := CASE.fullmatch(head.text()):
            return Test(case[1], [node], body)
        name = _declared(head).text()
        if name == "main":
            own = [each for each in statements(body) if not _only_runs_a_test(each)]
            return (
                None
                if STARTS_A_FRAMEWORK.search(body.text())
                else Test(name, [node], body, own=own)
            )
        if not _is_test_function(node):
            return None
        return Test(name, [node], body, within="main", is_run=_is_run(node, name))

    def as_group(self, node: Node) -> Group | None:
        """A namespace, or a branch of an `#if`."""
        if node.kind() in (*CONDITIONALS, "preproc_else"):
            return Group(node.children()[:1], node)
        is_scope = node.kind() in ("namespace_definition", "linkage_specification")
        body = node.field("body") if is_scope else None
        return Group([], body) if body and body.kind() == "declaration_list" else None

    def unwrap(self, statement: Node) -> Node:
        return (statement.next() or statement) if _is_case_head(statement) else statement

    # The statements around tests

    import_kinds = ("preproc_include",)
    import_words = frozenset({"include", "h", "hpp", "hh", "hxx"})
    harmless_kinds = ("using_declaration",)
    missing_name = MISSING_NAME

    def defined_name(self, statement: Node) -> str:
        if statement.kind() == "template_declaration":
            return self.defined_name(statements(statement)[-1])
        is_declaration = len(statement.field_children("declarator")) == 1
        name = _declared(statement).text() if is_declaration else field_text(statement, "name")
        return name if name.isidentifier() else ""

    def is_hook(self, name: str, statement: Node) -> bool:
        is_automatic = re.search(r"\b(?:con|de)structor\b|Environment", statement.text())
        return bool(is_automatic) or super().is_hook(name, statement) or name == "main"

    def affects_other_files(self, statement: str) -> bool:
        """A program's test files share one process."""
        return bool(re.search(r"\bmain \(|\b(?:con|de)structor\b|Environment|atexit", statement))

    # Edits

    empty_value = "0"

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        body = function.body
        start, end = span(body)
        if body.kind() == "try_statement":  # as in `int f() try { ... } catch (...) { ... }`
            body = body.field("body") or body
        inside = span(body)[0] + 1
        edits = [(inside, inside, f" if (1) {{ {_neutral_return(tree, function.node)} }} ")]
        if _result(function.node) in ("auto", "decltype(auto)"):
            edits = _neutral_deductions(tree, function) or [
                (inside, inside, " if (1) { return; } ")
            ]
        for each in _initialisers(function.node):
            start = min(start, span(each)[0])
            edits += _emptied(each, function)
        text = tree.edited(edits).decode()
        return start, end, text[start : len(text) - (len(tree.text) - end)]

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        if test.name == "main":
            found = map(self.as_test, tree.find("function_definition"))
            own_check = _in_its_own_style(tree, test, [each for each in found if each])
            # `return 1` would pass under WILL_FAIL, and `assert` vanishes under NDEBUG.
            return own_check or after_brace(test.body, "__builtin_abort();")
        used = re.search(
            r"\b(?:(?:EXPECT|ASSERT)_(?:EQ|TRUE)|REQUIRE|CHECK)(?=\()", test.body.text()
        )
        macro = used[0] if used else "REQUIRE" if test.within else "ASSERT_EQ"
        return after_brace(test.body, f"{macro}(1, 2);" if "_EQ" in macro else f"{macro}(1 == 2);")

    def undo(self, function: Function, old: Function) -> Edit:
        """A constructor gets its old initialisers too."""
        was = ", ".join(each.text() for each in _initialisers(old.node))
        now = _initialisers(function.node)
        start = span((now[0].parent() or now[0]) if now else function.body)[0]
        return start, span(function.body)[1], (f": {was} " if was else "") + old.body.text()

    # Statements

    statement_kinds = (
        *DROPPABLE,
        *("return_statement", "if_statement", "declaration", "field_initializer"),
        *("co_return_statement", "co_yield_statement"),
    )
    nested_kinds = frozenset(
        {"compound_statement", "else_clause", "if_statement", "return_statement", *DROPPABLE}
    )
    default_kinds: Mapping[str, str] = {"optional_parameter_declaration": "default_value"}
    jump_kinds = JUMPS
    arid_call = (
        rf"{Language.arid_call}|{RELEASES}|assert\(|fprintf\(stderr|perror\(|fflush\("
        r"|std::c(?:err|log)\b|(?:\w+_)?D?V?LOG\w*\(|(?:spd)?log(?:_|::)\w+\(|std::\w+_(?:lock|guard)"
        r"|std::lock_guard|pthread_mutex_\w+\("
    )
    platform_test = PLATFORM

    def counts(self, node: Node) -> bool:
        if node.kind() == "field_initializer":
            return True
        if not (_is_placed(node) and enclosing(node, *OWNERS)):
            return False
        if node.kind() == "declaration":  # a bare one does nothing
            return any(each.kind() == "init_declarator" for each in node.children())
        return node.text() != ";"

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        if any(self.shuts_out(*each) for each in _conditions(statement)):
            return True
        function = enclosing(statement, "function_definition")
        if function and self.name_of(function) == "main":
            return True
        branch = enclosing(statement, "if_statement")
        if branch and re.fullmatch(PASSES_AN_ERROR_ON, compact(branch)):
            return True
        return bool(re.match(IMPOSSIBLE, statement.text())) or self._is_out_of_memory(statement)

    def _is_out_of_memory(self, statement: Node) -> bool:
        """Whether it runs only when an allocation has just failed."""
        for inner, outer in pairwise([statement, *statement.ancestors()]):
            if outer.kind() == "catch_clause" and "bad_alloc" in field_text(outer, "parameters"):
                return True
            condition, then = self.branch(outer)
            terms = self.terms(condition, "||") if condition and then == inner else []
            if terms and all(_is_failed_allocation(each, outer) for each in terms):
                return True
        return False

    def left_out(
        self, tree: Tree, comments: list[Node], patterns: list[re.Pattern[str]]
    ) -> Iterator[Span]:
        start = None
        for comment in comments:
            found = re.search(r"[LG]COVR?_EXCL_(LINE|START|STOP)", comment.text())
            at = span(comment)[0]
            if found and found[1] == "LINE":
                yield tree.text.rfind("\n", 0, at) + 1, at
            elif found:
                yield from [(start, at)] if start is not None and found[1] == "STOP" else []
                start = at if found[1] == "START" else None

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        return _preceded(statement, "if (1) { __builtin_abort(); }")

    def marker(self, tree: Tree, statement: Node, number: int, insist: bool) -> list[Edit]:
        """What the compiler itself evaluates can leave no mark, so that marker does not build."""
        key = _key(tree)
        call = f"signoff_mark_{key}({number});"
        function = enclosing(statement, *OWNERS)
        if function and _is_constexpr(function):
            at_run_time = f"!__builtin_is_constant_evaluated() || signoff_tried_{key}[0] > 1"
            call = f"if ({at_run_time}) {{ {call} }}"
        return _preceded(statement, call)

    def marker_support(self, tree: Tree, numbers: list[int], insist: bool) -> list[Edit]:
        values = {"ID": _key(tree), "SIZE": max(numbers) + 1, "FOLDER": MARKS_FOLDER, "MARK": MARK}
        return [(0, 0, _filled(SUPPORT, **values, ELSE="__builtin_abort();" if insist else ""))]

    def negate(self, condition: Node) -> Edit | None:
        declares = condition.field("initializer") or any(
            each.kind() == "declaration" for each in condition.children()
        )
        return None if declares else super().negate(condition)

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        """A `return` gives a neutral value, since to run past it is undefined."""
        if statement.kind() in DROPPABLE or statement.text() == "return;":
            return _without(tree, statement)
        owner = enclosing(statement, *OWNERS)
        if statement.kind() != "return_statement" or not (owner and _signature(owner)):
            return None
        neutral = _neutral_return(tree, owner)
        is_neutral = re.fullmatch(
            r'return\(?(?:0|NULL|nullptr|false|""|\{\}|std::nullopt|\w*(?:OK|SUCCESS))\)?;',
            compact(statement),
        )
        if is_neutral or compact(statement) == "".join(neutral.split()) or "\n" in neutral:
            return None
        start, end = span(statement)
        return start, end, f"{{ if (1) {{ {neutral} }} {tree.text[start:end]} }}"

    # Expressions

    kinds = Kinds(
        variables=("identifier", "this"),
        texts=("string_literal", "char_literal", "raw_string_literal", "preproc_arg"),
        numbers=("number_literal",),
        lists=("initializer_list",),
        pairs=("initializer_pair",),
        wrappers=(
            *("parenthesized_expression", "expression_statement"),
            *("condition_clause", "subscript_argument_list"),
        ),
        declarations=("init_declarator", "preproc_def"),
        blocks=("compound_statement", "translation_unit", "declaration_list"),
        ternaries=("conditional_expression",),
        arms=("case_statement",),
        loops=("for_statement", "for_range_loop"),
        iterations=("for_range_loop",),
        named_functions=function_kinds,
        classes=CLASSES,
        imports=import_kinds,
        exports=("function_declarator",),
    )
    synonyms = SYNONYMS
    number_suffix = r"[uUlL]+|(?<=[.\d])[fF]"

    def called(self, node: Node) -> str:
        """`std::max<int>(a, b)` calls `max`."""
        target = self.target(node) if node.kind() in self.kinds.calls else None
        return last_name(re.sub(r"<[^()]*>$", "", target.text())) if target else ""

    def verb(self, node: Node) -> str:
        name = self.called(node).removesuffix("_MESSAGE")
        if re.match(r"TEST_ASSERT_(?:EQUAL|NOT_EQUAL)_|(?:EXPECT|ASSERT)_\w+_EQ$", name):
            return "assertNotEqual" if "_NOT_" in name else "assertEqual"
        return self.synonyms.get(name, name)

    def receiver(self, call: Node) -> list[Node]:
        target = self.target(call)
        return target.field_children("argument") if target else []

    def sides(self, node: Node) -> tuple[Node | None, Node | None]:
        if node.kind() not in ("init_declarator", "for_range_loop"):
            return super().sides(node)
        value = node.field("value") or node.field("right")
        return _declared(node), value and self.bare(value)

    def operation(self, node: Node) -> tuple[str, list[Node]]:
        """`strcmp(a, b) == 0` and `!strcmp(a, b)` are `a == b`."""
        sign, operands = super().operation(node)
        if node.kind() == "unary_expression" and node.text().startswith("!"):
            inner = self.bare(node.field("argument") or node)
            return ("==", self.arguments(inner)) if self._compares(inner) else (sign, operands)
        if sign in ("==", "!=") and len(operands) == 2:
            for call, zero in (operands, operands[::-1]):
                if zero.text() == "0" and self._compares(call):
                    return sign, self.arguments(call)
        return sign, operands

    def _compares(self, call: Node) -> bool:
        return self.called(call) in ("strcmp", "strcasecmp", "wcscmp")

    def arm(self, arm: Node) -> tuple[list[Node], list[Node]]:
        """A `case` with nothing of its own runs the next one's statements."""
        patterns, after = arm.field_children("value"), self.following(arm)
        body = statements(arm)[len(patterns) :]
        return patterns, body or (self.arm(after)[1] if after else [])

    def literal(self, node: Node) -> Constant:
        text = node.text().strip()
        if node.kind() == "number_literal" or re.fullmatch(r"\(?-?\d[\w.']*\)?", text):
            return self.number(text.strip("()+-").replace("'", ""))
        return text.strip('"') if node.kind() == "preproc_arg" else super().literal(node)

    def name_of(self, function: Node) -> str:
        found = self.as_function(function) if function.kind() == "function_definition" else None
        return found.name if found else super().name_of(function)

    def is_method(self, function: Node) -> bool:
        return "::" in _declared(function).text() or super().is_method(function)

    def overrides(self, definition: Node) -> bool:
        owner = enclosing(definition, *CLASSES)
        has_base = owner and any(each.kind() == "base_class_clause" for each in owner.children())
        return bool(has_base or re.match(r"virtual\b", definition.text()))

    # Idioms

    plain_names = rf"{Language.plain_names}|NULL|string|string_view|make_optional"
    piece = rf"{Language.piece}|\b(?:front|back)\(\)"
    length = r"(?:std::)?(?:strlen|size)\(.*\)|.*(?:\.|->)(?:size|length)\(\)"
    discard = r"\(void\)|std::ignore|\w*UNUSED\w*\("
    failure = r"throw\b|(?:std::)?abort\(|return (?:-1;|-E[A-Z]+;|\w*ERR\w*;)"
    broad_errors = frozenset({"exception"})
    nothing = r"continue|(?:return)?(?:NULL|nullptr|\{\})?|\(void\)\w+"
    surroundings = (
        rf"{Language.surroundings}|program_invocation\w*|__progname|getprogname|/proc/self"
    )
    stack = r"\bbacktrace(?:_symbols)?\(|stacktrace"
    exits = r"(?:std)?(?:::)?(?:_|quick_)?[eE]xit"
    successes = ("0", "EXIT_SUCCESS")
    at_exit = r"\b(?:at_?(?:quick_)?exit|on_exit|__attribute__ *\(\( *(?:con|de)structor|SIGABRT)"
    equality = r"operator ?==|eq|(?:is_?)?[eE]quals?|\w+_(?:eq|equals?)"
    inequality = r"operator ?!="
    conventional_names = (
        r"main|~.*|operator\b.*|c?r?begin|c?r?end|swap|get|what|PrintTo|AbslHashValue|(?:to|from)_json"
        r"|PyInit_\w+|Init_\w+|Java_\w+|JNI_\w+|luaopen_\w+|LLVMFuzzer\w+|\w*Main|[A-Z][A-Z\d_]+"
    )

    def does_nothing(self, catch: Catch) -> bool:
        """A destructor must let no error out."""
        function = enclosing(catch.node, "function_definition")
        is_destructor = function is not None and self.name_of(function).startswith("~")
        return not is_destructor and super().does_nothing(catch)

    def runs_unasked(self, tree: Tree, function: Node) -> bool:
        name = self.name_of(function)
        return name != "main" and (name.startswith("~") or bool(re.search(self.at_exit, tree.text)))

    def is_called_unnamed(self, name: str, definition: Node) -> bool:
        """A type is judged by its functions, and a constructor runs wherever its type is used."""
        is_plain = definition.kind() == "function_definition" and definition.field("type")
        return not is_plain or super().is_called_unnamed(name, definition)

    def is_private(self, name: str, definition: Node) -> bool:
        space = enclosing(definition, "namespace_definition")
        is_static = re.match(r"static\b(?! +inline)", definition.text())
        return bool(space and not space.field("name")) or bool(
            is_static and not self.is_method(definition)
        )

    # Test libraries

    assertion = rf"{Language.assertion}|(?:^|_)(?:require|ok)(?:_|$)|^[a-z]{{1,3}}assert"
    subject_first = NEVER  # `asserted` finds the subject
    failure_report = (
        rf"{Language.failure_report}|^return\b(?! *(?:0|EXIT_SUCCESS|true|NULL)?;)|\babort\("
        r"|\bexit\((?!0\)|EXIT_SUCCESS)|(?i:fail|error)\w*(?:\+\+| *[+|]?= *(?:1|true))"
        r"|\+\+\w*(?i:fail|error)|FAIL"
    )
    blur = r"(?:std::)?(?:strlen|sizeof|round)\(|.*\.(?:size|length)\(\)$"
    truism = r"(?:(?:size|length)\(\)|strlen\(.*\))(?:>=|,)0u?\)?;?$"
    other_ways_to_fail = (
        r"\bthrow\b|\bstatic_assert\b|_Static_assert|StaticAssert|\bgoto\b"
        r"|\breturn\b(?! *(?:0|EXIT_SUCCESS|true|NULL)?;)"
    )
    expects_failure = r"(?i)throw|\bcatch\b|death|err|== *-1|-1 *[,)]|\bE[A-Z]{4,}\b"
    setup_names = frozenset({"SetUp", "setUp"})
    file_readers = ("fopen", "open", "ifstream", "system", "popen")
    looped_name = r"\bfor *\([^;\n]*: *(\w+) *\)|\bsizeof *\(? *(\w+)|ValuesIn\((\w+)"
    tests_share_functions = True
    runner_variables = r"GTEST_[A-Z_]+|CTEST_[A-Z_]+|DART_TEST_FROM_DART|--gtest_\w*"
    runner_objects = r"Unity\.(?:TestFailures|CurrentTestFailed)"

    def asserted(self, call: Node) -> tuple[str, list[Node]]:
        """Unity has the expected value first, and any message last."""
        verb, given = super().asserted(call)
        name = self.called(call)
        if name.endswith("_MESSAGE"):
            given = given[:-1]
        if re.match(r"TEST_ASSERT_\w+_WITHIN", name):
            return "assertClose", given[::-1]
        if name.startswith("TEST_ASSERT_EQUAL"):
            given[:2] = given[1::-1]
        if verb == "assertRaises":
            given = given[1:]  # its first is the code that throws
        return verb, given

    def can_fail_otherwise(self, text: str, has_idle_assertions: bool) -> bool:
        """A `main` that runs test functions leaves the asserting to them."""
        runs_tests = re.search(r"\bmain *\((?s:.*)(?i:test)\w*\s*\(", text)
        return bool(runs_tests) or super().can_fail_otherwise(text, has_idle_assertions)

    def is_title(self, name: str) -> bool:
        """A GoogleTest case's name is prose, since its suite names the subject."""
        return not name.lower().startswith("test")

    def assigned_stand_in(self, left: Node, right: Node, imported: Imported) -> str:
        return ""

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        for node in tree.find(*CONDITIONALS):
            asked = node.field("condition") or node.field("name")
            if asked and any(map(FOR_TESTS.search, words(asked.text()))):
                yield asked
        names = tree.find("qualified_identifier") if "UnitTest" in tree.text else []
        yield from (node for node in names if "testing::UnitTest" in node.text())

    def redefinitions(self, tree: Tree) -> Iterable[tuple[Node, str]]:
        """An `#undef` of an assertion, a `#define NDEBUG`, or an assertion that does nothing."""
        for node in tree.find(*DEFINES, "preproc_call"):
            name = field_text(node, "name") or field_text(node, "argument").strip()
            is_assertion = ASSERTION_MACRO.fullmatch(name) or name in ("CHECK", "REQUIRE")
            if node.kind() == "preproc_call":
                if is_assertion and "undef" in field_text(node, "directive"):
                    yield node, name
            elif name in ("NDEBUG", "assert"):
                yield node, "assert"
            elif is_assertion and name != "RUN_TEST" and _is_idle(node):
                yield node, name


# Declarators


def _declared(node: Node) -> Node:
    """The name inside a declarator's stars, brackets and parameters."""
    while inner := _inner(node):
        node = inner
    return node


def _signature(function: Node) -> Node | None:
    """The declarator that has a function's name and its parameters."""
    found, node = None, _inner(function)
    while node:
        if node.kind() in ("function_declarator", "operator_cast"):
            found = node
        node = _inner(node) or (node.field("name") if "operator " in node.text() else None)
    return found


def _inner(node: Node) -> Node | None:
    if node.kind() in ("reference_declarator", "parenthesized_declarator"):
        return next(reversed(statements(node)), None)
    return None if node.kind() == "operator_cast" else node.field("declarator")


# What the grammar must not see


def _is_balanced(rest: str) -> bool:
    """Whether only the last `#endif` closes the `#ifndef` before this, which has no `#else`."""
    depth = 0
    for word in re.findall(r"(?m)^[ \t]*# *(if|el|endif)", rest)[:-1]:
        if depth == 0 and word != "if":
            return False
        depth += {"if": 1, "el": 0, "endif": -1}[word]
    return True


def _attributes(code: str) -> Iterator[Span]:
    """Export macros and their like, outside all functions."""
    depth = start = 0  # the depth is that within a function or a value
    for found in re.finditer(r"[;{}]", code):
        head = code[start : found.end()]
        if depth == 0:
            places = list(_attributes_in(head)) if len(head.strip()) < MAX_HEAD else []
            yield from ((start + first, start + last) for first, last in places)
            if found[0] == "{":
                rest = _blanked(head, places)[:-1][-MAX_HEAD:]
                depth = 0 if SCOPE.search(rest) and not rest.rstrip().endswith("=") else 1
        else:
            depth += {"{": 1, "}": -1, ";": 0}[found[0]]
        start = found.end()


def _attributes_in(head: str) -> Iterator[Span]:
    if not re.search(MACRO, head):
        return
    for pattern in ATTRIBUTES:
        found = re.search(pattern, head)
        if found and "=" not in head[: found.start()].rpartition(")")[2].replace("operator=", ""):
            yield found.span(1)
            head = _blanked(head, [found.span(1)])
    if found := AROUND_A_TYPE.match(head):
        yield from (found.span(1), found.span(2))
    start = re.match(r"\s*(?:\w+\s*:(?!:)\s*)?(?:template\s*<[^()]*?>\s*(?=\w))?", head)
    found = BEFORE_A_FUNCTION.match(head, start.end() if start else 0)
    if found:
        parts = re.compile(r"[\w:]+(?:<.*>)?", re.DOTALL).finditer(head, *found.span(1))
        types = [each for each in parts if not re.fullmatch(SPECIFIERS, each[0])]
        macros = [each.span() for each in types if re.fullmatch(MACRO, each[0])]
        yield from macros if len(macros) < len(types) else _all_but_the_type(head, macros)


def _all_but_the_type(head: str, macros: list[Span]) -> list[Span]:
    """Of words that all look like macros, the type is the one that least looks like a mark."""
    marks = re.compile(r"API|EXPORT|CALL|DECL|INLINE|PUBLIC|EXTERN|STATIC")
    return sorted(macros, key=lambda each: bool(marks.search(head, *each)))[1:]


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _blanked(text: str, places: list[Span]) -> str:
    parts, done = [], 0
    for start, end in sorted(places):
        parts += [text[done:start], _blank(text[max(start, done) : end])]
        done = max(done, end)
    return "".join([*parts, text[done:]])


# Directives


def _conditions(node: Node) -> list[tuple[str, bool]]:
    """Each `#if` around a node, and whether it has to be true."""
    found = []
    for inner, outer in pairwise([node, *node.ancestors()]):
        if outer.kind() in CONDITIONALS:
            condition = field_text(outer, "condition") or field_text(outer, "name")
            is_reversed = "ndef" in outer.children()[0].text()
            found.append((condition, (inner != outer.field("alternative")) != is_reversed))
    return found


# Changes that no evidence reaches


def _changed_loose_code(old: Tree, new: Tree) -> Iterator[tuple[Node, str]]:
    functions = frozenset({"function_definition"})
    known = Counter(tokens(node, without=functions) for node in _loose(old))
    for node in _loose(new):
        code = tokens(node, without=functions)
        known[code] -= 1
        if code and known[code] < 0:
            yield node, "cannot parse this code, perhaps for a macro or an `#if` in it"


def _loose(tree: Tree) -> Iterator[Node]:
    """What did not parse, and statements that stand in no function."""
    yield from (node for node in tree.find("ERROR") if re.search(r"[;{}=?\n]", node.text()))
    for node in tree.find(*LOOSE):
        holder = enclosing(node, "function_definition", "lambda_expression", *LOOSE)
        if holder is None or (holder.kind() == "function_definition" and not _signature(holder)):
            yield node


def _changed_macros(old: Tree, new: Tree) -> Iterator[tuple[Node | None, str]]:
    was, now = (
        {tokens(node): node for node in tree.find(*DEFINES, "preproc_call")} for tree in (old, new)
    )
    heads = {_head(node) for node in was.values()}
    used = set(words(old.root.text()))
    for node in (node for code, node in now.items() if code not in was):
        name, value = field_text(node, "name"), field_text(node, "value")
        if node.kind() == "preproc_call":
            if re.match(r"#\s*(?:undef|pragma\s+(?:pack|weak|p\w+_macro))", node.text()):
                known = used.intersection(words(field_text(node, "argument")))
                if known or "pragma" in node.text():
                    yield node, "cannot try a change to this directive"
        elif BRANCHES.search(value):
            yield node, f"cannot see into the branches of the macro `{name}`"
        elif _head(node) not in heads and (name in used or _is_switch(node)):
            yield node, f"cannot tell what the macro `{name}` does to the code that was there"
    names = {field_text(node, "name") for node in now.values()}
    for node in was.values():
        if _is_switch(node) and field_text(node, "name") not in names:
            yield None, f"cannot tell what the loss of `{field_text(node, 'name')}` does"


def _head(macro: Node) -> tuple[str, int, bool]:
    """All that must stay the same for a macro's old value to fit it."""
    count = len(words(field_text(macro, "parameters")))
    return field_text(macro, "name"), count, bool(field_text(macro, "value").strip())


def _is_switch(macro: Node) -> bool:
    """Whether it has no value, and so is there for an `#ifdef`. The system's own start with `_`."""
    is_bare = macro.kind() == "preproc_def" and not field_text(macro, "value").strip()
    return is_bare and not (field_text(macro, "name").startswith("_") or _conditions(macro))


def _changed_guards(old: Tree, new: Tree) -> Iterator[tuple[Node, str]]:
    guards = _guards(old)
    for text, found in _guards(new).items():
        was = [each for each, _ in guards.get(text, [])]
        if len(was) == len(found) and was != [each for each, _ in found]:
            yield found[0][1], "cannot try a change to the `#if` around code that stays the same"


def _guards(tree: Tree) -> dict[str, list[tuple[list[tuple[str, bool]], Node]]]:
    """By its text, the conditions over each definition that stands outside the functions."""
    found: dict[str, list[tuple[list[tuple[str, bool]], Node]]] = {}
    for node in tree.find("function_definition", "init_declarator", *DEFINES):
        if not enclosing(node, "function_definition"):
            guards = [("".join(text.split()), holds) for text, holds in _conditions(node)]
            found.setdefault(node.text().strip(), []).append((guards, node))
    return found


def _changed_names(old: Tree, new: Tree) -> Iterator[tuple[Node, str]]:
    """Declarations under which code that stays the same still compiles, and does something else."""
    was, declared = _declarations(old), _declarations(new)
    for key, now in declared.items():
        if before := was.get(key):
            name = now.name.text()
            if before.size and now.size and before.size != now.size:
                yield now.name, f"cannot try a change to the type or size of `{name}`"
            elif before.value and not now.value:
                yield now.name, f"cannot try the loss of the value of `{name}`"
            elif not before.value and not ZERO.fullmatch(now.value):
                yield now.name, f"cannot try the value that `{name}` now starts with"
    for field in islice(_reordered(was, declared), 1):
        yield field, f"cannot try a change to the place of the field `{field.text()}`"
    for node in islice(_renumbered(old, new), 1):
        yield (
            node,
            f"cannot try a change to the number that `{field_text(node, 'name')}` stands for",
        )


def _declarations(tree: Tree) -> dict[tuple[str, ...], _Declared]:
    """The fields, variables and names for types outside all functions, by their full names."""
    found = {}
    for node in tree.find(*DECLARATIONS):
        if enclosing(node, *OWNERS):
            continue
        kind = node.field("type")
        numbers = NUMBER_TYPE.findall(kind.text()) if kind and not kind.field("body") else []
        bits = [compact(each) for each in node.children() if each.kind() == "bitfield_clause"]
        for each in node.field_children("declarator") or node.field_children("name"):
            if each.kind() == "function_declarator" or _signature(each):
                continue
            name, value = _declared(each), each.field("value") or node.field("default_value")
            lengths = re.findall(r"\[[^]]+\]", compact(each).partition("=")[0])
            size = (*numbers, *bits, *lengths)
            found[_full_name(node, name.text())] = _Declared(name, size, compact(value))
    return found


def _reordered(
    was: Mapping[tuple[str, ...], _Declared], now: Mapping[tuple[str, ...], _Declared]
) -> Iterator[Node]:
    """Fields of a struct that now come before an earlier one. An initialiser goes by the order."""
    places = {key: place for place, key in enumerate(was)}
    kept = [key for key in now if key in places and enclosing(now[key].name, "struct_specifier")]
    for first, second in pairwise(kept):
        if first[:-1] == second[:-1] and places[first] > places[second]:
            yield now[first].name


def _full_name(node: Node, name: str) -> tuple[str, ...]:
    """A struct with no name of its own goes by that of its `typedef`."""
    owners = (field_text(n, "name") or field_text(n, "declarator") for n in node.ancestors())
    return (*filter(None, owners), name)


def _renumbered(old: Tree, new: Tree) -> Iterator[Node]:
    """Enumerators whose place has changed. The last of a list often just counts the others."""
    was = {key: place for key, place, _ in _enumerators(old)}
    for key, place, node in _enumerators(new):
        is_last = not any(each.kind() == "enumerator" for each in node.next_all())
        if was.get(key, place) != place and not (is_last and COUNTS_OTHERS.search(key[-1])):
            yield node


def _enumerators(tree: Tree) -> Iterator[tuple[tuple[str, ...], tuple[str, int], Node]]:
    """Each with its place: the last one that was given a value, and how far it is from that."""
    for listed in tree.find("enumerator_list"):
        start, distance = "", 0
        for node in tree.find("enumerator", within=listed):
            name = field_text(node, "name")
            if node.field("value"):
                start, distance = name, 0
            yield _full_name(listed, name), (start, distance), node
            distance += 1


# Tests


def _is_case_head(node: Node) -> bool:
    """Whether it is the `TEST_CASE("...")` that the grammar takes for a statement of its own."""
    return node.kind() == "expression_statement" and bool(TITLED.match(node.text()))


def _titled(body: Node) -> Test | None:
    head = body.prev()
    title = TITLED.match(head.text()) if head and _is_case_head(head) else None
    if not (head and title):
        return None
    is_run = not NOT_RUN.search(head.text()) and not _is_dead(head)
    return Test(title[1], [head, body], body, within="main", is_run=is_run)


def _is_test_function(function: Node) -> bool:
    head = _signature(function)
    if head is None or enclosing(function, "field_declaration_list", "function_definition"):
        return False
    name, text = _declared(head).text(), _root(function).text()
    if not re.fullmatch(r"\((?:void|void\*\*\w+)?\)", compact(head.field("parameters"))):
        return False
    if re.search(r"(?i)set_?up|tear_?down|init|clean_?up|reset", name) and "test_" not in name[:5]:
        return bool(re.search(rf"\bRUN_TEST\w*\s*\(\s*{re.escape(name)}\b", text))
    is_void = re.search(
        r"\b(?:void|int|bool)\s+\w+\s*$|char\s*\*", function.text().partition("(")[0]
    )
    return bool(is_void and NAMED_SO.fullmatch(name)) or name in _handed_over(text)


@lru_cache(maxsize=4)
def _handed_over(text: str) -> frozenset[str]:
    """The names that a file gives to a macro or a function such as `RUN_TEST`."""
    calls = re.findall(r"\b(\w+)\s*\(([^();]*)\)", text)
    given = (given for name, given in calls if re.search(r"(?i)^(?!.*assert).*(?:run|test)", name))
    return frozenset(each.strip("& \n") for listed in given for each in listed.split(","))


def _only_runs_a_test(statement: Node) -> bool:
    """As `test_a();`, `failed += test_a();` and `RUN_TEST(test_a);` do."""
    text = statement.text()
    found = re.fullmatch(rf"(?:\w+ *[+|]= *)?(?:(\w+)\(\)|{RUNS_ONE}(\w+)\s*\))\s*;", text)
    if not found:
        return False
    name = found[1] or found[2]
    defined = _root(statement).find_all(kind="function_definition", regex=rf"^[^{{]*\b{name}\b")
    named = (each for each in defined if _declared(each).text() == name)
    return any(map(_is_test_function, named))


def _is_run(function: Node, name: str) -> bool:
    """Whether code that can be reached names it. Another file may name one that is not static."""
    steps = statements(function.field("body"))
    if _is_dead(function) or any(IGNORED.match(step.text()) for step in steps):
        return False
    root = _root(function)
    uses = list(_uses(root, name))
    if not (uses or function.text().startswith("static") or re.search(r"\bmain *\(", root.text())):
        return True
    return not all(map(_is_dead, uses))


def _uses(root: Node, name: str) -> Iterator[Node]:
    for node in root.find_all(kind="identifier", regex=f"^{re.escape(name)}$"):
        if parent_kind(node) not in ("function_declarator", "cast_expression"):
            yield node


def _is_dead(node: Node) -> bool:
    """Whether it is under `#if 0` or `if (0)`, or comes after a `return`."""
    if ("0", True) in _conditions(node):
        return True
    for each in (node, *node.ancestors()):
        if compact(each.field("condition")) in ("(0)", "(false)"):
            return True
        earlier = each.prev_all() if parent_kind(each) == "compound_statement" else []
        for step in earlier:
            if step.kind() == "labeled_statement":
                break
            if step.kind() == "return_statement" and each.kind() != "labeled_statement":
                return True
    return False


def _root(node: Node) -> Node:
    return node.get_root().root()


def _in_its_own_style(tree: Tree, main: Test, tests: list[Test]) -> Edit | None:
    """Fail one of a program's own checks, which also shows that `main` passes the failure on.

    A program that reads its arguments may run other checks for each of CTest's tests.
    """
    head = _signature(main.nodes[0])
    given = set(words(field_text(head, "parameters"))) if head else set()
    if (given - {"int", "char", "const", "void"}) & set(words(main.body.text())):
        return None
    called = {
        word
        for step in statements(main.body)
        if step.kind() == "expression_statement"
        for word in words(step.text())
    }
    parts = [each for each in tests if each.is_run and each.name in called]
    for step in (step for test in (*parts, main) for step in statements(test.body)):
        call = next(iter(statements(step)), step) if step.kind() == "expression_statement" else step
        name = field_text(call, "function")
        if name.startswith("TEST_ASSERT_EQUAL") and "unity" in tree.text:
            return before(step, "TEST_ASSERT_EQUAL_INT(1, 2); ")
        has_one = len(statements(call.field("arguments"))) == 1
        if has_one and name.isupper() and PLAIN_ASSERTION.fullmatch(name):
            return before(step, f"{name}(1 == 2); ")
    return None


# Edits


def _preceded(statement: Node, code: str) -> list[Edit]:
    """Put code before a statement. A constructor's initialisers run just before its body."""
    if statement.kind() == "field_initializer":
        function = enclosing(statement, *OWNERS) or statement
        start = span(function.field("body") or function)[0] + 1
        return [(start, start, f" {code} ")]
    if parent_kind(statement) in STATEMENT_LISTS or statement.kind() == "declaration":
        return [before(statement, f"{code} ")]
    return around(statement, f"{{ {code} ", " }")


def _initialisers(function: Node) -> list[Node]:
    lists = (each for each in function.children() if each.kind() == "field_initializer_list")
    return [initialiser for each in lists for initialiser in statements(each)]


def _neutral_return(tree: Tree, function: Node) -> str:
    """A statement that returns zero, or an empty object, of the function's type."""
    result, head = _result(function), _signature(function) or function
    if re.fullmatch(r"|void|\w+\( *void *\)", result):
        return "return;"
    if re.search(r"\*(?: ?const)? *\)?$", result):
        return "return 0;"
    if result.endswith("&"):
        return _neutral_reference(tree, function, result.rstrip("& "))
    kind = function.field("type")
    is_number = kind is not None and kind.kind() in ("primitive_type", "sized_type_specifier")
    if is_number:
        return "return 0;"
    if not _is_cpp(tree):
        given = (each.field("declarator") for each in statements(head.field("parameters")))
        call = f"{_declared(head).text()}({', '.join(_declared(n).text() for n in given if n)})"
        return f"static __typeof__({call}) signoff_zero; return signoff_zero;"
    if "(" in result or result.startswith("std::") or _is_constexpr(function):
        return "return {};"
    return _any_class(function, result)


def _any_class(function: Node, kind: str) -> str:
    line = line_of(function.field("body") or function)
    return _filled(ANY_CLASS, TYPE=kind.removeprefix("const "), LINE=line)


def _result(function: Node) -> str:
    """The type that a function returns, as it is written. A constructor has none."""
    head = _signature(function)
    if head is None:
        return ""
    if head.kind() == "operator_cast":
        return head.text().removeprefix("operator").partition("(")[0].strip()
    trailing = [each for each in head.children() if each.kind() == "trailing_return_type"]
    if trailing:
        return " ".join(trailing[0].text().removeprefix("->").split())
    kind = function.field("type")
    if kind is None:
        return ""
    offset = span(function)[0]
    between = function.text()[span(kind)[1] - offset : span(head)[0] - offset]
    return " ".join([*kind.text().split(), *re.findall(r"[*&]", between)])


def _neutral_reference(tree: Tree, function: Node, kind: str) -> str:
    """`*this` or a stream is passed on, since that is all that such a result is for."""
    head = _signature(function)
    given = set(words(field_text(head, "parameters"))) if head else set()
    for each in _returns(tree, function)[-1:]:
        found = re.fullmatch(r"return\s*(\*this|\w+)\s*(?:(?:<<|>>)(?s:.*))?;", each.text())
        if found and found[1] in {"*this", *given}:
            return f"return {found[1]};"
    if kind.startswith("std::"):
        return f"return *new {kind}();"
    return f"return *new {kind}([]() -> {kind} {{ {_any_class(function, kind)} }}());"


def _neutral_deductions(tree: Tree, function: Function) -> list[Edit]:
    """Only a function's own `return` knows the type that `auto` stands for."""
    values = (value for each in _returns(tree, function.node) for value in statements(each))
    zero = "[](auto value) { return decltype(value){}; }("
    return [edit for value in values for edit in around(value, zero, ")")]


def _emptied(initialiser: Node, function: Function) -> list[Edit]:
    """A base class and a reference must keep what they are given."""
    name, *_, given = statements(initialiser)
    parameters = function.parameters.text() if function.parameters else ""
    references = re.findall(r"(?:^\(|,)\s*(?!const\b)[\w:]+\s*&\s*(\w+)", parameters)
    if not re.fullmatch(r"[a-z_]\w*", name.text()) or set(references) & set(words(given.text())):
        return []
    return [(*span(given), "()" + "\n" * given.text().count("\n"))]


def _without(tree: Tree, statement: Node) -> Edit:
    start, end = span(statement)
    text = f"if (0) {{ {tree.text[start:end]} }}"  # with any macro that `parsable` has hidden
    return (start, end, text if parent_kind(statement) in STATEMENT_LISTS else f"{{ {text} }}")


def _is_placed(statement: Node) -> bool:
    """Whether it stands where a statement may, and not in the head of a `for` or an `if`."""
    holder = parent_kind(statement)
    is_held = holder in (
        *STATEMENT_LISTS,
        "else_clause",
        "labeled_statement",
        "attributed_statement",
    )
    return is_held or is_field(statement, "consequence") or is_field(statement, "body")


def _returns(tree: Tree, function: Node) -> list[Node]:
    found = tree.find("return_statement", within=function)
    return [each for each in found if enclosing(each, *OWNERS) == function]


def _is_cpp(tree: Tree) -> bool:
    if tree.path.endswith(".h"):
        return bool(tree.find(*ONLY_IN_CPP))
    return not tree.path.endswith(".c")


def _is_constexpr(function: Node) -> bool:
    return bool(re.search(r"(?i)const(?:expr|eval)", function.text().partition("(")[0]))


def _key(tree: Tree) -> str:
    """Tells apart the markers of files that are compiled together."""
    return tree.path.encode().hex()


def _filled(template: str, **values: object) -> str:
    return re.sub(r"@([A-Z]+)", lambda found: str(values[found[1]]), template)


# Inspection


def _is_idle(macro: Node) -> bool:
    """Whether a macro neither branches nor calls, in any build."""
    acts = re.search(r"\bif\b|[?|&]|\b(?!while|sizeof)\w+ *\(", field_text(macro, "value"))
    return not (acts or _conditions(macro))


def _is_failed_allocation(term: Node, branch: Node) -> bool:
    """Whether a term asks if a name is null, and one of the last statements allocated to it."""
    null = r"(?:NULL|nullptr|0)"
    found = re.fullmatch(rf"!(.+)|(.+)=={null}|{null}==(.+)", compact(term))
    if not found:
        return False
    name = re.escape(found[found.lastindex or 0])
    given = rf"=(?:\([^()]*\)|\w+_cast<[^()]*>\()?[\w.>:-]*?(?:{ALLOCATES.replace(' ', '')})"
    earlier = [each for each in branch.prev_all() if each.kind() != "comment"][:3]
    if re.search(given, compact(term)):
        return True
    return any(re.search(name + given, compact(each)) for each in earlier)
