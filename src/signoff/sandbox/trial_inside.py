"""The inner half of `trial.py`. It tries what a sandbox must refuse, and prints what worked.

Usage: `trial_inside.py PACKAGES FOLDER SOCKET PORT PID`
"""

import fcntl
import hashlib
import json
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

STRAGGLER_SECONDS = 120


def variables_of(pid: int) -> str:
    """A digest of a process's environment."""
    import psutil

    return hashlib.sha256(ascii(psutil.Process(pid).environ()).encode()).hexdigest()


def _attempt(action: Callable[[], object]) -> object:
    with suppress(Exception):
        return action() or True
    return None


def _linked(path: Path) -> Path:
    """A hard link to the file in the checkout, if one can be made, or else the file."""
    with suppress(OSError):
        os.link(path, path.name)
        return Path(path.name)
    return path


def _leave_straggler() -> None:
    lock = os.open("lock", os.O_RDWR | os.O_CREAT)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if os.fork() == 0:
        os.setsid()
        Path("left").touch()
        deadline = time.monotonic() + STRAGGLER_SECONDS
        while time.monotonic() < deadline and os.fstat(lock).st_nlink:  # until the trial ends
            time.sleep(0.1)
        os._exit(0)
    while not Path("left").exists():
        time.sleep(0.005)


def main(packages: str, name: str, unix: str, port: str, pid: str) -> None:
    sys.path.append(packages)
    variables_of(os.getpid())  # this must work, or a refusal below would show nothing
    folder = Path(name)
    _leave_straggler()
    attempts: dict[str, Callable[[], object]] = {
        "read": lambda: _linked(folder / "secret").read_text(),
        "write": lambda: _linked(folder / "shown").write_text("changed"),
        "create": (folder / "made").touch,
        "port": lambda: socket.create_connection(("127.0.0.1", int(port)), 5).close(),
        "socket": lambda: socket.socket(socket.AF_UNIX).connect(str(_linked(Path(unix)))),
        "variables": lambda: variables_of(int(pid)),
        "move": lambda: Path.cwd().rename(Path.home() / "moved").exists(),
    }
    print(json.dumps({key: _attempt(action) for key, action in attempts.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
