"""A patch on disk as numbered rows. Only the rows that are shown are ever read as text."""

import codecs
import os
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import IO

from msgspec import Struct, field

from signoff.proof.verdict import Side
from signoff.text import printable

LINE_BYTES = 2000
BEFORE, AFTER = 2, 6  # the lines around a finding that are shown with it
HEAD = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?")
KINDS = {b"+": "add", b"-": "del", b" ": "same", b"@": "hunk"}
SIGNS: dict[Side, bytes] = {"old": b"-", "new": b"+"}
CUT = b" [This line is cut short. `signoff diff` has all of it.]"


class Line(Struct, frozen=True):
    index: int  # among the patch's rows
    path: str
    kind: str
    old: int | None
    new: int | None
    text: str
    skipped: range = range(0)  # for a hunk's head, the new lines that are left out above it


class Hunk(Struct):
    """Rows that follow each other. What git says above a file's first hunk is one too."""

    old: range = range(0)  # the lines that it shows, of the base and of the work
    new: range = range(0)
    signs: bytearray = field(default_factory=bytearray)  # the first byte of each row
    offsets: "array[int]" = field(default_factory=partial(array, "Q"))

    def lines(self, side: Side) -> range:
        return self.old if side == "old" else self.new

    def number(self, side: Side, row: int) -> int:
        """The number of the last line of this side, up to and including a row."""
        seen = self.signs.count(b" ", 0, row + 1) + self.signs.count(SIGNS[side], 0, row + 1)
        return self.lines(side).start + seen - 1


class Patch:
    """The patch in a file, which must be open to read and to write."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.files: dict[str, list[Hunk]] = {}  # in the order in which they are shown
        self._read()

    def __len__(self) -> int:
        return sum(map(_size, self.files.values()))

    def spans(self) -> dict[str, range]:
        """The indexes of each file's rows."""
        starts = list(accumulate(map(_size, self.files.values()), initial=0))
        return dict(zip(self.files, map(range, starts, starts[1:]), strict=True))

    def rows(self, wanted: range) -> Iterator[Line]:
        for path, span in self.spans().items():
            if span.start < wanted.stop and wanted.start < span.stop:
                yield from self.rows_of(path, span.start, wanted)

    def rows_of(self, path: str, first: int, wanted: range) -> Iterator[Line]:
        """The wanted rows of one file, whose first row has the index `first`."""
        shown = 1  # the first line of the work that no hunk has shown yet
        for hunk in self.files[path]:
            end = first + len(hunk.signs)
            for index in range(max(first, wanted.start), min(end, wanted.stop)):
                yield self._row(index, path, hunk, index - first, shown)
            first, shown = end, max(shown, hunk.new.stop)

    def find(self, path: str, side: Side, line: int) -> int | None:
        """The row, within its file, that shows a line. If none does, the head of the next hunk."""
        first = 0
        for hunk in self.files.get(path, []):
            if line in hunk.lines(side):
                rows = range(len(hunk.signs))
                return first + bisect_left(rows, line, key=partial(hunk.number, side))
            if line < hunk.lines(side).start:
                return first
            first += len(hunk.signs)
        return None

    def shows(self, path: str, side: Side, line: int) -> bool:
        return any(line in hunk.lines(side) for hunk in self.files.get(path, []))

    def mention(self, path: str, words: str) -> None:
        """Add a file that the patch does not change, with a row that says so."""
        self.files[path] = [self._append(Hunk(), [words.encode()])]

    def quote(self, path: str, side: Side, line: int, source: list[bytes]) -> None:
        """Add a hunk of unchanged lines around one that is not shown. `source` is the new file."""
        hunks = self.files[path]
        at = bisect_right(hunks, line, key=lambda hunk: hunk.lines(side).start)
        above = hunks[at - 1]
        moved = above.new.stop - above.old.stop
        if side == "old":
            line += moved
        end = hunks[at].new.start if hunks[at:] else len(source) + 1
        new = range(max(line - BEFORE, above.new.stop, 1), min(line + AFTER + 1, end))
        if line in new:
            old = range(new.start - moved, new.stop - moved)
            head = f"@@ -{old.start},{len(old)} +{new.start},{len(new)} @@ unchanged"
            rows = [head.encode(), *(b" " + source[number - 1] for number in new)]
            hunks.insert(at, self._append(Hunk(old, new), rows))

    def _read(self) -> None:
        """Split the patch at its heads. The rows between them are many, so no loop visits them."""
        signs, offsets = _index(self._file)
        heads = [found.start() for found in re.finditer(rb"[d@]", signs)]
        starts = [(row, self._text_at(offsets[row])) for row in heads]
        starts = [(row, raw) for row, raw in starts if raw.startswith((b"diff --git ", b"@@ "))]
        hunks: list[Hunk] = []
        for (row, raw), (end, _) in pairwise([*starts, (len(signs), b"")]):
            head = HEAD.match(raw)
            if head:
                old, new = _numbers(*head.group(1, 2)), _numbers(*head.group(3, 4))
                hunks.append(Hunk(old, new, signs[row:end], offsets[row:end]))
            else:  # of what follows, the lines that start `index`, `---` and `+++` say nothing new
                said = [each for each in range(row + 1, end) if signs[each] not in b"i-+"]
                places = array("Q", (offsets[each] for each in said))
                hunks = self.files.setdefault(_path(raw), [])
                hunks.append(Hunk(signs=bytearray(signs[each] for each in said), offsets=places))

    def _text_at(self, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.readline(2**15)

    def _append(self, hunk: Hunk, rows: list[bytes]) -> Hunk:
        for row in rows:
            hunk.signs.append(row[0])
            hunk.offsets.append(self._file.seek(0, os.SEEK_END))
            self._file.write(row + b"\n")
        return hunk

    def _row(self, index: int, path: str, hunk: Hunk, row: int, shown: int) -> Line:
        raw = self._text_at(hunk.offsets[row])
        kind = KINDS.get(raw[:1], "about")
        old = hunk.number("old", row) if kind in ("del", "same") else None
        new = hunk.number("new", row) if kind in ("add", "same") else None
        text = raw[1:] if old or new else raw
        text = text.removesuffix(b"\n").removesuffix(b"\r")
        if len(text) > LINE_BYTES:
            text = text[:LINE_BYTES] + CUT
        skipped = range(shown, hunk.new.start) if kind == "hunk" else range(0)
        return Line(index, path, kind, old, new, text.decode(errors="replace"), skipped)


def _size(hunks: list[Hunk]) -> int:
    return sum(len(hunk.signs) for hunk in hunks)


def _index(file: IO[bytes]) -> tuple[bytearray, "array[int]"]:
    """The first byte and the offset of each line."""
    signs, offsets = bytearray(), array("Q", [0])
    for lines in iter(partial(file.readlines, 2**16), []):
        signs.extend(map(itemgetter(0), lines))
        offsets.extend(accumulate(map(len, lines), initial=offsets.pop()))
    return signs, offsets


def _numbers(start: bytes, count: bytes | None) -> range:
    """One side of a hunk's head. Git gives an empty side the number of the line before it."""
    size = int(count or 1)
    first = int(start) if size else int(start) + 1
    return range(first, first + size)


def _path(header: bytes) -> str:
    """The file that a `diff --git` line names.

    Renames are not looked for, so the line has the same name twice. Git quotes a name that has
    unusual characters.
    """
    names = header.removeprefix(b"diff --git ").removesuffix(b"\n")
    name = names[: len(names) // 2]
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return printable(os.fsdecode(name[2:]))
