"""Private checkouts. Their index and git folder stay outside the tree that a sandbox sees."""

import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from signoff.files import is_plain, remove, temporary, walk
from signoff.git.run import Git, GitError
from signoff.git.snapshot import STATUS, Snapshot, take_snapshot
from signoff.git.vault import Vault

MAX_SPARES = 4
LIVE_SECONDS = 30
SUBMODULES = re.compile(rb"\x00160000 (\w+) \d\t([^\0]*)")


class Checkout(Struct, frozen=True):
    vault: Vault
    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def git(self) -> Git:
        places = {"GIT_WORK_TREE": self.tree, "GIT_INDEX_FILE": self.folder / "index"}
        git = self.vault.git.using("core.bare=false", **places)
        return Git(self.tree, git.env, git.config)

    def create(self, tree: str) -> None:
        """It appears whole or not at all. Reusing a spare one costs a fraction of a new one."""
        draft = Checkout(self.vault, self.folder.with_suffix(".draft"))
        remove(draft.folder)
        for spare in self.vault.spares.glob("*"):
            with suppress(OSError):  # a rename lets exactly one taker win
                spare.rename(draft.folder)
                break
        draft.reset(tree)
        draft.folder.rename(self.folder)

    @property
    def start(self) -> str:
        """The tree that it was last made to hold."""
        trees = self._trees()
        return trees[0] if trees else self.git.text("write-tree")

    def reset(self, tree: str) -> None:
        """Make it hold exactly `tree`, whatever ran in it. LFS files get their content."""
        shown = self.vault.with_contents(tree)
        self._fill(shown)
        if shown == tree:
            (self.folder / "trees").unlink(missing_ok=True)
        else:
            (self.folder / "trees").write_text(f"{self.vault.tree(tree)} {shown}")

    def snapshot(self, ignored: bytes, *, in_use: bool = False) -> str:
        return self.take(ignored, in_use=in_use).tree

    def take(self, ignored: bytes, *, in_use: bool = False) -> Snapshot:
        """Unchanged files are as git stores them. Changed ones have been through no filter."""
        if in_use:  # it cannot be tidied under a working agent, so a pipe could hang git
            git = replace(self.git, timeout=LIVE_SECONDS)
        else:
            git = self.git
            self._tidy()
        with temporary(self.vault.folder / "tmp") as scratch:
            taken = take_snapshot(git, self.folder / "index", ignored, scratch, has_head=False)
        if not self._trees():
            return taken
        stored, shown = self._trees()
        changes = {each.path: each.new for each in self.vault.differences(shown, taken.tree)}
        return replace(taken, tree=self.vault.edit(stored, changes))

    def submodules(self) -> dict[str, str]:
        """The commit that each one is pinned to, by its path."""
        listing = b"\0" + self.git.run("ls-files", "-z", "--stage")
        return {os.fsdecode(path): commit.decode() for commit, path in SUBMODULES.findall(listing)}

    def edits(self, ignore_rules: Path) -> dict[str, tuple[int, int]]:
        """The size and time of each changed file. It reads no more, so the agent may be working."""
        git = replace(self.git, timeout=LIVE_SECONDS).using(f"core.excludesFile={ignore_rules}")
        found = {}
        for path in (row[3:] for row in git.fields(*STATUS) if row[1] != " "):
            found[path] = 0, 0
            with suppress(OSError):
                status = (self.tree / path).lstat()
                found[path] = status.st_size, status.st_mtime_ns
        return found

    def release(self) -> None:
        spares = self.vault.spares
        remove(self.folder / "nested")
        with suppress(OSError):
            spares.mkdir(exist_ok=True)
            if len(list(spares.iterdir())) < MAX_SPARES:
                self.folder.rename(spares / uuid.uuid4().hex)
        remove(self.folder)

    def _trees(self) -> list[str]:
        """Its tree as git stores it and as it is shown, if those differ."""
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
        if not (self.folder / "index").exists():
            return False
        # Attributes set line ends, and git would not rewrite the files that they alone change.
        if self.git.run("diff-index", "--cached", tree, "--", "*.gitattributes"):
            return False
        self._tidy()
        for path in self.submodules():
            if is_plain(self.tree, folder := self.tree / path):
                remove(folder)  # git cleans nothing in there
                folder.mkdir(parents=True)
        self.git.run("clean", "-ffdxq")  # first, or a stray .gitattributes would be obeyed
        self.git.run("read-tree", "-u", "--reset", tree)
        self.git.run("clean", "-ffdxq")  # a folder that stood in for a file is untracked only now
        return True

    def _tidy(self) -> None:
        """Take out what could run or hang the host's git: nested repositories and pipes."""
        self.tree.mkdir(parents=True, exist_ok=True)
        for entry in walk(self.tree):
            if entry.name.lower() == ".git":
                (self.folder / "nested").mkdir(exist_ok=True)
                Path(entry.path).rename(self.folder / "nested" / uuid.uuid4().hex)
            elif not (entry.is_symlink() or entry.is_file() or entry.is_dir()):
                os.unlink(entry.path)  # noqa: PTH108
