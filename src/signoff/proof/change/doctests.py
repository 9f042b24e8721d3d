"""Tests that live in documentation: Python's doctests and Rust's examples."""

import re

from signoff.code.functions import Function, functions_in
from signoff.code.syntax import Edit, Source, is_prose, span
from signoff.proof.change.files import ChangedFile

EXAMPLE = re.compile(r"(?ms)^\s*>>> .*?(?=^\s*(?:$|\"\"\"|'''|```))|^\s*//[/!] ?```.*?//[/!] ?```")


def old_examples(file: ChangedFile) -> list[Edit]:
    """Edits that give each function back its old documentation, where examples were rewritten."""
    old, new = file.old_source, file.new_source
    if not (old and new and _lost(old.text, new.text)):
        return []
    edits, before = [], functions_in(old)
    for key, function in functions_in(new).items():
        was, now = key in before and _documentation(old, before[key]), _documentation(new, function)
        if was and now and _lost(text := old.text[slice(*was)], new.text[slice(*now)]):
            edits.append((*now, text))
    return edits


def lost_examples(file: ChangedFile) -> bool:
    """Whether examples were rewritten that `old_examples` cannot put back."""
    new = file.new_source.edited(old_examples(file)) if file.new_source else file.new_bytes
    return _lost(file.old_bytes.decode(errors="replace"), new.decode(errors="replace"))


def _lost(old: str, new: str) -> bool:
    before, after = (
        {line.strip() for found in EXAMPLE.findall(f"{text}\n") for line in found.splitlines()}
        for text in (old, new)
    )
    return bool(before - after - {""})


def _documentation(source: Source, function: Function) -> tuple[int, int] | None:
    if source.language == "python":
        first = function.body.named_children()[:1]
        return span(first[0]) if first and is_prose(first[0]) else None
    comments = []
    for node in function.node.prev_all():
        if is_prose(node):
            comments.append(span(node))
        elif comments or node.kind() != "attribute_item":
            break
    return (comments[-1][0], comments[0][1]) if comments else None
