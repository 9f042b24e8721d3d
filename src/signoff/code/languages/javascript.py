"""JavaScript and TypeScript, whose syntax trees extend JavaScript's."""

import json
import re
from collections.abc import Collection, Mapping

from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Source,
    Test,
    after_brace,
    file_names,
    named_function,
    owner_names,
)
from signoff.code.syntax import Edit, Node, field_text, span, statements

FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
# A function that is a value is named by what holds it. These are the fields with that name.
HOLDERS = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
}
OWNERS = dict.fromkeys(
    ("class", "class_declaration", "abstract_class_declaration", "variable_declarator"), "name"
)
TEST = re.compile(r"(?:[xf]?it|x?test|specify|t\.test)\b(?!\.(?:describe|before|after|extend))")
GROUP = re.compile(r"(?:[xf]?describe|suite|context|test\.describe)\b")
EXPECTED_TO_FAIL = re.compile(r"\w+\.fail(s|ing)\b")
REQUIRE = re.compile(r"[^=(]*= *require\([^()]*\)[\w.;]*")
COMPARISON = re.compile(r"\b(?:t\.)?assert\.(?:deep|strict|deepStrict)?[eE]qual(?=\()")
MATCHER = re.compile(
    r"\bexpect\(.*?\)\s*\.(toBe|toEqual|toStrictEqual|to\.(?:deep\.)?(?:equal|eql))\(", re.DOTALL
)
MISSING_NAME = re.compile(
    r"""(?x) (?<![\w.$])(\w+)[ ]is[ ]not[ ](?:a[ ]function|a[ ]constructor|defined)
      | (?:export[ ]named | Named[ ]export | exported[ ]member | find[ ]name)[ ]'(\w+)'
      | (?:find[ ]module | load[ ]url | resolve[ ]import)
        [ ]['"]?(?:[^'"\s]*/)?(\w+)(?:\.[cm]?[jt]sx?)?(?![\w/.-])"""
)
MISSING_MEMBER = re.compile(
    r"(?<![\w.$])(?P<owner>\w+)\.(?P<name>\w+)\)? is not a (?:function|constructor)"
)


class JavaScript(Language):
    name = "javascript"
    grammars = ("javascript", "typescript", "tsx")

    # Files

    test_files = file_names(
        r"tests?\.[cm]?[jt]s | [^/]*[.-](?:test|spec|test-d)\.[cm]?[jt]sx? | test-[^/]*\.[cm]?js"
    )
    harness_files = file_names(
        r"""package\.json | pnpm-workspace\.yaml | \.npmrc | \.babelrc | \.mocharc[^/]*
          | (?:jest|vitest|vite|babel|karma|playwright)\.(?:[\w-]+\.)?
            (?:config|setup|workspace)\.\w+
          | setupTests\.\w+ | tsconfig[\w.-]*\.json"""
    )
    project_files = ("package.json",)
    manifests: Mapping[str, Manifest] = {
        "package.json": Manifest(
            lambda text: json.loads(text or "{}"),
            r"scripts\.|(jest|vitest|mocha|ava|tap|babel|c8|nyc|config|imports)\b",
        ),
    }
    script_files: Mapping[str, str] = dict.fromkeys(("npm", "pnpm", "yarn"), "package.json")
    script_suffixes = ("js", ".ts")  # the first is also the end of .cjs and .mjs

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        if re.search(r'"test"\s*:\s*"(?!echo)', read("package.json")):
            if "pnpm-lock.yaml" in paths:
                return "pnpm test"
            return "yarn test" if "yarn.lock" in paths else "npm test"
        if "pnpm-workspace.yaml" in paths:
            return "pnpm -r test"
        if '"workspaces"' in read("package.json"):
            return "npm test --workspaces --if-present"
        return None

    def replaces_a_module(self, path: str) -> bool:
        return "__mocks__" in path

    # Functions and values

    function_kinds = (
        *("function_declaration", "generator_function_declaration", "method_definition"),
        *FUNCTION_VALUES,
    )
    value_kinds: Mapping[str, tuple[str, str]] = {
        **{kind: (name, "value") for kind, name in HOLDERS.items()},
        "assignment_expression": ("left", "right"),
        "enum_assignment": ("name", "value"),
        "export_statement": ("name", "value"),  # `export default`, which has no name
    }
    annotation_kinds = frozenset(
        {"type_annotation", "type_parameters", "type_arguments", "type", ":"}
    )
    bare_definition = r"\bNAME\??\s*[=:][^=]|^[\s*#]*(?:[a-z]+ )*NAME\??\s*[(<]"

    def as_function(self, node: Node) -> Function | None:
        if node.kind() not in FUNCTION_VALUES:
            owners = owner_names(node.ancestors(), OWNERS)
            return named_function(node, field_text(node, "name"), owners)
        name = _name_of_value(node)
        if not name:
            return None
        beyond_holder = node.ancestors()[1:]
        return named_function(node, name, owner_names(beyond_holder, OWNERS))

    def loads_module(self, value: Node) -> bool:
        return value.text().startswith("require(")

    # Tests

    test_kinds = ("call_expression",)

    def as_test(self, node: Node) -> Test | None:
        body = _callback_body(node, TEST)
        if not body:
            return None
        quoted_title = statements(node.field("arguments"))[0].text()
        title = re.sub(r"\\(.)", r"\1", quoted_title[1:-1])
        return Test(title, [node], body)

    def as_group(self, node: Node) -> Group | None:
        body, callee = _callback_body(node, GROUP), node.field("function")
        if not (body and callee and body.kind() == "statement_block"):
            return None
        options = statements(node.field("arguments"))[1:-1]  # between the title and the callback
        return Group([callee, *options], body)

    def unwrap(self, statement: Node) -> Node:
        if statement.kind() == "expression_statement":
            return statement.named_children()[0]
        return statement

    # The statements around tests

    import_kinds = ("import_statement",)
    harmless_kinds = ("identifier",)  # a plain `describe`, with no `.only` and no options
    missing_name = MISSING_NAME
    missing_member = MISSING_MEMBER

    def is_import(self, statement: Node) -> bool:
        return super().is_import(statement) or bool(REQUIRE.fullmatch(statement.text()))

    # Edits

    empty_value = "undefined"

    def knock_out(self, source: Source, function: Function) -> Edit:
        is_typescript = re.search(r"\.[cm]?tsx?$", source.path)
        value = "undefined as never" if is_typescript else "undefined"
        body = function.body
        if body.kind() != "statement_block":
            return (*span(body), f"(Date.now() ? {value} : ({body.text()}))")
        is_setter = re.match(r"(static )?set ", function.node.text())
        if is_setter or function.name == "constructor":  # these may not return a value
            return _put_first(body, "if (Date.now()) return;")
        return _put_first(body, f"if (Date.now()) return {value};")

    def plant_failure(self, source: Source, test: Test) -> Edit | None:
        if EXPECTED_TO_FAIL.match(test.text):
            return None
        statement = _failure_for(test.body.text())
        if test.body.kind() != "statement_block":
            return (*span(test.body), f"{{ {statement} }}")
        return _put_first(test.body, statement)


def _name_of_value(function: Node) -> str:
    """The name of a function that is a value. A callback, or a module's wrapper, has none."""
    holder = function.parent()
    if holder and holder.kind() in HOLDERS:
        return field_text(holder, HOLDERS[holder.kind()])
    if holder and holder.kind() == "export_statement":
        return field_text(function, "name") or "default"
    return ""


def _callback_body(call: Node, callee: re.Pattern[str]) -> Node | None:
    """In a call such as `test("title", () => body)`, the body."""
    if call.kind() != "call_expression" or not callee.match(field_text(call, "function")):
        return None
    for argument in statements(call.field("arguments"))[1:]:
        if argument.kind() in FUNCTION_VALUES:
            return argument.field("body")
    return None


def _failure_for(body: str) -> str:
    """A statement that fails, with the same assertion as this test body uses."""
    comparison = COMPARISON.search(body)
    if comparison:
        return f"{comparison[0]}([1], [2]);"
    matcher = MATCHER.search(body)
    if matcher:
        return f"expect([1]).{matcher[1]}([2]);"
    return 'if (Date.now()) throw new Error("planted");'


def _put_first(body: Node, statement: str) -> Edit:
    """Put a statement at the start of a body, but after a call of `super`, which must be made."""
    first = next(iter(statements(body)), None)
    if first and first.text().startswith("super("):
        end = span(first)[1]
        return end, end, f"; {statement} "
    return after_brace(body, statement)
