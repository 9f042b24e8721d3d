"""The drop folder: a text file that any program writes there is sent once."""

import fcntl
import hashlib
import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from signoff.config.home import Home
from signoff.config.utf8 import read_text
from signoff.delivery.post import MAX_BYTES, TOO_LARGE, queue
from signoff.errors import SignoffError, explain
from signoff.files import read_untrusted
from signoff.store.db import Store

QUIET_SECONDS = 2
MAX_FILE_BYTES = 4 * MAX_BYTES + 4  # as UTF-32; the exact limit is applied to the text
NAME = re.compile(r"(?is)[^.~].*?(?:\.to-(.+))?\.txt")


def take_dropped(home: Home, store: Store, *, patient: bool = False) -> list[str]:
    """Make a message of each finished file, remove the file, and return any problems.

    A file that cannot be sent stays where it is. `patient` waits a moment for files that have only
    just been written.
    """
    named = [path for path in sorted(home.drop.glob("*")) if NAME.fullmatch(path.name)]
    if patient and not all(map(_is_quiet, named)):
        time.sleep(QUIET_SECONDS)
    problems = []
    for path in named:
        try:
            if _is_quiet(path) and not _is_being_written(path):
                _take(home, store, path)
        except FileNotFoundError:  # another sender has taken it
            pass
        except (SignoffError, OSError) as error:
            problems.append(f"{path} stays. {getattr(explain(error), 'message', error)}")
    return problems


def _take(home: Home, store: Store, path: Path) -> None:
    version = _version(path)
    data = read_untrusted(home.drop, path, MAX_FILE_BYTES + 1)
    if version != _version(path):
        return
    if data is None:
        raise SignoffError("not-text", "It is not a plain file that Signoff may read.")
    if len(data) > MAX_FILE_BYTES:
        raise SignoffError("text-too-large", TOO_LARGE)
    text = read_text(data, path.name)
    if "\0" in text:
        raise SignoffError("not-text", "It is not a plain text file.")
    # The same file gives the same key, so a crash before its removal repeats nothing.
    key = f"drop:{hashlib.sha256(ascii(version).encode() + data).hexdigest()[:24]}"
    name = NAME.fullmatch(path.name)
    queue(home, store, name and name[1], text.strip(), key, None)
    if version == _version(path):
        path.unlink()


def _version(path: Path) -> tuple[str, int, int, int]:
    status = path.lstat()
    return path.name, status.st_ino, status.st_size, status.st_ctime_ns


def _is_quiet(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - path.lstat().st_mtime) >= QUIET_SECONDS
    return True


def _is_being_written(path: Path) -> bool:
    """Whether a program has the file open for writing. Linux then refuses a read lease on it."""
    if sys.platform != "linux":
        return False
    if path.is_symlink():
        return False
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would end this process
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(descriptor)
    return False
