"""What a change takes out of the production code for good."""

import posixpath

from signoff.code.functions import functions_in
from signoff.code.languages.base import Source
from signoff.code.outline import definitions
from signoff.code.syntax import Node, grammar_of, tokens, words
from signoff.proof.change.data import is_program
from signoff.proof.change.files import Change
from signoff.proof.change.kinds import changes_code
from signoff.proof.change.parts import changed_functions
from signoff.proof.change.values import changed_values


def removed_names(change: Change) -> set[str]:
    """The definitions, parameters and modules that are gone, and were not just renamed or moved."""
    old, new = _sides(change)
    names = {name for source in old for name in defined_in(source)}
    names -= {name for source in new for name in defined_in(source)}
    for part in changed_functions(change, set()):
        if part.old and part.old.parameters:
            parameters = set(words(part.old.parameters.text())) & change.renamed_names[0]
            names |= (
                set() if part.mechanical else parameters - set(words(part.function.node.text()))
            )
    return names - renamed_functions(old, new)


def only_removes(change: Change) -> bool:
    """Whether production code only loses text, and mentions no definition that it has lost."""
    for file in filter(changes_code, change.files):
        old, new = file.old_source, file.new_source
        if not (old and new and only_loses(old.root, new.root)):
            return False
    if any(changed_values(change)):
        return False
    return not any(map(is_program, change.mentioning(change.snapshot, removed_names(change))))


def only_loses(old: Node, new: Node) -> bool:
    """Whether the new version is the old one with some tokens left out."""
    remaining = iter(tokens(old))
    return all(token in remaining for token in tokens(new))


def _sides(change: Change) -> tuple[list[Source], list[Source]]:
    files = change.with_role("code")
    old = [file.old_source for file in files if file.old and file.old_source]
    return old, [file.new_source for file in files if file.new and file.new_source]


def defined_in(source: Source) -> set[str]:
    """The names of its definitions, and its own."""
    module = posixpath.splitext(posixpath.basename(source.path))[0]
    found = definitions(str(grammar_of(source.path)), source.text)
    return {module, *(each.name for each in found)} - source.language.vague_names


def renamed_functions(old: list[Source], new: list[Source]) -> set[str]:
    """The old names of the functions whose bodies now stand under a new name or in a new file."""
    before = [(s, function) for s in old for function in functions_in(s).values()]
    known = {(source.path, function.title) for source, function in before}
    bodies = {
        tokens(function.body)
        for source in new
        for function in functions_in(source).values()
        if (source.path, function.title) not in known
    }
    names = set()
    for source, function in before:
        if tokens(function.body) in bodies:
            names |= {
                *function.title.split("."),
                posixpath.splitext(posixpath.basename(source.path))[0],
            }
    return names
