"""Merging two trees in the vault. Checks, goals, unions and `apply` all merge this way."""

import os
import re

from msgspec import Struct

from signoff.git.repo import NOBODY
from signoff.git.vault import SUBMODULE, Entry, Vault

MARKS = re.compile(rb"(?m)^(?:<{7}|>{7}) [0-9a-f]{40}")
Versions = tuple[str | None, ...]  # of one file: the ids of its contents, or None for no file


class Conflict(Struct, frozen=True):
    """A file that both sides changed in ways that git cannot join."""

    path: str
    # Whether the file has conflict markers. A binary file, a link or a deletion cannot have any.
    is_marked: bool
    versions: Versions  # contents that would mean that only one side's change was kept


class Merge(Struct, frozen=True):
    tree: str
    conflicts: list[Conflict]


def merge(vault: Vault, base: str, target: str, work: str) -> Merge:
    """Bring what `work` changed since the commit `base` into `target`.

    A file that conflicts gets conflict markers. If it cannot have any, and both sides have the
    file, it is taken from `work`.
    """
    # Git takes no `--merge-base` before 2.40. So each side is committed directly on top of the
    # base, which makes git find that base by itself.
    sides = [vault.commit(vault.tree(side), [base], side, NOBODY) for side in (target, work)]
    command = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    tree, *names = os.fsdecode(vault.git.run(*command, fine=1)).split("\0")
    paths = [name for name in names if name]
    if not paths:
        return Merge(tree, [])
    in_target, in_work, merged = (vault.entries(each) for each in (target, work, tree))
    conflicts, kept = [], {}
    for path in paths:
        ours, theirs, result = in_target.get(path), in_work.get(path), merged.get(path)
        is_marked = result not in (ours, theirs) and _has_marks(vault, result)
        versions = tuple(entry.id if entry else None for entry in (ours, theirs, result))
        conflicts.append(Conflict(path, is_marked, versions))
        if ours and theirs and not is_marked:
            kept[path] = theirs
    return Merge(vault.edit(tree, kept), conflicts)


def _has_marks(vault: Vault, entry: Entry | None) -> bool:
    if entry is None or entry.mode == SUBMODULE:
        return False
    return bool(MARKS.search(vault.read([entry.id])[entry.id]))
