"""What a box may read and write, as rules on the host's own paths. All else is refused."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from signoff.sandbox.base import Box, Mount
from signoff.sandbox.installations import masked_files
from signoff.sandbox.srt.runtime import NoSrt

# srt reads these as a pattern, and has no way to quote them. Nor can it take what is not UTF-8.
UNSAYABLE = re.compile(r"[][*?\ud800-\udfff]")
MAX_LINKS = 40


class Rules(Struct, frozen=True):
    """No path here has a symlink in it, since both kernels judge the path that one leads to."""

    readable: list[Path]
    writable: list[Path]
    hidden: list[Path]  # though they may lie in a readable folder
    frozen: list[Path]  # though they lie in a writable one
    links: list[Path]  # the symlinks on the way to what is readable

    def settings(self, network: dict[str, object]) -> dict[str, Any]:
        """The rules as srt takes them."""
        files = {
            "denyRead": [Path("/"), *self.hidden],
            "allowRead": [*self.readable, *self.writable],
            "allowWrite": self.writable,
            "denyWrite": self.frozen,
        }
        named = {key: [_name(path) for path in paths] for key, paths in files.items()}
        return {"filesystem": named, "network": network}


def rules_for(box: Box, shown: Iterable[Path], frozen: list[Path]) -> Rules:
    """The rules for a box that can also read `shown`, and cannot write `frozen`."""
    masks = [mount.target for mount in box.mounts if mount.source == Path(os.devnull)]
    mounted = (_readable(box, mount) for mount in box.mounts if mount.target not in masks)
    places = [place for place, _ in box.places]
    wanted = [path for path in (*shown, *mounted, *box.sockets, *places) if path.exists()]
    return Rules(
        readable=_real(wanted),
        writable=_real(place for place in places if not (box.read_only and place == box.checkout)),
        hidden=_real([box.root, *masks, *masked_files()]),
        frozen=_real(frozen),
        links=sorted({link for path in wanted for link in _links_to(path)}),
    )


def _readable(box: Box, mount: Mount) -> Path:
    """The path that must be readable for a mount. One in the checkout has a stand-in there."""
    source, target = mount.source, mount.target
    if source == target or box.root in target.parents:
        return source
    if source.is_file() and target.is_file() and filecmp.cmp(source, target, shallow=False):
        return target
    raise NoSrt(f"srt can show {target} only as it is now, and it has changed since the job began")


def _real(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths})


def _links_to(path: Path, depth: int = 0) -> Iterator[Path]:
    for step in (path, *path.parents):
        if step.is_symlink() and depth < MAX_LINKS:
            link = step.parent.resolve() / step.name
            yield link
            yield from _links_to(link.parent / link.readlink(), depth + 1)


def _name(path: Path) -> str:
    if UNSAYABLE.search(str(path)):
        raise NoSrt(f"srt cannot name {path}, as it takes only UTF-8 without * ? [ or ]")
    return str(path)
