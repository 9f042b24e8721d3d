"""Following a repository whose folder has moved. Its vault and its jobs are keyed by its path."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from signoff.config.home import Home
from signoff.git.repo import Repo, find_repo
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.jobs.folder import job_folder
from signoff.jobs.patch import still_running
from signoff.jobs.record import encode, spec_of
from signoff.jobs.spec import Spec
from signoff.store import jobs, summaries
from signoff.store.db import Transaction
from signoff.store.owner import open_store


class Move(Struct, frozen=True):
    old: Repo
    new: Repo

    def path(self, stored: str) -> str:
        """Where a path is now. One outside the moved folder is where it was."""
        if not Path(stored).is_relative_to(self.old.root):
            return stored
        return str(self.new.root / Path(stored).relative_to(self.old.root))

    def spec(self, spec: Spec) -> Spec:
        return replace(
            spec,
            repo_id=self.new.id,
            root=self.path(spec.root),
            git_dir=str(self.new.shared),
            members={job: self.spec(member) for job, member in spec.members.items()},
        )


def follow_move(home: Home, old_root: Path, new_root: Path) -> None:
    """Point a repository's vault, jobs, statistics and goals at the folder that it has moved to.

    The caller must be sure that it is the same repository, and must not be in a transaction. This
    raises while one of its jobs is running, and is safe to repeat after a crash.
    """
    new = find_repo(new_root)
    old_root = old_root.resolve()
    shared = new.shared  # if only a linked worktree has moved
    if shared.is_relative_to(new.root):
        shared = old_root / shared.relative_to(new.root)
    move = Move(Repo(old_root, shared), new)
    # No job can be admitted during the transaction, so none starts from a vault that is moving.
    with open_store(home) as store, store.transaction() as tx:
        rows = jobs.of_repo(tx, move.old.id)
        for row in rows:
            if row.state != "finished" and job_folder(home, row.repo, row.id).is_alive():
                raise still_running(row.id)
        if move.old.id != new.id:
            Vault(home.repo(new.id)).take_over(Vault(home.repo(move.old.id)))
        _repoint(tx, home, move, rows)


def _repoint(tx: Transaction, home: Home, move: Move, rows: list[jobs.JobRow]) -> None:
    for row in rows:
        jobs.relocate(tx, row.id, move.new.id, encode(move.spec(spec_of(row))))
        summaries.relocate(tx, row.id, move.new.id, move.path(spec_of(row).root))
        folder = job_folder(home, move.new.id, row.id)
        rules = folder.filter_rules()
        if rules:
            git_dir = str(move.new.shared)
            folder.set_filter_rules(replace(rules, root=move.path(rules.root), git_dir=git_dir))
    for goal in goals.every(tx):
        if goal.root == str(move.old.root):
            goals.update(tx, goal.name, root=str(move.new.root))
