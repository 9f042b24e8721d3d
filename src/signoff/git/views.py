"""Read-only folders that a sandbox is shown: history up to the base, submodules, git's config."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from signoff.files import is_plain, locked, read_untrusted, remove, temporary
from signoff.git.bare import NO_USER_CONFIG, create_bare
from signoff.git.history import read_history, write_history
from signoff.git.lfs import pointers_among, store_of
from signoff.git.repo import NOBODY, Repo, find_repo
from signoff.git.run import Git
from signoff.git.vault import (
    SUBMODULE,
    Entry,
    Vault,
    list_tree,
    regular_files,
)
from signoff.words import DAY

KEPT_SECONDS = 7 * DAY


def history_view(vault: Vault, repo: Repo, base: str, head: str) -> Path:
    """The folder to show as `.git`. It is built anew, so it has no later commit, stash or config.

    Its name changes whenever its contents do, so the name can be part of a cache's key.
    """
    shown = vault.with_contents(base)
    expanded = [each.path for each in vault.differences(base, shown)] if shown != base else []
    history = read_history(vault, repo, base, head, expanded)
    return _cached(vault, f"history-{history.key}", partial(write_history, vault, repo, history))


def config_view(vault: Vault, repo: Repo) -> Path:
    """A git config under which tests can commit in repositories of their own."""
    first_branch = repo.git.maybe("config", "init.defaultBranch") or "master"  # as git has it
    settings = {
        "user.name": NOBODY[0],
        "user.email": NOBODY[1],
        "init.defaultBranch": first_branch,
        "safe.directory": "*",
    }

    def build(folder: Path) -> None:
        folder.mkdir()
        for name, value in settings.items():
            Git(folder, NO_USER_CONFIG).run("config", "--file=gitconfig", name, value)

    return _cached(vault, f"config-{_digest(settings)}", build) / "gitconfig"


def files_view(vault: Vault, files: Mapping[str, str | Path]) -> Path:
    """A folder with a file for each text, and a symlink for each path."""

    def build(folder: Path) -> None:
        folder.mkdir()
        for name, content in files.items():
            if isinstance(content, Path):
                (folder / name).symlink_to(content)
            else:
                (folder / name).write_text(content, encoding="utf-8")

    return _cached(vault, f"files-{_digest(files)}", build)


def submodule_views(
    vault: Vault, root: Path, entries: dict[str, Entry]
) -> Iterator[tuple[str, Path]]:
    """Each submodule's files at its pinned commit, where the user's clone has that commit."""
    for path, commit in available_submodules(root, entries).items():
        repo = find_repo(root / path)
        large = sorted(store_of(repo).folder.glob("objects/*/*/*"))  # `git lfs pull` adds to them
        name = f"submodule-{commit}-{_digest(large)}"
        yield path, _cached(vault, name, partial(_export, vault, repo, commit))


def is_edited_submodule(vault: Vault, tree: Path, path: str, commit: str) -> bool:
    """Whether an agent has written in a submodule's folder.

    Files that are just a copy of the submodule's view, as with no sandbox, do not count.
    """
    folder = tree / path
    names = _files_in(folder) if is_plain(tree, folder) else set()
    if not names:  # the view was mounted over it, or there is none
        return False
    return not any(
        names == _files_in(view) and all(_is_copy(tree, folder / n, view / n) for n in names)
        for view in vault.folder.glob(f"views/submodule-{commit}*")
    )


def _files_in(folder: Path) -> set[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {path.relative_to(folder) for path in paths if not path.is_symlink()}


def _is_copy(tree: Path, file: Path, original: Path) -> bool:
    content = original.read_bytes()
    return read_untrusted(tree, file, len(content) + 1) == content


def available_submodules(root: Path, entries: dict[str, Entry]) -> dict[str, str]:
    return {
        path: entry.id
        for path, entry in entries.items()
        if entry.mode == SUBMODULE
        and (root / path / ".git").exists()
        and is_plain(root, root / path)
        and Git(root / path).maybe("cat-file", "-e", entry.id) is not None
    }


def _export(vault: Vault, repo: Repo, commit: str, folder: Path) -> None:
    """Write a submodule's files into `folder`, with those of its own submodules.

    Git runs without the submodule's config, whose filters could decrypt or download files.
    """
    folder.mkdir(exist_ok=True)
    with temporary(vault.folder / "tmp") as scratch:
        create_bare(scratch / "git", like=commit)
        git = Git(folder, NO_USER_CONFIG).using(
            "core.bare=false",
            GIT_DIR=scratch / "git",
            GIT_WORK_TREE=folder,
            GIT_OBJECT_DIRECTORY=repo.shared / "objects",
        )
        git.run("read-tree", "-u", "--reset", commit)
        entries = list_tree(git, commit)
        files, store = regular_files(entries), store_of(repo)
        pointers = pointers_among(git, (entry.id for entry in files.values()))
    for path, entry in files.items():
        if entry.id in pointers and store.has(pointers[entry.id]):
            shutil.copyfile(store.file(pointers[entry.id]), folder / path)
    for path, inner in available_submodules(repo.root, entries).items():
        _export(vault, find_repo(repo.root / path), inner, folder / path)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _cached(vault: Vault, name: str, build: Callable[[Path], None]) -> Path:
    """The view of that name, built first if it does not exist."""
    views = vault.folder / "views"
    with locked(vault.folder / "views.lock"):
        if not (views / name).exists():
            views.mkdir(exist_ok=True)
            _forget_unused(views)
            vault.git.mending(partial(_build, vault, build, views / name))
        os.utime(views / name)
    return views / name


def _build(vault: Vault, build: Callable[[Path], None], view: Path) -> None:
    with temporary(vault.folder / "tmp") as scratch:
        build(scratch / "view")
        (scratch / "view").rename(view)


def _forget_unused(views: Path) -> None:
    for view in list(views.iterdir()):
        with suppress(OSError):
            if time.time() - view.stat().st_mtime > KEPT_SECONDS:
                remove(view.rename(view.with_suffix(".old")))
