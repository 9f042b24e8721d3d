"""Disks on which `A` and `a` name one file, as they do on a Mac."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from signoff.errors import SignoffError


def ignores_case(file: Path) -> bool:
    """Whether the disk that holds this file does. Its name must be in lower case."""
    return file.with_name(file.name.upper()).exists()


def require_distinct(paths: Collection[str]) -> None:
    """Refuse a tree that such a disk cannot hold, since tests would not see what is committed."""
    taken = {_folded(folder): folder for folder in _folders(paths)}
    for path in paths:
        other = taken.setdefault(_folded(path), path)
        if other != path:
            raise SignoffError(
                "names-collide",
                f"{other} and {path} are one name on this disk, which ignores case. Rename one of "
                "them, or set SIGNOFF_HOME to a folder on a case-sensitive volume.",
            )


def respelled(tree: Path, paths: Collection[str]) -> dict[str, str]:
    """The paths that the folder `tree` has in another case, each with its spelling there.

    Git does not notice such a rename. A folder that `paths` spell in two ways is left as they say.
    """
    first: dict[str, str] = {}
    shared = {_folded(f) for f in _folders(paths) if first.setdefault(_folded(f), f) != f}

    @cache
    def listing(folder: str) -> dict[str, str]:
        with suppress(OSError):
            return {_folded(name): name for name in os.listdir(tree / folder)}  # noqa: PTH208
        return {}

    @cache
    def spelling(path: str) -> str:
        folder, slash, name = path.rpartition("/")
        found = listing(folder).get(_folded(name), name)
        is_same = _composed(found) == _composed(name) or _folded(path) in shared
        return f"{folder and spelling(folder)}{slash}{name if is_same else found}"

    return {path: spelling(path) for path in paths if spelling(path) != path}


def _folders(paths: Collection[str]) -> Iterator[str]:
    for folder in dict.fromkeys(path.rpartition("/")[0] for path in paths):
        while folder:
            yield folder
            folder = folder.rpartition("/")[0]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return _composed(name).casefold()
