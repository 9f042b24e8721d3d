"""The named functions that a source file defines."""

from collections import Counter

from msgspec import Struct

from signoff.code.syntax import Node, Source, field_text, line_of, span, words
from signoff.code.tests import JS_FUNCTIONS, inline_tests

KINDS = (
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("method_definition", "method_declaration", "function_item", *JS_FUNCTIONS),
)
# A function that is a value is named by what holds it.
HOLDERS = {"variable_declarator": "name", "pair": "key", "assignment_expression": "left"}
HOLDERS |= {"field_definition": "property", "public_field_definition": "name"}
OWNERS = {"class_definition": "name", "class_declaration": "name", "class": "name"}
OWNERS |= {"abstract_class_declaration": "name", "variable_declarator": "name"}
OWNERS |= {"impl_item": "type", "trait_item": "name", "mod_item": "name"}


class Function(Struct, frozen=True):
    name: str
    title: str  # with its class or type, such as Invoice.add
    node: Node
    body: Node

    @property
    def line(self) -> int:
        return line_of(self.node)


def functions_in(source: Source) -> dict[tuple[str, int], Function]:
    """By title and by count among namesakes. A function within another is part of that one."""
    found: dict[tuple[str, int], Function] = {}
    seen: Counter[str] = Counter()
    tests, covered = inline_tests(source), 0
    for node in source.find(*KINDS):
        start, end = span(node)
        name, body = _name(node), node.field("body")
        if name and body and start >= covered and not any(a <= start < b for a, b in tests):
            title = ".".join([*_owners(node), name])
            found[title, seen[title]] = Function(name, title, node, body)
            seen[title] += 1
            covered = end
    return found


def _name(node: Node) -> str:
    name, holder = field_text(node, "name"), node.parent()
    if node.kind() in JS_FUNCTIONS and holder:
        if holder.kind() in HOLDERS:
            name = field_text(holder, HOLDERS[holder.kind()])
        elif holder.kind() == "export_statement":
            name = name or "default"
        else:  # a callback, or a wrapper around a whole module
            name = ""
    return "".join(words(name)[-1:])


def _owners(node: Node) -> list[str]:
    if receiver := field_text(node, "receiver"):
        return words(receiver.partition("[")[0])[-1:]
    ancestors = node.ancestors()[node.kind() in JS_FUNCTIONS :]
    names = (field_text(each, OWNERS[each.kind()]) for each in ancestors if each.kind() in OWNERS)
    return [name.partition("<")[0] for name in names if name][::-1]
