"""Whether a test was edited only to pass arguments that a function now needs."""

from difflib import SequenceMatcher

from signoff.code.languages.base import Function
from signoff.code.syntax import words
from signoff.proof.change.edits import TestEdit, Tokens, tokens_of
from signoff.proof.change.files import Change
from signoff.proof.change.parts import changed_functions

OPENING = ("(", "[", "{")
CLOSING = (")", "]", "}")


def with_more_parameters(change: Change) -> set[str]:
    """The names of the functions whose list of parameters has grown."""
    return {
        part.function.name
        for part in changed_functions(change, set())
        if part.old and _parameter_words(part.old) < _parameter_words(part.function)
    }


def only_passes_more(edit: TestEdit, name: str, functions: set[str]) -> bool:
    """Whether the test called `name` only gained text inside calls of these functions."""
    old, new = edit.old.get(name, []), edit.new.get(name, [])
    if not (functions and old) or len(old) != len(new) or edit.disturbed:
        return False
    for was, now in zip(map(tokens_of, old), map(tokens_of, new), strict=True):
        for kind, _, _, start, _ in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            adds_argument = kind == "insert" and _open_calls(now[:start]) & functions
            if kind != "equal" and not adds_argument:
                return False
    return True


def _parameter_words(function: Function) -> int:
    return len(words(function.parameters.text())) if function.parameters else 0


def _open_calls(tokens: Tokens) -> set[str]:
    """The names before the brackets that are still open at the end of these tokens."""
    stack = []
    for before, token in zip(("", *tokens), tokens, strict=False):
        if token in OPENING:
            stack.append(before)
        elif token in CLOSING:
            del stack[-1:]
    return set(stack)
