"""Go, with `go test`."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from signoff.code.languages.base import (
    Function,
    Language,
    Read,
    Test,
    after_brace,
    file_names,
    folder_name,
    named_function,
)
from signoff.code.languages.protocols.expressions import Kinds
from signoff.code.languages.protocols.idioms import Catch
from signoff.code.syntax import (
    Edit,
    Node,
    Tree,
    before,
    compact,
    enclosing,
    field_text,
    instead_of,
    is_field,
    parent_kind,
    span,
    statements,
    words,
)

# A variable of another package's type, and the functions that run before every test.
SETS_UP_THE_PACKAGE = re.compile(r"^[\w .]+ \. \w+ =|^func (?:init|TestMain) ")
MISSING_NAME = re.compile(
    r"undefined: (?:\w+\.)?(\w+)|unknown field (\w+)|provides package \S*/(\w+)"
)
MISSING_MEMBER = re.compile(r"\.(?P<name>\w+) undefined \(type \*?(?:\S+\.)?(?P<owner>\w+) has")
CASES = ("expression_case", "type_case", "default_case", "communication_case")
DROPPABLE = (
    *("expression_statement", "assignment_statement", "inc_statement", "dec_statement"),
    *("send_statement", "go_statement", "defer_statement", "break_statement", "for_statement"),
    *("continue_statement", "expression_switch_statement", "type_switch_statement"),
)
FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
ONLY_ZEROS = r'return( *(nil|""|0|false),?)*'
# Other languages pass an error on with no statement at all. The values beside it are plain.
PASSES_AN_ERROR_ON = r"""(?x) return \s+ (?: (?: [\w.\[\]-]+ (?:\{\})? | "" ) , \s* )*
        (?: err | fmt\.Errorf\( "[^"]*%w[^"]*" (?: , \s* \w+ )* , \s* err \) )"""
SYSTEMS = (
    "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 "
    "windows zos 386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm"
)
FOR_ONE_SYSTEM = rf"_(?:{'|'.join(SYSTEMS.split())})\.go$"
# Methods that the standard library calls through an interface.
INTERFACE_METHODS = (
    r"(?:Go)?String|Error|Unwrap|Is|As|Format|(?:Unm|M)arshal\w+|ServeHTTP|RoundTrip|Len|Less|Swap"
    r"|Push|Pop|(?:Read|Write)(?:From|To|At|Header)?|Close|Seek|Flush|Hijack|Scan|Value|Set|Type"
    r"|Deadline|Done|Err"
)


class Go(Language):
    name = "go"
    grammars = ("go",)

    def hidden_words(self, tree: Tree) -> list[str]:
        return re.findall(r"(?m)^\s*//(?:go:|export | \+build| ?#cgo).*", tree.text)

    # Files

    test_files = file_names(r"[^/]*_test\.go")
    harness_files = file_names(r"go\.(?:mod|work)")
    project_files = ("go.mod",)
    risky_lines: Mapping[str, str] = {"go.mod": r"=>|^module|^ignore"}
    dependency_files = file_names(r"go\.(?:mod|sum|work\.sum)")

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        return "go test ./..." if "go.mod" in paths else None

    def module_name(self, path: str) -> str:
        return folder_name(path) or super().module_name(path)

    # Functions and values

    function_kinds = ("function_declaration", "method_declaration")
    value_kinds: Mapping[str, tuple[str, str]] = {
        "const_spec": ("name", "value"),
        "var_spec": ("name", "value"),
    }
    comma_kinds = ("expression_list",)
    bare_definition = r"^\s*NAME\b(?![.:])"

    def as_function(self, node: Node) -> Function | None:
        receiver = field_text(node, "receiver").partition("[")[0]  # without type parameters
        return named_function(node, field_text(node, "name"), owners=words(receiver)[-1:])

    def decorators(self, tree: Tree) -> Iterator[tuple[Node, Node]]:
        """The tags of a struct's fields."""
        for field in tree.find("field_declaration"):
            yield from ((tag, field) for tag in field.field_children("tag"))

    def decorate(self, tree: Tree, definition: Node, decorator: str) -> Edit:
        end = span(definition)[1]
        return end, end, f" {decorator}"

    # Tests

    test_kinds = function_kinds

    def as_test(self, node: Node) -> Test | None:
        name, body = field_text(node, "name"), node.field("body")
        if not body or node.kind() not in self.test_kinds or name == "TestMain":
            return None
        if name.startswith("Example"):
            # It ends in a comment that starts with `Output:` or `Unordered output:`.
            return Test(name, [node], body, expected_output=body.text().partition("utput:")[2])
        return Test(name, [node], body) if name.startswith(("Test", "Fuzz")) else None

    # The statements around tests

    import_kinds = ("import_declaration",)
    harmless_kinds = ("package_clause",)
    import_part_kinds = ("import_spec",)
    missing_name = MISSING_NAME
    missing_member = MISSING_MEMBER

    def affects_other_files(self, statement: str) -> bool:
        """A package's test files share one process."""
        return bool(SETS_UP_THE_PACKAGE.search(statement))

    # Edits

    def excuse_unused_imports(self, tree: Tree) -> list[Edit]:
        """A package's name is taken to be the end of its path, unless that is a version."""
        uses = tree.find("selector_expression", "qualified_type")
        used = {node.text().partition(".")[0] for node in uses}
        edits = []
        for spec in tree.find("import_spec"):
            path = field_text(spec, "path")
            name = field_text(spec, "name") or path.strip('"').rpartition("/")[2]
            if name.isidentifier() and name not in used and not re.fullmatch(r"v\d+", name):
                edits.append((*span(spec), f"_ {path}"))
        return edits

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        zeros = ", ".join(f"*new({kind})" for kind in _result_types(function))
        return after_brace(function.body, f"if true {{ return {zeros} }};")

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        signature = test.text.partition("{")[0]
        parameter = re.search(r"\((\w+) \*testing\.T\)", signature)
        if not parameter:
            return None
        return after_brace(test.body, f'if true {{ {parameter[1]}.Fatal("planted") }};')

    # Statements

    statement_kinds = (
        *DROPPABLE,
        *("short_var_declaration", "return_statement", "if_statement", "select_statement"),
    )
    nested_kinds = frozenset({"block", "if_statement", "else", *CASES})
    arid_call = rf"(?:defer )?(?:{Language.arid_call})"
    platform_test = r"runtime\.GO(OS|ARCH)"
    foreign_platform = r'runtime\.GOOS == "(?!linux)'

    def counts(self, node: Node) -> bool:
        """Not the part of an `if`, a `for` or a `case` that comes before its block."""
        is_listed = parent_kind(node) in ("block", "statement_list", "labeled_statement", *CASES)
        return (is_listed and not is_field(node, "communication")) or is_field(node, "alternative")

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        if re.search(FOR_ONE_SYSTEM, tree.path) or re.search(r"(?m)^//go:build ", tree.text):
            return True
        heads = [outer.text().partition("{")[0] for outer in statement.ancestors()]
        if any(head.startswith(("func main()", "switch runtime.GO")) for head in heads):
            return True
        return _passes_an_error_on(statement) or super().cannot_run(tree, statement)

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        joint = "else" if is_field(statement, "alternative") else ";"
        if parent_kind(statement) == "labeled_statement":
            statement = statement.ancestors()[0]
        return [before(statement, f'if true {{ panic("reached") }} {joint} ')]

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        """The statement stays in the file, since an unused name would not compile."""
        if statement.kind() in DROPPABLE:
            return instead_of(statement, f"if false {{ {statement.text()} }}")
        owner = next((each for each in statement.ancestors() if each.kind() in FUNCTIONS), None)
        is_return = statement.kind() == "return_statement"
        if not (owner and is_return) or re.fullmatch(ONLY_ZEROS, statement.text()):
            return None
        _, _, returns_zeros = self.knock_out(tree, Function("", "", owner, owner, None))
        return before(statement, returns_zeros)

    # Expressions

    kinds = Kinds(
        texts=("interpreted_string_literal", "raw_string_literal", "rune_literal"),
        numbers=("int_literal", "float_literal"),
        lists=("literal_value",),
        pairs=("keyed_element",),
        wrappers=(
            *("parenthesized_expression", "expression_statement"),
            *("expression_list", "literal_element"),
        ),
        lookups=("index_expression",),
        assignments=("assignment_statement",),
        declarations=("short_var_declaration", "var_spec", "const_spec"),
        blocks=("block", "statement_list", "source_file"),
        switches=("expression_switch_statement",),
        arms=("expression_case",),
        iterations=("range_clause",),
        named_functions=function_kinds,
        lambdas=("func_literal",),
        types=("type_spec",),
        imports=("import_spec",),
    )

    def comparison(self, term: Node) -> tuple[str, list[Node]]:
        """A set is a map to `true`."""
        is_lookup = term.kind() == "index_expression"
        return ("in", statements(term)) if is_lookup else self.operation(term)

    def options(self, tree: Tree, pattern: Node) -> list[Node]:
        return tree.find(*self.kinds.literals, within=pattern)

    def holder_of(self, value: Node) -> Node:
        holder = super().holder_of(value)
        return self.holder_of(holder) if holder.kind() == "composite_literal" else holder

    # Idioms

    failure = (
        r"(?:panic|throw|bail)\b|(?:return )?Err\("
        r"|return (?:.*, )?(?:errors\.New\(|fmt\.Errorf\(|(?:\w+\.)?[eE]rr[A-Z]|&?\w+Error\{)"
    )
    nothing = r"continue|(?:return)?"  # `return nil` says that there was no error
    surroundings = rf"{Language.surroundings}|os\.Args\b(?!\[[1-9])|flag\.Lookup|os\.Executable"
    stack = r"runtime\.(?:Caller|Stack)|debug\.Stack"
    exits = r"(?:(?:os|syscall)\.)?[eE]xit"

    def catches(self, tree: Tree) -> Iterator[Catch]:
        """A deferred `recover` whose result is dropped, or is only checked."""
        calls = tree.find(*self.kinds.calls) if "recover(" in tree.text else []
        for call in (each for each in calls if self.called(each) == "recover"):
            deferred, check = enclosing(call, "defer_statement"), enclosing(call, "if_statement")
            if deferred and (self.is_dropped(call) or (check and not check.field("alternative"))):
                body = deferred.parent() or deferred
                handler = self.steps(check.field("consequence")) if check else []
                yield Catch(call, body, [body], set(), handler)

    def runs_unasked(self, tree: Tree, function: Node) -> bool:
        return field_text(function, "name") == "init"

    def is_called_unnamed(self, name: str, definition: Node) -> bool:
        by_interface = self.is_method(definition) and re.fullmatch(INTERFACE_METHODS, name)
        return bool(by_interface) or super().is_called_unnamed(name, definition)

    def is_private(self, name: str, definition: Node) -> bool:
        return not name[0].isupper()

    # Test libraries

    assertion = (
        rf"{Language.assertion}"
        r"|^t\.(?!(?:log|run|skip|parallel|helper|clean|temp|setenv|name|mock|test|diag|end))"
    )
    failure_report = rf"{Language.failure_report}|\b(?:[tb]|tb)\.(?:Error|Fatal|Fail)"
    # By its output, by a check of types, or by passing its `t` to other code.
    other_ways_to_fail = (
        r"^func (?:Example|Fuzz)|[(,:] *t[,)}]|\bvar _ |\bt\.Run\(.*, [\w.]+(?:\(.*\))?\)\n"
    )
    expects_failure = (
        rf"{Language.expects_failure}|\bErr\(|err == nil|errors\.(?:Is|As)"
        r"|\.(?:Equal)?Error(?:Is|As|Contains)?\(t\b"
    )
    file_readers = ("open", "ReadFile")
    looped_name = r"\brange\s*&?(\w+)"
    output_comment = "// Output:"
    tests_share_functions = tests_share_variables = True
    runner_variables = r"-?test\.(?:v|run|timeout)"
    test_main = r"TestMain"

    def asserted(self, call: Node) -> tuple[str, list[Node]]:
        verb, given = super().asserted(call)
        return verb, [each for each in given if each.text() != "t"]  # `t` is the test

    def can_fail_otherwise(self, text: str, has_idle_assertions: bool) -> bool:
        text = re.sub(r"\bt[,)]", "", text) if has_idle_assertions else text
        return super().can_fail_otherwise(text, has_idle_assertions)

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        calls = tree.find(*self.kinds.calls) if "Testing" in tree.text else []
        return (call for call in calls if compact(call) == "testing.Testing()")


def _result_types(function: Function) -> list[str]:
    """The type of each value that a function returns. `(a, b int)` is two of them."""
    result = function.node.field("result")
    if result and result.kind() != "parameter_list":
        return [result.text()]
    types = []
    for declaration in statements(result):
        count = max(1, len(declaration.field_children("name")))
        types += [field_text(declaration, "type")] * count
    return types


def _passes_an_error_on(statement: Node) -> bool:
    """Whether it is the `return` of `if err != nil { return err }`."""
    branch = next((each for each in statement.ancestors() if each.kind() == "if_statement"), None)
    if branch is None or field_text(branch, "condition") != "err != nil":
        return False
    is_alone = [span(each) for each in statements(branch.field("consequence"))] == [span(statement)]
    return is_alone and bool(re.fullmatch(PASSES_AN_ERROR_ON, statement.text()))
