"""No isolation: a private checkout, home and environment, with all of the user's rights."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from signoff.files import is_plain, remove
from signoff.process import Process, owned
from signoff.sandbox.base import Box, Mount
from signoff.sandbox.toolchain import LIVE_COPIES


class NoSandbox:
    name = "none"
    image_env: dict[str, str] | None = None

    def inside(self, box: Box, path: Path) -> Path:
        return path

    @contextmanager
    def spawn(self, box: Box, argv: Sequence[str]) -> Iterator[Process]:
        box.home.mkdir(parents=True, exist_ok=True)
        _imitate_mounts(box)
        sources = [box.env.get("PYTHONPATH"), *map(str, _editable_sources(box))]
        env = {
            **box.env,
            **_to_copies(box),
            "HOME": str(box.home),
            "PYTHONPATH": os.pathsep.join(filter(None, sources)),
        }
        # Through a shell, a missing program or folder fails as it does in a real sandbox.
        enter = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(box.checkout / box.cwd)]
        with owned([*enter, *argv], env=env) as process:
            yield process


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
        for line in file.read_text(errors="replace").splitlines():
            if Path(line).is_relative_to(box.root):
                yield box.checkout / Path(line).relative_to(box.root)
    yield from (box.checkout / "src", box.checkout)


def _imitate_mounts(box: Box) -> None:
    """Put copies and symlinks into the checkout, where a real sandbox would have mounts."""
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
        _imitate(box, mount, ways)


def _clear(checkout: Path, point: Path) -> None:
    if is_plain(checkout, point.parent):  # through a symlink, we would delete the user's own
        remove(point)


def _imitate(box: Box, mount: Mount, ways: set[Path]) -> None:
    point = box.mount_point(mount)
    if not point or point.is_file() or any(point.glob("*")):
        return
    point.parent.mkdir(parents=True, exist_ok=True)
    # This is one of Signoff's caches, which jobs share. Copy it, so that no job can change it.
    if mount.source != mount.target and mount.source.is_dir():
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
