"""The record of what is known of each changed line, and the words that sum it up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

Status = Literal["held", "run", "unrun", "untried"]
MAX_PLACES = 5


class FileLines(Struct, frozen=True):
    """A file's changed statements, each by its first line in the snapshot."""

    path: str
    held: list[int] = []  # a test fails or hangs when it is broken
    run: list[int] = []  # tests run it, and none notices
    unrun: list[int] = []  # no test runs it
    untried: list[int] = []  # it was not broken, or its coverage is unknown

    def by_status(self) -> dict[Status, list[int]]:
        """The lines of each status, the worst first."""
        return {"unrun": self.unrun, "run": self.run, "untried": self.untried, "held": self.held}


def tally(files: Sequence[FileLines]) -> Counter[Status]:
    """How many lines have each status."""
    counts: Counter[Status] = Counter()
    for file in files:
        counts.update({status: len(lines) for status, lines in file.by_status().items()})
    return counts


def was_mutated(files: Sequence[FileLines]) -> bool:
    return any(file.held or file.run for file in files)


def summarise(files: Sequence[FileLines], most: int = MAX_PLACES) -> str | None:
    """Such as "14 of 17 changed lines held; read shop.py:6-8". None if no statement changed.

    It names up to `most` places that are not held, the worst first. If no mutant was tried, no
    line had the chance to be held, so it speaks only of those that are unrun.
    """
    counts = tally(files)
    total, untried = counts.total(), counts["untried"]
    if not total:
        return None
    changed = f"{total:,} changed {'line' if total == 1 else 'lines'}"
    if untried == total:
        return f"{changed}, not mutation-tested"
    if untried and not was_mutated(files):
        clauses = [f"{counts['unrun']:,} of {changed} run by no test"]
        files = [FileLines(file.path, unrun=file.unrun) for file in files]
    else:
        clauses = [f"{counts['held']:,} of {changed} held"]
    places = _places(files)
    if places:
        rest = f" and {len(places) - most:,} more" if places[most:] else ""
        clauses.append(f"read {', '.join(places[:most])}{rest}")
    if untried:
        clauses.append(f"{untried:,} not mutation-tested")
    return "; ".join(clauses)


def _places(files: Sequence[FileLines]) -> list[str]:
    """Each stretch that is not held, such as "shop.py:6-8", in the order of its worst line."""
    ranked = []
    for file in files:
        unrun, run = set(file.unrun), set(file.run)
        for span in spans(file.unrun + file.run + file.untried, 1, apart=file.held):
            rank = unrun.isdisjoint(span), run.isdisjoint(span)
            ranked.append((rank, f"{file.path}:{label(span)}"))
    return [place for _, place in sorted(ranked, key=lambda each: each[0])]


def spans(lines: Iterable[int], bridging: int = 0, apart: Iterable[int] = ()) -> list[range]:
    """Neighbouring lines, joined. A gap of `bridging` is closed, unless it has one of `apart`."""
    barriers = set(apart)
    found: list[range] = []
    for line in sorted(lines):
        gap = range(found[-1].stop, line) if found else None
        if gap is not None and len(gap) <= bridging and barriers.isdisjoint(gap):
            found[-1] = range(found[-1].start, line + 1)
        else:
            found.append(range(line, line + 1))
    return found


def label(span: range) -> str:
    """Such as "6-8" or "12"."""
    return f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0])


def stretches(lines: Iterable[int], bridging: int, apart: Iterable[int] = ()) -> list[str]:
    """The labels of the lines' `spans`, such as ["6-8", "12"]."""
    return [label(span) for span in spans(lines, bridging, apart)]
