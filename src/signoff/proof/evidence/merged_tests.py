"""Tests that work had before a merge, and that were lost or changed in settling it.

The target never had them, so the comparison with the base does not miss them.
"""

from collections.abc import Iterator

from signoff.proof.change.edits import edits_in
from signoff.proof.change.files import Change, load_change
from signoff.proof.verdict import Reason


def weakened_tests(merged: Change, since: str, work: str) -> Iterator[Reason]:
    """Object to each test that the commit `work` added or edited after `since`, and that the
    merged snapshot lacks or has changed. Following a rename is no change.
    """
    vault = merged.vault
    own = edits_in(load_change(vault, since, work, []), set())
    before, after = merged.entries(work), merged.entries(merged.snapshot)
    paths = [path for path in own if before.get(path) != after.get(path)]
    if not paths:
        return
    settling = _undone(merged, work, paths)
    unused = {
        name
        for file in settling.files
        if file.old_source and file.new_source
        for name in file.old_source.names - file.new_source.names
    }
    # The files that defined those names tell whether they were renamed.
    settling = _undone(merged, work, [*paths, *merged.mentioning(work, unused)])
    for path, edit in edits_in(settling, set()).items():
        for name in sorted(edit.altered & own[path].fresh if path in own else ()):
            if name in edit.new:
                message = f"The goal's own test `{name}` was changed in the merge."
                yield Reason("lost-in-merge", message, path, edit.new[name][0].line)
            else:
                yield Reason("lost-in-merge", f"The goal's own test `{name}` is gone.", path)


def _undone(merged: Change, work: str, paths: list[str]) -> Change:
    """How these files changed from `work` to the merged snapshot."""
    old = {path: merged.entries(work).get(path) for path in paths}
    return load_change(merged.vault, merged.vault.edit(merged.snapshot, old), merged.snapshot, [])
