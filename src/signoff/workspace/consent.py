"""What the user has allowed one repository to have from outside its sandbox."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import tomlkit

from signoff.config.home import Home
from signoff.config.project import Check
from signoff.config.user import Consent, UserConfig, load_user_config
from signoff.errors import SignoffError
from signoff.files import is_plain, locked, write_private
from signoff.git.repo import Repo
from signoff.sandbox.base import Mount, Sandbox
from signoff.text import decode, printable

LOOPBACK = "loopback = true"


def consent_for(config: UserConfig, root: Path) -> Consent:
    return config.repos.get(_key_of(config, root), Consent())


def how_to_allow(root: Path, line: str) -> str:
    """The end of a message that tells the user to add this line of TOML for the repository."""
    return f"add this to your config.toml:\n[repos.{tomlkit.item(str(root)).as_string()}]\n{line}"


def require_consent(consent: Consent, root: Path, checks: Iterable[Check]) -> None:
    """Raise if a check needs a service that is not allowed, or an allowed file cannot be shown."""
    wanted = {service.address for check in checks for service in check.services.values()}
    missing = sorted(wanted - {"", *consent.services})
    if missing:
        fix = how_to_allow(root, tomlkit.dumps({"services": [*consent.services, *missing]}).strip())
        message = f"The check would let an agent's code reach {', '.join(missing)}."
        raise SignoffError("no-consent", f"{message} To allow that, {fix}")
    for path in (root / name for name in consent.files):
        if not _can_be_shown(root, path):
            message = f"{path} is missing, or is a link."
            raise SignoffError("bad-config", f"{message} Fix `files` in your config.toml.")


def has_closed_loopback(sandbox: Sandbox, consent: Consent) -> bool:
    """Whether tests can open no port, as srt on a Mac has only the user's own loopback."""
    return sandbox.name == "srt" and sandbox.shares_loopback and not consent.loopback


def require_loopback(
    sandbox: Sandbox, consent: Consent, root: Path, checks: Iterable[Check]
) -> None:
    if has_closed_loopback(sandbox, consent) and any(check.services for check in checks):
        message = (
            "The check's services need this Mac's loopback, on which an agent's code could reach "
            "your own servers too. Use a container, or to allow that,"
        )
        raise SignoffError("no-consent", f"{message} {how_to_allow(root, LOOPBACK)}")


def shown_files(consent: Consent, root: Path, tracked: Collection[str]) -> list[Mount]:
    """Mounts for the allowed files and folders.

    Whatever git tracks inside them is left out, since the checkout has its own version.
    """
    allowed = {root / name for name in consent.files}
    outermost = [path for path in sorted(allowed) if allowed.isdisjoint(path.parents)]
    return [Mount(part, part) for path in outermost for part in _untracked(root, path, tracked)]


def allow_files(home: Home, repo: Repo, folder: Path, names: Iterable[str]) -> list[str]:
    """Add to the repository's `files` in the user's config.toml, and give the whole list."""
    added = [_from_root(repo, folder, name) for name in names]
    home.create()
    with locked(home.state / "config.lock"):
        config = load_user_config(home)
        files = list(dict.fromkeys([*consent_for(config, repo.root).files, *added]))
        path = home.config.resolve()
        document = tomlkit.parse(decode(path.read_bytes(), "strict") if path.exists() else "")
        if "repos" not in document:
            document["repos"] = tomlkit.table(is_super_table=True)
        repos = document.setdefault("repos")
        key = _key_of(config, repo.root)
        if key in repos:
            repos[key]["files"] = files
        else:
            repos[key] = {"files": files}
        write_private(path, tomlkit.dumps(document))
    return files


def _key_of(config: UserConfig, root: Path) -> str:
    """The repository's key under [repos] as the user spelt it, or else its full path."""
    for path in config.repos:
        if os.path.realpath(os.path.expanduser(path)) == str(root):  # noqa: PTH111 (never raises)
            return path
    return str(root)


def _from_root(repo: Repo, folder: Path, name: str) -> str:
    """Turn a path that the user typed into one from the repository's root.

    It is tried from the root first, as Signoff's own advice gives it, and then from `folder`, as a
    shell completes it.
    """
    for start in (repo.root, folder.resolve()):
        path = Path(os.path.normpath(start / name))
        if repo.root in path.parents and _can_be_shown(repo.root, path):
            relative = path.relative_to(repo.root)
            if ".git" not in relative.parts and printable(name) == name:
                return str(relative)
    raise SignoffError(
        "usage",
        f"`{name}` is not a file or a folder in {repo.root}'s working tree, or it is a link. "
        "Nothing was allowed. For a path outside the repository, use `mounts` in your config.toml.",
    )


def _can_be_shown(root: Path, path: Path) -> bool:
    """Whether it is a real file or folder.

    A symlink could come from a commit, and lead anywhere.
    """
    return is_plain(root, path) and (path.is_file() or path.is_dir())


def _untracked(root: Path, path: Path, tracked: Collection[str]) -> Iterator[Path]:
    """The largest files and folders at or under `path` that hold nothing that git tracks."""
    name = str(path.relative_to(root))
    if name in tracked or not _can_be_shown(root, path):
        return
    inside = {each for each in tracked if each.startswith(f"{name}/")}
    if not inside:
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _untracked(root, child, inside)
