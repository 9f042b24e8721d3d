"""How much of some work a branch already has, whether it came by merge, rebase or squash."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from signoff.errors import SignoffError
from signoff.git.bare import NO_USER_CONFIG, create_bare
from signoff.git.repo import JOB_TRAILER, Repo
from signoff.git.run import Git, line_separated

MOST_STEPS = 50  # of the work's newest commits, each of which may be where a copy ends
MOST_COPIES = 10  # commits of the branch that are tried for each of those
MOST_COMMITS = 2000


def shared_commit(repo: Repo, work: str, target: str) -> str:
    """The newest commit of `work` whose changes `target` has. Merge the two from that one.

    It is `work` itself if the target has all of it. Git's own merge base does not see a squash or
    a rebase, so a merge from there would conflict with the copy.
    """
    base = merge_base(repo, work, target)
    if base == work:
        return work
    with _scratch_git(repo, like=work) as git:
        news = _paths_by_commit(git, f"{base}..{target}")
        # A merge from a commit that lacks the base would undo the target's changes to that base.
        walk = ("rev-list", "--topo-order", "--ancestry-path", f"-{MOST_STEPS}")
        own = git.text(*walk, f"{base}..{work}").split()
        return next((each for each in own if _is_copied(git, each, target, news)), base)


def merge_base(repo: Repo, work: str, target: str) -> str:
    base = repo.git.maybe("merge-base", work, target)
    if base is None:
        raise SignoffError(
            "no-shared-history",
            f"The commits {work[:12]} and {target[:12]} have no history in common. If this clone "
            "is shallow, run `git fetch --unshallow`.",
        )
    return base


def jobs_in(repo: Repo, *revisions: str) -> list[str]:
    """The jobs that these commits name in their trailers, oldest first."""
    trailers = f"--format=%(trailers:key={JOB_TRAILER},valueonly)"
    log = ("log", "--no-show-signature", "--topo-order", f"-{MOST_COMMITS}", trailers)
    return list(dict.fromkeys(reversed(repo.git.text(*log, *revisions, "--").split())))


def _is_copied(git: Git, commit: str, target: str, news: dict[str, set[str]]) -> bool:
    """Whether merging the commit would change nothing, now or at some time before.

    The earlier times count because the target may have edited the same lines since.
    """
    untouched = set(git.fields("diff", "--name-only", "--no-renames", "-z", f"{target}...{commit}"))
    wanted = set(untouched)
    candidates = []
    for theirs, paths in news.items():
        untouched -= paths
        if not untouched and paths & wanted:
            candidates.append(theirs)
    if untouched:
        return False
    return any(_adds_nothing(git, commit, each) for each in [target, *candidates[:MOST_COPIES]])


def _adds_nothing(git: Git, commit: str, target: str) -> bool:
    merged = git.maybe("merge-tree", "--write-tree", "--no-messages", target, commit)
    return merged == git.text("rev-parse", f"{target}^{{tree}}")


def _paths_by_commit(git: Git, revisions: str) -> dict[str, set[str]]:
    """The paths that each commit changes, oldest first."""
    changes = ("--name-only", "--no-renames", "--diff-merges=first-parent", "-z", "--format=/%H")
    order = ("--topo-order", "--reverse", f"-{MOST_COMMITS}")
    found: dict[str, set[str]] = {}
    paths: set[str] = set()
    for field in git.fields("log", *changes, *order, revisions, "--"):
        if field.startswith("/"):  # no path does
            paths = found[field[1:]] = set()
        else:
            paths.add(field.removeprefix("\n"))
    return found


@contextmanager
def _scratch_git(repo: Repo, like: str) -> Iterator[Git]:
    """A git that has the repository's objects but not its settings, and writes elsewhere."""
    with TemporaryDirectory(prefix="signoff-") as scratch:
        folder = Path(scratch) / "git"
        create_bare(folder, like)
        (folder / "objects/info/alternates").write_bytes(
            line_separated([str(repo.shared / "objects")])
        )
        shallow = repo.shared / "shallow"
        if shallow.exists():
            (folder / "shallow").write_bytes(shallow.read_bytes())
        yield Git(folder, {**NO_USER_CONFIG, "GIT_DIR": str(folder)})
