"""Files: locks, private writes, and folders that an agent has written in."""

import fcntl
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from signoff.errors import SignoffError

NEARLY_FULL = 2**20


def absolute(folder: Path | str) -> Path:
    try:
        return Path(folder).absolute()
    except FileNotFoundError:
        raise SignoffError("no-folder", "This folder has been deleted. Go to another.") from None


def is_plain(folder: Path, path: Path) -> bool:
    """Whether `path` lies in `folder` with no symlink on the way."""
    steps = (path, *path.parents)
    return folder in steps and not any(step.is_symlink() for step in steps[: steps.index(folder)])


def read_untrusted(folder: Path, path: Path, limit: int) -> bytes | None:
    """Read up to `limit` bytes of a regular file in `folder`, or return None.

    It follows no symlink and never blocks on a pipe, so it is safe where an agent has written.
    """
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


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read. It appears whole or not at all."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def walk(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Yield every entry below `folder`, following no link.

    An agent may have removed the owner's permissions, so they are restored on the way.
    """
    pending = [str(folder)]
    _unlock(pending[0])
    while pending:
        with suppress(FileNotFoundError):  # the caller may remove what it was given
            for entry in list(os.scandir(pending.pop())):
                _unlock(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                yield entry


def _unlock(path: str) -> None:
    """Give the owner permission to read and write a file, or to enter and change a folder."""
    mode = os.lstat(path).st_mode
    needed = 0o700 if stat.S_ISDIR(mode) else 0o600
    if mode & needed != needed and not stat.S_ISLNK(mode):
        Path(path).chmod(mode | needed)


def remove(folder: Path) -> None:
    """Delete a file or a folder, even one that was left read-only or nested thousands deep."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        script = '[ -L "$0" ] || chmod -R u+rwx "$0"; rm -rf "$0"'
        subprocess.run(["/bin/sh", "-c", script, folder.absolute()], capture_output=True, env={})


def size_of(*paths: Path) -> int:
    """The bytes that these files and folders take on the disk. A hard link counts once."""
    blocks: dict[int, int] = {}
    pending = [str(path) for path in paths]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            status = os.lstat(path)
            blocks[status.st_ino] = status.st_blocks
            if stat.S_ISDIR(status.st_mode):
                pending += (entry.path for entry in os.scandir(path))
    return 512 * sum(blocks.values())


def is_full(folder: Path) -> bool:
    """Whether the folder's disk is nearly full, which may explain a failure that gave no cause."""
    with suppress(OSError):
        return shutil.disk_usage(folder).free < NEARLY_FULL
    return False


@contextmanager
def temporary(parent: Path) -> Iterator[Path]:
    """A new folder under `parent`, which is deleted when the block ends."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on a file for the block, waiting for it if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(file: IO[str], *, shared: bool = False) -> bool:
    """Take a lock on an open file without waiting. Return whether that worked."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
