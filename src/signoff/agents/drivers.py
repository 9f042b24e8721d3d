"""Choosing an agent, and the driver for its kind."""

import shutil
from contextlib import AbstractContextManager, nullcontext

from signoff.agents import server
from signoff.agents.base import Agent, Workplace
from signoff.agents.command import CommandAgent
from signoff.agents.login import vendor_of
from signoff.agents.presets.base import (
    Preset,
    find_command,
    find_upstream,
    has_price,
    key_variable,
    listed_window,
    window_of,
)
from signoff.agents.presets.claude import CLAUDE
from signoff.agents.presets.codex import CODEX
from signoff.agents.presets.gemini import GEMINI
from signoff.agents.presets.generic import GENERIC
from signoff.agents.presets.openclaw import OPENCLAW
from signoff.agents.presets.opencode import OPENCODE
from signoff.config.toml import suggest
from signoff.config.user import AgentConfig, AgentKind, UserConfig
from signoff.errors import SignoffError
from signoff.relay.upstream import Upstream

# Each kind here is also the name of an agent that works with no config.
PRESETS: dict[AgentKind, Preset] = {
    "claude": CLAUDE,
    "codex": CODEX,
    "gemini": GEMINI,
    "opencode": OPENCODE,
    "openclaw": OPENCLAW,
}


def choose_agent(config: UserConfig, name: str | None) -> tuple[str, AgentConfig]:
    """The named agent and its settings. With no name, the default agent or else the only one."""
    candidates = list(config.agents or known_agents(config))
    name = name or config.default_agent or (candidates[0] if len(candidates) == 1 else None)
    if name is None:
        fix = (
            f"Pass `--agent` with one of {', '.join(candidates)}, or set `default_agent`."
            if candidates
            else f"Install one (`{CODEX.install}`), or describe yours under [agents] in your "
            "config.toml."
        )
        raise SignoffError("no-agent", f"No agent is chosen. {fix}")
    known = {str(kind): AgentConfig(kind) for kind in PRESETS} | config.agents
    if name not in known:
        raise SignoffError("unknown-agent", f"No agent is named `{name}`. {suggest(name, known)}")
    return name, known[name]


def installed() -> list[AgentKind]:
    """The kinds of agent whose programs are on PATH."""
    return [kind for kind, preset in PRESETS.items() if shutil.which(preset.command[0])]


def known_agents(config: UserConfig) -> dict[str, AgentConfig]:
    """The agents that are configured, and those that are merely installed."""
    return {str(kind): AgentConfig(kind) for kind in installed()} | config.agents


def key_variables(config: UserConfig) -> list[str]:
    """The names of the variables that hold the agents' keys, and of those in their `env`."""
    agents = known_agents(config).values()
    names = [key_variable(_preset(agent), agent) for agent in agents]
    names += (name for agent in agents for name in agent.env)
    return sorted({name for name in names if name})


def concurrency(config: AgentConfig) -> int | None:
    """How many of the agent's jobs may run at once, or None for no limit."""
    if config.max_concurrent or config.subscription:
        return config.max_concurrent or 1
    is_local = config.kind == "builtin" or (config.kind in PRESETS and not config.api_key_env)
    return server.stated_slots(upstream_of(config)) if is_local and config.base_url else None


def require_ready(config: AgentConfig) -> None:
    """Refuse an agent that could not start, before any work does."""
    if config.subscription:
        vendor_of(config)
    if config.kind not in ("builtin", "command"):
        find_command(_preset(config), config)
    if config.kind != "command":
        upstream_of(config)
    elif config.max_usd is not None:
        message = "`max_usd` cannot be held for an agent that does not use Signoff's relay."
        raise SignoffError("bad-config", f"{message} Remove it from your config.toml.")


def upstream_of(config: AgentConfig) -> Upstream:
    """The agent's model server. The built-in agent has no default, so it needs a `base_url`."""
    return find_upstream(_preset(config), config)


def is_priced(config: AgentConfig) -> bool:
    """Whether the agent's cost can be known, so that the relay can enforce a limit in dollars."""
    relayed = config.kind != "command" and (config.kind != "acp" or bool(config.base_url))
    return relayed and not config.subscription and has_price(_preset(config), config)


def context_window(config: AgentConfig) -> int | None:
    """The size of the agent's context window in tokens, or None if it is unknown."""
    if config.kind == "builtin" and not config.context_window:
        stated = server.stated_window(upstream_of(config))
        return stated or listed_window(server.BUILTIN, config) or server.DEFAULT_WINDOW
    return window_of(_preset(config), config)


def start_agent(config: AgentConfig, place: Workplace) -> AbstractContextManager[Agent]:
    """Start the agent with the driver for its kind. It runs until the `with` block ends."""
    if config.kind == "command":
        return nullcontext(CommandAgent(config, place))
    if config.kind == "builtin":
        from signoff.agents.builtin import agent

        return agent.start(config, context_window(config) or server.DEFAULT_WINDOW, place)
    from signoff.agents import acp, oneshot, subscription  # late: they take a second to import

    if config.subscription:
        return subscription.start(_preset(config), config, place)
    start = oneshot.start if config.kind == "openclaw" else acp.start
    return start(_preset(config), config, place)


def _preset(config: AgentConfig) -> Preset:
    return server.BUILTIN if config.kind == "builtin" else PRESETS.get(config.kind, GENERIC)
