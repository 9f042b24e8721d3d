"""Reading the files of a commit in the vault."""

import posixpath
from functools import cached_property

from signoff.git.vault import SUBMODULE, SYMLINK, Entry, Vault
from signoff.text import decode


class Tree:
    """A commit's files."""

    def __init__(self, vault: Vault, commit: str) -> None:
        self.vault, self.commit = vault, commit

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.vault.entries(self.commit)

    def read(self, path: str, hops: int = 4) -> bytes | None:
        """A file's content, or None. A symlink is followed within the commit, never on the host."""
        entry = self.entries.get(path)
        if entry is None or entry.mode == SUBMODULE or not hops:
            return None
        data = self.vault.read([entry.id])[entry.id]
        if entry.mode != SYMLINK:
            return data
        target = posixpath.join(posixpath.dirname(path), decode(data))
        return self.read(posixpath.normpath(target), hops - 1)

    def text(self, path: str) -> str:
        return decode(self.read(path) or b"")
