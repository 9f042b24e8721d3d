"""Agents that must not be started: at a vendor's usage limit, or with a model that was refused."""

import hashlib

from signoff.agents.base import Failure
from signoff.config.durations import format_duration
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError, Unavailable
from signoff.store import pauses
from signoff.store.db import Transaction
from signoff.words import iso

UNSTATED_RESET = 15 * 60


def note_failure(tx: Transaction, name: str, agent: AgentConfig, failure: Failure) -> None:
    if failure.code == "model-limit":
        until = failure.reset_at or tx.now + UNSTATED_RESET
        pauses.add(tx, pauses.Pause(f"agent:{name}", until, failure.message))
    elif failure.code == "model-refused" and not failure.never_asked:
        pauses.add(tx, pauses.Pause(model_scope(agent), None, failure.message))


def require_unpaused(tx: Transaction, name: str, agent: AgentConfig) -> None:
    pause = pauses.find(tx, model_scope(agent))
    if pause:
        raise SignoffError(
            "model-refused",
            f"The model of `{name}` was refused before: {pause.cause} Choose another, or fix the "
            "cause and run `signoff doctor`, which tries it again.",
        )
    require_unlimited(tx, name)


def is_limited(tx: Transaction, name: str) -> bool:
    return bool(pauses.find(tx, f"agent:{name}"))


def require_unlimited(tx: Transaction, name: str) -> None:
    """Raise if the agent is at its vendor's usage limit."""
    pause = pauses.find(tx, f"agent:{name}")
    if pause and pause.until:
        raise Unavailable(
            "agent-paused",
            f"`{name}` is at its vendor's usage limit until {iso(pause.until)}, which is in "
            f"{format_duration(pause.until - tx.now)}. Wait, or choose another agent.",
        )


def model_scope(agent: AgentConfig) -> str:
    """The stored name under which a refused model is paused.

    It is a hash of how the model is reached, so changing any of those settings lifts the pause.
    """
    parts = (
        agent.kind,
        agent.command,
        agent.base_url,
        agent.api_key_env,
        agent.model,
        agent.reasoning,
        *sorted(agent.headers.items()),
    )
    return f"model:{hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]}"
