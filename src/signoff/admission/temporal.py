"""The launcher for a fleet. Temporal is told a job's id and round, and nothing else."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from temporalio import workflow
from temporalio.client import Client, TLSConfig
from temporalio.common import RetryPolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from signoff.admission.admitted import Admitted
from signoff.config.user import FleetConfig
from signoff.errors import SignoffError, Unavailable
from signoff.store import fleet
from signoff.store.db import Store
from signoff.words import flat

T = TypeVar("T")
ANSWER_SECONDS = 5
SILENCE = timedelta(seconds=8)  # after which a worker's job is taken over
AGAIN = RetryPolicy(timedelta(seconds=1), maximum_interval=timedelta(seconds=2))


@workflow.defn(name="SignoffJob", sandboxed=False)
class JobWorkflow:
    """A change here must be able to replay the histories of jobs in flight."""

    @workflow.run
    async def run(self, job: str, number: int) -> None:
        await workflow.execute_activity(
            "run_round",
            args=[job, number],
            heartbeat_timeout=SILENCE,
            start_to_close_timeout=timedelta(days=3650),
            retry_policy=AGAIN,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )


class TemporalLauncher:
    """Making one connects to Temporal. Do so before admitting a job, in case that fails."""

    def __init__(self, config: FleetConfig, store: Store) -> None:
        self.config = config
        self.store = store
        self.client = asyncio.run(connect(config))

    def launch(self, admitted: Admitted) -> None:
        """If this fails or we die, the workers find the round in the store and submit it."""
        self._ask(admitted.lease.job, submit)

    def cancel(self, job: str) -> None:
        self._ask(
            job, lambda client, place: client.get_workflow_handle(workflow_id(place)).cancel()
        )

    def _ask(self, job: str, request: Callable[[Client, fleet.Placement], Awaitable[None]]) -> None:
        with self.store.reading() as tx:
            place = fleet.placement(tx, job)

        async def ask() -> None:
            await asyncio.wait_for(request(self.client, place), ANSWER_SECONDS)

        with suppress(RPCError, TimeoutError):
            asyncio.run(ask())


async def connect(config: FleetConfig) -> Client:
    key = os.environ.get(config.api_key_env or "")
    if config.api_key_env and not key:
        raise SignoffError(
            "no-key", "The variable that `[fleet] api_key_env` names is not set. Export it."
        )
    ca, cert, private = (_read(config, name) for name in ("tls_ca", "tls_cert", "tls_key"))
    tls = TLSConfig(ca, None, cert, private) if ca or cert or private else config.tls or bool(key)
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            client = await Client.connect(
                str(config.temporal), namespace=config.namespace, api_key=key, tls=tls
            )
            await client.count_workflows("WorkflowId = 'none'")  # its namespace exists, and is ours
    except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
        cause = flat(str(error))[:200] or "no answer"
        raise Unavailable(
            "fleet-unavailable",
            f"Cannot use Temporal at {config.temporal}: {cause}. Nothing was started, here or "
            "there. Check that it is up, and `[fleet]` in your config.toml.",
        ) from None
    return client


def _read(config: FleetConfig, key: str) -> bytes | None:
    """The contents of the file that a setting names, or None if it names none."""
    name = getattr(config, key)
    if not name:
        return None
    with suppress(OSError, RuntimeError):
        data = Path(name).expanduser().read_bytes()
        if data:
            return data
    message = f"{name} is empty or cannot be read. Fix `[fleet] {key}` in your config.toml."
    raise SignoffError("bad-config", message)


async def submit(client: Client, place: fleet.Placement) -> None:
    with suppress(WorkflowAlreadyStartedError):
        await client.start_workflow(
            JobWorkflow.run,
            args=[place.job, place.round],
            id=workflow_id(place),
            task_queue=place.queue,
        )


def workflow_id(place: fleet.Placement) -> str:
    return f"signoff-{place.job}-{place.round}"
