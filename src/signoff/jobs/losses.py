"""Ways in which a commit can differ from the work that was tested. Each one calls for review."""

import posixpath
from collections.abc import Iterator

from signoff.git.filters import Filters
from signoff.git.lfs import LFS
from signoff.git.vault import Entry, Vault, regular_files
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason


def filters_of(vault: Vault, spec: Spec) -> Filters:
    return Filters(vault, choose_site(spec).filter_rules(vault, spec))


def dropped_edits(dropped: dict[str, str]) -> Iterator[Reason]:
    for path, why in dropped.items():
        message = f"The agent's edits here were not tested, and are not in the commit: {why}."
        yield Reason("edit-dropped", message, path)


def filter_doubts(filters: Filters, snapshot: str) -> Iterator[Reason]:
    """Changes after which a git filter, such as LFS or git-crypt, may not do its work."""
    if not filters.in_use(snapshot):
        return
    vault = filters.vault
    base = filters.rules.base
    before = regular_files(vault.entries(base))
    after = regular_files(vault.entries(snapshot))
    names = filters.chosen_by(base, before | after)
    changed = sorted({path for path, _ in before.items() ^ after.items()})
    rule_files = [path for path in changed if posixpath.basename(path) == ".gitattributes"]
    if rule_files:
        same_choice = filters.chosen_by(snapshot, before | after) == names
        for path in rule_files:
            old, new = (_filter_lines(vault, side.get(path)) for side in (before, after))
            if old != new or not same_choice:
                message = (
                    "This changes which git filter files get. The commit follows the old rules, "
                    "so check that none is stored in the clear or is left unreadable."
                )
                yield Reason("filter-changed", message, path)
    yield from _unreadable(filters, names, before, {p: after[p] for p in changed if p in after})


def _filter_lines(vault: Vault, entry: Entry | None) -> list[list[bytes]]:
    lines = vault.read_stored(entry.id).splitlines() if entry else []
    return [line.split() for line in lines if b"filter" in line and not line.startswith(b"#")]


def _unreadable(
    filters: Filters, names: dict[str, str], before: dict[str, Entry], changed: dict[str, Entry]
) -> Iterator[Reason]:
    """Files that replace, or are made of, ciphertext or an LFS pointer."""
    contents = filters.vault.contents()
    filtered = {entry.id: path for path, entry in before.items() if path in names}
    for path, entry in changed.items():
        name = names.get(path)
        old = before.get(path)
        if name and old and old.id != entry.id and filters.is_opaque(name, path, old.id):
            message = f"The agent saw only what `{name}` stores for this file, and has replaced it."
            yield Reason("unreadable-file", message, path)
            continue
        source = filtered.get(contents.get(entry.id, entry.id))
        is_moved = source and names[source] != name
        is_stray_pointer = not name and entry.id in contents
        if is_stray_pointer or (
            source and is_moved and filters.is_opaque(names[source], source, before[source].id)
        ):
            maker = names[source] if source else LFS
            message = f"This holds what `{maker}` stores, at a path where git will not restore it."
            yield Reason("unreadable-file", message, path)
