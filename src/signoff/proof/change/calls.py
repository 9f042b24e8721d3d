"""Whether a test was edited only to pass arguments that a function now needs."""

from difflib import SequenceMatcher

from signoff.code.syntax import field_text, words
from signoff.proof.change.edits import TestEdit, Tokens, said_by
from signoff.proof.change.files import Change
from signoff.proof.change.parts import changed_functions

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")


def with_more_parameters(change: Change) -> set[str]:
    grown = set()
    for part in changed_functions(change, set()):
        sides = (words(field_text(f.node, "parameters")) for f in (part.old, part.function) if f)
        if part.old and len(next(sides)) < len(next(sides)):
            grown.add(part.function.name)
    return grown


def only_passes_more(edit: TestEdit, name: str, functions: set[str]) -> bool:
    old, new = edit.old.get(name, []), edit.new.get(name, [])
    if not (functions and old) or len(old) != len(new) or edit.disturbed:
        return False
    for was, now in zip(map(said_by, old), map(said_by, new), strict=True):
        for kind, _, _, start, _ in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            if kind != "equal" and not (kind == "insert" and _callers(now[:start]) & functions):
                return False
    return True


def _callers(said: Tokens) -> set[str]:
    """The names before the brackets that are still open at the end of these tokens."""
    stack = []
    for before, token in zip(("", *said), said, strict=False):
        if token in OPENING:
            stack.append(before)
        elif token in CLOSING:
            del stack[-1:]
    return set(stack)
