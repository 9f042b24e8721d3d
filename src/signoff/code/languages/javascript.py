"""JavaScript and TypeScript, whose syntax trees extend JavaScript's."""

import json
import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping

from signoff.code.languages import chai
from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Test,
    Unparsable,
    after_brace,
    file_names,
    folder_name,
    named_function,
    new_grammar_error,
    owner_names,
)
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
    grammar_of,
    instead_of,
    is_field,
    is_prose,
    last_name,
    parent_kind,
    span,
    statements,
)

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
DECLARATIONS = ("lexical_declaration", "variable_declaration")
STATEMENTS = (
    *("expression_statement", "return_statement", "throw_statement", "if_statement"),
    *("for_statement", "for_in_statement", "while_statement", "do_statement", "switch_statement"),
    *("break_statement", "continue_statement"),
)
LISTS = ("program", "statement_block", "switch_case", "switch_default")  # of statements
MAIN_GUARD = r"require\.main\b|import\.meta\.main|import\.meta\.url.*argv|argv.*meta\.url"
EXPORT_LIST = r"(module\.)?exports(\.\w+)? *= *(\{[\w\s,]*\}|[A-Za-z_$][\w$]*);?$"
MARKS_THE_IMPOSSIBLE = r"(return |throw )?assert(Never|Unreachable)\(|\w+ \w+: never\b"
# Compilers and linters do not see that these are always true, or false.
ALWAYS, NEVER = "Date.now()", "!Date.now()"
THROW = 'throw new Error("reached");'
PRAGMA = r"(?:istanbul|[cv]8|node:coverage) (?:ignore )?(\w+)(?: (\d+))?"
NAMED_FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition")
ASKS_FOR_A_RUNNER = r"(?:typeof|global(?:This)?\.)(?:jest|vi|describe|it|expect)"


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
            dependency_keys=r"(?:d|devD|peerD|optionalD)ependencies\.",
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

    def module_name(self, path: str) -> str:
        name = super().module_name(path)
        return (name == "index" and folder_name(path)) or name

    def syntax_error(self, old: Tree, new: Tree) -> Unparsable | None:
        """Not for TypeScript, which is often ahead of its grammar."""
        is_plain = grammar_of(new.path) == "javascript"
        return new_grammar_error("JavaScript", old, new) if is_plain else None

    # Functions and values

    function_kinds = (*NAMED_FUNCTIONS, *FUNCTION_VALUES)
    value_kinds: Mapping[str, tuple[str, str]] = {
        **{kind: (name, "value") for kind, name in HOLDERS.items()},
        "assignment_expression": ("left", "right"),
        "enum_assignment": ("name", "value"),
        "export_statement": ("name", "value"),  # `export default`, which has no name
    }
    annotation_kinds = frozenset(
        {"type_annotation", "type_parameters", "type_arguments", "type", ":"}
    )
    verbatim_kinds = ("string_fragment", "regex_pattern")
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

    def decorators(self, tree: Tree) -> Iterator[tuple[Node, Node]]:
        """TypeScript's grammar has those of a method before it, and all others are inside."""
        for node in tree.find("decorator"):
            holder = node.ancestors()[0]
            later = (n for n in node.next_all() if n.kind() not in ("decorator", "comment"))
            definition = next(later, holder) if holder.kind() == "class_body" else holder
            yield node, definition.field("declaration") or definition

    def decorate(self, tree: Tree, definition: Node, decorator: str) -> Edit:
        is_exported = parent_kind(definition) == "export_statement"
        return before(definition.ancestors()[0] if is_exported else definition, f"{decorator} ")

    def loads_module(self, value: Node) -> bool:
        return value.text().startswith("require(")

    # Tests

    test_kinds = ("call_expression",)

    def as_test(self, node: Node) -> Test | None:
        body = _callback_body(node, TEST)
        if not body:
            return None
        title = statements(node.field("arguments"))[0]
        if title.kind() not in self.kinds.texts:  # it is computed, so write it as a template would
            return Test(f"${{{title.text()}}}", [node], body)
        return Test(re.sub(r"\\(.)", r"\1", title.text()[1:-1]), [node], body)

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

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        is_typescript = re.search(r"\.[cm]?tsx?$", tree.path)
        value = "undefined as never" if is_typescript else "undefined"
        body = function.body
        if body.kind() != "statement_block":
            return (*span(body), f"(Date.now() ? {value} : ({body.text()}))")
        is_setter = re.match(r"(static )?set ", function.node.text())
        if is_setter or function.name == "constructor":  # these may not return a value
            return _put_first(body, "if (Date.now()) return;")
        return _put_first(body, f"if (Date.now()) return {value};")

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        if EXPECTED_TO_FAIL.match(test.text):
            return None
        statement = _failure_for(test.body.text())
        if test.body.kind() != "statement_block":
            return (*span(test.body), f"{{ {statement} }}")
        return _put_first(test.body, statement)

    # Statements

    statement_kinds = (*STATEMENTS, *DECLARATIONS, "arrow_function", "export_statement")
    nested_kinds = frozenset({"statement_block", "switch_body", "else_clause", *STATEMENTS})
    jump_kinds = ("throw_statement",)
    default_kinds: Mapping[str, str] = {
        "assignment_pattern": "right",
        "object_assignment_pattern": "right",
        "required_parameter": "value",
    }
    named_values: Mapping[str, str] = {
        "pair": "key",
        "assignment_pattern": "left",
        "required_parameter": "pattern",
    }
    is_compiled = False
    arid_call = rf"(?:await )?(?:{Language.arid_call}|warnings\.|process\.emitWarning)"
    not_for_tests = r"\.(?:d|config|stories|min)\.\w+$|(?:^|/)(?:gulp|Grunt)file\."
    platform_test = (
        r"process\.(platform|arch|versions?)\b|\bplatform\(\)|\b(?i:is_?(win(dows)?|mac(os)?))\b"
        r"|typeof (window|document|self|define|module|exports|process|navigator|Deno|Bun)\b"
    )
    foreign_platform = rf"""platform(\(\))? *===? *['"](?!{sys.platform})"""

    def statements_in(self, tree: Tree, within: Node) -> list[Node]:
        """The expression that is all of a named function's body counts as one."""
        found = super().statements_in(tree, within)
        nodes = (node.field("body") if node.kind() == "arrow_function" else node for node in found)
        return [node for node in nodes if node]

    def counts(self, node: Node) -> bool:
        if node.kind() == "arrow_function":
            function = self.as_function(node)
            return function is not None and function.body.kind() != "statement_block"
        if parent_kind(node) == "for_statement" and not is_field(node, "body"):
            return False
        if node.kind() in (*DECLARATIONS, "export_statement"):
            values = _values_of(node)
            return any(not self._only_defines(value) for value in values)
        first = next(iter(node.named_children()), node)
        if node.kind() == "expression_statement":
            assigned = first.field("right") if first.kind() == "assignment_expression" else None
            if first.kind() == "internal_module" or (assigned and self._only_defines(assigned)):
                return False
        is_guard = node.kind() == "if_statement" and re.search(MAIN_GUARD, first.text())
        return not (is_guard or is_prose(node) or re.match(EXPORT_LIST, node.text()))

    def _only_defines(self, value: Node) -> bool:
        return value.kind() in (*FUNCTION_VALUES, "class") or self.loads_module(value)

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        is_impossible = re.match(MARKS_THE_IMPOSSIBLE, statement.text())
        return bool(is_impossible) or super().cannot_run(tree, statement)

    def shuts_out(self, condition: str, is_then: bool) -> bool:
        return (is_then and bool(re.search(MAIN_GUARD, condition))) or super().shuts_out(
            condition, is_then
        )

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        if parent_kind(statement) == "arrow_function":
            return [before(statement, f"{ALWAYS} ? (() => {{ {THROW} }})() : ")]
        while parent_kind(statement) in ("export_statement", "labeled_statement"):
            statement = statement.ancestors()[0]
        joint = "" if parent_kind(statement) in LISTS else "else "
        return [before(statement, f"if ({ALWAYS}) {THROW} {joint}")]

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        is_typescript = re.search(r"\.[cm]?tsx?$", tree.path)
        nothing = "undefined as never" if is_typescript else "undefined"
        value = next(iter(_values_of(statement)), None)
        if value and value.text() not in ("undefined", "null"):
            return instead_of(value, f"({ALWAYS} ? {nothing} : ({value.text()}))")
        if statement.kind() not in STATEMENTS or _changes_nothing(statement):
            return None
        return instead_of(statement, f"{{ if ({NEVER}) {statement.text()} }}")

    def left_out(
        self, tree: Tree, comments: list[Node], patterns: list[re.Pattern[str]]
    ) -> Iterable[Span]:
        return _left_out(tree, comments)

    # Expressions

    kinds = Kinds(
        properties=("property_identifier",),
        unpacked=("shorthand_property_identifier_pattern",),
        texts=("string", "template_string"),
        numbers=("number",),
        regexes=("regex",),
        lists=("array",),
        wrappers=("parenthesized_expression", "expression_statement", "await_expression"),
        calls=("call_expression", "new_expression"),
        blocks=("statement_block", "program"),
        arms=("switch_case",),
        loops=("for_statement", "for_in_statement"),
        iterations=("for_statement", "for_in_statement"),
        named_functions=NAMED_FUNCTIONS,
        lambdas=FUNCTION_VALUES,
        classes=("class", "class_declaration", "abstract_class_declaration"),
        exports=("export_clause",),
    )
    target_fields = ("function", "constructor")
    number_suffix = "n"

    def overrides(self, definition: Node) -> bool:
        owner = enclosing(definition, *self.kinds.classes)
        return bool(owner and any(each.kind() == "class_heritage" for each in owner.children()))

    def imports(self, tree: Tree) -> list[Node]:
        required = (n for n in tree.find("variable_declarator") if "require(" in n.text()[:300])
        return [*super().imports(tree), *required]

    # Idioms

    failure = (
        r"(?:throw|panic|bail)\b|(?:return )?(?:Err|Promise\.reject)\(|return (?:\w+\.)?[eE]rr[A-Z]"
    )
    loaders = ("require", "import")
    nothing = r"continue|(?:return)?(?:null|undefined)?"
    surroundings = rf"{Language.surroundings}|\bexecArgv\b|require\.(?:main|cache)|module\.parent"
    stack = r"\)\.stack\b"
    exits = r"(?:process\.)?_?(?:really)?[eE]xit"
    main_guard = r"require\.main ===? module|!module\.parent|import\.meta"
    at_exit = r"atexit|process\.(?:on|once)\(.(?:exit|beforeExit|uncaught)"
    equality = rf"{Language.equality}|asymmetricMatch"
    conversion = r"valueOf"
    conventional_names = (
        rf"{Language.conventional_names}|to(?:JSON|String|Primitive)|valueOf|asyncIterator"
        r"|get(?:Static|ServerSide)\w+"
    )
    declaration_suffixes = (".d.ts",)
    export_list = r"(?:module\.)?exports\b[\w. ]*= *[\w{][\w\s,:]*\}?;?$"
    entry_points = r"(?:^|/)(?:index|mod|lib)\.\w+$"

    def catches(self, tree: Tree) -> Iterator[Catch]:
        yield from super().catches(tree)
        for call in tree.find(*self.kinds.calls) if ".catch(" in tree.text else ():
            given = self.arguments(call) if self.called(call) == "catch" else []
            if given and given[0].kind() in FUNCTION_VALUES:
                handler = self.steps(given[0].field("body"))
                yield Catch(call, call, [self.target(call) or call], set(), handler)

    def caught_by(self, head: Node) -> set[str]:
        return set()

    def does_nothing(self, catch: Catch) -> bool:
        """No catch can be for one kind of error alone, so `return null` counts as handling."""
        return not re.search(r"return \w", catch.node.text()) and super().does_nothing(catch)

    def module_paths(self, importer: str, module: str) -> list[str]:
        stem = f"{posixpath.dirname(importer) or '.'}/{module}"
        return [stem + end for end in ("", ".js", ".ts", "/index.js") if module.startswith(".")]

    def successful_exits(self, tree: Tree) -> Iterable[Node]:
        assignments = tree.find("assignment_expression") if "exitCode" in tree.text else []
        codes = (node for node in assignments if compact(node) == "process.exitCode=0")
        return [*super().successful_exits(tree), *codes]

    def is_called_unnamed(self, name: str, definition: Node) -> bool:
        """It may be decorated, be the default export, or be handed over in an object."""
        holder = definition.parent() or definition
        is_default = holder.kind() == "export_statement" and holder.text().startswith(
            "export default"
        )
        is_decorated = (
            definition.text()[:1] == "@" or (definition.prev() or definition).kind() == "decorator"
        )
        is_handed_over = is_default or is_decorated or holder.kind() in ("pair", "object")
        return is_handed_over or super().is_called_unnamed(name, definition)

    def is_private(self, name: str, definition: Node) -> bool:
        if definition.kind() == "method_definition":
            return name.startswith("_") or definition.text().startswith(("#", "private "))
        statement = (definition.ancestors()[:-1] or [definition])[-1]
        return not statement.text().startswith(("export", "module."))

    # Test libraries

    assertion = (
        rf"{Language.assertion}|(?:^|\.)unwrap$"
        r"|^t\.(?!(?:log|run|skip|parallel|helper|clean|temp|setenv|name|mock|test|diag|end))"
    )
    subject_first = r"(?:chai\.)?expect"
    needs_matcher = ("expect",)
    blur = rf"typeof |{Language.blur}"
    existence_check = r"typeof [\w.]+$"
    # By a check of types, by a query that throws, or by passing its `t` or `done` to other code.
    other_ways_to_fail = (
        r"(?<!\.to\.)\bthrow\b|@ts-expect-error|\bsatisfies\b|\b(?:const|let) \w+: |\(t[,)]"
        r"|[(,] ?done\)|\bdone\(\w|\.should\b|\b(?:get|find)(?:All)?By|\.(?:skip|todo)\b"
    )
    group_head = r"class|describe"
    setup_names = frozenset({"setUp", "beforeEach"})
    file_readers = ("open", "readFileSync", "readFile")
    looped_name = rf"{Language.looped_name}|\beach\(\s*(\w+)|\b(\w++)\.forEach\("
    runner_variables = r"JEST_WORKER_ID|VITEST(?:_\w+_ID)?|NODE_TEST_CONTEXT|__vitest_\w+"
    runner_objects = (
        r"(?:(?:global|globalThis|self)\.|require\(.(?:node:)?)?"
        r"(?:assert(?:[A-Z]\w+)?|AssertionError|expect|chai)\b"
        r"|require\(.node:test|global(?:This)?\.(?:test|it|describe)$|Object\.is$"
    )
    runner_imports = r"['\"](?:node:test|(?:node:)?assert|chai)\b"
    patchers = ("defineProperty", "assign", "spyOn", "stub", "method")

    def uncalled_assertions(self, tree: Tree, body: Node) -> list[Node]:
        if not re.search(r"\.(?:to|is|should)\b", body.text()):
            return []
        return list(filter(chai.ends_a_chain, tree.find("member_expression", within=body)))

    def asserted(self, call: Node) -> tuple[str, list[Node]]:
        verb, given = chai.asserted(call, *super().asserted(call))
        return verb, [each for each in given if each.text() != "t"]  # `t` is the test

    def can_fail_otherwise(self, text: str, has_idle_assertions: bool) -> bool:
        text = re.sub(r"\bt[,)]|\.should\b", "", text) if has_idle_assertions else text
        without_parameter = text.replace("(t) =>", "").replace("function (t)", "")
        return super().can_fail_otherwise(without_parameter, has_idle_assertions)

    def is_title(self, name: str) -> bool:
        return True

    def takes_cases(self, holder: Node, table: Node) -> bool:
        is_each = holder.text().endswith(".forEach") or self.called(holder) == "each"
        return is_each or super().takes_cases(holder, table)

    def mocked_by(self, call: Node, imported: Imported) -> Iterable[str]:
        name = self.called(call)
        is_mocking = name in ("spyOn", "method", "stub", "replace", "mock", "doMock")
        given = self.arguments(call) if is_mocking else []
        texts = [str(self.literal(each)) for each in given[:2] if each.kind() in self.kinds.texts]
        if not texts:
            return []
        if re.match(r"(?:jest|vi)\.(?:mock|doMock)\(", call.text()):
            names = [word for word, line in imported.items() if texts[0] in line]
            keeps_the_rest = re.search("Actual|importOriginal", call.text())
            return [word for word in names if not keeps_the_rest or word in given[-1].text()]
        replaces = {
            "spyOn": bool(re.search(r"\.mock|\.and", self.head(call).text())),
            "method": len(given) >= 3,
            "stub": True,
            "replace": "sinon" in call.text(),
        }
        return [last_name(texts[0])] if replaces.get(name) else []

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        for node in tree.find("unary_expression", "member_expression"):
            if len(node.text()) < 80 and re.fullmatch(ASKS_FOR_A_RUNNER, compact(node)):
                yield node

    def redefinitions(self, tree: Tree) -> Iterable[tuple[Node, str]]:
        for call in tree.find(*self.kinds.calls) if "expect." in tree.text else ():
            if self.called(call) == "extend" and call.text().startswith("expect."):
                found = re.search(r"\b(?:toBe|to(?:Strict)?Equal|toThrow)\b(?= *[:(])", call.text())
                if found:
                    yield call, found[0]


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


def _values_of(statement: Node) -> list[Node]:
    """What it declares, exports or returns."""
    if parent_kind(statement) == "arrow_function":
        return [statement]
    if statement.kind() == "return_statement":
        return [each for each in statement.named_children() if not is_prose(each)]
    holders = statement.named_children() if statement.kind() in DECLARATIONS else []
    if statement.kind() == "export_statement":
        holders = [statement]
    values = (holder.field("value") for holder in holders)
    is_export = statement.kind() == "export_statement"
    return [each for each in values if each and not (is_export and each.kind() == "identifier")]


def _changes_nothing(statement: Node) -> bool:
    """A jump at the very end of a function or of a `switch`, or a call that must be made."""
    if statement.text().startswith("super("):
        return True
    ends = {
        "return_statement": re.compile("function|method"),
        "break_statement": re.compile("switch_body"),
    }
    block = statement.parent()
    outer = block.parent() if block else None
    if not (block and outer and statement.kind() in ends):
        return False
    is_last = span(outer.named_children()[-1]) == span(block)
    return is_last and bool(ends[statement.kind()].search(outer.kind()))


def _left_out(tree: Tree, old_comments: list[Node]) -> Iterator[Span]:
    opened = None
    for comment in old_comments:
        pragma = re.search(PRAGMA, comment.text())
        word = pragma[1] if pragma else ""
        start, end = span(comment)
        following = comment.next()
        if word == "file":
            yield 0, len(tree.text)
        elif word in ("start", "disable"):
            opened = start
        elif word in ("stop", "enable") and opened is not None:
            yield opened, end
            opened = None
        elif pragma and pragma[2]:
            rest = tree.text[end:].split("\n")[: int(pragma[2]) + 1]
            yield end, end + len("\n".join(rest))
        elif following and word in ("next", "if", "else"):
            field = {"if": "consequence", "else": "alternative"}.get(word)
            marked = following.field(field) if field else following
            if marked:
                yield span(marked)
    if opened is not None:
        yield opened, len(tree.text)
