"""Trying on this machine that a sandbox isolates, with files and servers made for that."""

import json
import os
import socket
from contextlib import AbstractContextManager
from pathlib import Path

from signoff.config.home import find_home
from signoff.files import temporary, try_lock
from signoff.sandbox import trial_inside
from signoff.sandbox.base import Box, Mount, Sandbox
from signoff.sandbox.crossing import with_script
from signoff.sandbox.run import run
from signoff.words import last_line

TRIAL_SECONDS = 120


def trial_folder() -> AbstractContextManager[Path]:
    """A temporary folder near Signoff's state. A virtual machine may share only the home folder."""
    state = find_home().state
    return temporary(next(folder for folder in (state, *state.parents) if folder.is_dir()))


def isolation_fault(sandbox: Sandbox) -> str | None:
    """What is wrong with the sandbox, in words that follow its name, or None."""
    import psutil

    packages = Path(psutil.__file__).parent.parent
    with (
        trial_folder() as folder,
        temporary(Path("/tmp")) as short,
        socket.create_server(str(short / "socket"), family=socket.AF_UNIX),
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        (folder / "checkout").mkdir()
        (folder / "secret").touch()
        (folder / "shown").touch()
        mounts = tuple(Mount(path, path) for path in (packages, folder / "shown"))
        box = Box(folder / "checkout", folder / "root", folder / "scratch", mounts)
        box, script = with_script(sandbox, box, trial_inside)
        targets = (packages, folder, short / "socket", server.getsockname()[1], os.getpid())
        done = run(sandbox, box, [*script, *map(str, targets)], timeout=TRIAL_SECONDS)
        if done.exit_code != 0:
            return f"cannot start ({last_line(done.output) or 'it said nothing'})"
        leaks = _leaks(folder, json.loads(done.stdout))
    return f"does not isolate here, as a process in it could {', '.join(leaks)}" if leaks else None


def _leaks(folder: Path, worked: dict[str, object]) -> list[str]:
    with next(folder.rglob("lock")).open() as lock:
        has_straggler = not try_lock(lock)
    findings = {
        "read your files": worked["read"],
        "change a read-only file": (folder / "shown").read_text(),
        "write outside its checkout": (folder / "made").exists(),
        "move its checkout": not (folder / "checkout").exists(),
        "reach your servers": worked["port"],
        "reach your sockets": worked["socket"],
        "read Signoff's variables": worked["variables"] == trial_inside.variables_of(os.getpid()),
        "outlive its command": has_straggler,
    }
    return [leak for leak, found in findings.items() if found]
