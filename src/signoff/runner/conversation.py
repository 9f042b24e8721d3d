"""An agent at work. In a warm runner it rests between rounds, and remembers them."""

from collections.abc import Callable
from contextlib import ExitStack

from msgspec.structs import replace

from signoff.agents.base import Failure, Progress, Resident, Workplace
from signoff.agents.drivers import start_agent
from signoff.config.user import AgentConfig
from signoff.files import temporary
from signoff.jobs.folder import JobFolder
from signoff.process import freeze_children


class Conversation:
    def __init__(self, config: AgentConfig, place: Workplace, folder: JobFolder) -> None:
        self.config, self.place, self.folder = config, place, folder
        self.thaw: Callable[[], None] = lambda: None
        with ExitStack() as stack:
            scratch = stack.enter_context(temporary(folder.conversation))
            own = replace(place, box=replace(place.box, scratch=scratch))
            own = replace(own, log=lambda text: self.place.log(text), supervise=self._supervise)
            self.agent = stack.enter_context(start_agent(config, own))
            self._stack = stack.pop_all()

    def fits(self, config: AgentConfig) -> bool:
        return replace(config, max_usd=None) == replace(self.config, max_usd=None)

    def rest(self) -> bool:
        """Whether it can wait for another round. Until then it spends nothing and does not run."""
        if not (isinstance(agent := self.agent, Resident) and not getattr(agent, "ended", None)):
            return False
        from signoff.agents import relayed  # late: it is slow to import, and few agents need it

        relayed.await_requests(agent.relay, self.place)
        self.place.supervise(agent.progress())
        agent.relay.meter.is_open = False
        if self.place.sandbox.name != "container":
            self.thaw = freeze_children()
        return True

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
