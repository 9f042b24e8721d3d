"""A job that runs on the machine that started it, in the user's own repository."""

from pathlib import Path

from signoff.agents.drivers import choose_agent
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.git.filters import FilterRules, filter_rules
from signoff.git.hooks import unrun_hooks
from signoff.git.vault import Vault
from signoff.goals.branch import catch_up, tip_to_land_on
from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store.db import Store, Transaction
from signoff.store.jobs import JobRow, Lease


class LocalSite:
    keeps_work_in_store = False
    pushes_branches = False
    poll_seconds = 0.05

    def choose_agent(self, config: UserConfig, name: str | None) -> str:
        return choose_agent(config, name)[0]

    def repo_name(self, spec: Spec) -> str:
        return spec.root

    def worker_name(self, home: Home) -> str | None:
        return None

    def activity(self, tx: Transaction, row: JobRow, spec: Spec) -> str | None:
        return row.activity

    def belongs_here(self, home: Home, job: str, machine: str | None) -> bool:
        # A home that was restored from a backup has the job's files, under a new machine name.
        is_restored = (home.job(job) / "log").exists()
        return machine == home.machine or is_restored

    def has_newest_checkout(self, home: Home, worker: str | None) -> bool:
        return True

    def with_repo_here(self, home: Home, spec: Spec, near: Path | None = None) -> Spec:
        return spec

    def refresh_repo(self, home: Home, spec: Spec) -> None:
        """The repository is the user's, and Signoff fetches nothing into it."""

    def filter_rules(self, vault: Vault, spec: Spec) -> FilterRules:
        return filter_rules(vault, spec.repo, spec.base, spec.head, on_worker=False)

    def unrun_hooks(self, spec: Spec) -> str | None:
        return unrun_hooks(spec.repo)

    def sandbox_for_recheck(self, config: UserConfig, spec: Spec) -> str:
        return spec.sandbox

    def share_work(
        self, store: Store, folder: JobFolder, spec: Spec, lease: Lease, name: str, object_id: str
    ) -> None:
        """The vault here is the only one that needs the work."""

    def fetch_work(self, store: Store, folder: JobFolder, spec: Spec) -> None:
        """The vault here already has it."""

    def share_log(self, store: Store, folder: JobFolder, lease: Lease, start: int) -> int:
        return start

    def fetch_log(self, store: Store, folder: JobFolder) -> None:
        """The runner writes the file itself."""

    def publish_branch(self, spec: Spec, branch: str, commit: str, earlier: str | None) -> bool:
        return spec.repo.set_branch(branch, commit, earlier)

    def fetch_commit(self, spec: Spec, commit: str) -> None:
        """The commit was copied into the repository before its branch was made."""

    def bring_home(
        self, home: Home, store: Store, spec: Spec, near: Path, branch: str | None, tips: list[str]
    ) -> None:
        """The runner has made the branch and sent the news."""

    def goal_tip(self, home: Home, store: Store, spec: Spec) -> str | None:
        return tip_to_land_on(home, store, str(spec.goal))

    def users_commit(self, spec: Spec, tip: str) -> str | None:
        own = spec.repo.users_own(tip)
        return None if own == tip else own

    def move_goal_branch(self, home: Home, store: Store, goal: str) -> None:
        catch_up(home, store, goal)
