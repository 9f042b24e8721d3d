"""Rust's statements. Their coverage is known only from a check's own report."""

import re

from signoff.code.languages.base import Source
from signoff.code.syntax import Edit, Node, span, statements
from signoff.code.tests import inline_tests
from signoff.proof.lines.dialects.base import Dialect, before, instead_of


class Rust(Dialect):
    statement_kinds = ()
    block_kinds = frozenset({"block", "match_block", "else_clause"})
    number_kinds = ("integer_literal",)
    not_for_tests = re.compile(r"(?:^|/)build\.rs$")
    platform_test = re.compile(r"cfg!\(")

    def statements(self, source: Source, within: Node) -> list[Node]:
        """All that stands in a block, down to the expression that gives its value."""
        tests = inline_tests(source)
        found = [
            node
            for block in source.find("block", within=within)
            if not any(start <= span(block)[0] < end for start, end in tests)
            for node in statements(block)
            if not node.kind().endswith(("_item", "use_declaration"))
            and len(source.language.with_attributes(node)) == 1
        ]
        return sorted(found, key=span)

    def cannot_run(self, source: Source, statement: Node) -> bool:
        for outer in statement.ancestors():
            is_main = outer.kind() == "function_item" and outer.text().startswith("fn main(")
            attributes = source.language.with_attributes(outer)[:-1]
            if is_main or any(each.text().startswith("#[cfg(") for each in attributes):
                return True
        return statement.text().startswith("unreachable!") or super().cannot_run(source, statement)

    def tripwire(self, source: Source, statement: Node) -> Edit:
        return before(statement, 'if true { panic!("reached"); } ')

    def drop(self, source: Source, statement: Node) -> Edit | None:
        if statement.kind() != "expression_statement" or not statement.text().endswith(";"):
            return None
        return instead_of(statement, f"if false {{ {statement.text()} }}")
