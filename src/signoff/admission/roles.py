"""Roles: named ways to use an agent, layered from the user's, shared and local config."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from signoff.agents.drivers import choose_agent, require_ready
from signoff.config import toml
from signoff.config.user import AgentConfig, Role, UserConfig
from signoff.errors import SignoffError

AUTO = "auto"
LAYERS = ("user", "repository", "local")


class LayeredRole(Struct, frozen=True):
    name: str
    role: Role
    layers: dict[str, str]  # the layer that set each value
    flags: list[str] = []


def layered_roles(sources: Sequence[toml.Source | None]) -> dict[str, LayeredRole]:
    """Merge the roles of the sources, one for each of LAYERS. They must have been validated."""
    values: dict[str, dict[str, Any]] = {}
    layers: dict[str, dict[str, str]] = {}
    for layer, source in zip(LAYERS, sources, strict=True):
        tables = toml.table(source).get("roles", {}) if source else {}
        for name, table in tables.items():
            values.setdefault(name, {}).update(table)
            layers.setdefault(name, {}).update(dict.fromkeys(table, layer))
    return {name: LayeredRole(name, Role(**values[name]), layers[name]) for name in values}


def choose_role(roles: dict[str, LayeredRole], name: str) -> Role:
    if name not in roles:
        fix = toml.suggest(name, roles) or f"Add [roles.{name}] to your config.toml."
        raise SignoffError("unknown-role", f"No role is named `{name}`. {fix}")
    if roles[name].role.phase == "coordinate":
        message = f"The role `{name}` describes the caller, and takes no job. Choose another."
        raise SignoffError("usage", message)
    return roles[name].role


def models_of(agent: AgentConfig) -> list[str]:
    names = dict.fromkeys([agent.model, *agent.models, *agent.prices])
    return [name for name in names if name and name != AUTO]


def require_model(name: str, agent: AgentConfig) -> None:
    """Raise if the model is left to the caller. For Gemini CLI, `auto` is a choice of its own."""
    if agent.model == AUTO and agent.kind != "gemini":
        choices = f" with: {', '.join(models_of(agent))}" if models_of(agent) else ""
        message = f"The model for `{name}` is yours to choose. Pass `--model`{choices}."
        raise SignoffError("model-needed", message)


def require_roles_model(role: Role, given: str | None) -> None:
    if role.model == AUTO and not given:
        raise SignoffError("model-needed", "The role's model is yours to choose. Pass `--model`.")


def flags(config: UserConfig, roles: dict[str, LayeredRole], role: Role) -> Iterator[str]:
    """Warnings about a role: it cannot run, or it reviews work and is too like its author."""
    try:
        name, agent = choose_agent(config, role.agent)
        require_ready(agent)
    except SignoffError as error:
        if role.phase != "coordinate":
            yield f"It has no usable agent. {error.message}"
        return
    if role.phase != "review":
        return
    model = role.model or agent.model
    others = [each for each in roles.values() if each.role.phase in ("implement", "coordinate")]
    for other in others:
        their_name, their_model = _agent_and_model(config, other.role)
        # With no model named, an agent uses its own default each time.
        if model == their_model != AUTO and (model or name == their_name):
            yield f"It shares a model with `{other.name}`, so it will miss the same things."
        if name == their_name and agent.subscription:
            yield f"It shares a subscription with `{other.name}`, so one limit stops both."


def _agent_and_model(config: UserConfig, role: Role) -> tuple[str | None, str | None]:
    """The agent and the model behind a role. A coordinator may name only a model."""
    if role.phase == "coordinate" and not role.agent:
        return None, role.model
    try:
        name, agent = choose_agent(config, role.agent)
    except SignoffError:
        return None, role.model
    return name, role.model or agent.model
