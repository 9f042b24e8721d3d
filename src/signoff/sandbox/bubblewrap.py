"""The bubblewrap sandbox: no network, a clean environment, and only the paths that a box names."""

import functools
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from signoff.files import is_plain
from signoff.process import Process, owned
from signoff.sandbox.base import Box, Mount
from signoff.sandbox.toolchain import SYSTEM

SCRATCH = Path("/run/signoff")
CACHE = Path("/run/signoff-cache")
ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
# Named one by one, because /etc also holds password hashes and registry tokens.
ETC = [
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "hosts", "localtime"),
    *("os-release", "mime.types", "protocols", "services", "fonts", "terminfo", "crypto-policies"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "ca-certificates"),
    *("java*", "maven/m2.conf", "maven/logging", "python3*", "perl", "php", "R"),
]
THREADS_PER_PROCESS = 8


class Bubblewrap:
    name = "bubblewrap"

    def inside(self, box: Box, path: Path) -> Path:
        places = ((box.checkout, box.root), (box.scratch, SCRATCH), (box.cache, CACHE))
        for outside, inside in places:
            if outside and path.is_relative_to(outside):
                return inside / path.relative_to(outside)
        return path

    def spawn(self, box: Box, argv: Sequence[str]) -> AbstractContextManager[Process]:
        with suppress(FileExistsError):
            box.home.mkdir(parents=True)
        env = {**box.env, "HOME": str(self.inside(box, box.home))}
        place = ["--hostname", "signoff", "--chdir", str(box.root / box.cwd)]
        command = [*_start(), *_layout(box), *place, "--", *_process_limit(box), *argv]
        return owned(command, env=env)


@functools.cache
def fault() -> str | None:
    """Why bubblewrap cannot be used here, if it cannot."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    trial = _try()
    return f"bubblewrap cannot start ({trial.stderr.strip()})" if trial.returncode else None


def _try(*options: str) -> subprocess.CompletedProcess[str]:
    command = [*_start(), *options, "/bin/sh", "-c", ":"]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@functools.cache
def _supports(*options: str) -> bool:
    return _try(*options).returncode == 0


@functools.cache
def _start() -> list[str]:
    args = [shutil.which("bwrap") or "bwrap", *ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for path in [*SYSTEM, *(found for name in ETC for found in Path("/etc").glob(name))]:
        if path.is_symlink() and path in SYSTEM:
            args += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            args += ["--ro-bind", str(path), str(path)]
    # Root keeps the right to write kernel settings even with every capability dropped.
    return [*args, "--ro-bind", "/proc/sys", "/proc/sys"]


def _layout(box: Box) -> Iterator[str]:
    size = ("--size", str(box.limits.max_memory_mb * 2**20))
    for folder in ("/tmp", "/var/tmp", "/dev/shm"):
        yield from size if _supports(*size, "--tmpfs", "/tmp") else ()
        yield from ("--tmpfs", folder)
    within = [mount for mount in box.mounts if mount.target.is_relative_to(box.root)]
    for mount in box.mounts:
        if mount not in within:
            yield from _mount(mount)
    yield from ("--bind", str(box.scratch), str(SCRATCH))
    yield from ("--bind", str(box.cache), str(CACHE)) if box.cache else ()
    yield from ("--bind", str(box.checkout), str(box.root))
    for mount in within:
        if _can_mount(box, mount):
            yield from _mount(mount)
    yield from ("--remount-ro", "/dev", "--remount-ro", "/")


def _can_mount(box: Box, mount: Mount) -> bool:
    # bubblewrap would follow an agent's symlink to make the mount point, outside the sandbox.
    point = box.checkout / mount.target.relative_to(box.root)
    if not is_plain(box.checkout, point) or not point.parent.is_dir():
        return False
    return not point.exists() or point.is_dir() == mount.source.is_dir()


def _mount(mount: Mount) -> Iterator[str]:
    source, target = str(mount.source), str(mount.target)
    if not mount.scribble:
        yield from ("--ro-bind", source, target)
    elif _supports("--overlay-src", source, "--tmp-overlay", "/tmp"):
        yield from ("--overlay-src", source, "--tmp-overlay", target)
    else:
        yield from ("--tmpfs", target)
        for entry in mount.source.iterdir():
            if entry.is_symlink():
                yield from ("--symlink", str(entry.readlink()), f"{target}/{entry.name}")
            elif not entry.name.startswith((".vite", ".cache")):
                yield from ("--ro-bind", str(entry), f"{target}/{entry.name}")


def _process_limit(box: Box) -> list[str]:
    """A fork bomb outruns the watch, so the kernel backs it up. It counts threads."""
    if not (prlimit := shutil.which("prlimit", path="/usr/bin:/bin")):
        return []
    import resource

    hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    wanted = box.limits.max_processes * THREADS_PER_PROCESS
    return [prlimit, f"--nproc={wanted if hard < 0 else min(wanted, hard)}", "--core=0", "--"]
