"""Standing in for mounts, in a sandbox that cannot show a folder at another path.

The checkout stays where it is. So it gets symlinks and copies of what would be mounted in it, and
variables that name the user's checkout are pointed at it.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from signoff.files import is_plain, read_untrusted, remove
from signoff.sandbox.base import Box, Mount
from signoff.sandbox.toolchain import LIVE_COPIES

MAX_SCRIPT_BYTES = 2**20
# How a Python script names its interpreter: plainly, or through a shell if the path is awkward.
INTERPRETER = re.compile(rb"#!(?:/bin/sh\n'''exec' .*\n' '''|.*)\n")
BESIDE = b"""#!/bin/sh\n'''exec' "$(dirname -- "$0")/python" "$0" "$@"\n' '''\n"""


def unmoved_env(box: Box) -> dict[str, str]:
    sources = [box.env.get("PYTHONPATH"), *map(str, _editable_sources(box))]
    return {
        **box.env,
        **_to_copies(box),
        "HOME": str(box.home),
        "PYTHONPATH": os.pathsep.join(filter(None, sources)),
    }


@contextmanager
def stand_ins(box: Box, aside: Path) -> Iterator[list[Path]]:
    """Imitate the mounts for one run, and yield the copies that it must not write.

    Like a mount, each hides what was in its place, so a change cannot bring its own test runner.
    That waits in the folder `aside`, and is put back when the block ends.
    """
    within = {mount.target: mount for mount in box.mounts if box.root in mount.target.parents}
    outermost = (mount for path, mount in within.items() if within.keys().isdisjoint(path.parents))
    points = {box.checkout / mount.target.relative_to(box.root): mount for mount in outermost}
    points = {point: mount for point, mount in points.items() if _is_reachable(box, point)}
    with ExitStack() as stack:
        for number, point in enumerate(points):
            kept = aside / str(number)
            with suppress(FileNotFoundError):
                point.rename(kept)
            stack.callback(_put_back, box, kept, point)
        imitate_mounts(box, protected=True)
        yield [p for p, mount in points.items() if not (mount.scribble or p.is_symlink())]


def _is_reachable(box: Box, point: Path) -> bool:
    """Whether only real folders, if anything, are on the way to it."""
    if not is_plain(box.checkout, point.parent):
        return False
    return next(step for step in point.parents if step.exists()).is_dir()


def _put_back(box: Box, kept: Path, point: Path) -> None:
    with suppress(OSError):  # the run may have moved or locked the folders on the way
        if _is_reachable(box, point):
            remove(point)
            kept.rename(point)


def make_movable(tree: Path, venv: Path, root: Path) -> None:
    """Have a virtual environment that was made in the checkout `tree` work in any other."""
    made_in = os.fsencode(tree)
    for file in (*venv.glob("bin/*"), *venv.glob("lib/*/site-packages/*.pth")):
        data = read_untrusted(tree, file, MAX_SCRIPT_BYTES) or b""
        head = INTERPRETER.match(data)
        if len(data) == MAX_SCRIPT_BYTES or made_in not in data:
            continue
        if file.suffix == ".pth":
            data = data.replace(made_in, os.fsencode(root))
        elif head and made_in in head[0]:
            data = BESIDE + data[head.end() :]
        mode = file.stat().st_mode
        file.unlink()  # it may be a hard link
        file.write_bytes(data)
        file.chmod(mode)


def _to_copies(box: Box) -> dict[str, str]:
    """Variables that name a path in the user's checkout, rewritten to name our copy of it."""
    env: dict[str, str] = {n: box.env[n] for n in ("PATH", "VIRTUAL_ENV") if n in box.env}
    for mount in box.mounts:
        if mount.source != mount.target and mount.target.is_relative_to(box.root):
            copy = box.checkout / mount.target.relative_to(box.root)
            env = {name: value.replace(str(mount.target), str(copy)) for name, value in env.items()}
    if LIVE_COPIES in box.env:
        env[LIVE_COPIES] = box.env[LIVE_COPIES].replace(f"\t{box.root}/", f"\t{box.checkout}/")
    return env


def _editable_sources(box: Box) -> Iterator[Path]:
    """The folders of our checkout to put on PYTHONPATH.

    An editable install points at the user's checkout, so ours has to be found first.
    """
    venvs = [mount.source for mount in box.mounts if mount.target.is_relative_to(box.root)]
    if "VIRTUAL_ENV" in box.env:
        venvs.append(Path(box.env["VIRTUAL_ENV"]))
    for file in (file for venv in venvs for file in venv.glob("lib/*/site-packages/*.pth")):
        text = read_untrusted(file.parent, file, MAX_SCRIPT_BYTES)  # an agent may have made it
        for line in os.fsdecode(text or b"").splitlines():
            if Path(line).is_relative_to(box.root):
                yield box.checkout / Path(line).relative_to(box.root)
    yield from (box.checkout / "src", box.checkout)


def imitate_mounts(box: Box, *, protected: bool = False) -> None:
    """Put copies and symlinks into the checkout, where others would have mounts.

    `protected` says that the sandbox cannot write what a symlink leads to.
    """
    mounts = [mount for mount in box.mounts if mount.target.is_relative_to(box.root)]
    modules = {mount.target for mount in mounts if mount.scribble}
    # Such a mount takes the place of one package in a node_modules.
    packages = [m for m in mounts if not m.scribble and modules.intersection(m.target.parents)]
    ways = {
        box.checkout / step for m in packages for step in m.target.relative_to(box.root).parents
    }
    for mount in mounts:
        if mount in packages and mount.source.is_dir():
            _clear(box.checkout, box.checkout / mount.target.relative_to(box.root))
        _imitate(box, mount, ways, protected)


def _clear(checkout: Path, point: Path) -> None:
    if is_plain(checkout, point.parent):  # through a symlink, we would delete the user's own
        remove(point)


def _imitate(box: Box, mount: Mount, ways: set[Path], protected: bool) -> None:
    point = box.mount_point(mount)
    if not point or point.is_file() or any(point.glob("*")):
        return
    point.parent.mkdir(parents=True, exist_ok=True)
    # Jobs share Signoff's caches, so none may change one. And Node, or git with a submodule, would
    # be misled by the path that a link leads to.
    is_cache = mount.source != mount.target and mount.source.is_dir()
    works_anywhere = mount.target.name == ".git" or (mount.source / "pyvenv.cfg").exists()
    if is_cache and not (protected and works_anywhere):
        shutil.copytree(mount.source, point, symlinks=True, dirs_exist_ok=True)
    elif mount.scribble:
        _link_packages(mount.entries(), point, ways)
    elif not point.exists():
        point.symlink_to(mount.source)


def _link_packages(entries: Iterable[Path], folder: Path, ways: set[Path]) -> None:
    """Fill `folder` with symlinks to the packages of a node_modules.

    A workspace's own links are relative, so copies of them lead into our checkout. The folders in
    `ways` lead to a package that will be replaced, so they are made as real folders.
    """
    folder.mkdir(exist_ok=True)
    for entry in entries:
        if entry.is_symlink():
            (folder / entry.name).symlink_to(entry.readlink())
        elif entry.is_dir() and (
            entry.name.startswith(("@", ".bin")) or folder / entry.name in ways
        ):
            _link_packages(entry.iterdir(), folder / entry.name, ways)
        else:
            (folder / entry.name).symlink_to(entry)
