"""`signoff worker`: it polls the queues that it can serve, and says that it is alive."""

import asyncio
import signal
import time
from contextlib import suppress
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from signoff.admission.launch import require_shared
from signoff.admission.temporal import ANSWER_SECONDS, JobWorkflow, connect, submit
from signoff.agents.drivers import known_agents, require_ready
from signoff.agents.login import require_login
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError
from signoff.git.origin import identity
from signoff.jobs.record import spec_of
from signoff.jobs.sites.choose import choose_site
from signoff.sandbox.choose import choose_sandbox
from signoff.service.attempts import BEAT_SECONDS, Attempts
from signoff.service.store_thread import StoreThread
from signoff.service.threads import log
from signoff.store import fleet, jobs
from signoff.store.db import Transaction

ANNOUNCE_SECONDS = 3
RESUBMIT_SECONDS = 60
BATCHES = 20  # the most that a worker runs at once for one repository


class FleetWorker:
    def __init__(self, home: Home, config: UserConfig) -> None:
        self.home = home
        self.config = config
        choose_sandbox(config.sandbox, config.container)
        self.offers = {
            "agents": _usable_agents(home, config),
            "origins": sorted(set(map(identity, config.fleet.repos))),
        }
        self.draining = asyncio.Event()
        self.thread = StoreThread(home)
        self.attempts = Attempts(home, self.thread, self.draining)
        self.pollers: dict[str, Worker] = {}  # by queue
        self.polling: list[asyncio.Task[None]] = []
        self.passed_over: set[str] = set()  # queues whose jobs this worker cannot run

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        await self.thread.ask(lambda _: require_shared(self.home, self.thread.store))
        client = await connect(self.config.fleet)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self.draining.set)
        self._poll(client, await self.thread.ask(self._usual_queues))
        housekeeping = asyncio.gather(
            self._stay_listed(), self._resubmit(client), self._follow_demand(client)
        )
        log.info("%s offers %s.", self.home.machine, ", ".join(self.offers["agents"]))
        await self.draining.wait()
        log.info("Draining: running jobs go on to their end.")
        await asyncio.gather(*(each.shutdown() for each in self.pollers.values()), *self.polling)
        housekeeping.cancel()
        with suppress(asyncio.CancelledError):
            await housekeeping
        with suppress(SignoffError):
            await self.thread.ask(lambda tx: fleet.leave(tx, self.home.machine), write=True)

    async def _stay_listed(self) -> None:
        while True:
            try:
                await self.thread.ask(self._announce, write=True)
                await self._free_exam_turns()
            except SignoffError as error:
                log.warning("%s", error.message)
            await asyncio.sleep(ANNOUNCE_SECONDS)

    async def _free_exam_turns(self) -> None:
        """Let another attempt write the exam that a lost worker's attempt was writing.

        That job cannot wait to be taken over, as those that wait for its exam may fill every slot.
        """

        def free(tx: Transaction) -> None:
            for job in fleet.silent_exam_writers(tx):
                jobs.release_holds(tx, job, "exam:")

        if await self.thread.ask(fleet.silent_exam_writers):
            await self.thread.ask(free, write=True)

    async def _follow_demand(self, client: Client) -> None:
        """Poll for a set of agents once a job needs it. There are too many to poll for them all."""
        while len(self.offers["agents"]) > 1:
            with suppress(SignoffError):  # `_stay_listed` logs that the store is away
                self._poll(client, await self.thread.ask(self._wanted_queues))
            await asyncio.sleep(ANNOUNCE_SECONDS)

    async def _resubmit(self, client: Client) -> None:
        """Keep submitting unfinished rounds, since Temporal may have missed or lost one."""
        due: dict[tuple[str, int], float] = {}
        while True:
            try:
                places = await self.thread.ask(lambda tx: fleet.to_resubmit(tx, self.home.machine))
                due = {(p.job, p.round): due.get((p.job, p.round), 0) for p in places}
                for place in places:
                    if time.monotonic() >= due[place.job, place.round]:
                        await asyncio.wait_for(submit(client, place), ANSWER_SECONDS)
                        due[place.job, place.round] = time.monotonic() + RESUBMIT_SECONDS
            except SignoffError:  # `_stay_listed` logs that the store is away
                due = {}
            except (RPCError, TimeoutError) as error:
                log.warning("%s", str(error) or "Temporal does not answer.")
                due = {}
            await asyncio.sleep(ANNOUNCE_SECONDS)

    def _announce(self, tx: Transaction) -> None:
        fleet.announce(
            tx, self.home.machine, self.offers, self.config.limits.max_jobs, self.draining.is_set()
        )

    def _usual_queues(self, tx: Transaction) -> dict[str, int]:
        """The queues of jobs with one agent, each with the most attempts to run from it at once.

        Batches have a queue of their own, since they have no agent and take no slot.
        """
        limits = self.config.limits
        threads = {None: limits.max_jobs, "reply": limits.max_answers}
        kinds = [
            (agent, lane, size) for agent in self.offers["agents"] for lane, size in threads.items()
        ]
        return {
            fleet.queue_name(tx, origin, agent, lane): size
            for origin in self.offers["origins"]
            for agent, lane, size in [*kinds, (None, None, BATCHES)]
        }

    def _wanted_queues(self, tx: Transaction) -> dict[str, int]:
        """Likewise, the queues not yet polled that have a job whose agents are all here."""
        wanted = {}
        for queue, job in fleet.queues_in_use(tx).items():
            if queue in self.pollers or queue in self.passed_over:
                continue
            spec = spec_of(jobs.get(tx, job))
            has_agents = set(spec.agents) <= set(self.offers["agents"])
            if has_agents and choose_site(spec).repo_name(spec) in self.offers["origins"]:
                wanted[queue] = self.config.limits.max_jobs
            else:
                self.passed_over.add(queue)
        return wanted

    def _poll(self, client: Client, queues: dict[str, int]) -> None:
        """Start to poll these queues. If a poller ever ends, the whole worker drains."""
        if self.draining.is_set():
            return
        for queue, size in queues.items():
            self.pollers[queue] = self._poller(client, queue, size)
            task = asyncio.create_task(self.pollers[queue].run())
            task.add_done_callback(lambda _: self.draining.set())
            self.polling.append(task)

    def _poller(self, client: Client, queue: str, size: int) -> Worker:
        return Worker(
            client,
            task_queue=queue,
            workflows=[JobWorkflow],
            activities=[self.attempts.run_round],
            identity=self.home.machine,
            max_concurrent_activities=size,
            max_cached_workflows=0,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
            graceful_shutdown_timeout=timedelta(days=3650),
            disable_eager_activity_execution=True,
        )


def _usable_agents(home: Home, config: UserConfig) -> list[str]:
    usable = []
    for name, agent in known_agents(config).items():
        try:
            require_ready(agent)
            require_login(home, name, agent)
            usable.append(name)
        except SignoffError as error:
            log.warning("%s is not offered: %s", name, error.message)
    if not usable:
        raise SignoffError("no-agent", "This machine has no agent to offer. Run `signoff doctor`.")
    return usable
