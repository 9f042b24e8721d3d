"""Moving the branch that the user has checked out, with its files. Only `merge` does this."""

from signoff.errors import Declined
from signoff.git.repo import Repo, short_name
from signoff.git.run import GitError, nul_separated

UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# The user's own settings must not turn the move into a squash, or put their edits in the stash.
FORWARD = ("--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-stat", "-q")


def current_branch(repo: Repo) -> str:
    """The ref of the checked-out branch. Decline if nothing can be merged into it now."""
    folder = repo.root / repo.git.text("rev-parse", "--git-dir")
    for name, what in UNDER_WAY.items():
        if (folder / name).exists():
            message = f"A git {what} is under way. Finish it, or run `git {what} --abort`."
            raise Declined("git-busy", message)
    if (folder / "index.lock").exists():
        raise Declined(
            "git-busy",
            f"Another git is at work here. If none is, it was killed: remove {folder}/index.lock.",
        )
    if repo.git.text("ls-files", "--unmerged"):
        raise Declined(
            "git-busy", "Your files have conflicts. Settle them first: see `git status`."
        )
    ref = repo.git.maybe("symbolic-ref", "-q", "HEAD")
    if not ref or ref.startswith("refs/heads/signoff/"):
        where = f"on {short_name(ref)}, which is Signoff's" if ref else "on no branch"
        raise Declined("no-branch", f"You are {where}. Switch to the branch to merge into.")
    return ref


def staged_paths(repo: Repo, commit: str) -> set[str]:
    """The paths at which the index differs from a commit."""
    return set(repo.git.fields("diff-index", "--cached", "--name-only", "-z", commit, "--"))


def move_forward(repo: Repo, ref: str, commit: str, written: list[str]) -> None:
    """Move the branch and its files to a descendant, and keep all uncommitted edits.

    `written` are edited files that are already as the commit has them. Git ends its work even if
    this process is killed.
    """
    git = repo.git.using(f"branch.{short_name(ref)}.mergeOptions=", "submodule.recurse=false")
    try:
        if written:
            paths = nul_separated(written)
            git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=paths)
        git.using(GIT_REFLOG_ACTION="signoff merge").finish("merge", *FORWARD, commit)
    except GitError as error:
        raise Declined("not-merged", f"Nothing was merged. {error.message}") from None
