"""An installed copy, and what the user's repository knows about the files in it."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from posixpath import basename
from typing import Literal

from msgspec import Struct

from signoff.files import read_untrusted
from signoff.git.run import Git, nul_separated
from signoff.sandbox.base import Mount
from signoff.text import decode

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "package.json")
MAX_TEXT_BYTES = 2**24
MAX_COMMITS = 2000  # in which to look for a file that has been deleted


class Copy(Struct, frozen=True):
    """One installed package or module. Paths in the repository start at its root."""

    language: Literal["python", "node"]
    name: str  # as a path from the folder that holds packages, such as `acme/shop` or `six.py`
    installed: Mount
    project: str  # the folder of its manifest
    source: str | None  # what it is a copy of; None if we cannot tell, or cannot replace it
    recorded: tuple[str, ...] = ()  # Python: its own files, by their paths from `installed`


class Repository:
    """The user's own checkout. Copies are recognised from its manifests, never from an agent's."""

    def __init__(self, root: Path) -> None:
        self.root, self.git = root, Git(root)

    @cached_property
    def manifests(self) -> list[str]:
        tracked = self._list("ls-files", "-z", "--", *(f"*{name}" for name in MANIFESTS))
        return [path for path in tracked if basename(path) in MANIFESTS]

    @cached_property
    def paths(self) -> set[str]:
        """Every file that is tracked, or could be."""
        return set(self._list("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def text(self, path: str) -> str:
        return read_text(self.root, self.root / path)

    def history(self, *places: str) -> set[str]:
        """The files that commits have had at or under these paths."""
        log = ("log", "--all", "-z", "--format=", "--name-only", "--no-renames", f"-{MAX_COMMITS}")
        return set(self._list("--literal-pathspecs", *log, "--", *places))

    def generated(self, paths: Collection[str], folder: str) -> set[str]:
        """Those of the paths in `folder` that a build must have made.

        They are the ones that git ignores, or that no commit has ever had.
        """
        unlisted = [path for path in paths if path not in self.paths]
        if not unlisted:
            return set()
        names = nul_separated([f"./{path}" for path in unlisted])
        found = self.git.run("check-ignore", "--no-index", "-z", "--stdin", stdin=names, fine=1)
        ignored = {path.removeprefix("./") for path in os.fsdecode(found).split("\0")[:-1]}
        unknown = set(unlisted) - ignored
        return ignored | (unknown - self.history(folder) if unknown else set())

    def _list(self, *args: str) -> list[str]:
        return (self.git.maybe(*args) or "").split("\0")[:-1]


def read_text(folder: Path, file: Path) -> str:
    """A file's text, or "" if it is absent. No symlink is followed, as `setup` may have made it."""
    return decode(read_untrusted(folder, file, MAX_TEXT_BYTES) or b"")
