"""A running agent program. In a warm runner it rests between rounds, and so remembers them."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from signoff.agents.base import Failure, Progress, Resident, Workplace
from signoff.agents.drivers import start_agent
from signoff.agents.sharing import Shared
from signoff.config.user import AgentConfig
from signoff.files import temporary
from signoff.process import freeze_children


class Conversation:
    def __init__(self, config: AgentConfig, place: Workplace, folder: Path, shared: Shared) -> None:
        """Start the agent. Its scratch is made inside `folder`."""
        self.config = config
        self.place = place
        self.thaw: Callable[[], None] = lambda: None
        with ExitStack() as stack:
            scratch = stack.enter_context(temporary(folder))
            own = replace(place, box=replace(place.box, scratch=scratch))
            shared.copy_into(own.box.home)
            # These look `self.place` up at each call, since `wake` replaces it.
            own = replace(own, log=lambda text: self.place.log(text), supervise=self._supervise)
            self.agent = stack.enter_context(start_agent(config, own))
            self._stack = stack.pop_all()

    def fits(self, config: AgentConfig) -> bool:
        """Whether the agent was started with these settings. Only its limit can be changed."""
        return replace(config, max_usd=None) == replace(self.config, max_usd=None)

    def rest(self) -> bool:
        """Stop the agent from spending until `wake`. False if it cannot be kept."""
        agent = self.agent
        if not isinstance(agent, Resident) or getattr(agent, "ended", None):
            return False
        from signoff.agents import relayed  # late: it is slow to import, and few agents need it

        relayed.await_requests(agent.relay, self.place)
        self.place.supervise(agent.progress())
        agent.relay.meter.is_open = False
        return True

    def freeze(self) -> None:
        """Stop a resting agent from running. It stops all of our children, so no other may work."""
        if self.place.sandbox.name != "container":
            self.thaw = freeze_children()

    def allow(self, max_usd: float) -> None:
        """Move the limit on what the agent may spend, from its start or its waking."""
        if isinstance(self.agent, Resident):
            self.agent.relay.meter.max_usd = max_usd

    def keep_margin(self) -> None:
        """Have the agent stop short of its limit, where it might pass it with its last request."""
        if isinstance(self.agent, Resident):
            self.agent.relay.meter.keeps_margin = True

    def wake(self, place: Workplace, max_usd: float | None) -> None:
        assert isinstance(self.agent, Resident)
        self.place = place
        self.agent.relay.meter.begin(max_usd)
        self.thaw()

    def close(self) -> None:
        self.thaw()
        self._stack.close()

    def _supervise(self, progress: Progress) -> Failure | None:
        return self.place.supervise(progress)
