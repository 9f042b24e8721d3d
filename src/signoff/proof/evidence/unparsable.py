"""Files that parsed on the base and no longer do. No test needs to read one for that to matter."""

import re
from collections.abc import Iterator

from signoff.code.syntax import grammar_of, line_of
from signoff.git.vault import SYMLINK
from signoff.proof.change.files import Change, ChangedFile
from signoff.proof.change.formats import content_of, format_of
from signoff.proof.change.manifests import parse_python
from signoff.proof.verdict import Reason
from signoff.words import cut, flat


def unparsable_files(change: Change) -> Iterator[Reason]:
    for file in change.files:
        if not (file.old and file.new) or file.new.mode == SYMLINK:
            continue
        if format_of(file.path):
            yield from _broken_data(change, file)
        elif grammar_of(file.path) == "python":
            yield from _broken_python(file)
        elif grammar_of(file.path) == "javascript":
            yield from _broken_javascript(file)


def _broken_data(change: Change, file: ChangedFile) -> Iterator[Reason]:
    problem = _problem(file.path, file.new_bytes)
    if not problem:
        return
    old = change.read(change.base, [file.path]).get(file.path, b"")  # `old_bytes` has a limit
    if not _problem(file.path, old):
        line = re.search(r"\bline (\d+)", problem)
        yield _objection(file, str(format_of(file.path)), problem, int(line[1]) if line else None)


def _problem(path: str, data: bytes) -> str | None:
    try:
        content_of(path, data)
    except ValueError as error:
        return str(error)
    return None


def _broken_python(file: ChangedFile) -> Iterator[Reason]:
    """The grammar has to agree, since the project's Python may be newer than Signoff's."""
    old, new = file.old_source, file.new_source
    error = _syntax_error(new.text) if new else None
    if not (old and new and error) or _syntax_error(old.text):
        return
    if isinstance(error, IndentationError) or "never closed" in error.msg or new.find("ERROR"):
        yield _objection(file, "Python", error.msg, error.lineno)


def _syntax_error(text: str) -> SyntaxError | None:
    try:
        parse_python(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):  # past what the parser can take
        return None
    return None


def _broken_javascript(file: ChangedFile) -> Iterator[Reason]:
    old, new = file.old_source, file.new_source
    errors = new.find("ERROR") if new else []
    if old and errors and not old.find("ERROR"):
        yield _objection(file, "JavaScript", "a syntax error", line_of(errors[0]))


def _objection(file: ChangedFile, form: str, problem: str, line: int | None) -> Reason:
    message = (
        f"This file was valid {form} on the base, and no longer is: {cut(flat(problem), 200)}."
    )
    return Reason("untested-file", message, file.path, line)
