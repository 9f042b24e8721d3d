"""Go, with `go test`."""

import re
from collections.abc import Collection, Mapping

from signoff.code.languages.base import (
    Function,
    Language,
    Read,
    Source,
    Test,
    after_brace,
    file_names,
    named_function,
)
from signoff.code.syntax import Edit, Node, field_text, span, statements, words

# A variable of another package's type, and the functions that run before every test.
SETS_UP_THE_PACKAGE = re.compile(r"^[\w .]+ \. \w+ =|^func (?:init|TestMain) ")
MISSING_NAME = re.compile(
    r"undefined: (?:\w+\.)?(\w+)|unknown field (\w+)|provides package \S*/(\w+)"
)
MISSING_MEMBER = re.compile(r"\.(?P<name>\w+) undefined \(type \*?(?:\S+\.)?(?P<owner>\w+) has")


class Go(Language):
    name = "go"
    grammars = ("go",)

    # Files

    test_files = file_names(r"[^/]*_test\.go")
    harness_files = file_names(r"go\.(?:mod|work)")
    project_files = ("go.mod",)
    risky_lines: Mapping[str, str] = {"go.mod": r"=>|^module|^ignore"}

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        return "go test ./..." if "go.mod" in paths else None

    # Functions and values

    function_kinds = ("function_declaration", "method_declaration")
    value_kinds: Mapping[str, tuple[str, str]] = {
        "const_spec": ("name", "value"),
        "var_spec": ("name", "value"),
    }
    bare_definition = r"^\s*NAME\b(?![.:])"

    def as_function(self, node: Node) -> Function | None:
        receiver = field_text(node, "receiver").partition("[")[0]  # without type parameters
        return named_function(node, field_text(node, "name"), owners=words(receiver)[-1:])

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

    def excuse_unused_imports(self, source: Source) -> list[Edit]:
        """A package's name is taken to be the end of its path, unless that is a version."""
        uses = source.find("selector_expression", "qualified_type")
        used = {node.text().partition(".")[0] for node in uses}
        edits = []
        for spec in source.find("import_spec"):
            path = field_text(spec, "path")
            name = field_text(spec, "name") or path.strip('"').rpartition("/")[2]
            if name.isidentifier() and name not in used and not re.fullmatch(r"v\d+", name):
                edits.append((*span(spec), f"_ {path}"))
        return edits

    def knock_out(self, source: Source, function: Function) -> Edit:
        zeros = ", ".join(f"*new({kind})" for kind in _result_types(function))
        return after_brace(function.body, f"if true {{ return {zeros} }};")

    def plant_failure(self, source: Source, test: Test) -> Edit | None:
        signature = test.text.partition("{")[0]
        parameter = re.search(r"\((\w+) \*testing\.T\)", signature)
        if not parameter:
            return None
        return after_brace(test.body, f'if true {{ {parameter[1]}.Fatal("planted") }};')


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
