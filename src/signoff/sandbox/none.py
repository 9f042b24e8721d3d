"""No isolation: a private checkout, home and environment, with all of the user's rights."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from signoff.files import is_plain
from signoff.process import Process, owned
from signoff.sandbox.base import Box, Mount


class NoSandbox:
    name = "none"

    def inside(self, box: Box, path: Path) -> Path:
        return path

    @contextmanager
    def spawn(self, box: Box, argv: Sequence[str]) -> Iterator[Process]:
        box.home.mkdir(parents=True, exist_ok=True)
        for mount in box.mounts:
            if mount.target.is_relative_to(box.root):
                _imitate(box, mount)
        # An editable install names the user's checkout, so ours has to come before it.
        sources = [box.env.get("PYTHONPATH"), str(box.checkout / "src"), str(box.checkout)]
        env = {
            **box.env,
            "HOME": str(box.home),
            "PYTHONPATH": os.pathsep.join(filter(None, sources)),
        }
        # Through a shell, a missing program or folder fails as it does in a real sandbox.
        enter = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(box.checkout / box.cwd)]
        with owned([*enter, *argv], env=env) as process:
            yield process


def _imitate(box: Box, mount: Mount) -> None:
    point = box.checkout / mount.target.relative_to(box.root)
    if not is_plain(box.checkout, point) or not point.parent.is_dir():
        return
    if mount.source != mount.target and mount.source.is_dir():
        if not point.exists() or not any(point.iterdir()):  # Signoff's caches are shared: copy
            shutil.copytree(mount.source, point, symlinks=True, dirs_exist_ok=True)
    elif not point.exists():
        point.symlink_to(mount.source)
