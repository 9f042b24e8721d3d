"""Removing from a vault the objects that nothing needs.

Jobs' own objects stay loose, and packs hold only commits that came from the user's repository. So
one object can be deleted by itself, and a damaged pack can be fetched again.
"""

from collections.abc import Iterable
from pathlib import Path

from signoff.files import locked
from signoff.git.bare import bare_git, incomplete, loose_file, present
from signoff.git.mend import keep_remains
from signoff.git.run import Git, line_separated
from signoff.git.vault import Vault

MOST_PACKS = 30  # each new base brings one


def collect(vault: Vault, needed: set[str], before: float) -> None:
    """Remove what no job's ref and no `needed` id leads to, if it was last used before that time.

    The caller must hold the vault's lock, and no job of the repository may be running.
    """
    git = bare_git(vault.git_dir)
    with locked(vault.folder / "mend.lock"):
        for stale in ("shallow", "packed-refs"):
            (vault.git_dir / f"{stale}.lock").unlink(missing_ok=True)
        unused = [
            ref
            for ref in vault.git_dir.glob("refs/bases/*")
            if ref.name not in needed and ref.stat().st_mtime < before
        ]
        _pin(vault, needed | set(vault.lfs_contents().values()))
        for ref in unused:
            ref.unlink()
        packs = list(vault.git_dir.glob("objects/pack/*.pack"))
        if unused or len(packs) > MOST_PACKS:
            _repack(vault, packs)
        git.run("prune", f"--expire=@{before:.0f}")


def _in_use(vault: Vault, needed: set[str]) -> set[str]:
    """Every object that a ref or a `needed` id leads to."""
    git = bare_git(vault.git_dir)
    tips = line_separated(present(git, sorted(needed)))
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=print", "--all", "--stdin")
    return set(vault.git.text(*listing, stdin=tips).split())


def remove_files(vault: Vault, blobs: set[str], needed: set[str]) -> None:
    """Delete these blobs at once, apart from those that are in use. It is safe while jobs run."""
    unused = blobs - _in_use(vault, needed)
    vault.forget_lfs_contents(unused)
    with locked(vault.folder / "mend.lock"):
        for blob in unused.difference(vault.lfs_contents().values()):
            loose_file(vault.git_dir, blob).unlink(missing_ok=True)


def _pin(vault: Vault, needed: set[str]) -> None:
    """Give a ref to each needed object that has none, such as a check's snapshot."""
    git = bare_git(vault.git_dir)
    for ref in [*vault.git_dir.glob("refs/needed/*"), *vault.git_dir.glob("refs/lost/*")]:
        if ref.name not in needed:
            ref.unlink()
    loose_ends = present(git, sorted(needed.difference(_tips(git))))
    broken = incomplete(git, loose_ends)
    for object_id in broken:
        keep_remains(vault.git_dir, object_id)
    updates = [f"update refs/needed/{each} {each}" for each in loose_ends if each not in broken]
    git.run("update-ref", "--stdin", stdin=line_separated(updates))


def _tips(git: Git) -> Iterable[str]:
    return git.text("for-each-ref", "--format=%(objectname)").split()


def _repack(vault: Vault, packs: list[Path]) -> None:
    """Replace the packs by one that has what is still needed of them."""
    git = bare_git(vault.git_dir)
    rows = git.run("rev-list", "--objects", "--all").splitlines(keepends=True)
    packed = (
        row for row in rows if not loose_file(vault.git_dir, row.split()[0].decode()).exists()
    )
    name = str(vault.git_dir / "objects/pack/pack")
    options = ("-q", "--non-empty", "--delta-base-offset")
    made = git.using("core.fsync=pack").text("pack-objects", *options, name, stdin=b"".join(packed))
    for pack in packs:
        if pack.stem.removeprefix("pack-") not in made.split():
            for suffix in (".idx", ".pack", ".rev", ".keep"):
                pack.with_suffix(suffix).unlink(missing_ok=True)
