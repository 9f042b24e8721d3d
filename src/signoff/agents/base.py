"""What an agent is given, and what it must do."""

from typing import Protocol

from msgspec import Struct

from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.run import Breach, Write


class Workplace(Struct, frozen=True):
    sandbox: Sandbox
    box: Box
    log: Write  # takes whole lines


class Failure(Struct, frozen=True):
    """Why a turn ended badly, as a reason's code and a message that names the fix."""

    code: str
    message: str


class Reply(Struct, frozen=True):
    text: str  # the agent's last words, which should end with its report
    failure: Failure | None = None


class Agent(Protocol):
    """One conversation. Nothing of it outlives the block that opened it."""

    def ask(self, prompt: str, timeout: float) -> Reply: ...


def stopped(breach: Breach) -> Failure:
    code = "agent-timed-out" if breach.limit == "time" else "agent-over-limit"
    return Failure(code, f"The agent {breach.message}.")
