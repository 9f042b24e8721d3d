"""The lines and labels by which a person says what kind of change is wanted.

Expect: docs                       the label `signoff: docs`, or `expect: docs`
May change: tests/test_shop.py     the label `may change: tests/test_shop.py`
"""

import re
from collections.abc import Iterable, Iterator
from typing import cast, get_args

from msgspec import Struct

from signoff.channels.checklists import COMMENT
from signoff.config.project import Expect

LEAD = r"(?i)(?:@[\w.-]+[,:]?\s+)?(?:signoff[:/]?\s*)?[*`]*(?:--)?"
GAP = r"(?:\*\*)?(?:\s*[:=/](?:\*\*)?\s*|\s+)"
ROUTES = "|".join(get_args(Expect))
EXPECT = re.compile(rf"{LEAD}expect{GAP}`?({ROUTES})`?\.?")
ROUTE_LABEL = re.compile(rf"(?i)signoff\s*[:/]\s*({ROUTES})")
# A sentence may begin with "May change" too, so without a hyphen it needs its colon.
MAY_CHANGE = re.compile(rf"{LEAD}(?:may-change|may change(?=\**\s*:)){GAP}(\S.{{0,999}})")
PATTERN = re.compile(r"`([^`]+)`|[\"']?([^\s,`\"']+)")


class Directives(Struct, frozen=True, omit_defaults=True):
    """Each field is the job's option of that name."""

    expect: Expect | None = None
    may_change: tuple[str, ...] = ()

    def __or__(self, later: "Directives") -> "Directives":
        patterns = tuple(dict.fromkeys(self.may_change + later.may_change))
        return Directives(later.expect or self.expect, patterns)


def directives_in(texts: Iterable[str], labels: Iterable[str] = ()) -> Directives:
    """What these texts and labels set. Of two routes the later counts, and labels come last."""
    found = Directives()
    for line in (line for text in texts for line in _own_lines(text)):
        found |= _of_line(line)
    for label in labels:
        found |= _of_line(ROUTE_LABEL.sub(r"expect \1", label.strip()))
    return found


def is_directive(label: str) -> bool:
    return directives_in((), [label]) != Directives()


def only_directs(text: str) -> bool:
    """Whether the text says nothing else."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return bool(lines) and all(_of_line(line) != Directives() for line in lines)


def _of_line(line: str) -> Directives:
    route = EXPECT.fullmatch(line)
    if route:
        return Directives(expect=cast(Expect, route[1].lower()))
    tests = MAY_CHANGE.fullmatch(line)
    if not tests:
        return Directives()
    patterns = ((quoted or bare).strip() for quoted, bare in PATTERN.findall(tests[1]))
    # A plain word belongs to a sentence, and names no test.
    return Directives(
        may_change=tuple(each for each in patterns if re.search(r"[/_*]|[.:].", each))
    )


def _own_lines(text: str) -> Iterator[str]:
    """The text's lines, outside quotes, blocks of code and hidden comments."""
    if not re.search(r"(?i)expect|may.change", text):
        return
    from markdown_it import MarkdownIt  # slow to load, and most tickets have no such line

    quotes = 0
    for token in MarkdownIt().disable("inline").parse(text.removeprefix("\ufeff")):
        if token.tag == "blockquote":
            quotes += token.nesting
        if token.type == "inline" and not quotes:
            yield from map(str.strip, COMMENT.sub(r"\1", token.content).splitlines())
