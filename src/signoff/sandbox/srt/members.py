"""Finding and ending the processes of one Seatbelt sandbox.

A Mac has no namespace that ends with its first process, and a child can leave its group and its
parent. It cannot leave its sandbox, so we ask the kernel which processes have that one's rules.
Only they may read its temporary folder, and not the folder around that.

As a script, with that folder as its argument, this ends them all and removes the folder.
"""

import ctypes
import functools
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

BY_PATH = 1
UNLOGGED = 1 << 30
PATIENCE = 10
MayRead = Callable[[int, Path], bool]


def seatbelt_allows(pid: int, path: Path) -> bool:
    return not _sandbox_check()(pid, b"file-read-data", BY_PATH | UNLOGGED, os.fsencode(path))


def members(own: Path, may_read: MayRead = seatbelt_allows) -> list[int]:
    import psutil  # late: few commands have a use for it

    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            # In this order, a process that ends meanwhile, and so may read neither, is no match.
            is_member = not may_read(pid, own.parent) and may_read(pid, own)
            if is_member and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
    return found


def end_all(own: Path, may_read: MayRead = seatbelt_allows) -> None:
    """Look again after each round, since one may have forked meanwhile."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and (found := members(own, may_read)):
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


@functools.cache
def _sandbox_check() -> Callable[[int, bytes, int, bytes], int]:
    check = ctypes.CDLL(None).sandbox_check
    # The path is left out, because Apple's processors pass a variadic argument in another way.
    check.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_int]
    return check


if __name__ == "__main__":
    end_all(Path(sys.argv[1]))
    shutil.rmtree(Path(sys.argv[1]).parent, ignore_errors=True)
