"""Changed statements that no test is expected to run."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from signoff.code.languages.base import Source
from signoff.code.syntax import Node, Span, field_text, line_of, span
from signoff.proof.change.files import Change
from signoff.proof.change.roles import NOT_FOR_TESTS
from signoff.proof.lines.coverage_settings import CoverageSettings
from signoff.proof.lines.statements import Statement

TOOLING = re.compile(r"(?:^|/)\.")  # dot-files, and all in such folders
GENERATED = re.compile(r"(?i)@generated|generated.*do not edit")
NODE_PRAGMA = re.compile(r"(?:istanbul|[cv]8|node:coverage) (?:ignore )?(\w+)(?: (\d+))?")
FOR_PEOPLE = ("__repr__", "__dir__")


class Excuses:
    """Settings and pragmas count only if the base had them, so a change cannot excuse itself."""

    def __init__(self, change: Change) -> None:
        self.settings = CoverageSettings(change)
        self.files = {file.path: file for file in change.files}
        self._excluded: dict[str, list[Span]] = {}

    def cover_file(self, path: str, language: str) -> bool:
        was_generated = GENERATED.search(self.files[path].old_bytes[:1000].decode(errors="replace"))
        if was_generated or NOT_FOR_TESTS.search(path) or TOOLING.search(path):
            return True
        return self.settings.omits(path, language)

    def cover(self, statement: Statement) -> bool:
        source, node, dialect = statement.source, statement.node, statement.dialect
        if dialect.not_for_tests and dialect.not_for_tests.search(source.path):
            return True
        if self.cover_file(source.path, source.language.name) or dialect.cannot_run(source, node):
            return True
        if any(field_text(outer, "name") in FOR_PEOPLE for outer in node.ancestors()):
            return True
        if source.path not in self._excluded:
            self._excluded[source.path] = list(self._marked(source))
        return any(start <= span(node)[0] < end for start, end in self._excluded[source.path])

    def _marked(self, source: Source) -> Iterator[Span]:
        """The parts of a file that a pragma or a setting leaves out."""
        old = self.files[source.path].old_source
        comments = _old_comments(old, source) if old else []
        if source.language.name == "python":
            yield from _marked_in_python(
                source, comments, self.settings.excluded_lines(source.path)
            )
        elif source.language.name == "javascript":
            yield from _marked_in_node(source, comments)


def _old_comments(old: Source, new: Source) -> list[Node]:
    """The comments that the base had in the same place, though their lines may have changed."""
    was, now = ([line.strip() for line in each.text.split("\n")] for each in (old, new))
    earlier = {line_of(each) - 1: each.text().strip() for each in old.find("comment")}
    comments = {line_of(each) - 1: each for each in new.find("comment")}
    kept = []
    for _, old_start, old_end, start, end in SequenceMatcher(None, was, now).get_opcodes():
        texts = [earlier[line] for line in range(old_start, old_end) if line in earlier]
        for comment in (comments[line] for line in range(start, end) if line in comments):
            if comment.text().strip() in texts:
                texts.remove(comment.text().strip())
                kept.append(comment)
    return kept


def _marked_in_python(
    source: Source, old_comments: list[Node], patterns: list[re.Pattern[str]]
) -> Iterator[Span]:
    kept = {span(comment) for comment in old_comments}
    text = source.text
    for start, end in {span(comment) for comment in source.find("comment")} - kept:
        text = text[:start] + " " * (end - start) + text[end:]
    found = (match for pattern in patterns for match in pattern.finditer(text))
    places = {text.rfind("\n", 0, match.start()) + 1 for match in found}  # where their lines start
    lines = {text.count("\n", 0, place) + 1 for place in places}
    pending = source.root.named_children() if lines else []
    while pending:
        node = pending.pop()
        block = next((each for each in node.children() if each.kind() == "block"), None)
        if node.kind() == "decorated_definition":
            head = range(line_of(node), line_of(node.named_children()[-1]))
        elif block:  # a clause's pragma is for its own block, and not for an `else` after it
            colon = next(each for each in block.prev_all() if each.kind() != "comment")
            head = range(line_of(node), line_of(colon) + 1)
        elif node.kind().endswith("_statement"):
            head = range(line_of(node), node.range().end.line + 2)
        else:
            head = range(0)
        if not lines.isdisjoint(head):
            yield span(node)[0], span(block or node)[1]
        pending += node.named_children()


def _marked_in_node(source: Source, old_comments: list[Node]) -> Iterator[Span]:
    opened = None
    for comment in old_comments:
        pragma = NODE_PRAGMA.search(comment.text())
        word = pragma[1] if pragma else ""
        start, end = span(comment)
        following = comment.next()
        if word == "file":
            yield 0, len(source.text)
        elif word in ("start", "disable"):
            opened = start
        elif word in ("stop", "enable") and opened is not None:
            yield opened, end
            opened = None
        elif pragma and pragma[2]:
            rest = source.text[end:].split("\n")[: int(pragma[2]) + 1]
            yield end, end + len("\n".join(rest))
        elif following and word in ("next", "if", "else"):
            field = {"if": "consequence", "else": "alternative"}.get(word)
            marked = following.field(field) if field else following
            if marked:
                yield span(marked)
    if opened is not None:
        yield opened, len(source.text)
