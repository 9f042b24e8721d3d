"""An agent's own copy of the installed dependencies, into which it can install more.

The copy is in the agent's checkout, where git ignores it. So no check, and no other job, sees it.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from signoff.files import is_plain, temporary
from signoff.sandbox.base import Box, Mount, Sandbox

MAX_SCRIPT_BYTES = 2**16
LOCATING = ("PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX")


def with_private_copies(sandbox: Sandbox, box: Box, installed: Collection[Path]) -> Box:
    """The box, with copies in place of its mounts at the `installed` paths.

    No sandbox may be running in the checkout. A copy from an earlier round is kept.
    """
    env = dict(box.env)
    copied = []
    for mount in box.mounts:
        point = box.mount_point(mount) if mount.target in installed else None
        if not point:
            continue
        shown = sandbox.inside(box, point)
        if not _has_content(point):
            _copy(box, mount, point, shown)
        copied.append(mount.target)
        for name in env.keys() & LOCATING:
            env[name] = env[name].replace(str(mount.target), str(shown))
    kept = (m for m in box.mounts if not any(map(m.target.is_relative_to, copied)))
    return replace(box, mounts=tuple(kept), env=env)


def _has_content(point: Path) -> bool:
    """An earlier sandbox may have left an empty file or folder there, to mount on."""
    return point.stat().st_size > 0 if point.is_file() else any(point.glob("*"))


def _copy(box: Box, mount: Mount, point: Path, shown: Path) -> None:
    masked = {m.target for m in box.mounts if m.source == Path(os.devnull)}

    def left_out(folder: str, names: list[str]) -> list[str]:
        """What the sandbox would hide, and pipes and sockets, which cannot be copied."""
        target = mount.target / Path(folder).relative_to(mount.source)
        entries = os.scandir(folder)
        odd = (e.name for e in entries if not (e.is_symlink() or e.is_file() or e.is_dir()))
        return [*odd, *(path.name for path in masked if path.parent == target)]

    with temporary(box.scratch) as scratch:  # whole or not at all
        draft = scratch / "copy"
        if mount.source.is_dir():
            shutil.copytree(mount.source, draft, symlinks=True, ignore=left_out)
        else:
            shutil.copy2(mount.source, draft)
        if shown != mount.target:
            _redirect_scripts(draft, mount.target, shown)
        point.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(point)


def _redirect_scripts(copy: Path, old: Path, new: Path) -> None:
    """An environment's scripts name it by its full path, so `pip` would install into the user's."""
    for script in copy.glob("bin/*"):
        if is_plain(copy, script) and script.is_file() and script.stat().st_size < MAX_SCRIPT_BYTES:
            text = script.read_bytes()
            if bytes(old) in text and b"\0" not in text:
                script.chmod(script.stat().st_mode | 0o200)
                script.write_bytes(text.replace(bytes(old), bytes(new)))
