"""Writing a tree's files into the user's working tree: all of them, or none."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from signoff.files import is_plain, remove, temporary
from signoff.git.repo import Repo
from signoff.git.run import nul_separated
from signoff.git.vault import SUBMODULE, Difference, Vault


def obstacles(root: Path, differences: list[Difference]) -> Iterator[Path]:
    """The user's files that are in the way of a change.

    Those are files where it needs a folder, and files inside a folder that it replaces with a file.
    """
    leaving = {root / difference.path for difference in differences if not difference.new}
    emptied = {parent for path in leaving for parent in path.parents}
    for difference in _files(differences):
        path = root / difference.path
        parents = path.parents[: path.parents.index(root)]
        found = [each for each in parents if each.is_symlink() or each.is_file()]
        if difference.new and is_plain(root, path) and path.is_dir():
            found += [each for each in path.rglob("*") if each not in emptied]
        yield from (each for each in found if each not in leaving)


def unknown_to_git(repo: Repo, differences: list[Difference]) -> Iterator[str]:
    """The changed paths where we could overwrite an edit that `git status` does not show.

    Those are ignored files, and files marked skip-worktree or assume-unchanged.
    """
    rows = repo.git.fields("ls-files", "-z", "-v")
    unwatched = {row[2:] for row in rows if row[0] == "S" or row[0].islower()}
    # Where names ignore case, a renamed file is found under its new name too.
    leaving = {each.path.casefold() for each in differences if not each.new}
    for difference in _files(differences):
        path = repo.root / difference.path
        is_there = is_plain(repo.root, path.parent) and (path.is_symlink() or path.is_file())
        is_ignored = is_there and not difference.old and difference.path.casefold() not in leaving
        if is_ignored or difference.path in unwatched:
            yield difference.path


def write_files(vault: Vault, repo: Repo, tree: str, differences: list[Difference]) -> None:
    """Apply the differences to the working tree.

    The new files are first written to a staging folder. They are then moved into place by renames,
    which are undone if any of them fails.
    """
    files = _files(differences)
    stage = Path(tempfile.mkdtemp(prefix=".signoff-apply-", dir=repo.root))
    _stage_or_clear(vault, repo, tree, [each.path for each in files if each.new], stage)
    with ExitStack() as undo:
        undo.callback(_remove_if_restored, stage)
        for number, file in enumerate(sorted(files, key=lambda each: each.new is not None)):
            path = repo.root / file.path
            if os.path.lexists(path):
                _move(path, stage / "old" / str(number), undo)
            if file.new:
                _make_folders(path.parent, undo)
                _move(stage / "new" / file.path, path, undo)
        undo.pop_all()
    remove(stage)
    for file in files:
        _remove_empty_folders(repo.root, (repo.root / file.path).parent)


def _files(differences: list[Difference]) -> list[Difference]:
    """The differences without submodules, which are left alone as `git apply` leaves them."""
    return [
        each
        for each in differences
        if not any(side and side.mode == SUBMODULE for side in (each.old, each.new))
    ]


def _stage_or_clear(vault: Vault, repo: Repo, tree: str, paths: list[str], stage: Path) -> None:
    """Write the new files under `stage`, and remove `stage` if that fails.

    The user's own git writes them, so they get the same line ends and filters as in any checkout of
    theirs.
    """
    with ExitStack() as on_failure, temporary(vault.folder / "tmp") as scratch:
        on_failure.callback(remove, stage)
        (stage / "old").mkdir()
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_text(f"{vault.git_dir / 'objects'}\n")
        git = repo.git.using(
            *("core.sparseCheckout=false", "core.splitIndex=false", "index.sparse=false"),
            GIT_INDEX_FILE=scratch / "index",
            GIT_OBJECT_DIRECTORY=scratch / "objects",
        )
        git.run("read-tree", tree)
        prefix = f"--prefix={stage.name}/new/"
        git.run("checkout-index", prefix, "-z", "--stdin", stdin=nul_separated(paths))
        on_failure.pop_all()


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    source.rename(target)
    undo.callback(target.rename, source)


def _make_folders(folder: Path, undo: ExitStack) -> None:
    if not folder.is_dir():
        _make_folders(folder.parent, undo)
        folder.mkdir()
        undo.callback(folder.rmdir)


def _remove_if_restored(stage: Path) -> None:
    """Remove the staging folder, unless it still has a user's file that could not be put back."""
    if not any((stage / "old").iterdir()):
        remove(stage)


def _remove_empty_folders(root: Path, folder: Path) -> None:
    with suppress(OSError):
        while folder not in (root, Path.cwd()):
            folder.rmdir()
            folder = folder.parent
