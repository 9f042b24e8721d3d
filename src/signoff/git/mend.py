"""Mending a vault in place, while jobs may be using it.

Damaged files are set aside, and what the user's repository has is copied from there again. So
mending loses nothing that was still readable, and nobody needs to be asked first.
"""

import hashlib
import os
import re
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from signoff.errors import SignoffError
from signoff.files import locked, remove, temporary
from signoff.git.bare import (
    NO_USER_CONFIG,
    bare_git,
    create_unfiltered,
    fetch,
    incomplete,
    present,
    set_shallow_commits,
    shallow_commits,
)
from signoff.git.run import Git, GitError, line_separated, nul_separated

SOURCE = "source"  # a file in the vault's folder, which names the user's git folder
LOST = b"This was lost when Signoff's vault was damaged.\n"
OBJECT_ID = re.compile(r"[0-9a-f]{64}|[0-9a-f]{40}")


def mend(git_dir: Path) -> bool:
    """Check the whole vault, and mend what is wrong with it. Return whether anything was."""
    with locked(git_dir.parent / "mend.lock"):
        mended = [_mend_frame(git_dir), _set_aside_loose(git_dir), _set_aside_packs(git_dir)]
        mended.append(_mend_refs(git_dir))
        if any(mended):
            _drop_broken_views(git_dir.parent)
        return any(mended)


def keep_remains(git_dir: Path, object_id: str) -> str | None:
    """Keep what is left of an incomplete tree or commit, and return it as a tree.

    Each file or folder that is gone is replaced by a file that holds `LOST`.
    """
    git = bare_git(git_dir)
    ref = f"refs/lost/{object_id}"
    remains = git.maybe("rev-parse", "-q", "--verify", ref) or _remains(git, object_id)
    if remains:
        git.run("update-ref", ref, remains)
    return remains


def source_of(git_dir: Path) -> Path | None:
    """The git folder of the repository that the vault was last used for, if it is still there."""
    with suppress(OSError, ValueError):
        source = Path((git_dir.parent / SOURCE).read_text(encoding="utf-8"))
        return source if source.is_absolute() and source.is_dir() else None
    return None


def _remains(git: Git, tree: str) -> str | None:
    try:
        rows = [row.partition("\t") for row in git.fields("ls-tree", "-z", tree)]
    except GitError:
        return None
    owned = [header.split()[2] for header, _, _ in rows if " commit " not in header]
    broken = set(incomplete(git, owned))
    lost = git.text("hash-object", "-w", "--stdin", stdin=LOST)
    entries = []
    for header, _, name in rows:
        object_id = header.split()[2]
        if object_id in broken:
            inner = _remains(git, object_id)
            entries.append(
                f"040000 tree {inner}\t{name}" if inner else f"100644 blob {lost}\t{name}"
            )
        else:
            entries.append(f"{header}\t{name}")
    return git.text("mktree", "-z", stdin=nul_separated(entries))


def _mend_frame(git_dir: Path) -> bool:
    """Write HEAD, the config and the folders anew, if git does not take it for a repository."""
    if bare_git(git_dir).maybe("rev-parse", "--is-bare-repository") == "true":
        return False
    like = _any_id(git_dir)
    with temporary(git_dir.parent / "tmp") as scratch:
        fresh = scratch / "new"
        create_unfiltered(fresh, like)
        for model in [fresh, *sorted(fresh.rglob("*"))]:
            path = git_dir / model.relative_to(fresh)
            if os.path.lexists(path) and not (model.is_dir() and path.is_dir()):
                _set_aside(git_dir, path)
            if model.is_dir():
                path.mkdir(exist_ok=True)
            else:
                model.rename(path)
    return True


def _any_id(git_dir: Path) -> str:
    """An id of the kind that the vault holds."""
    for base in git_dir.glob("refs/bases/*"):
        if OBJECT_ID.fullmatch(base.name):
            return base.name
    source = source_of(git_dir)
    empty_blob = Git(source).maybe("hash-object", "--stdin") if source else None
    return empty_blob or "0" * 40


def _set_aside_loose(git_dir: Path) -> bool:
    files = git_dir.glob("objects/[0-9a-f][0-9a-f]/*")
    named = (file for file in files if OBJECT_ID.fullmatch(file.parent.name + file.name))
    damaged = [file for file in named if not _holds_its_object(file)]
    for file in damaged:
        _set_aside(git_dir, file)
    return bool(damaged)


def _holds_its_object(file: Path) -> bool:
    object_id = file.parent.name + file.name
    try:
        content = zlib.decompress(file.read_bytes())
    except zlib.error:
        return False
    return (
        hashlib.new("sha256" if len(object_id) == 64 else "sha1", content).hexdigest() == object_id
    )


def _set_aside_packs(git_dir: Path) -> bool:
    git = bare_git(git_dir)
    # A pack that is still being fetched has a `.keep` file beside it, and may have no index yet.
    packs = git_dir.glob("objects/pack/pack-*.pack")
    settled = (pack for pack in packs if not pack.with_suffix(".keep").exists())
    damaged = [pack for pack in settled if git.maybe("verify-pack", str(pack)) is None]
    for pack in damaged:
        data = pack.read_bytes()
        for file in list(pack.parent.glob(f"{pack.stem}.*")):
            _set_aside(git_dir, file)
        with suppress(GitError):  # it saves the objects up to the damage
            git.run("unpack-objects", "-q", "-r", stdin=data)
    return bool(damaged)


def _mend_refs(git_dir: Path) -> bool:
    """Take away each ref that leads to a missing object, and bring back those that can be."""
    git = bare_git(git_dir)
    was_cut_wrongly = _mend_shallow(git_dir)
    refs = _read_refs(git_dir)
    readable = {ref: tip for ref, tip in refs.items() if OBJECT_ID.fullmatch(tip)}
    bad_tips = set(incomplete(git, sorted(set(readable.values()))))
    broken = {ref: tip for ref, tip in refs.items() if ref not in readable or tip in bad_tips}
    for ref in broken:
        _set_aside(git_dir, git_dir / ref)
    # Commits go first, since they bring the files of the trees.
    for ref, tip in sorted(broken.items(), key=lambda item: item[0].endswith("/snapshot")):
        wanted = Path(ref).name if ref.startswith("refs/bases/") else tip
        if OBJECT_ID.fullmatch(wanted) and not ref.startswith("refs/lost/"):
            _bring_back(git_dir, ref, wanted)
    return was_cut_wrongly or bool(broken)


def _mend_shallow(git_dir: Path) -> bool:
    """A fetch takes it that each commit at which history is cut is whole here, and skips it."""
    git = bare_git(git_dir)
    listed = set(shallow_commits(git_dir))
    ends = {each for each in listed if OBJECT_ID.fullmatch(each)}
    if ends != listed:
        set_shallow_commits(git_dir, ends)
    whole = ends.difference(incomplete(git, sorted(ends)))
    if whole != ends:
        set_shallow_commits(git_dir, whole)
    return whole != listed


def _read_refs(git_dir: Path) -> dict[str, str]:
    """Each ref with what its file holds. Git would hide a broken one, or stop at it."""
    files = (path for path in git_dir.glob("refs/**/*") if path.is_file())
    return {
        str(file.relative_to(git_dir)): file.read_text(errors="replace").strip()
        for file in files
        if file.suffix != ".lock"
    }


def _bring_back(git_dir: Path, ref: str, tip: str) -> None:
    git = bare_git(git_dir)
    source = source_of(git_dir)
    is_there = source and Git(source).maybe("cat-file", "-e", f"{tip}^0") is not None
    if source and is_there and incomplete(git, [tip]):
        with suppress(SignoffError):
            fetch(git, source, tip, ref)
    is_commit = present(git, [tip]) and git.maybe("cat-file", "-t", tip) == "commit"
    if is_commit and incomplete(git, [tip]) and not incomplete(git, [f"{tip}^{{tree}}"]):
        set_shallow_commits(git_dir, {tip, *shallow_commits(git_dir)})  # only its past is lost
    if incomplete(git, [tip]):
        keep_remains(git_dir, tip)
    else:
        git.run("update-ref", "--stdin", stdin=line_separated([f"update {ref} {tip}"]))


def _drop_broken_views(folder: Path) -> None:
    """They are built again when they are next needed."""
    for view in list(folder.glob("views/history-*")):
        git = Git(folder, {**NO_USER_CONFIG, "GIT_DIR": str(view)})
        if git.maybe("rev-list", "--objects", "--quiet", "--no-walk", "HEAD") is None:
            remove(view)


def _set_aside(git_dir: Path, path: Path) -> None:
    aside = git_dir.parent / "damaged"
    aside.mkdir(exist_ok=True)
    path.rename(aside / f"{path.name}-{uuid.uuid4().hex[:8]}")
