"""Fetching from a repository's origin, and pushing to it.

A fetch moves none of the user's branches. A push goes only to Signoff's own refs, and is never
forced.
"""

import os
import re
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from signoff.errors import SignoffError, Unavailable
from signoff.git.lfs import Pointer, pointers_in, store_of
from signoff.git.repo import OWN_BRANCHES, TARGETS, Repo
from signoff.git.run import Git, GitError

TIMEOUT = 600
LFS_BATCH = 1000  # ids on one command line
BASES = "refs/signoff/bases"
EXTRA_HEADER = r"^http\.(.*\.)?extraheader$"
ONLY_OBJECTS = ("--no-tags", "--no-write-fetch-head", "--refmap=", "--recurse-submodules=no")


class Origin(Struct, frozen=True):
    repo: Repo
    # The git setting for a host's extra header, and a header with a token. It is passed in the
    # environment, since other users can see a process's arguments.
    secret: tuple[str, str] | None = None

    @property
    def url(self) -> str:
        url = self.repo.git.maybe("remote", "get-url", "origin")
        if url:
            return url
        message = f"{self.repo.root} has no origin. Add one: `git remote add origin URL`."
        raise SignoffError("no-origin", message)

    def tip(self, branch: str | None) -> str | None:
        """The newest commit of a branch on origin, or of its default branch. It is fetched too."""
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        commit = self.refs(ref).get(ref)
        if commit and not self.repo.find_commit(commit):
            self._run("fetch", "-q", *ONLY_OBJECTS, "origin", ref)
        return commit

    def target(self, branch: str) -> str:
        """The newest commit of a branch that work is for.

        A ref of our own keeps it. By that ref, work that people have merged on the forge counts
        as theirs, though no branch in this clone has it yet.
        """
        commit = self.tip(branch)
        if not commit:
            message = f"Origin has no branch `{branch}`. Push it, or name another."
            raise SignoffError("target-gone", message)
        ref = f"{TARGETS}/{quote(branch, safe='')}"
        if not branch.startswith("signoff/") and self.repo.find_commit(ref) != commit:
            self.repo.git.maybe("update-ref", "--no-deref", ref, commit)  # another may be quicker
        return commit

    def default_branch(self) -> str | None:
        listing = self._run("ls-remote", "--symref", "origin", "HEAD")
        found = re.match(r"ref: refs/heads/(\S+)\s+HEAD\n", listing)
        return found[1] if found else None

    def refs(self, *patterns: str) -> dict[str, str]:
        listing = self._run("ls-remote", "origin", *patterns or ["refs/heads/*", f"{BASES}/*"])
        return {line.split()[1]: line.split()[0] for line in listing.splitlines()}

    def bring(self, commit: str) -> None:
        """Fetch a commit, unless the repository has it already."""
        if not self.repo.find_commit(commit):
            self._run("fetch", "-q", *ONLY_OBJECTS, "origin", commit)

    def mirror(self) -> None:
        """Fetch all branches, bases and tags.

        This moves refs, so never call it on a user's clone.
        """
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
        """Upload the commit's LFS objects. Git LFS does that in a hook, and we run no hooks."""
        oids = [pointer.oid for pointer in self.unpushed_lfs(commit)]
        if not oids:
            return
        # Read .lfsconfig from the last commit that the user merged. A worker's clone has none
        # checked out, and an agent's version must not choose the server.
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

    def _header_settings(self) -> list[tuple[str, str]]:
        """Settings that put our token in the place of the clone's own, and keep its other headers.

        `actions/checkout` leaves a token in a clone, and a forge refuses two. For git, an empty
        value clears the list. Git LFS instead takes only the list whose address fits best.
        """
        if not self.secret:
            return []
        for_host, token = self.secret
        url = without_login(self.url)
        others = (h for h in self._own_headers(url) if not h.lower().startswith("authorization:"))
        headers = ["", *others, token]
        return [(key, each) for key in (for_host, f"http.{url}.extraHeader") for each in headers]

    def _own_headers(self, url: str) -> list[str]:
        """The extra headers that the user's git config has for an address."""
        listing = self.repo.git.maybe("config", "-z", "--get-regexp", EXTRA_HEADER) or ""
        headers: list[str] = []
        for key, _, header in (row.partition("\n") for row in listing.split("\0")[:-1]):
            scope = key.removesuffix("extraheader").removeprefix("http.").rstrip("./")
            if not scope or f"{url}/".startswith(f"{scope}/"):
                headers = [*headers, header] if header else []
        return headers

    def _run(self, *args: str, settings: tuple[str, ...] = ()) -> str:
        env: dict[str, str] = {}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(self._header_settings(), first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
            env["GIT_CONFIG_COUNT"] = str(number + 1)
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
    """A repository's address in one standard form, with no login, for comparing addresses."""
    url = url.strip().removeprefix("file://")
    remote = re.fullmatch(r"(?:\w+://)?(?:[^/@]*@)?([^/:]+)(?::\d+)?[:/](.*)", url)
    place = f"{remote[1].lower()}/{remote[2].lstrip('/')}" if remote else url
    return place.rstrip("/").removesuffix(".git")
