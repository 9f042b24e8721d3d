"""Tests that live in documentation, such as Python's doctests and Rust's examples."""

from signoff.code.functions import functions_in
from signoff.code.languages.table import LANGUAGES
from signoff.code.syntax import Edit
from signoff.proof.change.files import ChangedFile


def old_examples(file: ChangedFile) -> list[Edit]:
    """Edits that give each function back its old documentation, where examples were rewritten."""
    old, new = file.old_source, file.new_source
    if not (old and new and _loses_examples(old.text, new.text)):
        return []
    edits = []
    old_functions = functions_in(old)
    for key, function in functions_in(new).items():
        if key not in old_functions:
            continue
        was = old.language.documentation(old_functions[key])
        now = new.language.documentation(function)
        if was and now:
            old_text = old.text[slice(*was)]
            if _loses_examples(old_text, new.text[slice(*now)]):
                edits.append((*now, old_text))
    return edits


def lost_examples(file: ChangedFile) -> bool:
    """Whether examples were rewritten that `old_examples` cannot put back."""
    new = file.new_source.edited(old_examples(file)) if file.new_source else file.new_bytes
    return _loses_examples(file.old_bytes.decode(errors="replace"), new.decode(errors="replace"))


def _loses_examples(old: str, new: str) -> bool:
    return bool(_example_lines(old) - _example_lines(new))


def _example_lines(text: str) -> set[str]:
    """The lines of examples in any language, since a file such as a README can hold them too."""
    lines: set[str] = set()
    for language in LANGUAGES.values():
        if language.doctests:
            for example in language.doctests.finditer(f"{text}\n"):
                lines.update(line.strip() for line in example[0].splitlines())
    return lines - {""}
