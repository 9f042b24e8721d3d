"""Each machine's clone of a fleet's repository. Commits go between clones through origin."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from signoff.code.secrets import SecretScanner
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError, Unavailable
from signoff.files import locked, temporary
from signoff.git.attributes import own_attributes
from signoff.git.filters import Filters, filter_rules
from signoff.git.hooks import unrun_hooks
from signoff.git.lfs import LFS, store_of
from signoff.git.origin import BASES, Origin, identity, without_login
from signoff.git.repo import Repo, find_repo
from signoff.git.run import Git
from signoff.git.snapshot import MAX_BYTES
from signoff.git.vault import Vault
from signoff.jobs.spec import Spec

# Has `git log` show every message and added line, even those that the user's settings would hide.
IN_FULL = "--format=medium --cc -U0 --root --text --no-color --no-ext-diff --no-textconv"


def allowed_url(config: UserConfig, origin: str) -> str:
    """The URL that this machine's `[fleet] repos` gives for an origin. It must be listed there."""
    for url in config.fleet.repos:
        if identity(url) == origin:
            return url
    message = f"{origin} is not among `[fleet] repos` in your config.toml. Add its URL there."
    raise SignoffError("repo-not-allowed", message)


def origin_of(repo: Repo) -> str:
    return identity(Origin(repo).url)


def shared_id(origin: str) -> str:
    """The id of a fleet's repository, which is the same on every machine. It is stored."""
    return hashlib.sha256(os.fsencode(origin)).hexdigest()[:16]


def ids_of(repo: Repo) -> list[str]:
    """The ids under which a repository's jobs are stored: its local one, and a fleet's."""
    url = repo.git.maybe("config", "remote.origin.url") and Origin(repo).url
    return [repo.id, shared_id(identity(url))] if url else [repo.id]


def send_base(home: Home, spec: Spec, vault: Vault) -> str | None:
    """Make sure that a worker can fetch the job's base. Return any warnings for the user."""
    if spec.only_reads:
        return _push_base(home, spec, vault)
    for name in sorted(own_attributes(spec.repo).filters - {LFS}):
        raise SignoffError(
            "not-filtered",
            f"Your info/attributes or core.attributesFile chooses the git filter `{name}`. A "
            "worker cannot see that, and would push such files unfiltered. Move the rule to a "
            "committed .gitattributes, or run this job without the fleet.",
        )
    warnings = _push_base(home, spec, vault), unrun_hooks(spec.repo)
    return " ".join(filter(None, warnings)) or None


def _push_base(home: Home, spec: Spec, vault: Vault) -> str | None:
    """If origin lacks the base, push it there, outside its branches, and return a warning."""
    repo = spec.repo
    if spec.base != spec.head:  # it holds uncommitted edits
        rules = filter_rules(vault, repo, spec.base, spec.head, on_worker=False)
        Filters(vault, rules).require_filtered_edits(spec.head)
        vault.export_commit(repo, spec.base, spec.head)
    unpushed = (spec.base, "--not", "--remotes=origin")
    if not repo.git.text("rev-list", "-1", *unpushed):
        return None
    origin = Origin(repo)
    known = [commit for commit in origin.refs().values() if repo.find_commit(commit)]
    excluded = "".join(f"^{commit}\n" for commit in known).encode()
    new = repo.git.run("log", *IN_FULL.split(), "--stdin", spec.base, stdin=excluded)
    if not new:
        return None
    added = (line[1:] for line in new.split(b"\n") if line[:1] in (b"+", b" "))
    scanner = SecretScanner(home.cache)
    store = store_of(repo)
    large = (store.file(each) for each in origin.unpushed_lfs(spec.base) if each.size <= MAX_BYTES)
    if scanner.find(b"\n".join(added)) or any(scanner.find(f.read_bytes()) for f in large):
        message = "Commits that origin lacks hold a secret, and a worker would need them pushed."
        raise SignoffError("secret", f"{message} Take it out of them, or pass another `--base`.")
    origin.push_base(spec.base)
    return f"Origin lacked the base {spec.base[:12]}, so it was pushed there under {BASES}."


def with_clone(home: Home, spec: Spec, near: Path | None = None) -> Spec:
    """The spec, pointing at a clone on this machine that has its base.

    That is the user's clone around the folder `near` if it will do, or else one of Signoff's own.
    """
    origin = str(spec.origin)
    repo = _users_clone_of(origin, near) if near else None
    if not (repo and repo.find_commit(spec.base)):
        repo = clone_with(home, origin, spec.base)
    return replace(spec, root=str(repo.root), git_dir=str(repo.shared), head=spec.base)


def clone_with(home: Home, origin: str, commit: str) -> Repo:
    """Signoff's own clone of an origin, made or fetched as needed so that it has the commit."""
    url = allowed_url(load_user_config(home), origin)
    folder = home.state / "clones" / shared_id(origin)
    repo = Repo(folder, folder / ".git")
    with locked(folder.with_suffix(".lock")):
        if not folder.exists():
            with temporary(folder.parent) as scratch:
                kind = "sha256" if len(commit) == 64 else "sha1"
                Git(scratch).run("init", "-q", "--template=", f"--object-format={kind}", "new")
                Git(scratch / "new").run("remote", "add", "origin", url)
                (scratch / "new").rename(folder)
        if not repo.find_commit(commit):
            for left in [*repo.shared.glob("*.lock"), *repo.shared.glob("refs/**/*.lock")]:
                left.unlink(missing_ok=True)  # left by a git that was killed
            repo.git.run("remote", "set-url", "origin", url)
            Origin(repo).mirror()
    if not repo.find_commit(commit):
        message = f"{without_login(url)} no longer has the commit {commit[:12]}."
        raise SignoffError(
            "base-gone", f"{message} Run `git fetch --prune`, and start another job."
        )
    return repo


def refresh_clone(home: Home, spec: Spec) -> None:
    """Give a worker's clone the tags and branches that origin has now, if it is in reach."""
    if spec.repo.root.is_relative_to(home.state / "clones"):
        with locked(spec.repo.root.with_suffix(".lock")), suppress(Unavailable):
            Origin(spec.repo).mirror()


def bring_branch(spec: Spec, near: Path, branch: str, commits: list[str]) -> None:
    """Make the job's branch in the user's clone around `near`, so that they can merge it.

    `commits` are the job's own, oldest first. A branch that is at any other is left alone.
    """
    repo = _users_clone_of(str(spec.origin), near)
    if not repo:
        return
    with suppress(SignoffError):
        seen = repo.find_commit(f"refs/heads/{branch}")
        if seen != commits[-1]:
            Origin(repo).bring(commits[-1])
            repo.set_branch(branch, commits[-1], seen if seen in commits else None)


def _users_clone_of(origin: str, folder: Path) -> Repo | None:
    with suppress(SignoffError):
        repo = find_repo(folder)
        if origin_of(repo) == origin:
            return repo
    return None
