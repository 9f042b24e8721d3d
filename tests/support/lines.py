"""Changed lines with no repository, for tests that need no verdict."""

from signoff.git.vault import Entry
from signoff.proof.change.files import Change, ChangedFile
from signoff.proof.lines.statements import ChangedLines


class Files:
    """As much of a vault as reading a base's settings needs."""

    def __init__(self, files):
        self.files = files

    def entries(self, tree):
        return {path: Entry("100644", path) for path in self.files}

    def read(self, blobs):
        return {blob: self.files[blob].encode() for blob in blobs}


def change_of(new, old=None):
    """`new` has the changed production files, and `old` the whole base."""
    old = old or {}
    files = []
    for path, text in new.items():
        before = Entry("100644", path) if path in old else None
        sides = old.get(path, "").encode(), text.encode()
        files.append(ChangedFile(path, "code", before, Entry("100644", path), *sides))
    return Change(Files(old), "base", "snapshot", files)


def spots_in(files):
    return ChangedLines(change_of(files)).spots


def reached(run, spots):
    """For each line that ran, the names of its tests. `*` is for what ran in no known test."""
    found = {}
    for spot in spots:
        reach = run.traces.reached.get(spot.number)
        if reach:
            names = {run.tests[each].name for each in reach.tests}
            found[spot.line] = " ".join(sorted(names | {"*"} if reach.is_unplaced else names))
    return found
