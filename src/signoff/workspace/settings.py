"""Finding the signoff.toml that a job is judged by. It is never one that an agent wrote."""

from signoff.config.project import LOCAL_FILE, SHARED_FILE, ProjectConfig, load_project_config
from signoff.config.toml import Source, read_source
from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.git.tree import Tree
from signoff.git.vault import Vault
from signoff.proof.policy import validate

WRITTEN_BY_INIT = "init.toml"  # a copy, in the vault's folder


def project_config(shared: Source | None, local: Source | None) -> ProjectConfig:
    config = load_project_config([shared, local])
    validate(config.policy)
    return config


def local_file(repo: Repo) -> Source | None:
    """signoff.local.toml, unless git tracks it: then it could have come with someone's commit."""
    is_tracked = repo.git.text("ls-files", "--", LOCAL_FILE)
    return None if is_tracked else read_source(repo.root / LOCAL_FILE)


def in_checkout(repo: Repo, vault: Vault) -> Source | None:
    """For a job that someone starts here and now: the file in the working tree."""
    head = repo.find_commit("HEAD")
    # On a job's unmerged branch, an agent may have written the file in the working tree.
    if head and repo.users_own(head) != head:
        return in_commit(repo, vault, head)
    path = repo.root / SHARED_FILE
    if not path.resolve().is_relative_to(repo.root):
        message = f"{path} links out of the repository. Put the file itself there."
        raise SignoffError("bad-config", message)
    return read_source(path)


def on_branch(repo: Repo, vault: Vault, commit: str) -> Source | None:
    """For unattended work: the file on the branch that the work is for, whatever is checked out.

    If that branch has none, the working tree's file is used, unless it is committed on the current
    branch and so belongs to that one.
    """
    committed = in_commit(repo, vault, commit)
    if committed or repo.git.maybe("cat-file", "-e", f"HEAD:{SHARED_FILE}") is not None:
        return committed
    return in_checkout(repo, vault)


def in_commit(repo: Repo, vault: Vault, commit: str) -> Source | None:
    """The file in a commit, as it was before any agent's work that the user has not merged."""
    own = repo.users_own(commit)
    vault.import_commit(repo, own)
    data = Tree(vault, own).read(SHARED_FILE)
    return None if data is None else Source(SHARED_FILE, data)


def remember_init(vault: Vault, text: str) -> None:
    """Keep a copy of the file that `init` wrote.

    Until the user commits that file, the copy is the only way to tell it from one that an agent
    wrote.
    """
    (vault.folder / WRITTEN_BY_INIT).write_text(text, encoding="utf-8")


def from_init(vault: Vault) -> Source | None:
    """The signoff.toml that `init` wrote, if it wrote one."""
    copy = read_source(vault.folder / WRITTEN_BY_INIT)
    return copy and Source(SHARED_FILE, copy.data)
