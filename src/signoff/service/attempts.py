"""A worker starts a runner for each of Temporal's attempts, and sends heartbeats while it lives."""

import asyncio
import sys
from contextlib import suppress

import psutil
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from signoff.admission.takeover import Attempt, discard, keep_edits
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.git.run import scrubbed_environment
from signoff.jobs.folder import job_folder
from signoff.jobs.record import spec_of
from signoff.jobs.recovery import CANCELLED, end_abandoned
from signoff.process import Process, owned
from signoff.service.store_thread import StoreThread
from signoff.service.threads import log
from signoff.store import fleet
from signoff.store.db import Transaction
from signoff.store.owner import open_store

BEAT_SECONDS = 1
NEWS_SECONDS = 2  # for a runner to send its news, once its job has ended


class Attempts:
    def __init__(self, home: Home, thread: StoreThread, draining: asyncio.Event) -> None:
        self.home = home
        self.thread = thread
        self.draining = draining

    @activity.defn(name="run_round")
    async def run_round(self, job: str, number: int) -> None:
        """Return once the job has ended, or a later attempt has it. Else raise, for a retry."""
        attempt = Attempt(job, number, activity.info().started_time.timestamp())
        if not await self.thread.ask(attempt.is_wanted):
            return
        arguments = map(str, (self.home.config, self.home.state, job, number, attempt.fence))
        command = [sys.executable, "-P", "-m", "signoff.runner.remote", *arguments]
        crash_log = self.home.job(job) / "runner.log"
        crash_log.parent.mkdir(exist_ok=True)
        logged = ["/bin/sh", "-c", 'cd / && exec "$@" >> "$0" 2>&1 < /dev/null', str(crash_log)]
        try:
            with owned([*logged, *command], env=scrubbed_environment()) as runner:
                await self._follow(runner, attempt)
                if (runner.returncode or 0) > 0:
                    log.warning("The runner of job %s failed. See %s.", job, crash_log)
        finally:
            why = activity.cancellation_details()
            await asyncio.to_thread(self._wind_up, attempt, bool(why and why.cancel_requested))
        if await self.thread.ask(attempt.is_wanted):
            raise ApplicationError("The job goes on.", category=ApplicationErrorCategory.BENIGN)

    async def _follow(self, runner: Process, attempt: Attempt) -> None:
        """Send heartbeats until the runner ends or should end, but none while it is frozen."""
        release = asyncio.create_task(self._until_released(attempt))
        try:
            while runner.poll() is None and not release.done():
                with suppress(psutil.Error):
                    if psutil.Process(runner.pid).status() != psutil.STATUS_STOPPED:
                        activity.heartbeat()
                await asyncio.sleep(0.2)
        finally:
            release.cancel()

    async def _until_released(self, attempt: Attempt) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with suppress(SignoffError):
                if await self.thread.ask(lambda tx: self._should_end(tx, attempt)):
                    return

    def _should_end(self, tx: Transaction, attempt: Attempt) -> bool:
        row = attempt.row(tx)
        if not attempt.has_job(tx):
            return self.draining.is_set() or not attempt.is_wanted(tx)
        if row.state == "finished":
            return tx.now > (row.finished_at or 0) + NEWS_SECONDS
        # A batch waits for jobs that a draining worker would never take.
        return self.draining.is_set() and row.phase == "work" and bool(spec_of(row).members)

    def _wind_up(self, attempt: Attempt, is_cancelled: bool) -> None:
        """Save what a runner has left, or remove it if another worker has gone on without it."""
        with open_store(self.home) as store:
            with store.reading() as tx:
                row = attempt.row(tx)
                is_wanted = attempt.is_wanted(tx)
                is_ours = fleet.placement(tx, row.id).worker == self.home.machine
            folder = job_folder(self.home, row.repo, row.id)
            lock = folder.lock(patience=1)
            if not lock:
                return
            with lock:
                if is_wanted and is_cancelled:
                    end_abandoned(self.home, store, row, CANCELLED)
                elif is_wanted:
                    keep_edits(store, folder, row)
                elif not is_ours:
                    discard(folder)
