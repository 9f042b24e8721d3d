"""A change, file by file, with each file's role."""

from collections.abc import Iterable

from msgspec import Struct

from signoff.config.project import Check
from signoff.files import decode
from signoff.git.snapshot import require_small
from signoff.git.vault import SUBMODULE, Entry, Vault
from signoff.proof.roles import Role, role_of, scripts_called

MAX_OLD_BYTES = 4 * 2**20  # a larger file's old version reads as empty


class ChangedFile(Struct, frozen=True):
    path: str
    role: Role
    old: Entry | None
    new: Entry | None
    old_bytes: bytes
    new_bytes: bytes


class Change(Struct, frozen=True):
    base: str  # both are trees
    snapshot: str
    files: list[ChangedFile]

    def with_role(self, *roles: Role) -> list[ChangedFile]:
        return [file for file in self.files if file.role in roles]


def load_change(vault: Vault, base: str, snapshot: str, checks: Iterable[Check]) -> Change:
    differences = vault.differences(base, snapshot)
    old, new = (_blobs(getattr(d, side) for d in differences) for side in ("old", "new"))
    sizes = vault.sizes(old + new)
    require_small({d.path: sizes.get(d.new.id, 0) if d.new else 0 for d in differences})
    contents = vault.read([*new, *(blob for blob in old if sizes[blob] <= MAX_OLD_BYTES)])
    entries = vault.entries(snapshot) | {d.path: d.old for d in differences if d.old}

    def content(entry: Entry | None) -> bytes:
        return contents.get(entry.id, b"") if entry else b""

    def read(path: str) -> str | None:
        blobs = _blobs([entries.get(path)])
        return decode(vault.read(blobs)[blobs[0]][: 2**16]) if blobs else None

    scripts = scripts_called(((".", c) for check in checks for c in check.commands), read)
    files = [
        ChangedFile(d.path, role_of(d.path, scripts), d.old, d.new, content(d.old), content(d.new))
        for d in differences
    ]
    return Change(vault.tree(base), vault.tree(snapshot), files)


def _blobs(entries: Iterable[Entry | None]) -> list[str]:
    return [entry.id for entry in entries if entry and entry.mode != SUBMODULE]
