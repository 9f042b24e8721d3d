"""A repository's origin. Signoff fetches into no branch, and pushes only `signoff/*`, unforced."""

import os
import re
from contextlib import suppress

from msgspec import Struct

from signoff.errors import SignoffError, Unavailable
from signoff.git.lfs import Pointer, pointers_in, store_of
from signoff.git.repo import OWN_BRANCHES, Repo
from signoff.git.run import Git, GitError

TIMEOUT = 600
LFS_BATCH = 1000  # ids on one command line
BASES = "refs/signoff/bases"
ONLY_OBJECTS = ("--no-tags", "--no-write-fetch-head", "--refmap=", "--recurse-submodules=no")


class Origin(Struct, frozen=True):
    repo: Repo
    secret: tuple[str, str] | None = None  # a setting that must not show among git's arguments

    @property
    def url(self) -> str:
        if url := self.repo.git.maybe("remote", "get-url", "origin"):
            return url
        message = f"{self.repo.root} has no origin. Add one: `git remote add origin URL`."
        raise SignoffError("no-origin", message)

    def tip(self, branch: str | None) -> str | None:
        """Of a branch, or of the default one. Its objects are fetched."""
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        if (commit := self.refs(ref).get(ref)) and not self.repo.find_commit(commit):
            self._run("fetch", "-q", *ONLY_OBJECTS, "origin", ref)
        return commit

    def refs(self, *patterns: str) -> dict[str, str]:
        listing = self._run("ls-remote", "origin", *patterns or ["refs/heads/*", f"{BASES}/*"])
        return {line.split()[1]: line.split()[0] for line in listing.splitlines()}

    def bring(self, commit: str) -> None:
        if not self.repo.find_commit(commit):
            self._run("fetch", "-q", *ONLY_OBJECTS, "origin", commit)

    def mirror(self) -> None:
        """Only for a clone of Signoff's own."""
        refs = ("+refs/heads/*:refs/remotes/origin/*", f"+{BASES}/*:{BASES}/*")
        self._run(
            "fetch", "-q", "--no-tags", "--prune", "origin", *refs, "+refs/tags/*:refs/tags/*"
        )
        with suppress(Unavailable):  # it may have no default branch
            self._run("remote", "set-head", "origin", "--auto")

    def push(self, commit: str, branch: str) -> None:
        assert branch.startswith("signoff/")
        self._push(commit, f"refs/heads/{branch}")

    def push_base(self, commit: str) -> None:
        self._push(commit, f"{BASES}/{commit}")

    def unpushed_lfs(self, commit: str) -> list[Pointer]:
        """The objects in this clone's LFS store that belong to commits which origin lacks."""
        store = store_of(self.repo)
        if not store.exists():
            return []
        pointers = pointers_in(self.repo.git, commit, "--not", "--remotes=origin")
        return [pointer for pointer in pointers.values() if store.has(pointer)]

    def _push_lfs(self, commit: str) -> None:
        """Git LFS leaves this to a hook, and we run none."""
        oids = [pointer.oid for pointer in self.unpushed_lfs(commit)]
        if not oids:
            return
        # A worker's clone has no .lfsconfig checked out, and an agent's must not count.
        git, file = self.repo.git, f"--blob={newest_merged(self.repo, commit)}:.lfsconfig"
        server = git.maybe("config", "lfs.url") or git.maybe("config", file, "lfs.url")
        settings = (f"lfs.url={server}",) if server else ()
        for start in range(0, len(oids), LFS_BATCH):
            batch = oids[start : start + LFS_BATCH]
            self._run("lfs", "push", "--object-id", "origin", *batch, settings=settings)

    def _push(self, commit: str, ref: str) -> None:
        self._push_lfs(commit)
        alone = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        self._run("push", "-q", *alone, "origin", f"{commit}:{ref}")

    def _run(self, *args: str, settings: tuple[str, ...] = ()) -> str:
        env: dict[str, str] = {}
        if self.secret:
            count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
            env |= {
                f"GIT_CONFIG_KEY_{count}": self.secret[0],
                f"GIT_CONFIG_VALUE_{count}": self.secret[1],
            }
            env["GIT_CONFIG_COUNT"] = str(count + 1)
        git, settings = self.repo.git, ("remote.origin.mirror=false", *settings)
        try:
            return Git(git.cwd, git.env | env, settings, TIMEOUT).text(*args)
        except GitError as error:
            message = (
                f"{without_login(error.message)} Check that origin is up, and your access to it."
            )
            raise Unavailable("origin-unavailable", message) from None


def newest_merged(repo: Repo, commit: str) -> str:
    """The commit, or its newest ancestor on a local or remote branch that is not Signoff's."""
    walk = ("rev-list", "--first-parent", "--parents", commit, "--not", *OWN_BRANCHES, "--")
    unmerged = repo.git.text(*walk).splitlines()
    if not unmerged:
        return commit
    oldest, *parents = unmerged[-1].split()
    return parents[0] if parents else oldest


def without_login(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]+@", r"\1", text)


def identity(url: str) -> str:
    """The same for each way to write one repository's address, and with no login."""
    url = url.strip().removeprefix("file://")
    remote = re.fullmatch(r"(?:\w+://)?(?:[^/@]*@)?([^/:]+)(?::\d+)?[:/](.*)", url)
    place = f"{remote[1].lower()}/{remote[2].lstrip('/')}" if remote else url
    return place.rstrip("/").removesuffix(".git")
