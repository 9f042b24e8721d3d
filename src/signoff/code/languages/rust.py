"""Rust, with `cargo test` or cargo-nextest."""

import re
import shutil
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from posixpath import basename, dirname, join

from signoff.code.languages.base import (
    Function,
    Group,
    Language,
    Manifest,
    Read,
    Test,
    after_brace,
    file_names,
    named_function,
    owner_names,
)
from signoff.code.languages.protocols.expressions import Constant, Kinds
from signoff.code.languages.protocols.idioms import Catch
from signoff.code.languages.protocols.statements import MARK, MARKS_FOLDER
from signoff.code.syntax import (
    Edit,
    Node,
    Span,
    Tree,
    around,
    before,
    compact,
    enclosing,
    field_text,
    instead_of,
    is_prose,
    parent_kind,
    span,
    statements,
)

NEXTEST = "cargo nextest run --workspace"
DOC_TESTS = "cargo test --workspace --doc"
OWNERS = {"impl_item": "type", "trait_item": "name", "mod_item": "name"}
TEST_FUNCTION = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")
TEST_MODULE = re.compile(r"#\[cfg\((?:all\()?test\b")
# Attributes that only the compiler, its lints or the documentation heed.
ADVISORY = (
    r"#\[(?:cfg_attr\([^,]*,\s*)?(?:allow|expect|warn|deny|forbid|inline|cold|doc|must_use|derive"
    r"|deprecated|track_caller|non_exhaustive|rustfmt|clippy|macro_use|macro_export)\b"
)
MISSING_NAME = re.compile(r"(?:cannot find [\w ,]+|unresolved import) `(?:\w+::)*(\w+)`")
MISSING_MEMBER = re.compile(r"no (?:[\w ]+ named|field) `(?P<name>\w+)`[\w ]+`&?(?P<owner>\w+)")
# The grammar does not parse the arguments of a macro.
CALL_LIKE_MACROS = r"\b((?:debug_)?assert(?:_eq|_ne)?)!(?=\()|\bvec!(?=\[)"
RANGE = r"(\d[\d_.]*?)? *\.\.(=?) *(\d[\d_.]*)?"
NO_STATEMENTS = ("_item", "use_declaration", "label", "empty_statement", "unit_expression")
CONSTANTS = ("const_item", "static_item", "const_block", "enum_item")  # the compiler runs these
# A module of its own keeps it clear of the code's names. Tests have `std` even in a `no_std` crate.
MARKER = """{
    mod signoff_marker {
        #[allow(unused_extern_crates)] extern crate std as host;
        use self::host::sync::atomic::{AtomicBool, Ordering::Relaxed};
        static TRIED: AtomicBool = AtomicBool::new(false);
        pub(super) fn mark() {
            if TRIED.load(Relaxed) || TRIED.swap(true, Relaxed) { return; }
            let folder = host::env::var_os("%(folder)s").map(host::path::PathBuf::from);
            let made = folder.and_then(|path| host::fs::File::create(path.join("%(file)s")).ok());
            if made.is_none() { %(else)s }
        }
    }
    signoff_marker::mark();
}"""


class Rust(Language):
    name = "rust"
    grammars = ("rust",)
    attribute_kinds = ("attribute_item",)

    # Files

    test_files = file_names(r"tests?\.rs")
    harness_files = file_names(r"Cargo\.toml | \.cargo/config[^/]* | \.config/nextest\.toml")
    project_files = ("Cargo.toml",)
    manifests: Mapping[str, Manifest] = {
        "Cargo.toml": Manifest(
            tomllib.loads,
            r"lib\.(test|doctest|harness|path)|test\b|bin\b|profile|patch|replace"
            r"|features\.default|workspace\.(exclude|default-members)|package\.(auto|build)",
            dependency_keys=r"(?:workspace\.|target\..*\.)?(?:dev-|build-)?dependencies\.",
        ),
    }
    dependency_files = file_names(r"Cargo\.(?:toml|lock)")

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        if "Cargo.toml" not in paths:
            return None
        if ".config/nextest.toml" not in paths or not shutil.which("cargo-nextest"):
            return "cargo test --workspace"
        # Nextest runs no doc tests, and Cargo refuses `--doc` where there is no library.
        manifests = [path for path in paths if basename(path) == "Cargo.toml"]
        own = manifests if "[workspace" in read("Cargo.toml") else ["Cargo.toml"]
        has_library = any(
            join(dirname(path), "src/lib.rs") in paths or "[lib]" in read(path) for path in own
        )
        return f"{NEXTEST}\n{DOC_TESTS}" if has_library else NEXTEST

    # Functions and values

    function_kinds = ("function_item",)
    value_kinds: Mapping[str, tuple[str, str]] = {
        "const_item": ("name", "value"),
        "static_item": ("name", "value"),
    }
    comma_kinds = ("tuple_expression",)
    bare_definition = None

    def as_function(self, node: Node) -> Function | None:
        owners = owner_names(node.ancestors(), OWNERS)
        return named_function(node, field_text(node, "name"), owners)

    def decorators(self, tree: Tree) -> Iterator[tuple[Node, Node]]:
        for node in tree.find(*self.attribute_kinds):
            later = (n for n in node.next_all() if n.kind() not in self.attribute_kinds)
            definition = next((n for n in later if not is_prose(n)), None)
            if definition and definition.field("name") and not re.match(ADVISORY, node.text()):
                yield node, definition

    # Tests

    test_kinds = function_kinds
    has_inline_tests = True
    doctests = re.compile(r"(?ms)^\s*//[/!] ?```.*?//[/!] ?```")

    def as_test(self, node: Node) -> Test | None:
        body = node.field("body")
        if not body or node.kind() not in self.test_kinds:
            return None
        nodes = self.with_attributes(node)
        if not _is_marked(nodes, TEST_FUNCTION):
            return None
        return Test(field_text(node, "name"), nodes, body)

    def as_group(self, node: Node) -> Group | None:
        body = node.field("body") if node.kind() == "mod_item" else None
        return Group(self.with_attributes(node)[:-1], body) if body else None

    def inline_tests(self, tree: Tree) -> list[Span]:
        spans: list[Span] = []
        for node in tree.find("mod_item", "function_item"):
            nodes = self.with_attributes(node)
            mark = TEST_MODULE if node.kind() == "mod_item" else TEST_FUNCTION
            start, end = span(nodes[0])[0], span(node)[1]
            is_inside_last = bool(spans) and start < spans[-1][1]
            if _is_marked(nodes, mark) and not is_inside_last:
                spans.append((start, end))
        return spans

    # The statements around tests

    import_kinds = ("use_declaration",)
    missing_name = MISSING_NAME
    missing_member = MISSING_MEMBER

    # Edits

    def knock_out(self, tree: Tree, function: Function) -> Edit:
        value = _neutral_value(field_text(function.node, "return_type"))
        return after_brace(function.body, f"if true {{ return {value}; }}")

    def plant_failure(self, tree: Tree, test: Test) -> Edit | None:
        if "should_panic" in test.text:  # a failure would make it pass
            return None
        return after_brace(test.body, 'assert_eq!(1, 2, "planted");')

    # Statements

    statement_kinds = ()
    nested_kinds = frozenset({"block", "match_block", "else_clause"})
    not_for_tests = r"(?:^|/)build\.rs$"
    arid_call = (
        rf"{Language.arid_call}|debug_assert|(?:(?:log|tracing)::)?(?:trace|debug|info|warn|error)!"
    )
    platform_test = r"cfg!\("

    def statements_in(self, tree: Tree, within: Node) -> list[Node]:
        """All that stands in a block, down to the expression that gives its value.

        An `else if` counts too, and so does an arm's value where it has no block.
        """
        tests = self.inline_tests(tree)
        found = [
            node
            for holder in tree.find("block", "match_arm", "else_clause", within=within)
            if not any(start <= span(holder)[0] < end for start, end in tests)
            for node in _held_by(holder)
            if not node.kind().endswith(NO_STATEMENTS) and len(self.with_attributes(node)) == 1
        ]
        return sorted(found, key=lambda node: span(node)[0])

    def cannot_run(self, tree: Tree, statement: Node) -> bool:
        for outer in statement.ancestors():
            is_main = outer.kind() == "function_item" and outer.text().startswith("fn main(")
            attributes = self.with_attributes(outer)[:-1]
            if is_main or any(each.text().startswith("#[cfg(") for each in attributes):
                return True
        return statement.text().startswith("unreachable!") or super().cannot_run(tree, statement)

    def tripwire(self, tree: Tree, statement: Node) -> list[Edit]:
        return _preceded(statement, 'if true { panic!("reached"); }')

    def marker(self, tree: Tree, statement: Node, number: int, insist: bool) -> list[Edit]:
        """A `const fn` has to lose its `const`. If a constant needs it, that will not build."""
        owner = enclosing(statement, *self.kinds.functions, *CONSTANTS)
        if owner is None or owner.kind() in CONSTANTS:
            return []
        otherwise = "host::process::abort();" if insist else ""
        code = MARKER % {"folder": MARKS_FOLDER, "file": f"{MARK}{number}", "else": otherwise}
        modifiers = (each for each in owner.children() if each.kind() == "function_modifiers")
        const = (word for each in modifiers for word in each.children() if word.kind() == "const")
        return [*_preceded(statement, " ".join(code.split())), *(instead_of(n, "") for n in const)]

    def drop(self, tree: Tree, statement: Node) -> Edit | None:
        if statement.kind() != "expression_statement" or not statement.text().endswith(";"):
            return None
        return instead_of(statement, f"if false {{ {statement.text()} }}")

    def negate(self, condition: Node) -> Edit | None:
        binds = condition.kind() in ("let_condition", "let_chain")
        return None if binds else super().negate(condition)

    # Expressions

    kinds = Kinds(
        comments=("line_comment", "block_comment"),
        texts=("string_literal", "raw_string_literal", "char_literal"),
        numbers=("integer_literal", "float_literal"),
        lists=("array_expression", "tuple_expression"),
        wrappers=(
            *("parenthesized_expression", "expression_statement"),
            *("await_expression", "reference_expression"),
        ),
        lookups=("index_expression",),
        calls=("call_expression", "macro_invocation"),
        declarations=("let_declaration", "const_item", "static_item"),
        blocks=("block", "source_file"),
        ifs=("if_expression",),
        switches=("match_expression",),
        arms=("match_arm",),
        iterations=("for_expression",),
        returns=("return_expression",),
        named_functions=function_kinds,
        lambdas=("closure_expression",),
        types=("struct_item", "enum_item"),
        imports=import_kinds,
    )
    target_fields = ("function", "macro")
    returns_last_value = True
    number_suffix = r"[iuf](?:8|16|32|64|128|size)"

    def legible(self, text: str) -> str:
        """`assert!(...)` and `vec![...]` become the call and the array that they resemble."""
        return re.sub(CALL_LIKE_MACROS, lambda found: f"{found[1] or '   '}\t", text)

    def as_written(self, text: str) -> str:
        return re.sub(r"(?<=\w)\t(?=\()", "!", text)

    def target(self, call: Node) -> Node | None:
        """Without the types in `f::<T>()`."""
        node = super().target(call)
        return node.field("function") if node and node.kind() == "generic_function" else node

    def chain(self, call: Node) -> Iterator[Node]:
        return (node for node in super().chain(call) if node.kind() != "generic_function")

    def comparison(self, term: Node) -> tuple[str, list[Node]]:
        operator = {"let_condition": "==", "index_expression": "in"}.get(term.kind())
        return (operator, statements(term)) if operator else self.operation(term)

    def matched(self, tree: Tree, term: Node) -> tuple[str, list[Node]] | None:
        if term.kind() != "macro_invocation" or self.called(term) != "matches":
            return None
        listed = [] if ".." in term.text() else tree.find(*self.kinds.literals, within=term)
        return term.text().partition(",")[0].partition("(")[2], listed

    def bounds(self, text: str) -> list[tuple[str, Constant]]:
        found = re.fullmatch(RANGE, text)
        ends = [(">=", found[1]), (f"<{found[2]}", found[3])] if found else []
        return [(relation, self.number(end)) for relation, end in ends if end]

    def is_method(self, function: Node) -> bool:
        return enclosing(function, "impl_item") is not None

    def overrides(self, definition: Node) -> bool:
        owner = enclosing(definition, "impl_item", "trait_item")
        return bool(owner and (owner.field("trait") or owner.kind() == "trait_item"))

    # Idioms

    discard = r"(?:let )?_ ="
    failure = r"(?:panic|bail)\b|(?:return )?Err\(|return (?:\w+\.)?[eE]rr[A-Z]"
    surroundings = rf"{Language.surroundings}|current_exe|thread::current"
    stack = r"Backtrace::"
    exits = r"(?:(?:std::)?process::)?_?exit"
    plain_marks = r"#\[(?:inline|must_use|doc|derive)"
    entry_points = r"(?:^|/)(?:index|mod|lib)\.rs$"

    def catches(self, tree: Tree) -> Iterator[Catch]:
        for call in tree.find(*self.kinds.calls) if "catch_unwind" in tree.text else ():
            given = self.arguments(call)[:1] if self.called(call) == "catch_unwind" else []
            if given and self.is_dropped(call):
                yield Catch(call, call, given, set(), [])

    def is_private(self, name: str, definition: Node) -> bool:
        return not definition.text().startswith("pub ")

    # Test libraries

    assertion = rf"{Language.assertion}|(?:^|\.)unwrap(?:_err)?$"
    setup_verbs = ("unwrap", "expect")
    # By an attribute, by `?`, by a check of types, or in a macro.
    other_ways_to_fail = (
        r"should_panic|\?[;.)\n]|::<|\blet \w+: |\b(?!e?print|format|dbg|todo)\w+![(\[{]|\bimpl\b"
    )
    expects_failure = rf"{Language.expects_failure}|is_err|(?:unwrap|expect)_err|\bErr\("
    failure_name = "panic"
    group_head = r"mod "
    file_readers = ("open", "include_str")
    looped_name = rf"{Language.looped_name}|\b(\w++)\.iter\("
    snapshot_hint = r"napshot|expect!"
    tests_share_functions = True
    runner_variables = r"RUST_TEST_\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR"

    def demanded_failure(self, test: list[Node]) -> int:
        attributes = " ".join(node.text() for node in test[:-1])
        return attributes.count("should_panic") + attributes.count("should_panic(")

    def inline_snapshot(self, call: Node) -> str:
        """Those of expect-test and insta."""
        if call.kind() != "macro_invocation":
            return super().inline_snapshot(call)
        name = self.called(call)
        if name == "expect":
            return call.text().partition("!")[2]
        return call.text().partition("@")[2] if re.search(r"(?:^|_)snapshot$", name) else ""

    def asks_about_tests(self, tree: Tree) -> Iterable[Node]:
        for call in tree.find(*self.kinds.calls) if "cfg!" in tree.text else ():
            if len(call.text()) < 80 and re.match(r'cfg!\(.*\btest\b(?![-"])', compact(call)):
                yield call
        yield from filter(self._changes_code_under_test, tree.find("attribute_item"))

    def _changes_code_under_test(self, attribute: Node) -> bool:
        """Whether a `#[cfg(...)]` makes tests run other production code than users get."""
        text = compact(attribute)
        if not re.match(r'#\[cfg\(.*(?<![-"])\btest\b', text):
            return False
        item = next((n for n in attribute.next_all() if n.kind() != "attribute_item"), attribute)
        if "not(test)" in text and item.kind() != "extern_crate_declaration":
            return True
        function = enclosing(attribute, "function_item")
        if function is None:
            return False
        return not any("test" in mark.text() for mark in self.with_attributes(function)[:-1])

    def redefinitions(self, tree: Tree) -> Iterable[tuple[Node, str]]:
        macros = ((node, field_text(node, "name")) for node in tree.find("macro_definition"))
        return (m for m in macros if m[1] in ("assert", "assert_eq", "assert_ne", "panic"))


def _held_by(holder: Node) -> list[Node]:
    if holder.kind() == "block":
        return statements(holder)
    found = holder.field_children("value") if holder.kind() == "match_arm" else statements(holder)
    return [node for node in found if node.kind() != "block"]


def _preceded(statement: Node, code: str) -> list[Edit]:
    if parent_kind(statement) == "block":
        return [before(statement, f"{code} ")]
    return around(statement, f"{{ {code} ", " }")


def _is_marked(nodes: list[Node], mark: re.Pattern[str]) -> bool:
    """Whether one of the attributes before a definition is this mark."""
    return any(mark.match(attribute.text()) for attribute in nodes[:-1])


def _neutral_value(return_type: str) -> str:
    """A value of this type. If the type has no default, the knock-out will not compile."""
    result = re.match(r"(?:\w+::)*Result\b(?:<\s*(.*))?", return_type, re.DOTALL)
    if result:
        return f"Ok({_neutral_value(result[1] or '')})"
    if return_type.startswith("impl Iterator"):
        return "std::iter::empty()"
    if re.match(r"(?:\w+::)*Ordering\b", return_type):
        return "core::cmp::Ordering::Equal"
    return "Default::default()"
