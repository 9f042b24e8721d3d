"""What differs between running a job on this machine and running it on a fleet."""

from pathlib import Path
from typing import Protocol

from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.git.filters import FilterRules
from signoff.git.vault import Vault
from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store.db import Store, Transaction
from signoff.store.jobs import JobRow, Lease


class Site(Protocol):
    """Get one from `choose_site`. The steps of admission that differ are in its `Intake`."""

    # Whether the store has the job's snapshots and log. If so, any machine can read them or carry
    # the job on, and the job's files on this machine are only a copy.
    keeps_work_in_store: bool
    # Whether publishing a branch sends it off this machine.
    pushes_branches: bool
    # How long someone who waits for a job should pause between looks at the store.
    poll_seconds: float

    def choose_agent(self, config: UserConfig, name: str | None) -> str:
        """The name of the agent for a new job. Raise if it is known now that there is none."""

    # Describing a job

    def repo_name(self, spec: Spec) -> str:
        """What to call the job's repository when speaking to the user."""

    def worker_name(self, home: Home) -> str | None:
        """The record's `worker`, for a round that runs on this machine."""

    def activity(self, tx: Transaction, row: JobRow, spec: Spec) -> str | None:
        """What the job is doing, or what it is waiting for."""

    def belongs_here(self, home: Home, job: str, machine: str | None) -> bool:
        """Whether this machine alone runs the job. `machine` is the one that its spec names."""

    def has_newest_checkout(self, home: Home, worker: str | None) -> bool:
        """Whether a checkout here has the newest edits. `worker` is the one in the job's record."""

    # Reaching its repository

    def with_repo_here(self, home: Home, spec: Spec, near: Path | None = None) -> Spec:
        """The spec, pointing at a repository on this machine that has the job's base.

        If there is a choice, the repository around the folder `near` is preferred.
        """

    def refresh_repo(self, home: Home, spec: Spec) -> None:
        """Bring the tags and branches that a sandbox will see up to date."""

    def filter_rules(self, vault: Vault, spec: Spec) -> FilterRules:
        """Which git filters apply to the job's files."""

    def unrun_hooks(self, spec: Spec) -> str | None:
        """A note for the verdict, if the repository has commit hooks that Signoff did not run."""

    def sandbox_for_recheck(self, config: UserConfig, spec: Spec) -> str:
        """The sandbox in which this machine judges the job's work again."""

    # Sharing its work

    def share_work(
        self, store: Store, folder: JobFolder, spec: Spec, lease: Lease, name: str, object_id: str
    ) -> None:
        """Make a snapshot or a commit available to all who can read the job's record."""

    def fetch_work(self, store: Store, folder: JobFolder, spec: Spec) -> None:
        """Make sure that this machine's vault has the job's base, snapshots and commits."""

    def share_log(self, store: Store, folder: JobFolder, lease: Lease, start: int) -> int:
        """Make the log available from the byte `start` on. Return where to start next time."""

    def fetch_log(self, store: Store, folder: JobFolder) -> None:
        """Make sure that this machine's file has all of the log so far."""

    # Publishing its commit

    def publish_branch(self, spec: Spec, branch: str, commit: str, earlier: str | None) -> bool:
        """Make the branch, or move it on from `earlier`. False if it is someone else's now."""

    def fetch_commit(self, spec: Spec, commit: str) -> None:
        """Make sure that the spec's repository has a commit that has been published."""

    def bring_home(
        self, home: Home, store: Store, spec: Spec, near: Path, branch: str | None, tips: list[str]
    ) -> None:
        """For someone who has waited for the job: make its branch at `near`, and send its news.

        `tips` are the commits of the job's rounds, oldest first.
        """

    def goal_tip(self, home: Home, store: Store, spec: Spec) -> str | None:
        """The commit to land on, if the job's goal has one. The spec's repository will have it."""

    def users_commit(self, spec: Spec, tip: str) -> str | None:
        """The spec's `own` once its base has moved to a goal's tip."""

    def move_goal_branch(self, home: Home, store: Store, goal: str) -> None:
        """Move a goal's branch to the tip that the store has for it."""
