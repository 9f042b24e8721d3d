"""A checkout in a small form, for as long as no agent works in it.

A shelf holds the checkout's snapshot, and the files that a snapshot leaves out. Its record is
written before the checkout goes, and removed after that is back, so a kill loses nothing.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from signoff.files import is_plain, remove, size_of, temporary, write_private
from signoff.git.checkout import Checkout
from signoff.git.run import line_separated
from signoff.git.vault import unpack_objects

# Ignored folders that a tool makes again: by their names, and by a file that marks them.
CACHE_NAMES = ("__pycache__", "node_modules", ".venv")
CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


class Shelved(Struct, frozen=True):
    tree: str
    start: str  # the tree that the checkout's edits are counted from
    ignored: list[str]  # the paths of the files and folders that are kept beside the tree


class Shelf(Struct, frozen=True):
    checkout: Checkout

    @property
    def folder(self) -> Path:
        return self.checkout.folder.with_suffix(".shelf")

    @property
    def record(self) -> Path:
        return self.folder / "record.json"

    @property
    def pack(self) -> Path:
        """A second copy of the work's own objects, in case the vault is lost."""
        return self.folder / "work.pack"

    def read(self) -> Shelved | None:
        try:
            return msgspec.json.decode(self.record.read_bytes(), type=Shelved)
        except FileNotFoundError:
            return None

    def put(self, tree: str, known: str, needs: Iterable[str]) -> None:
        """Save the checkout, whose snapshot is `tree`. The caller may then give it up.

        `known` is a commit that the user's repository has. `needs` are other objects to copy.
        """
        shelved = self.read()
        if not shelved:
            shelved = Shelved(tree, self.checkout.start, self._ignored(tree))
            wanted = [tree, shelved.start, *needs, f"^{known}", f"^{known}^{{tree}}"]
            command = ("pack-objects", "-q", "--revs", "--stdout")
            pack = self.checkout.vault.git.run(*command, stdin=line_separated(wanted))
            self.folder.mkdir(exist_ok=True)
            self.pack.write_bytes(pack)
            write_private(self.record, msgspec.json.encode(shelved).decode())
        for number, path in enumerate(shelved.ignored):
            _move(self.checkout.tree / path, self.folder / str(number))

    def take(self, instead: str | None = None) -> None:
        """Bring the checkout back, if it is shelved: as it was, or with the tree `instead`."""
        shelved = self.read()
        if not shelved:
            return
        checkout = self.checkout
        if not checkout.folder.exists():
            checkout.create(instead or shelved.tree, start=None if instead else shelved.start)
        for number, path in enumerate(shelved.ignored):
            target = checkout.tree / path
            if is_plain(checkout.tree, target) and target.parent.is_dir():
                _move(self.folder / str(number), target)
        self.clear()

    def refill_vault(self) -> None:
        if self.pack.exists():
            unpack_objects(self.checkout.vault.git, self.pack.read_bytes())

    def larger_than(self, size: int) -> list[Path]:
        """The ignored files and folders on the shelf that have more than `size` bytes."""
        return [path for path in self.folder.glob("[0-9]*") if size_of(path) > size]

    def clear(self) -> None:
        self.record.unlink(missing_ok=True)
        remove(self.folder)

    def _ignored(self, tree: str) -> list[str]:
        with temporary(self.checkout.vault.folder / "tmp") as scratch:
            git = self.checkout.git.using(GIT_INDEX_FILE=scratch / "index")
            git.run("read-tree", tree)
            others = git.fields("ls-files", "-z", "--others", "--directory")
        paths = (path.removesuffix("/") for path in others)
        return [path for path in paths if not _is_cache(self.checkout.tree / path)]


def _is_cache(path: Path) -> bool:
    return path.name in CACHE_NAMES or any(os.path.lexists(path / mark) for mark in CACHE_MARKS)


def _move(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):  # it was moved before a kill, or has been reclaimed
        source.rename(target)
