"""What is known of a job's changed lines, in the words that every face uses.

Paths are other people's text. They come back as they are, so each face must escape them.
"""

from msgspec import Struct

from signoff.jobs.record import Job, Result
from signoff.proof.lines.status import MAX_PLACES, Status, spans, summarise, tally, was_mutated

MEANINGS: dict[Status, str] = {
    "unrun": "no test runs it",
    "run": "tests run it, and none fails when it is broken",
    "untried": "it was not mutation-tested, or its coverage is unknown",
    "held": "a test fails when it is broken",
}
# The reason that objects to a file's lines of this status, and names them.
CODES: dict[Status, str] = {"unrun": "unrun-lines", "run": "unheld-lines"}


class ShownLines(Struct, frozen=True):
    """One file's lines of one status."""

    path: str
    status: Status
    spans: list[range]

    @property
    def meaning(self) -> str:
        return MEANINGS[self.status]


def lines_sentence(result: Job | Result, most: int = MAX_PLACES) -> str:
    """What a verdict opens with, naming up to `most` places. Empty if no line was judged."""
    summary = summarise(result.lines, most)
    if not summary:
        return ""
    if any(each.code == "coverage-unknown" for each in result.reasons + result.notes):
        return f"{summary}; not all coverage is known."
    # `untried` alone does not say that a line ran, but a `proven` verdict without that note does.
    counts = tally(result.lines)
    if result.verdict == "proven" and counts["untried"] == counts.total():
        return f"{summary}; tests run every line that needs a test."
    return f"{summary}."


def lines_to_read(job: Job) -> list[ShownLines]:
    """The lines that are not held, the worst first. If no mutant was tried, only the unrun."""
    statuses: list[Status] = ["unrun", "run", "untried"] if was_mutated(job.lines) else ["unrun"]
    return [
        ShownLines(file.path, status, spans(file.by_status()[status]))
        for status in statuses
        for file in job.lines
        if file.by_status()[status]
    ]


def lines_without_a_reason(job: Job) -> list[ShownLines]:
    """Those of `lines_to_read` that no reason or note has named already."""
    named = {(each.code, each.path) for each in job.reasons + job.notes}
    return [each for each in lines_to_read(job) if (CODES.get(each.status), each.path) not in named]
