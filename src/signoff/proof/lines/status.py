"""The record of what is known of each changed line, and the words that sum it up."""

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


def summarise(files: Sequence[FileLines]) -> str | None:
    """Such as "14 of 17 changed lines held; read shop.py:6-8". None if no statement changed.

    It names every line that is not held, starting with the files that have unrun ones.
    """
    held = sum(len(file.held) for file in files)
    total = held + sum(len(file.run + file.unrun + file.untried) for file in files)
    if not total:
        return None
    places = [
        f"{file.path}:{stretch}"
        for file in sorted(files, key=lambda file: (not file.unrun, not file.run))
        for stretch in stretches(file.unrun + file.run + file.untried, 1, apart=file.held)
    ]
    words = f"{held} of {total} changed {'line' if total == 1 else 'lines'} held"
    if places:
        words += f"; read {', '.join(places[:MAX_PLACES])}"
    if len(places) > MAX_PLACES:
        words += f" and {len(places) - MAX_PLACES} more"
    return words


def stretches(lines: Iterable[int], bridging: int, apart: Iterable[int] = ()) -> list[str]:
    """Such as ["6-8", "12"]. A gap of `bridging` lines is closed, unless it has one of `apart`."""
    barriers = set(apart)
    runs: list[list[int]] = []
    for line in sorted(lines):
        gap = range(runs[-1][-1] + 1, line) if runs else None
        if gap is not None and len(gap) <= bridging and barriers.isdisjoint(gap):
            runs[-1].append(line)
        else:
            runs.append([line])
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
