"""A program that is run once for each prompt, with the relay as its way to the model."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from signoff.agents import relayed
from signoff.agents.base import Agent, Failure, Reply, Status, Workplace
from signoff.agents.command import CommandAgent
from signoff.agents.preset import Preset, find_upstream
from signoff.config.user import AgentConfig
from signoff.sandbox.relay import Relay, open_relay


class OneShotAgent:
    remembers = False

    def __init__(self, preset: Preset, config: AgentConfig, place: Workplace, relay: Relay) -> None:
        self.preset, self.config, self.place, self.relay = preset, config, place, relay
        box, argv = relayed.prepare(preset, config, place, relay)
        inner = replace(place, box=box, supervise=self._supervise)
        self.program = CommandAgent(replace(config, command=tuple(argv)), inner)

    def ask(self, prompt: str, timeout: float) -> Reply:
        self.relay.fault = None
        reply = self.program.ask(prompt, timeout)
        relayed.settle(self.relay, self.place)
        self.place.supervise(relayed.status(self.relay))
        if (fault := self.relay.fault) and (
            not reply.failure or reply.failure.code == "agent-failed"
        ):
            return Reply(reply.text, relayed.model_failure(fault, self.preset, self.config))
        return reply

    def _supervise(self, printed: Status) -> Failure | None:
        if (fault := self.relay.fault) and fault.final:
            return relayed.model_failure(fault, self.preset, self.config)
        status = relayed.status(self.relay)
        return self.place.supervise(replace(status, events=status.events + printed.events))


@contextmanager
def start(preset: Preset, config: AgentConfig, place: Workplace) -> Iterator[Agent]:
    with open_relay(find_upstream(preset, config)) as relay:
        yield OneShotAgent(preset, config, place, relay)
