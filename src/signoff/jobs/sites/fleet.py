"""A job that runs on a fleet's workers.

Its commits go between machines through the repository's origin. Its snapshots and its log go
through the store.
"""

import time
from contextlib import suppress
from pathlib import Path

from signoff.agents.drivers import choose_agent
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.delivery.post import send_soon
from signoff.errors import Unavailable
from signoff.git.filters import FilterRules, filter_rules
from signoff.git.origin import Origin
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.jobs import clones, transfer
from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store import fleet
from signoff.store.db import Store, Transaction
from signoff.store.jobs import JobRow, Lease

PUSH_PAUSES = (1, 5, 30)  # seconds between tries, since origin may be away for a moment


class FleetSite:
    keeps_work_in_store = True
    pushes_branches = True
    poll_seconds = 0.25

    def choose_agent(self, config: UserConfig, name: str | None) -> str:
        """Only a worker need have the agent."""
        return name or config.default_agent or choose_agent(config, None)[0]

    def repo_name(self, spec: Spec) -> str:
        return str(spec.origin)

    def worker_name(self, home: Home) -> str | None:
        return home.machine

    def activity(self, tx: Transaction, row: JobRow, spec: Spec) -> str | None:
        if row.state == "finished":
            return row.activity
        return fleet.activity(tx, row, str(spec.origin), spec.agents)

    def belongs_here(self, home: Home, job: str, machine: str | None) -> bool:
        return False

    def has_newest_checkout(self, home: Home, worker: str | None) -> bool:
        """A checkout here may be left from before another worker took the job over."""
        return worker == home.machine

    def with_repo_here(self, home: Home, spec: Spec, near: Path | None = None) -> Spec:
        return clones.with_clone(home, spec, near)

    def refresh_repo(self, home: Home, spec: Spec) -> None:
        clones.refresh_clone(home, spec)

    def filter_rules(self, vault: Vault, spec: Spec) -> FilterRules:
        return filter_rules(vault, spec.repo, spec.base, spec.head, on_worker=True)

    def unrun_hooks(self, spec: Spec) -> str | None:
        """A worker has none of the user's hooks. A warning named them as the job was admitted."""
        return None

    def sandbox_for_recheck(self, config: UserConfig, spec: Spec) -> str:
        """The spec names the worker's sandbox, which this machine may lack."""
        return config.sandbox

    def share_work(
        self, store: Store, folder: JobFolder, spec: Spec, lease: Lease, name: str, object_id: str
    ) -> None:
        transfer.share_work(store, folder, spec, lease, name, object_id)

    def fetch_work(self, store: Store, folder: JobFolder, spec: Spec) -> None:
        transfer.fetch_work(store, folder, spec)

    def share_log(self, store: Store, folder: JobFolder, lease: Lease, start: int) -> int:
        return transfer.share_log(store, folder, lease, start)

    def fetch_log(self, store: Store, folder: JobFolder) -> None:
        transfer.fetch_log(store, folder)

    def publish_branch(self, spec: Spec, branch: str, commit: str, earlier: str | None) -> bool:
        origin = Origin(spec.repo)
        for pause in PUSH_PAUSES:
            with suppress(Unavailable):
                origin.push(commit, branch)
                return True
            with suppress(Unavailable):
                theirs = origin.tip(branch)
                if theirs and not spec.repo.is_ancestor(theirs, commit):
                    return False
            time.sleep(pause)
        origin.push(commit, branch)
        return True

    def fetch_commit(self, spec: Spec, commit: str) -> None:
        Origin(spec.repo).bring(commit)

    def bring_home(
        self, home: Home, store: Store, spec: Spec, near: Path, branch: str | None, tips: list[str]
    ) -> None:
        if branch:
            clones.bring_branch(spec, near, branch, tips)
        send_soon(home, store)

    def goal_tip(self, home: Home, store: Store, spec: Spec) -> str | None:
        """Origin has the tip, on the branch of the job that made it."""
        with store.reading() as tx:
            tip = goals.find(tx, str(spec.goal)).tip
        if tip:
            clones.clone_with(home, str(spec.origin), tip)
        return tip

    def users_commit(self, spec: Spec, tip: str) -> str | None:
        """A worker's clone does not have the user's branches, so the first base decides."""
        return spec.own or spec.base

    def move_goal_branch(self, home: Home, store: Store, goal: str) -> None:
        """A worker has no branch of the goal's. The machine that serves the goal moves it."""
