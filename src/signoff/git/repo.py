"""The user's repository. Signoff reads it, and adds only `signoff/*` branches."""

import hashlib
import os
import re
from pathlib import Path

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.git.run import Git, GitError
from signoff.text import printable

JOB_TRAILER = "Signoff-Job"
TARGETS = "refs/signoff/targets"  # the branches on origin that work is for, as last fetched
NOBODY = ("Signoff", "signoff@localhost")
# Remote refs that can hold work which nobody has merged: Signoff's branches, a HEAD that may point
# at one, and pull requests as CI and people usually fetch them.
PROPOSED = ("*/signoff/*", "*/HEAD", "*pull/[0-9]*", "*pr/[0-9]*", "*merge-requests/[0-9]*")
OWN_BRANCHES = (
    *("--exclude=signoff/*", "--branches"),
    *(f"--exclude={pattern}" for pattern in PROPOSED),
    "--remotes",
)


class Repo(Struct, frozen=True):
    root: Path
    shared: Path  # the git folder that all of its linked worktrees share

    @property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(self.shared)).hexdigest()[:16]

    @property
    def git(self) -> Git:
        if self.root.exists():
            return Git(self.root)
        return Git(self.shared, {"GIT_DIR": str(self.shared)})  # a linked worktree was removed

    def find_commit(self, ref: str) -> str | None:
        found = self.git.maybe("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^0")
        return found if found and found.isalnum() else None

    def commit(self, ref: str) -> str:
        found = self.find_commit(ref)
        if found:
            return found
        if not self.find_commit("HEAD"):
            raise SignoffError(
                "no-commit",
                "This repository has no commit yet, and a job starts from one. "
                "Make one: `git add -A && git commit -m 'First commit'`.",
            )
        shallow = (self.shared / "shallow").exists()
        fix = "This clone is shallow: try `git fetch --unshallow`." if shallow else "See `git log`."
        raise SignoffError("unknown-ref", f"`{ref}` is not a commit in this repository. {fix}")

    def users_own(self, commit: str) -> str:
        """The commit, or else its newest ancestor from before any agent's unmerged work."""
        unmerged = self.git.text(
            *("log", "--first-parent", "--no-show-signature"),
            f"--format=%P|%(trailers:key={JOB_TRAILER},separator=%x20)",
            *(commit, "--not", *OWN_BRANCHES, f"--glob={TARGETS}", "--"),
        )
        for line in unmerged.splitlines():
            parents, _, trailer = line.partition("|")
            if parents and trailer:
                commit = parents.split()[0]
        return commit

    def ignore_rules(self) -> bytes:
        """The rules that are in no commit: the user's global ones and this clone's."""
        config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        named = self.git.maybe("config", "--path", "core.excludesFile")
        files = [self.root / (named or f"{config_home}/git/ignore"), self.shared / "info/exclude"]
        return b"".join(file.read_bytes() + b"\n" for file in files if file.is_file())

    def author(self) -> tuple[str, str]:
        name, email = (self.git.maybe("config", f"user.{key}") for key in ("name", "email"))
        if name and email and any(map(str.isalnum, name)):  # git refuses a name like "."
            return name, email
        return NOBODY

    def set_branch(self, branch: str, commit: str, previous: str | None) -> bool:
        """Create a branch at `commit`, or move it there.

        Return whether it is there now. An existing branch is moved only if it is at `previous` and
        is not checked out. It is safe to repeat.
        """
        ref = f"refs/heads/{branch}"
        current = self.find_commit(ref)
        if current == commit:
            return True
        if not current:
            self.git.run("update-ref", "--no-deref", ref, commit, "")
            return True
        # `git branch` refuses one that any worktree has checked out, or is rebasing.
        move = ("branch", "--force", "--no-track", branch, commit)
        return current == previous and self.git.maybe(*move) is not None

    def is_ancestor(self, old: str, new: str) -> bool:
        return self.git.maybe("merge-base", "--is-ancestor", old, new) is not None

    def has_merged(self, commit: str) -> bool:
        """Whether the commit is on a local or remote branch that is not Signoff's."""
        return not self.git.text("rev-list", "-1", commit, "--not", *OWN_BRANCHES)

    def is_checked_out(self, ref: str) -> bool:
        return f"branch {ref}" in self.git.fields("worktree", "list", "--porcelain", "-z")

    def require_room(self, base: str) -> None:
        """Refuse a repository that could not take a job's branch on top of `base`."""
        if not self.find_commit(base):
            raise SignoffError(
                "base-gone",
                f"{self.root} has moved, or no longer holds the commit {base[:12]}. Put it back, "
                "or take the job's work from `signoff diff`.",
            )
        if self.find_commit("refs/heads/signoff"):
            raise SignoffError(
                "branch-taken",
                "Git cannot add `signoff/*` branches beside your branch `signoff`. "
                "Rename it: `git branch -m signoff NEW-NAME`.",
            )
        if not os.access(self.shared / "objects", os.W_OK):
            message = f"{self.shared} is read-only, so no branch can be added. Work in a clone."
            raise SignoffError("no-access", message)

    def inside(self, folder: Path) -> str:
        """A folder's path from the root of the working tree. It is empty for the root itself."""
        path = folder.resolve()
        return str(path.relative_to(self.root)) if self.root in path.parents else ""

    def sees(self, path: Path) -> bool:
        """Whether git would count a file at this path as part of the working tree."""
        inside = path.is_relative_to(self.root) and not path.is_relative_to(self.shared)
        return inside and self.git.maybe("check-ignore", "--", str(path)) is None


def short_name(ref: str) -> str:
    """A ref or a commit as people call it: `main` for refs/heads/main."""
    if re.fullmatch(r"[0-9a-f]{40,}", ref):
        return ref[:12]
    return re.sub(r"^refs/(heads|remotes|tags)/", "", ref)


def find_repo(folder: Path) -> Repo:
    try:
        found = Git(folder).text(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        )
    except GitError as error:
        if "in a work tree" in error.message:
            message = f"{folder} is a bare repository or a .git folder. Go to a checkout of it."
            raise SignoffError("not-a-repository", message) from None
        if "not a git repository" in error.message:
            message = f"{folder} is not in a git working tree. Go to one, or run `git init`."
            raise SignoffError("not-a-repository", message) from None
        raise
    if found.count("\n") != 1 or printable(found) != found:
        message = "This repository's path has a line break or is not UTF-8. Rename its folder."
        raise SignoffError("not-a-repository", message)
    root, shared = found.split("\n")
    return Repo(Path(root), Path(shared).resolve())
