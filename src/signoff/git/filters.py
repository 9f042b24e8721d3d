"""Putting a change into the form that git stores: LFS pointers, git-crypt's ciphertext and so on.

The user's own commit and config choose each filter. If it cannot be applied, the path is refused.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.git.attributes import OwnAttributes, filters_for, names_a_filter, own_attributes
from signoff.git.drivers import Driver, FilterFailed
from signoff.git.lfs import LFS, parse_pointer, pointer_to, pointers_among, store_of
from signoff.git.origin import newest_merged
from signoff.git.repo import Repo
from signoff.git.vault import Entry, Vault, regular_files
from signoff.words import few


class FilterRules(Struct, frozen=True):
    """What decides how a job's files are stored."""

    root: str
    git_dir: str
    base: str
    trusted: str  # the newest commit, up to the base, that is the user's own
    own: OwnAttributes
    on_worker: bool  # a fleet's worker has neither the user's config nor their keys

    @property
    def repo(self) -> Repo:
        return Repo(Path(self.root), Path(self.git_dir))


class Filters:
    """Applies the user's git filters to a job's changed files."""

    def __init__(self, vault: Vault, rules: FilterRules) -> None:
        self.vault, self.rules = vault, rules

    def in_use(self, *more_trees: str) -> bool:
        rules = self.rules
        return names_a_filter(self.vault, rules.own, rules.trusted, rules.base, *more_trees)

    def chosen_by(self, tree: str, paths: Iterable[str]) -> dict[str, str]:
        return filters_for(self.vault, self.rules.own, tree, paths)

    def apply(self, tree: str) -> str:
        """Return the tree with each changed file as git must store it. It is safe to repeat."""
        if not self.in_use():
            return tree
        changed = self._changed(self.rules.base, tree)
        before = regular_files(self.vault.entries(self.rules.base))
        trusted = self.chosen_by(self.rules.trusted, changed)
        names = self.chosen_by(self.rules.base, [*changed, *before]) | trusted
        # A file that only moves, and keeps its filter, is in its stored form already.
        in_base = {(names.get(path), entry.id) for path, entry in before.items()}
        edits = {}
        for path, entry in changed.items():
            name = names.get(path)
            if not name or (name, entry.id) in in_base or self._mark(name, entry.id).exists():
                continue
            try:
                if name == LFS:
                    edits[path] = self._to_pointer(entry)
                else:
                    edits[path] = self._clean(name, path, entry, is_trusted=path in trusted)
            except FilterFailed as failure:
                raise _refusal(path, name, str(failure)) from None
        return self.vault.edit(tree, edits)

    def require_applied(self, tree: str) -> None:
        """Raise if any changed file has not been through its filter.

        This is checked just before a commit, because a merge can bring in a rule that did not exist
        when the snapshot was taken.
        """
        for difference in self.vault.differences(tree, self.apply(tree)):
            raise SignoffError(
                "not-filtered",
                f"{difference.path} has not been through its git filter, so it cannot be "
                "committed. Resume the job, which applies the filter.",
            )

    def require_filtered_edits(self, head: str) -> None:
        """Raise if the base holds uncommitted edits that the user's git left unfiltered.

        `head` is the commit that those edits were made on.
        """
        if head == self.rules.base or not self.in_use():
            return
        changed = self._changed(head, self.rules.base)
        names = self.chosen_by(self.rules.base, changed)
        for path, name in (names | self.chosen_by(self.rules.trusted, changed)).items():
            blob = changed[path].id
            try:
                if not self._mark(name, blob).exists():
                    self._require_stored_form(name, path, blob)
            except FilterFailed as failure:
                raise _refusal(path, name, str(failure)) from None

    def is_opaque(self, name: str, path: str, blob: str) -> bool:
        """Whether a job sees a pointer or ciphertext where the user's checkout has content."""
        if blob in self.vault.contents():
            return False
        stored = self.vault.read_stored(blob)
        if name == LFS:
            return parse_pointer(stored) is not None
        return Driver(self.rules.repo, name).smudge(path, stored) != stored

    def _changed(self, old: str, new: str) -> dict[str, Entry]:
        return regular_files({d.path: d.new for d in self.vault.differences(old, new) if d.new})

    def _to_pointer(self, entry: Entry) -> Entry:
        content, repo = self.vault.read_stored(entry.id), self.rules.repo
        if not content or entry.id in self.vault.lfs_contents():
            return entry
        if parse_pointer(content):
            raise FilterFailed("has no content for this pointer. Write the content instead.")
        if repo.git.maybe("config", "--get-regexp", r"^lfs\.extension\."):
            raise FilterFailed("has extensions, which Signoff does not run. Add the file yourself.")
        pointer = self.vault.write(pointer_to(content).text, entry.mode)
        self.vault.add_lfs_contents({pointer.id: entry.id})
        return pointer

    def _clean(self, name: str, path: str, entry: Entry, *, is_trusted: bool) -> Entry:
        if self.rules.on_worker:
            raise FilterFailed("does not run on a fleet's workers. Run this job without the fleet.")
        if not is_trusted:
            raise FilterFailed("is in no commit of yours. Commit or merge that .gitattributes.")
        driver, content = Driver(self.rules.repo, name), self.vault.read_stored(entry.id)
        stored = driver.clean(path, content)
        if stored == content:
            return entry
        cleaned = self.vault.write(stored, entry.mode)
        # Tests may see the original only if a checkout would restore it. If the filter loses
        # something, they must see what is really stored.
        if driver.smudge(path, stored) == content:
            self.vault.add_job_content(cleaned.id, entry.id)
        self._note_filtered(name, cleaned.id)
        return cleaned

    def _require_stored_form(self, name: str, path: str, blob: str) -> None:
        stored = self.vault.read_stored(blob)
        if name == LFS:
            if stored and not parse_pointer(stored):
                raise FilterFailed("did not run on it. Run `git lfs install`, and add it again.")
            return
        driver = Driver(self.rules.repo, name)
        if driver.smudge(path, stored) not in (None, stored):
            self._note_filtered(name, blob)
        elif driver.clean(path, stored) != stored:
            raise FilterFailed("did not run on it. Restore .gitattributes, and add it again.")

    def _mark(self, name: str, blob: str) -> Path:
        """A file that exists if the blob came out of that filter."""
        key = hashlib.sha256(os.fsencode(f"{name} {blob}")).hexdigest()
        return self.vault.folder / "filtered" / key

    def _note_filtered(self, name: str, blob: str) -> None:
        mark = self._mark(name, blob)
        mark.parent.mkdir(exist_ok=True)
        mark.touch()


def filter_rules(vault: Vault, repo: Repo, base: str, head: str, *, on_worker: bool) -> FilterRules:
    """Gather what decides how a job's files are stored.

    `head` is the base, or its parent if the base holds uncommitted edits.
    """
    trusted = head
    if repo.find_commit(head):
        trusted = newest_merged(repo, head) if on_worker else repo.users_own(head)
    if trusted != base:
        vault.import_commit(repo, trusted)
    own = own_attributes(repo)
    return FilterRules(str(repo.root), str(repo.shared), base, trusted, own, on_worker)


def lfs_warning(vault: Vault, repo: Repo, commit: str, *, on_worker: bool = False) -> str | None:
    """What to tell the user if the tests of a commit in the vault will see LFS pointers."""
    own = own_attributes(repo)
    if not names_a_filter(vault, own, commit):
        return None
    files = regular_files(vault.entries(commit))
    names = filters_for(vault, own, commit, files)
    blobs = {path: files[path].id for path, name in names.items() if name == LFS}
    pointers = pointers_among(vault.git, blobs.values())
    if on_worker:
        fix = "Workers download none, so run the job without the fleet."
    else:
        store, known = store_of(repo), vault.contents()
        pointers = {b: p for b, p in pointers.items() if b not in known and not store.has(p)}
        fix = "This clone lacks their content: run `git lfs pull`."
    lacking = [path for path, blob in blobs.items() if blob in pointers]
    if not lacking:
        return None
    return f"These Git LFS files will be pointers: {', '.join(few(lacking, 3))}. {fix}"


def _refusal(path: str, name: str, problem: str) -> SignoffError:
    message = f"{path} may be committed only through the git filter `{name}`, which {problem}"
    return SignoffError("not-filtered", message)
