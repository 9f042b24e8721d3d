"""What a caller can choose from: agents and their room, roles, and checks."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from signoff.admission.capacity import agent_limit, free_megabytes, holders_of, machine_limit
from signoff.admission.pauses import require_unpaused
from signoff.admission.roles import LayeredRole, flags, models_of
from signoff.admission.start import planner
from signoff.agents.drivers import known_agents, require_ready
from signoff.config.home import Home
from signoff.config.project import Check
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError
from signoff.jobs.recovery import recover_all
from signoff.store import jobs
from signoff.store.db import Store
from signoff.store.owner import open_store


class AgentCapacity(Struct, frozen=True):
    name: str
    kind: str
    model: str | None
    models: list[str]
    running: int
    limit: int | None
    problem: str | None  # why it would take no job now


class Capacity(Struct, frozen=True):
    running: int
    limit: int
    free_memory_mb: int
    free_disk_mb: int
    agents: list[AgentCapacity]


def capacity(home: Home) -> Capacity:
    config = load_user_config(home)
    with open_store(home) as store:
        recover_all(home, store)
        agents = list(_agents(store, config))
        with store.reading() as tx:
            running = len(jobs.holders(tx, machine_limit(home, config).scope))
    return Capacity(running, config.limits.max_jobs, *free_megabytes(home), agents)


def roles(home: Home, folder: Path) -> list[LayeredRole]:
    planning = planner(home, folder, {})
    _, found = planning.users_side()
    return [replace(r, flags=list(flags(planning.config, found, r.role))) for r in found.values()]


def checks(home: Home, folder: Path) -> dict[str, Check]:
    project, _ = planner(home, folder, {}).users_side()
    return project.checks


def _agents(store: Store, config: UserConfig) -> Iterator[AgentCapacity]:
    for name, agent in known_agents(config).items():
        problem = None
        try:
            require_ready(agent)
            with store.reading() as tx:
                require_unpaused(tx, name, agent)
        except SignoffError as error:
            problem = error.message
        limit = agent_limit(name, agent)
        with store.reading() as tx:
            running = len(holders_of(tx, limit))
        yield AgentCapacity(
            name, agent.kind, agent.model, models_of(agent), running, limit.size, problem
        )
