"""What differs between a local job and a fleet's before it starts: planning, limits and launch.

This is the upper half of `jobs/sites`, which lies below admission and so cannot hold it. A local
job is checked against this machine now. A fleet's job is checked by the worker that takes it.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from msgspec.structs import replace

from signoff.admission import preflight
from signoff.admission.assessors import without_needless_examiner
from signoff.admission.capacity import Limit, limits_for
from signoff.admission.launch import Launcher, LocalLauncher, fleet_launcher
from signoff.agents.drivers import context_window
from signoff.config.home import Home
from signoff.config.project import Check
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError, Unavailable
from signoff.git.filters import lfs_warning
from signoff.git.repo import Repo
from signoff.git.tree import Tree
from signoff.git.vault import Vault
from signoff.jobs import clones
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.sites.fleet import FleetSite
from signoff.jobs.sites.local import LocalSite
from signoff.jobs.spec import Spec
from signoff.sandbox.choose import choose_sandbox
from signoff.store import fleet
from signoff.store.db import Store, Transaction
from signoff.store.jobs import Lease


class Intake(Protocol):
    """Get one from `intake_for`. Its methods are in the order in which a job meets them."""

    def origin_for(self, config: UserConfig, repo: Repo) -> str | None:
        """The `origin` of a new job's spec, which fixes the job's site from then on."""

    def choose_sandbox(self, config: UserConfig, wanted: str | None) -> str:
        """The name of the job's sandbox. `wanted` is the one that the user asked for."""

    def settle_examiner(self, config: UserConfig, spec: Spec) -> Spec:
        """Drop the default examiner, if it is known now that the author is no model."""

    def require_startable(self, home: Home, config: UserConfig, spec: Spec) -> None:
        """Raise if it is known now that the job's agent or sandbox cannot start."""

    def require_consent(self, config: UserConfig, spec: Spec, checks: Iterable[Check]) -> None:
        """Raise if it is known now that the checks need something that is not allowed."""

    def lfs_warning(self, repo: Repo, base: Tree) -> str | None:
        """A warning, if the job's checkout will have LFS pointers in place of files."""

    def context_window(self, config: UserConfig, spec: Spec) -> int | None:
        """The context window of the job's model, in tokens, if that is known now."""

    def send_base(self, home: Home, spec: Spec, vault: Vault) -> tuple[Spec, str | None]:
        """Put the base within its runner's reach. Return the spec to store, and any warning."""

    def price_warning(self, config: UserConfig, spec: Spec) -> str | None:
        """A warning or an error, if it is known now that a goal's dollar limit cannot hold."""

    def launcher(self, home: Home, store: Store) -> Launcher:
        """What will start the job's runner. Get it before admitting the job, as this may fail."""

    def limits(self, home: Home, config: UserConfig, spec: Spec) -> list[Limit]:
        """The slots to take as the job is admitted."""

    def enqueue(self, tx: Transaction, spec: Spec, lease: Lease) -> None:
        """Record, in the transaction that admits a round, where its runner will find it."""

    def ask_to_stop(self, home: Home, store: Store, job: str) -> bool:
        """Tell a runner on another machine to stop. Return whether it may have heard."""


class LocalIntake:
    def origin_for(self, config: UserConfig, repo: Repo) -> str | None:
        return None

    def choose_sandbox(self, config: UserConfig, wanted: str | None) -> str:
        return choose_sandbox(wanted or config.sandbox, config.container).name

    def settle_examiner(self, config: UserConfig, spec: Spec) -> Spec:
        return without_needless_examiner(spec, config)

    def require_startable(self, home: Home, config: UserConfig, spec: Spec) -> None:
        preflight.require_startable(home, config, spec)

    def require_consent(self, config: UserConfig, spec: Spec, checks: Iterable[Check]) -> None:
        preflight.require_allowed_checks(config, spec, list(checks))

    def lfs_warning(self, repo: Repo, base: Tree) -> str | None:
        return lfs_warning(base.vault, repo, base.commit, on_worker=False)

    def context_window(self, config: UserConfig, spec: Spec) -> int | None:
        return context_window(spec.agent_in(config))

    def send_base(self, home: Home, spec: Spec, vault: Vault) -> tuple[Spec, str | None]:
        return spec, None

    def price_warning(self, config: UserConfig, spec: Spec) -> str | None:
        return preflight.require_prices(spec, spec.configs_in(config))

    def launcher(self, home: Home, store: Store) -> Launcher:
        return LocalLauncher(home, store)

    def limits(self, home: Home, config: UserConfig, spec: Spec) -> list[Limit]:
        return limits_for(home, config, spec)

    def enqueue(self, tx: Transaction, spec: Spec, lease: Lease) -> None:
        """The launcher hands the round straight to its runner."""

    def ask_to_stop(self, home: Home, store: Store, job: str) -> bool:
        return False


class FleetIntake:
    def origin_for(self, config: UserConfig, repo: Repo) -> str | None:
        origin = clones.origin_of(repo)
        clones.allowed_url(config, origin)
        return origin

    def choose_sandbox(self, config: UserConfig, wanted: str | None) -> str:
        if wanted:
            message = "Each worker chooses its own sandbox. Leave `--sandbox` out."
            raise SignoffError("usage", message)
        return "auto"

    def settle_examiner(self, config: UserConfig, spec: Spec) -> Spec:
        return spec

    def require_startable(self, home: Home, config: UserConfig, spec: Spec) -> None:
        """Only the worker knows its agents and its sandbox."""

    def require_consent(self, config: UserConfig, spec: Spec, checks: Iterable[Check]) -> None:
        """It is the worker's config that must allow them."""

    def lfs_warning(self, repo: Repo, base: Tree) -> str | None:
        return lfs_warning(base.vault, repo, base.commit, on_worker=True)

    def context_window(self, config: UserConfig, spec: Spec) -> int | None:
        return None

    def send_base(self, home: Home, spec: Spec, vault: Vault) -> tuple[Spec, str | None]:
        warning = clones.send_base(home, spec, vault)
        repo_id = clones.shared_id(str(spec.origin))
        return replace(spec, machine=None, repo_id=repo_id, author=spec.repo.author()), warning

    def price_warning(self, config: UserConfig, spec: Spec) -> str | None:
        return None

    def launcher(self, home: Home, store: Store) -> Launcher:
        return fleet_launcher(home, store)

    def limits(self, home: Home, config: UserConfig, spec: Spec) -> list[Limit]:
        """The worker takes its own."""
        return []

    def enqueue(self, tx: Transaction, spec: Spec, lease: Lease) -> None:
        queue = fleet.queue_name(tx, str(spec.origin), spec.agent, spec.lane, spec.agents[1:])
        fleet.place(tx, lease, queue)

    def ask_to_stop(self, home: Home, store: Store, job: str) -> bool:
        if load_user_config(home).fleet.temporal:  # a machine may share the store alone
            with suppress(Unavailable):
                fleet_launcher(home, store).cancel(job)
                return True
        return False


INTAKES: dict[type, Intake] = {LocalSite: LocalIntake(), FleetSite: FleetIntake()}


def intake_for(settings: UserConfig | Spec) -> Intake:
    """The intake of the site that `choose_site` picks."""
    return INTAKES[type(choose_site(settings))]


def intake_while_running() -> Intake:
    """For a change to a job that has begun. It is on the machine that runs it, even in a fleet."""
    return LocalIntake()
