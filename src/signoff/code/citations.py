"""An agent's findings, with each `[path:start-end]` checked against the files that it read."""

import re
from collections.abc import Callable

from msgspec import Struct

CITATION = re.compile(
    r"\[`?((?:[^\[\]\n`]|\[[^\[\]\n]{1,40}\]){1,300}?):L?(\d{1,9})(?: ?[-\u2013] ?L?(\d{1,9}))?`?\]"
)
ITEM = re.compile(r"\n\s*\n|\n(?= {0,3}(?:[-*+]|\d+[.)]) )")
BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)]) +")
CODE_NAME = re.compile(r"`([A-Za-z_][\w.]*)(?:\(\))?`")
ATTACHED_LINES, LINE_LENGTH = 30, 200
MAX_FINDINGS, MAX_CITATIONS, FINDING_LENGTH = 50, 10, 1000
Read = Callable[[str], str | None]  # a file's text, by its path from the root


class Citation(Struct, frozen=True):
    path: str
    start: int
    end: int
    lines: str  # the first ATTACHED_LINES of them


class Finding(Struct, frozen=True):
    claim: str
    citations: list[Citation]
    problem: str | None = None  # why it is unsupported


def findings_in(text: str, read: Read) -> list[Finding]:
    """Split an answer into findings, one for each list item or paragraph, and check each.

    Headings are dropped, and so is a line that cites nothing and ends in a colon.
    """
    items = (BULLET.sub("", item).strip() for item in ITEM.split(re.sub(r"(?m)^#+ .*", "", text)))
    claims = [item for item in items if item and (CITATION.search(item) or item[-1] != ":")]
    return [check_finding(claim[: 5 * FINDING_LENGTH], read) for claim in claims[:MAX_FINDINGS]]


def check_finding(claim: str, read: Read) -> Finding:
    """Check that the cited lines exist, and mention a name that the claim has in backticks.

    That does not show that the claim is true.
    """
    citations, problems = cited_lines(claim, read)
    cited = "\n".join(_whole_text(citation, read) for citation in citations)
    names = CODE_NAME.findall(claim)
    if not citations and not problems:
        problems.append("It cites nothing.")
    elif names and not problems and not any(name.split(".")[-1] in cited for name in names):
        problems.append(f"The cited lines do not mention `{names[0]}`.")
    return Finding(" ".join(claim.split())[:FINDING_LENGTH], citations, " ".join(problems) or None)


def cited_lines(claim: str, read: Read) -> tuple[list[Citation], list[str]]:
    """The claim's citations whose lines exist, and a sentence on each of the others."""
    citations = []
    problems = []
    for written, first, last in list(dict.fromkeys(CITATION.findall(claim)))[:MAX_CITATIONS]:
        path = written.strip().removeprefix("./")
        start, end = int(first), int(last or first)
        text = read(path)
        lines = (text or "").removesuffix("\n").split("\n")
        if text is None:
            problems.append(f"There is no file {path}.")
        elif not 1 <= start <= end <= len(lines):
            problems.append(f"{path} has no lines {start}-{end}; it ends at line {len(lines)}.")
        else:
            shown = (line[:LINE_LENGTH] for line in lines[start - 1 : end][:ATTACHED_LINES])
            citations.append(Citation(path, start, end, "\n".join(shown)))
    return citations, problems


def _whole_text(citation: Citation, read: Read) -> str:
    lines = (read(citation.path) or "").split("\n")
    return "\n".join([citation.path, *lines[citation.start - 1 : citation.end]])
