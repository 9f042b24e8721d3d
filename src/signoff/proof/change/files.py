"""A change, file by file, with each file's role."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property

from msgspec import Struct

from signoff.code.languages.base import Source
from signoff.code.languages.table import is_parsable, parse
from signoff.code.syntax import words
from signoff.config.project import Check
from signoff.errors import SignoffError
from signoff.git.snapshot import require_small
from signoff.git.vault import SUBMODULE, Difference, Entry, Vault
from signoff.proof.change.roles import FileRole, role_of, scripts_called
from signoff.text import decode

MAX_SOURCE_MB = 8  # of both sides; their syntax trees take over 100 times as much
MAX_OLD_BYTES = 4 * 2**20  # a larger file's old version reads as empty


class ChangedFile(Struct, frozen=True, dict=True):
    path: str
    role: FileRole
    old: Entry | None
    new: Entry | None
    old_bytes: bytes
    new_bytes: bytes

    @cached_property
    def old_source(self) -> Source | None:
        """The base's version: empty if the file is new, and None if it cannot be parsed."""
        return parse(self.path, self.old_bytes)

    @cached_property
    def new_source(self) -> Source | None:
        return parse(self.path, self.new_bytes)


class Change(Struct, frozen=True, dict=True):
    vault: Vault
    base: str  # both are trees
    snapshot: str
    files: list[ChangedFile]

    def with_role(self, *roles: FileRole) -> list[ChangedFile]:
        return [file for file in self.files if file.role in roles]

    def parsed_code(self) -> list[tuple[Source, Source]]:
        """The old and the new version of each production file that can be parsed."""
        pairs = ((file.old_source, file.new_source) for file in self.with_role("code"))
        return [(old, new) for old, new in pairs if old and new]

    @cached_property
    def renamed_names(self) -> tuple[set[str], set[str]]:
        """The names that have left the changed production files, and those that have come."""
        old: set[str] = set()
        new: set[str] = set()
        for file in self.with_role("code"):
            old |= _names_in(file.path, file.old, file.old_source)
            new |= _names_in(file.path, file.new, file.new_source)
        return old - new, new - old

    @cached_property
    def entries(self) -> Callable[[str], dict[str, Entry]]:
        """Call it with a tree, to get that tree's files by path. Each tree is listed once."""
        return cache(self.vault.entries)

    def read(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """The contents of these files in a tree. One that the tree lacks is left out."""
        blobs = {path: _blobs([self.entries(tree).get(path)]) for path in paths}
        contents = self.vault.read(blob for found in blobs.values() for blob in found)
        return {path: contents[found[0]] for path, found in blobs.items() if found}

    def mentioning(self, tree: str, names: Iterable[str]) -> list[str]:
        """The tree's text files that hold any of these as a whole word."""
        patterns = [part for name in names for part in ("-e", name)]
        if not patterns:
            return []
        found = self.vault.git.maybe("grep", "-lzwFI", *patterns, tree, "--")
        return [path.partition(":")[2] for path in (found or "").split("\0")[:-1]]


def load_change(vault: Vault, base: str, snapshot: str, checks: Iterable[Check]) -> Change:
    differences = vault.differences(base, snapshot)
    old = _blobs(d.old for d in differences)
    new = _blobs(d.new for d in differences)
    sizes = vault.sizes(old + new)
    readable = {*new, *(blob for blob in old if sizes[blob] <= MAX_OLD_BYTES)}
    changed = {
        d.path: max((sizes[blob] for blob in _blobs([d.old, d.new]) if blob in readable), default=0)
        for d in differences
    }
    require_small(changed)
    _require_parsable(differences, sizes)
    contents = vault.read(readable)
    entries = vault.entries(snapshot) | {d.path: d.old for d in differences if d.old}

    def content(entry: Entry | None) -> bytes:
        return contents.get(entry.id, b"") if entry else b""

    def read(path: str) -> str | None:
        blobs = _blobs([entries.get(path)])
        return decode(vault.read(blobs)[blobs[0]][: 2**16]) if blobs else None

    scripts = scripts_called(((check.cwd, c) for check in checks for c in check.commands), read)
    files = [
        ChangedFile(d.path, role_of(d.path, scripts), d.old, d.new, content(d.old), content(d.new))
        for d in differences
    ]
    return Change(vault, vault.tree(base), vault.tree(snapshot), files)


def _names_in(path: str, entry: Entry | None, source: Source | None) -> set[str]:
    """The names in one version of a file, and the words of its path if that version exists."""
    names = set(words(path)) if entry else set()
    return names | source.names if source else names


def _require_parsable(differences: list[Difference], sizes: dict[str, int]) -> None:
    sides = ((d.path, sizes[blob]) for d in differences for blob in _blobs([d.old, d.new]))
    total = sum(size for path, size in sides if is_parsable(path, size))
    if total > MAX_SOURCE_MB * 2**20:
        raise SignoffError(
            "change-too-large",
            f"The changed files hold {total / 2**20:.0f} MB of source, before and after, and "
            f"the limit is {MAX_SOURCE_MB} MB. Add generated files to .gitignore, or split the "
            "change.",
        )


def _blobs(entries: Iterable[Entry | None]) -> list[str]:
    return [entry.id for entry in entries if entry and entry.mode != SUBMODULE]
