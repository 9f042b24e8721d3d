"""What an agent is given, and what it must do."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from msgspec import Struct

from signoff.relay.usage import Usage
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.run import Write
from signoff.sandbox.watchdog import Breach

if TYPE_CHECKING:
    from signoff.relay.server import Relay


class Failure(Struct, frozen=True):
    """Why a turn ended badly, as a reason's code and a message that names the fix."""

    code: str
    message: str
    transient: bool = False  # a new start may well work
    reset_at: float | None = None  # when the vendor says that its usage limit lifts
    unpriced: bool = False  # the spending limit ended it for want of a price, and is not used up


class Progress(Struct, frozen=True):
    """A conversation so far."""

    events: int = 0  # grows with each sign of life: output, a tool call, bytes from the model
    tool_calls: int = 0
    last_tool: str | None = None  # with its command or file
    usage: Usage = Usage()
    model: str | None = None  # what was really applied
    reasoning: str | None = None


class Workplace(Struct, frozen=True):
    sandbox: Sandbox
    box: Box
    log: Write  # takes whole lines
    # Told the progress a few times a second, and as each turn ends. A failure ends the turn.
    supervise: Callable[[Progress], Failure | None] = lambda _: None
    logins: Path | None = None  # this agent's folder for a subscription's login


class Reply(Struct, frozen=True):
    text: str  # the agent's last words, which should end with its report
    failure: Failure | None = None


class Agent(Protocol):
    """One conversation. Nothing of it outlives the block that opened it."""

    remembers: bool  # whether a second prompt continues the first

    def ask(self, prompt: str, timeout: float) -> Reply: ...


@runtime_checkable
class Resident(Protocol):
    """An agent that can be kept between rounds, since its spending can be shut off meanwhile."""

    relay: "Relay"

    def progress(self) -> Progress: ...


def stopped(breach: Breach) -> Failure:
    code = "agent-timed-out" if breach.limit == "time" else "agent-over-limit"
    return Failure(code, f"The agent {breach.message}.")
