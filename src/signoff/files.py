"""Files: text as people save it, locks, and folders that an agent has written in."""

import fcntl
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def decode(data: bytes, errors: str = "replace") -> str:
    """UTF-8, UTF-16 or UTF-32 text, with or without a byte order mark, with plain newlines."""
    return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n")


def printable(text: str) -> str:
    """Text that any JSON reader or database accepts, though it came from an odd file name."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def is_plain(folder: Path, path: Path) -> bool:
    """Whether `path` lies in `folder` with no symlink on the way."""
    steps = (path, *path.parents)
    return folder in steps and not any(step.is_symlink() for step in steps[: steps.index(folder)])


def read_untrusted(folder: Path, path: Path, limit: int) -> bytes | None:
    """Up to `limit` bytes of a regular file in `folder`. Follows no link, waits on no pipe."""
    if not is_plain(folder, path):
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return None
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read(limit)
    finally:
        os.close(descriptor)


def walk(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Every entry below `folder`, following no link, and unlocking folders on the way."""
    pending = [str(folder)]
    while pending:
        current = pending.pop()
        with suppress(FileNotFoundError):  # the caller may remove what it was given
            if os.lstat(current).st_mode & 0o700 != 0o700:
                Path(current).chmod(0o755)
            for entry in list(os.scandir(current)):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry


def remove(folder: Path) -> None:
    """Delete a folder, even one that a test left read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        with suppress(OSError):
            for _ in walk(folder):
                pass
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def temporary(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
