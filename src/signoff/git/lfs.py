"""Git LFS's pointers and its local store. Both are simple, so reading them needs no `git-lfs`."""

import hashlib
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from signoff.git.repo import Repo
from signoff.git.run import Git, line_separated, read_objects

LFS = "lfs"  # the name of its filter
VERSION = "version https://git-lfs.github.com/spec/v1"
POINTER = re.compile(re.escape(VERSION).encode() + rb"\noid sha256:([0-9a-f]{64})\nsize (\d+)\n")
POINTER_SIZES = range(120, 150)


class Pointer(Struct, frozen=True):
    """What git stores in place of a large file."""

    oid: str
    size: int

    @property
    def text(self) -> bytes:
        return f"{VERSION}\noid sha256:{self.oid}\nsize {self.size}\n".encode()


class LfsStore(Struct, frozen=True):
    folder: Path

    def exists(self) -> bool:
        return (self.folder / "objects").is_dir()

    def file(self, pointer: Pointer) -> Path:
        return self.folder / "objects" / pointer.oid[:2] / pointer.oid[2:4] / pointer.oid

    def has(self, pointer: Pointer) -> bool:
        file = self.file(pointer)
        return file.is_file() and file.stat().st_size == pointer.size

    def add(self, content: bytes) -> None:
        """Store a file's content. The object appears whole or not at all."""
        file = self.file(pointer_to(content))
        draft = self.folder / "tmp" / uuid.uuid4().hex
        for folder in (file.parent, draft.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def store_of(repo: Repo) -> LfsStore:
    return LfsStore(repo.shared / (repo.git.maybe("config", "lfs.storage") or "lfs"))


def pointer_to(content: bytes) -> Pointer:
    return Pointer(hashlib.sha256(content).hexdigest(), len(content))


def parse_pointer(data: bytes) -> Pointer | None:
    found = POINTER.fullmatch(data)
    return Pointer(found[1].decode(), int(found[2])) if found else None


def pointers_among(git: Git, objects: Iterable[str]) -> dict[str, Pointer]:
    """Those of these objects that are pointers, by id."""
    listing = git.text("cat-file", "--batch-check", stdin=line_separated(list(objects)))
    rows = (line.split() for line in listing.splitlines())
    small = [row[0] for row in rows if row[1] == "blob" and int(row[2]) in POINTER_SIZES]
    parsed = {blob: parse_pointer(data) for blob, data in read_objects(git, small).items()}
    return {blob: pointer for blob, pointer in parsed.items() if pointer}


def pointers_in(git: Git, *revisions: str) -> dict[str, Pointer]:
    """The pointers in the commits or trees that `git rev-list` selects with these arguments."""
    listing = git.text("rev-list", "--objects", "--no-object-names", *revisions)
    return pointers_among(git, listing.split())
