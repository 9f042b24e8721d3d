"""What an agent is given, and what it must do."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from msgspec import Struct

from signoff.relay.usage import ByModel, Usage
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.run import Write
from signoff.sandbox.watchdog import Breach

if TYPE_CHECKING:
    from signoff.relay.server import Relay


class Failure(Struct, frozen=True):
    """Why a turn ended badly, as a reason's code and a message that names the fix."""

    code: str
    message: str
    transient: bool = False  # starting the agent again may well work
    reset_at: float | None = None  # when the vendor says that its usage limit lifts
    # It was stopped because a model has no known price, not because the spending limit was used up.
    unpriced: bool = False
    never_asked: bool = False  # the program did not apply a choice, so no server has refused it
    is_bad_exit: bool = False  # the program ended badly, with nothing done since its last words


class Progress(Struct, frozen=True):
    """What a conversation has done and used so far."""

    events: int = 0  # grows with each sign of life: output, a tool call, bytes from the model
    tool_calls: int = 0
    last_tool: str | None = None  # with its command or file
    usage: Usage = Usage()
    models: ByModel = {}  # the same, for each model that answered
    model: str | None = None  # what was really applied
    reasoning: str | None = None


class Workplace(Struct, frozen=True):
    """Where an agent works, and how it reports to whoever started it."""

    sandbox: Sandbox
    box: Box
    log: Write  # takes whole lines
    # Called with the progress a few times a second, and as each turn ends. If it returns a failure,
    # the turn is stopped.
    supervise: Callable[[Progress], Failure | None] = lambda _: None
    logins: Path | None = None  # this agent's folder for a subscription's login
    hosts: tuple[str, ...] = ()  # those that `sandbox` lets it reach


class Reply(Struct, frozen=True):
    text: str  # the agent's last words, which should end with its report
    failure: Failure | None = None
    bad_exit: str | None = None  # how its program ended, if that was badly but after a full report


class Agent(Protocol):
    """One conversation with an agent. Its processes end with the `with` block that started it."""

    remembers: bool  # whether a second prompt continues the first

    def ask(self, prompt: str, timeout: float) -> Reply:
        """Give the agent a prompt, and wait up to `timeout` seconds for it to finish."""


@runtime_checkable
class Resident(Protocol):
    """An agent that may be kept alive between rounds.

    That is safe only with a relay, which can be closed so that the agent spends nothing while it
    waits.
    """

    relay: "Relay"

    def progress(self) -> Progress: ...


def stopped(breach: Breach) -> Failure:
    """The failure of an agent that was stopped for passing a limit."""
    code = "agent-timed-out" if breach.limit == "time" else "agent-over-limit"
    return Failure(code, f"The agent {breach.message}.")
