"""Choosing an agent, and the driver for its kind."""

import shutil
from contextlib import AbstractContextManager

from signoff.agents import command
from signoff.agents.base import Agent, Workplace
from signoff.config.toml import suggest
from signoff.config.user import AgentConfig, UserConfig
from signoff.errors import SignoffError

# Agents that need no config, by the program that shows that they are installed.
PRESETS = {"codex-acp": AgentConfig(kind="codex")}


def choose_agent(config: UserConfig, name: str | None) -> tuple[str, AgentConfig]:
    installed = [preset.kind for program, preset in PRESETS.items() if shutil.which(program)]
    candidates = list(config.agents) or installed
    name = name or config.default_agent or (candidates[0] if len(candidates) == 1 else None)
    if name is None:
        fix = (
            f"Pass `--agent` with one of {', '.join(candidates)}, or set `default_agent`."
            if candidates
            else "Install one (`npm install -g @agentclientprotocol/codex-acp`), or describe "
            "yours under [agents] in your config.toml."
        )
        raise SignoffError("no-agent", f"No agent is chosen. {fix}")
    known = {preset.kind: preset for preset in PRESETS.values()} | config.agents
    if name not in known:
        raise SignoffError("unknown-agent", f"No agent is named `{name}`. {suggest(name, known)}")
    return name, known[name]


def require_ready(config: AgentConfig) -> None:
    """Refuse an agent that could not start, before any work does."""
    if config.kind != "command":
        raise SignoffError("unknown-agent", f"This version cannot drive `{config.kind}` agents.")


def start_agent(config: AgentConfig, place: Workplace) -> AbstractContextManager[Agent]:
    return command.start(config, place)
