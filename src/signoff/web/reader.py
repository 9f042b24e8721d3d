"""A job's diff, exam and log, a page at a time. Only this file of the dashboard reads its files."""

import codecs
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from io import BytesIO
from posixpath import basename
from typing import IO

from msgspec import Struct

from signoff.config.home import Home
from signoff.files import temporary
from signoff.git.run import read_objects
from signoff.git.vault import Vault, list_tree, regular_files
from signoff.jobs.patch import exam_patch, latest_tree, result_after
from signoff.jobs.record import result_of, spec_of
from signoff.jobs.recovery import open_job
from signoff.proof.verdict import Side
from signoff.text import printable
from signoff.web.patch import AFTER, BEFORE, LINE_BYTES, Line, Patch
from signoff.words import fair_share

DIFF_LINES = 400
LOG_BYTES = 2**16
LEAD = 8  # the rows above a line that a link leads to
QUOTED_BYTES = 2**21  # no lines are quoted from a larger file
LOCK_FILE_ROWS = 20
LOCK_FILES = ("*.lock", "*-lock.json", "*-lock.yaml", "*.lockfile", "npm-shrinkwrap.json", "go.sum")

Place = tuple[str, Side, int]  # a path and a line


class Page(Struct, frozen=True):
    """Part of a diff or a log. `earlier` and `later` are the `start` of its neighbours, if any."""

    earlier: int | None
    later: int | None
    lines: list[Line] = []
    text: str = ""
    # The rows around each finding's line, whichever page it is on. A finding that is not here is
    # drawn at the top of its file.
    excerpts: dict[Place, list[Line]] = {}
    target: int | None = None  # the index of the row that was asked for
    end: int = 0  # the byte of the log at which `text` ends


def diff_page(
    home: Home,
    job: str,
    start: int = 0,
    path: str = "",
    line: int = 0,
    side: Side = "new",
    most: int = DIFF_LINES,
    round_: int | None = None,
) -> Page:
    """A page of the diff from `start` or, given a `path`, from just before its `line`.

    It is of the latest work, unless an earlier round is named.
    """
    with _work(home, job, round_) as (patch, places):
        target = None
        if path in patch.files:
            rows = patch.spans()[path]
            row = (patch.find(path, side, line) or 0) if line else 0
            start, target = rows.start + max(0, row - LEAD), rows.start + row
        earlier, later, lines = _paged(patch, start, most)
        return Page(earlier, later, lines, excerpts=_excerpts(patch, places), target=target)


def abridged_diff(home: Home, job: str, most: int, may_quote: Callable[[str], bool]) -> Page:
    """About `most` rows of the diff, with the start of every file and every finding's lines.

    An unchanged line is added only from a file whose whole text `may_quote` allows.
    """
    with _work(home, job, None, may_quote) as (patch, places):
        excerpts, spans = _excerpts(patch, places), patch.spans()
        wishes = {
            path: min(len(rows), LOCK_FILE_ROWS) if _is_lock_file(path) else len(rows)
            for path, rows in spans.items()
        }
        share = fair_share(list(wishes.values()), most)
        kept = {each.index: each for lines in excerpts.values() for each in lines}
        lines: list[Line] = []
        for path, rows in spans.items():
            start = patch.rows_of(path, rows.start, rows[: min(wishes[path], share)])
            kept |= {each.index: each for each in start}
            lines += _with_gaps(path, rows, kept)
        return Page(None, None, lines, excerpts=excerpts)


def exam_page(home: Home, job: str, start: int = 0, most: int = DIFF_LINES) -> Page:
    """A page of the examiner's tests, as a diff."""
    with open_job(home, job) as (store, row, folder):
        return Page(*_paged(Patch(BytesIO(exam_patch(store, folder, row))), start, most))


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
            data = log.read(end - first)
    text = data.decode(errors="replace")
    later = start + most if end < size else None
    return Page(max(0, start - most) if start else None, later, text=text, end=first + len(data))


def log_since(home: Home, job: str, start: int) -> tuple[str, int]:
    """What a log has gained since the byte `start`, and the byte at which that ends."""
    with open_job(home, job) as (_, _, folder):
        if not folder.log.exists():
            return "", start
        with folder.log.open("rb") as log:
            log.seek(min(start, log.seek(0, os.SEEK_END)))
            text, used = codecs.utf_8_decode(log.read(16 * LOG_BYTES), "replace")
    return text, start + used


def _line_start(log: IO[bytes], place: int) -> int:
    """The offset of the first line that starts at `place` or after it."""
    log.seek(max(0, place - 1))
    return place and place - 1 + len(log.readline(LINE_BYTES))


@contextmanager
def _work(
    home: Home, job: str, round_: int | None, may_quote: Callable[[str], bool] = lambda text: True
) -> Iterator[tuple[Patch, list[Place]]]:
    """The job's patch, widened to show each of its findings, and their places."""
    with open_job(home, job) as (store, row, folder), temporary(folder.vault.folder / "tmp") as tmp:
        base, tree = spec_of(row).base, latest_tree(store, folder, row)
        result = result_of(row)
        if round_:
            result = result_after(store, row, round_)
            base = result.base or base
            tree = result.snapshot or base
        folder.vault.git.run("diff-tree", "-r", "-p", f"--output={tmp / 'patch'}", base, tree)
        findings = [each for each in (*result.reasons, *result.notes) if each.path]
        places = [(str(each.path), each.side, each.line or 0) for each in findings]
        with (tmp / "patch").open("r+b") as file:
            patch = Patch(file)
            _widen(patch, places, folder.vault, tree, may_quote)
            order = sorted(patch.files, key=_is_lock_file)
            patch.files = {path: patch.files[path] for path in order}
            yield patch, places


def _widen(
    patch: Patch, places: list[Place], vault: Vault, tree: str, may_quote: Callable[[str], bool]
) -> None:
    """Add the files and the lines that findings name, and that the change leaves as they were."""
    for path, _, _ in places:
        if path not in patch.files:
            patch.mention(path, "The work does not change this file.")
    unshown = [place for place in places if place[2] and not patch.shows(*place)]
    files = _read_files(vault, tree, {path for path, _, _ in unshown})
    sources = {
        path: data.removesuffix(b"\n").split(b"\n")
        for path, data in files.items()
        if b"\0" not in data and may_quote(data.decode(errors="replace"))
    }
    for path, side, line in sorted(unshown):
        if path in sources and not patch.shows(path, side, line):
            patch.quote(path, side, line, sources[path])


def _read_files(vault: Vault, tree: str, paths: set[str]) -> dict[str, bytes]:
    """The files as git stores them, like the rest of the diff, so that none is decrypted."""
    if not paths:
        return {}
    entries = regular_files(list_tree(vault.git, tree))
    blobs = {path: entries[path].id for path in paths if path in entries}
    sizes = vault.sizes(blobs.values())
    small = {path: blob for path, blob in blobs.items() if sizes[blob] <= QUOTED_BYTES}
    contents = read_objects(vault.git, small.values())
    return {path: contents[blob] for path, blob in small.items()}


def _paged(patch: Patch, start: int, most: int) -> tuple[int | None, int | None, list[Line]]:
    earlier = max(0, start - most) if start else None
    later = start + most if start + most < len(patch) else None
    return earlier, later, list(patch.rows(range(start, start + most)))


def _excerpts(patch: Patch, places: list[Place]) -> dict[Place, list[Line]]:
    spans = patch.spans()
    excerpts = {}
    for place in places:
        row = patch.find(*place)
        if row is not None and patch.shows(*place):
            around = spans[place[0]][max(0, row - BEFORE) : row + AFTER + 1]
            excerpts[place] = _unbroken(list(patch.rows(around)), min(row, BEFORE))
    return excerpts


def _unbroken(lines: list[Line], middle: int) -> list[Line]:
    """The lines of code that follow each other, up to and from the one at `middle`."""
    breaks = [at for at, line in enumerate(lines) if line.skipped]
    first = max((at for at in breaks if at < middle), default=0)
    end = min((at for at in breaks if at > middle), default=len(lines))
    return [line for line in lines[first:end] if line.old or line.new]


def _is_lock_file(path: str) -> bool:
    return any(fnmatch(basename(path), pattern) for pattern in LOCK_FILES)


def _with_gaps(path: str, rows: range, kept: dict[int, Line]) -> Iterator[Line]:
    """A file's kept rows, with a row in place of each stretch that is left out."""
    due = rows.start
    for index in [*filter(kept.__contains__, rows), rows.stop]:
        if index > due:
            count = "1 line is" if index - due == 1 else f"{index - due:,} lines are"
            yield Line(due, path, "gap", None, None, f"{count} left out here.")
        if index in rows:
            yield kept[index]
        due = index + 1
