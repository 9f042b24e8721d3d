"""Whether the examiner and the reviewer that the user's config names could work."""

from collections.abc import Iterator

from msgspec.structs import replace

from signoff.admission import survey
from signoff.admission.assessors import NONE
from signoff.admission.roles import LayeredRole, choose_role, layered_roles, require_model
from signoff.agents.drivers import choose_agent, known_agents
from signoff.config.home import Home
from signoff.config.toml import read_source
from signoff.config.user import Role, UserConfig
from signoff.doctor.agents import look_at_agent
from signoff.doctor.findings import Diagnosis
from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.store import fleet
from signoff.store.owner import open_store


def look_at_assessor(
    home: Home, config: UserConfig, repo: Repo | None, part: str, *, has_fleet: bool
) -> Iterator[Diagnosis]:
    """Check the agent or role that the setting `part` names. In a fleet, a worker must have it."""
    name = config.examiner if part == "examiner" else config.reviewer
    if not name or name == NONE:
        return
    roles = {} if name in known_agents(config) else _roles(home, repo)
    try:
        role = choose_role(roles, name) if name in roles else Role(agent=name)
        if not role.agent:
            yield Diagnosis(part, "ok", f"Each job's own agent takes the role `{name}`.")
        elif has_fleet:
            yield _on_workers(home, part, role.agent)
        else:
            list(look_at_agent(home, config, role.agent))
            _, agent = choose_agent(config, role.agent)
            require_model(role.agent, replace(agent, model=role.model or agent.model))
            yield Diagnosis(part, "ok", f"`{role.agent}` can start.")
    except SignoffError as error:
        fix = f"Mend that, or give `{part}` in your config.toml another agent or role."
        raise SignoffError(error.code, f"{error.message.strip()} {fix}") from None


def _roles(home: Home, repo: Repo | None) -> dict[str, LayeredRole]:
    if repo:
        return {each.name: each for each in survey.roles(home, repo.root)}
    return layered_roles([read_source(home.config), None, None])


def _on_workers(home: Home, part: str, agent: str) -> Diagnosis:
    with open_store(home) as store, store.reading() as tx:
        workers = [each for each in fleet.workers(tx) if each.state == "working"]
    if any(agent in each.agents for each in workers):
        return Diagnosis(part, "ok", f"A worker offers `{agent}`.")
    fix = f"Start one that does, or change `{part}` in your config.toml."
    return Diagnosis(part, "warning", f"No worker offers `{agent}`, so jobs would wait. {fix}")
