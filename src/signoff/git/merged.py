"""Whether a job's change is already on one of the user's own branches."""

from signoff.git.repo import OWN_BRANCHES, Repo
from signoff.git.run import Git, line_separated
from signoff.git.vault import Vault

MAX_COMMITS = 2000


def integrated_into(
    vault: Vault, repo: Repo, base: str, tree: str, commit: str | None
) -> str | None:
    """The name of a branch that has the change, merged, cherry-picked or squashed, or else None."""
    git = repo.git
    if commit and repo.find_commit(commit) and repo.has_merged(commit):
        return _branch_with(git, commit)
    changes = vault.differences(base, tree)
    since = [f"^{base}"] if repo.find_commit(base) else []
    paths = [f":(literal){change.path}" for change in changes[:100]]
    walk = ["rev-list", f"-{MAX_COMMITS}", "--full-history", *OWN_BRANCHES, *since, "--", *paths]
    candidates = git.text(*walk).split()
    # The same patch, wherever it was applied: a cherry-pick, or a squash of this job alone.
    wanted = git.text("patch-id", "--stable", stdin=vault.patch(base, tree)).split()[:1]
    patches = git.run(
        "diff-tree", "--stdin", "-r", "-p", "--binary", stdin=line_separated(candidates)
    )
    for line in git.text("patch-id", "--stable", stdin=patches).splitlines():
        if line.split()[:1] == wanted:
            return _branch_with(git, line.split()[1])
    # The same files: a squash with other work.
    if any("\n" in change.path for change in changes):
        return None
    for candidate in candidates[:50]:
        asked = line_separated([f"{candidate}:{change.path}" for change in changes])
        found = git.text("cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
        ids = [None if line.endswith(" missing") else line for line in found]
        if ids == [change.new and change.new.id for change in changes]:
            return _branch_with(git, candidate)
    return None


def _branch_with(git: Git, commit: str) -> str | None:
    listing = ("for-each-ref", f"--contains={commit}", "--format=%(refname:short)")
    names = git.text(*listing, "refs/heads", "refs/remotes").split("\n")
    return next((name for name in names if name and "/signoff/" not in f"/{name}"), None)
