"""Rust, with `cargo test`."""

import re
import tomllib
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
from signoff.code.syntax import Edit, Node, Span, field_text, span

OWNERS = {"impl_item": "type", "trait_item": "name", "mod_item": "name"}
TEST_FUNCTION = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")
TEST_MODULE = re.compile(r"#\[cfg\((?:all\()?test\b")
MISSING_NAME = re.compile(r"(?:cannot find [\w ,]+|unresolved import) `(?:\w+::)*(\w+)`")
MISSING_MEMBER = re.compile(r"no (?:[\w ]+ named|field) `(?P<name>\w+)`[\w ]+`&?(?P<owner>\w+)")


class Rust(Language):
    name = "rust"
    grammars = ("rust",)
    attribute_kinds = ("attribute_item",)

    # Files

    test_files = file_names(r"tests?\.rs")
    harness_files = file_names(r"Cargo\.toml | \.cargo/config[^/]*")
    project_files = ("Cargo.toml",)
    manifests: Mapping[str, Manifest] = {
        "Cargo.toml": Manifest(
            tomllib.loads,
            r"lib\.(test|doctest|harness|path)|test\b|bin\b|profile|patch|replace"
            r"|features\.default|workspace\.(exclude|default-members)|package\.(auto|build)",
        ),
    }

    def usual_command(self, paths: Collection[str], read: Read) -> str | None:
        return "cargo test --workspace" if "Cargo.toml" in paths else None

    # Functions and values

    function_kinds = ("function_item",)
    value_kinds: Mapping[str, tuple[str, str]] = {
        "const_item": ("name", "value"),
        "static_item": ("name", "value"),
    }
    bare_definition = None

    def as_function(self, node: Node) -> Function | None:
        owners = owner_names(node.ancestors(), OWNERS)
        return named_function(node, field_text(node, "name"), owners)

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

    def inline_tests(self, source: Source) -> list[Span]:
        spans: list[Span] = []
        for node in source.find("mod_item", "function_item"):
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

    def knock_out(self, source: Source, function: Function) -> Edit:
        value = _neutral_value(field_text(function.node, "return_type"))
        return after_brace(function.body, f"if true {{ return {value}; }}")

    def plant_failure(self, source: Source, test: Test) -> Edit | None:
        if "should_panic" in test.text:  # a failure would make it pass
            return None
        return after_brace(test.body, 'assert_eq!(1, 2, "planted");')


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
