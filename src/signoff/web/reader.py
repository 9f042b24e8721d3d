"""A job's diff, exam and log, a page at a time. Only this file of the dashboard reads its files."""

import codecs
import os
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO

from msgspec import Struct

from signoff.config.home import Home
from signoff.files import temporary
from signoff.jobs.patch import exam_patch, latest_tree
from signoff.jobs.record import spec_of
from signoff.jobs.recovery import open_job
from signoff.text import printable

DIFF_LINES = 400
LINE_BYTES = 2000
LOG_BYTES = 2**16
HUNK = re.compile(rb"@@ -(\d+)\S* \+(\d+)")
KINDS = {b"+": "add", b"-": "del", b" ": "same", b"@": "hunk"}
CUT = b" [This line is cut short. `signoff diff` has all of it.]"


class Line(Struct, frozen=True):
    index: int  # in the patch
    path: str
    kind: str
    old: int | None
    new: int | None
    text: str
    skipped: range = range(0)  # for a hunk's head, the new lines that are left out above it


class Page(Struct, frozen=True):
    """Part of a diff or a log. `earlier` and `later` are the `start` of its neighbours, if any."""

    earlier: int | None
    later: int | None
    lines: list[Line] = []
    text: str = ""


def diff_page(
    home: Home, job: str, start: int = 0, path: str = "", line: int = 0, most: int = DIFF_LINES
) -> Page:
    """A page of the diff from `start` or, given a `path`, from just before its `line`."""
    with open_job(home, job) as (store, row, folder), temporary(folder.vault.folder / "tmp") as tmp:
        trees = spec_of(row).base, latest_tree(store, folder, row)
        folder.vault.git.run("diff-tree", "-r", "-p", f"--output={tmp / 'patch'}", *trees)
        start = _place(tmp / "patch", path, line) if path else start
        return _patch_page(tmp / "patch", start, most)


def exam_page(home: Home, job: str, start: int = 0, most: int = DIFF_LINES) -> Page:
    """A page of the examiner's tests, as a diff."""
    with open_job(home, job) as (store, row, folder):
        patch = exam_patch(store, folder, row)
        with temporary(folder.vault.folder / "tmp") as tmp:
            (tmp / "patch").write_bytes(patch)
            return _patch_page(tmp / "patch", start, most)


def whole_exam(home: Home, job: str) -> str:
    with open_job(home, job) as (store, row, folder):
        return exam_patch(store, folder, row).decode(errors="replace")


def whole_diff(home: Home, job: str) -> str:
    """The job's diff, with no line cut short or left out."""
    with open_job(home, job) as (store, row, folder):
        trees = spec_of(row).base, latest_tree(store, folder, row)
        return printable(folder.vault.git.text("diff-tree", "-r", "-p", *trees))


def log_page(home: Home, job: str, start: int | None = None, most: int = LOG_BYTES) -> Page:
    """A page of the log from the byte `start`, or else the last page.

    A line belongs to the page in which it starts.
    """
    with open_job(home, job) as (_, _, folder):
        if not folder.log.exists():
            return Page(None, None)
        with folder.log.open("rb") as log:
            size = log.seek(0, os.SEEK_END)
            start = min(size, max(0, size - most) if start is None else start)
            first, end = _line_start(log, start), _line_start(log, start + most)
            log.seek(first)
            text = log.read(end - first).decode(errors="replace")
    later = start + most if end < size else None
    return Page(max(0, start - most) if start else None, later, text=text)


def _patch_page(patch: Path, start: int, most: int) -> Page:
    lines = list(islice(_lines(patch, start), most + 1))
    later = lines[most].index if lines[most:] else None
    return Page(max(0, start - most) if start else None, later, lines[:most])


def _line_start(log: IO[bytes], place: int) -> int:
    """The offset of the first line that starts at `place` or after it."""
    log.seek(max(0, place - 1))
    return place and place - 1 + len(log.readline(LINE_BYTES))


def _place(patch: Path, path: str, line: int) -> int:
    """Where in the patch a page should start, to show this line of this file with context."""
    found = 0
    for each in dropwhile(lambda each: each.path != path, _lines(patch, 0)):
        if each.path != path or (found and (each.new or 0) > line):
            break
        found = each.index
    return max(0, found - 20)


def _lines(patch: Path, start: int) -> Iterator[Line]:
    """The patch's lines from the index `start`, each with its file and line numbers."""
    path = ""
    old = new = 0
    in_hunk = False
    with patch.open("rb") as file:
        for index, raw in enumerate(iter(lambda: file.readline(2**15), b"")):
            rest = raw
            while rest and not rest.endswith(b"\n"):
                rest = file.readline(2**16)
            sign = raw[:1]
            if in_hunk and index < start and sign in (b"+", b"-", b" "):  # only count it
                old, new = old + (sign != b"+"), new + (sign != b"-")
                continue
            skipped = range(0)
            if raw.startswith(b"diff --git "):
                path, new, in_hunk = _path(raw), 0, False
            elif raw.startswith(b"@@") and (hunk := HUNK.match(raw)):
                skipped = range(new + 1, int(hunk[2]))
                old, new, in_hunk = int(hunk[1]) - 1, int(hunk[2]) - 1, True
            kind = KINDS.get(sign, "about") if in_hunk else "about"
            is_old, is_new = kind in ("del", "same"), kind in ("add", "same")
            old, new = old + is_old, new + is_new
            if index >= start and (in_hunk or not raw.startswith((b"diff", b"index", b"--", b"+"))):
                text = raw[is_old or is_new :].removesuffix(b"\n").removesuffix(b"\r")
                if len(text) > LINE_BYTES:
                    text = text[:LINE_BYTES] + CUT
                numbers = old if is_old else None, new if is_new else None
                yield Line(index, path, kind, *numbers, text.decode(errors="replace"), skipped)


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
