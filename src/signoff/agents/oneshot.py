"""A program that is run once for each prompt, with the relay as its way to the model."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from signoff.agents import relayed
from signoff.agents.base import Agent, Failure, Progress, Reply, Workplace
from signoff.agents.command import CommandAgent
from signoff.agents.presets.base import Preset, find_upstream
from signoff.config.user import AgentConfig
from signoff.relay.server import Relay, open_relay


class OneShotAgent:
    remembers = False

    def __init__(self, preset: Preset, config: AgentConfig, place: Workplace, relay: Relay) -> None:
        self.place, self.relay = place, relay
        box, argv = relayed.prepare(preset, config, place, relay)
        inner = replace(place, box=box, supervise=self._supervise)
        self.program = CommandAgent(replace(config, command=tuple(argv)), inner)

    def ask(self, prompt: str, timeout: float) -> Reply:
        self.relay.mainline.begin_turn()
        reply = self.program.ask(prompt, timeout)
        relayed.await_requests(self.relay, self.place)
        self.place.supervise(relayed.progress(self.relay))
        if reply.failure and reply.failure.code != "agent-failed":
            return reply
        return Reply(reply.text, relayed.failure(self.relay) or reply.failure)

    def _supervise(self, printed: Progress) -> Failure | None:
        failure = relayed.failure(self.relay, only_final=True)
        if failure:
            return failure
        progress = relayed.progress(self.relay)
        return self.place.supervise(replace(progress, events=progress.events + printed.events))


@contextmanager
def start(preset: Preset, config: AgentConfig, place: Workplace) -> Iterator[Agent]:
    with open_relay(find_upstream(preset, config)) as relay:
        yield OneShotAgent(preset, config, place, relay)
