"""Private checkouts. Their index and git folder stay outside the tree that a sandbox sees."""

import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from signoff.files import is_plain, remove, temporary, walk
from signoff.git import case
from signoff.git.run import Git, GitError
from signoff.git.snapshot import STATUS, Snapshot, take_snapshot
from signoff.git.vault import Vault

MAX_SPARES = 4
LIVE_SECONDS = 30
SUBMODULES = re.compile(rb"\x00160000 (\w+) \d\t([^\0]*)")


class Checkout(Struct, frozen=True):
    """A folder that holds a working tree, `tree`, and beside it the index for that tree."""

    vault: Vault
    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def git(self) -> Git:
        places = {"GIT_WORK_TREE": self.tree, "GIT_INDEX_FILE": self.folder / "index"}
        return replace(self.vault.git.using("core.bare=false", **places), cwd=self.tree)

    def create(self, tree: str, start: str | None = None) -> None:
        """Create the checkout with this tree's files.

        It appears whole or not at all. A spare checkout is reused if there is one, which is much
        cheaper than writing every file. With `start`, the files count as edits of that tree.
        """
        draft = Checkout(self.vault, self.folder.with_suffix(".draft"))
        remove(draft.folder)
        for spare in self.vault.spares.glob("*"):
            with suppress(OSError):  # if two jobs take the same spare, only one rename succeeds
                spare.rename(draft.folder)
                break
        draft.reset(tree)
        if start:
            shown = self.vault.with_contents(start)
            draft.git.run("read-tree", "--reset", shown)
            draft._note_trees(start, shown)
        draft.folder.rename(self.folder)

    @property
    def start(self) -> str:
        """The tree that it was last reset to."""
        trees = self.trees()
        return trees[0] if trees else self.git.text("write-tree")

    def reset(self, tree: str) -> None:
        """Make it hold exactly `tree`, whatever ran in it. LFS files get their content."""
        shown = self.vault.with_contents(tree)
        self._fill(shown)
        if self._ignores_case:
            case.require_distinct(self.git.fields("ls-files", "-z"))
        self._note_trees(tree, shown)

    def _note_trees(self, tree: str, shown: str) -> None:
        if shown == tree:
            (self.folder / "trees").unlink(missing_ok=True)
        else:
            (self.folder / "trees").write_text(f"{self.vault.tree(tree)} {shown}")

    def snapshot(self, ignored: bytes, *, in_use: bool = False) -> str:
        return self.take(ignored, in_use=in_use).tree

    def take(self, ignored: bytes, *, in_use: bool = False) -> Snapshot:
        """Take a snapshot of the files.

        Pass `in_use` if an agent is still working in the checkout. Unchanged files keep the form
        that git stores, such as an LFS pointer. Changed files are taken as they are, and no filter
        is run on them yet.
        """
        # Pipes cannot be removed under a working agent, and one could hang git, so use a short
        # time-out.
        if in_use:
            git = replace(self.git, timeout=LIVE_SECONDS)
        else:
            git = self.git
            self._tidy()
        with temporary(self.vault.folder / "tmp") as scratch:
            taken = take_snapshot(git, self.folder / "index", ignored, scratch, has_head=False)
        if self._ignores_case:
            entries = self.vault.entries(taken.tree)
            names = case.respelled(self.tree, entries)
            renames = dict.fromkeys(names) | {new: entries[old] for old, new in names.items()}
            taken = replace(taken, tree=self.vault.edit(taken.tree, renames))
        if not self.trees():
            return taken
        stored, shown = self.trees()
        changes = {each.path: each.new for each in self.vault.differences(shown, taken.tree)}
        return replace(taken, tree=self.vault.edit(stored, changes))

    def respelled(self) -> bool:
        """Whether a name has changed only in case, on a disk where git does not notice that."""
        paths = self.git.fields("ls-files", "-z") if self._ignores_case else []
        return bool(case.respelled(self.tree, paths))

    @property
    def _ignores_case(self) -> bool:
        return case.ignores_case(self.folder / "index")

    def submodules(self) -> dict[str, str]:
        """The commit that each one is pinned to, by its path."""
        listing = b"\0" + self.git.run("ls-files", "-z", "--stage")
        return {os.fsdecode(path): commit.decode() for commit, path in SUBMODULES.findall(listing)}

    def edits(self, ignore_rules: Path) -> dict[str, tuple[int, int]]:
        """The size and time of each changed file.

        It changes nothing, so the agent may be working.
        """
        git = replace(self.git, timeout=LIVE_SECONDS).using(f"core.excludesFile={ignore_rules}")
        found = {}
        for path in (row[3:] for row in git.fields(*STATUS) if row[1] != " "):
            found[path] = 0, 0
            with suppress(OSError):
                status = (self.tree / path).lstat()
                found[path] = status.st_size, status.st_mtime_ns
        return found

    def release(self) -> None:
        """Give the checkout up: keep it as a spare, or delete it if there are enough of those."""
        spares = self.vault.spares
        remove(self.folder / "nested")
        for place in range(MAX_SPARES):
            with suppress(OSError):  # a rename onto a place that is taken fails
                spares.mkdir(exist_ok=True)
                self.folder.rename(spares / str(place))
                return
        self.delete()

    def delete(self) -> None:
        """It is renamed first, since half a checkout would look like an agent's deletions."""
        draft = self.folder.with_suffix(".draft")
        remove(draft)
        with suppress(FileNotFoundError):
            remove(self.folder.rename(draft))

    def trees(self) -> list[str]:
        """The ids of its tree as git stores it and as it is shown, if those differ."""
        file = self.folder / "trees"
        return file.read_text().split() if file.exists() else []

    def _fill(self, tree: str) -> None:
        with suppress(GitError, OSError):
            if self._reuse(tree):
                return
        remove(self.folder)
        self.tree.mkdir(parents=True)
        self.git.run("read-tree", "-u", "--reset", tree)

    def _reuse(self, tree: str) -> bool:
        """Update the existing files to `tree`. Return False if they must all be written anew."""
        if not (self.folder / "index").exists():
            return False
        # Attributes decide line ends, and git would not rewrite a file just because its attributes
        # changed.
        if self.git.run("diff-index", "--cached", tree, "--", "*.gitattributes"):
            return False
        self._tidy()
        for path in self.submodules():
            folder = self.tree / path
            if is_plain(self.tree, folder):
                remove(folder)  # git cleans nothing in there
                folder.mkdir(parents=True)
        self.git.run("clean", "-ffdxq")  # first, or a stray .gitattributes would be obeyed
        self.git.run("read-tree", "-u", "--reset", tree)
        self.git.run("clean", "-ffdxq")  # a folder that stood in for a file is untracked only now
        return not self.respelled()

    def _tidy(self) -> None:
        """Remove what is unsafe for the host's git.

        A nested `.git` could make it run a command, and a pipe could make it hang.
        """
        self.tree.mkdir(parents=True, exist_ok=True)
        for entry in walk(self.tree):
            if entry.name.lower() == ".git":
                (self.folder / "nested").mkdir(exist_ok=True)
                Path(entry.path).rename(self.folder / "nested" / uuid.uuid4().hex)
            elif not (entry.is_symlink() or entry.is_file() or entry.is_dir()):
                os.unlink(entry.path)  # noqa: PTH108
