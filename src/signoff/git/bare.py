"""Bare repositories of Signoff's own: making one, and copying commits and objects into it."""

import os
from pathlib import Path

from signoff.files import write_private
from signoff.git.run import Git, GitError, line_separated

HISTORY = 50  # commits before a base that are copied, and that its agent can read
NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
}
SETTINGS = (
    *("core.attributesFile=/dev/null", "core.excludesFile=/dev/null", "core.safecrlf=false"),
    *("core.fsync=loose-object", "core.fsyncMethod=batch", "core.compression=1"),
)
# These override a tree's own attributes, so that only line ends can differ between a file and its
# blob.
ATTRIBUTES = "* -filter -ident -working-tree-encoding\n"


def bare_git(git_dir: Path) -> Git:
    return Git(git_dir.parent, {**NO_USER_CONFIG, "GIT_DIR": str(git_dir)}, SETTINGS)


def create_bare(folder: Path, like: str) -> None:
    """An empty repository whose ids are as long as the one given."""
    kind = "sha256" if len(like) == 64 else "sha1"
    git = Git(folder.parent, NO_USER_CONFIG)
    git.run("init", "-q", "--bare", "--template=", f"--object-format={kind}", str(folder))


def create_unfiltered(folder: Path, like: str) -> None:
    """Like `create_bare`, for a repository in which no filter applies."""
    create_bare(folder, like)
    (folder / "info").mkdir()
    (folder / "info/attributes").write_text(ATTRIBUTES)


def fetch(git: Git, source: Path, commit: str, ref: str) -> None:
    command = [
        *("fetch", "-q", "--keep", "--no-tags", "--no-write-fetch-head", "--update-head-ok"),
        "--upload-pack=git -c 'safe.directory=*' -c pack.compression=1 upload-pack",
        *(str(source), f"+{commit}:{ref}"),
    ]
    try:
        git.run(*command, f"--depth={HISTORY}")
    except GitError:  # a partial clone has no old files to give
        git.run(*command, "--depth=1")


def shallow_commits(git_dir: Path) -> list[str]:
    """The commits at which a repository's history is cut off."""
    file = git_dir / "shallow"
    return file.read_text(errors="replace").split() if file.exists() else []


def set_shallow_commits(git_dir: Path, commits: set[str]) -> None:
    if commits:
        write_private(git_dir / "shallow", "".join(f"{commit}\n" for commit in sorted(commits)))
    else:
        (git_dir / "shallow").unlink(missing_ok=True)


def present(git: Git, objects: list[str]) -> list[str]:
    """Those of these objects that the repository has."""
    listing = git.text("cat-file", "--batch-check=%(objectname)", stdin=line_separated(objects))
    return [line for line in listing.splitlines() if " " not in line]


def incomplete(git: Git, tips: list[str]) -> list[str]:
    """Those of these objects that are missing, or that lead to one which is."""
    try:
        git.run("rev-list", "--objects", "--quiet", "--stdin", stdin=line_separated(tips))
    except GitError:
        if len(tips) <= 1:
            return tips
        middle = len(tips) // 2
        return incomplete(git, tips[:middle]) + incomplete(git, tips[middle:])
    return []


def loose_file(git_dir: Path, object_id: str) -> Path:
    return git_dir / "objects" / object_id[:2] / object_id[2:]
