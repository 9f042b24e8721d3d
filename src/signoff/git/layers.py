"""Packs that the history views of several bases share, as hard links.

A shared pack is labelled with a commit, and holds only objects from that commit's history. So a
view whose base descends from that commit may have it, and learns nothing of any other work.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from signoff.git.run import Git, line_separated

LABELS = "layers"  # a file in each view, with a line for each pack: its name and its commit
MOST_SHARED = 8  # so that a view does not inherit a pack from every base before it
# A partial clone lacks old files, and still has the commits that `git describe` counts.
PACK = ("pack-objects", "-q", "--revs", "--missing=allow-any", "--no-use-bitmap-index")
Labels = dict[str, str]


def link_shared(views: Iterable[Path], ancestors: set[str], view: Path) -> Labels:
    """Link into `view` the largest packs that the other views have of these commits."""
    offered: dict[str, tuple[int, Path, str]] = {}
    for other in views:
        with suppress(OSError, ValueError):
            for name, commit in map(str.split, (other / LABELS).read_text().splitlines()):
                pack = other / "objects/pack" / name
                if commit in ancestors:
                    offered[name] = pack.stat().st_size, pack, commit
    labels = {}
    for _, pack, commit in sorted(offered.values(), reverse=True)[:MOST_SHARED]:
        with suppress(OSError):  # then its objects are packed anew
            for file in (pack, pack.with_suffix(".idx")):
                os.link(file, view / "objects/pack" / file.name)
            labels[pack.name] = commit
    return labels


def pack_rest(git: Git, linked: Labels, commits: list[str], tips: list[str]) -> None:
    """Pack what the view lacks: a layer for each commit, oldest first, and then one for `tips`."""
    labels = dict(linked)
    packed: list[str] = []
    for commit in commits:
        labels |= dict.fromkeys(_pack(git, labels, [commit, *packed]), commit)
        packed = [f"^{commit}"]
    _pack(git, labels, [*tips, *packed])
    (git.cwd / LABELS).write_bytes(line_separated([f"{n} {c}" for n, c in labels.items()]))


def _pack(git: Git, known: Labels, revisions: list[str]) -> list[str]:
    options = ("--non-empty", "--compression=1", *(f"--keep-pack={name}" for name in known))
    made = git.text(*PACK, *options, "objects/pack/pack", stdin=line_separated(revisions))
    return [f"pack-{checksum}.pack" for checksum in made.split()]
