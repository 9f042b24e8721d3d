"""Cancelling a job. It kills the runner, so a cancel and a crash are recovered in one way."""

import os
import signal
import time
from contextlib import suppress

from signoff.admission.intake import intake_for
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.jobs.folder import job_folder
from signoff.jobs.record import spec_of
from signoff.jobs.recovery import CANCELLED, end_abandoned, find_job, look_up, runs_here
from signoff.store import jobs
from signoff.store.db import Store

PATIENCE = 30  # seconds for a killed runner to end
WORKER_PATIENCE = 8  # seconds for a worker to save a job's last edits


def cancel_job(home: Home, store: Store, job_id: str) -> None:
    row = find_job(home, store, job_id)
    if runs_here(home, row):
        _cancel_here(home, store, row)
    else:
        _cancel_elsewhere(home, store, row)
    for member in spec_of(row).members:
        with store.reading() as tx:
            started = jobs.find(tx, member)
        if started:
            cancel_job(home, store, member)


def _cancel_here(home: Home, store: Store, row: jobs.JobRow) -> None:
    deadline = time.monotonic() + PATIENCE
    killed = None
    while (row := find_job(home, store, row.id)).state != "finished":
        if row.pid and row.pid != killed:
            with suppress(OSError):  # a full disk must not stop this
                job_folder(home, row.repo, row.id).cancelled(row.round).touch()
            with suppress(ProcessLookupError):  # the lock is held, so the pid is still the runner's
                os.kill(row.pid, signal.SIGKILL)
            killed = row.pid
        if time.monotonic() > deadline:
            raise SignoffError("not-stopped", f"Process {row.pid} will not stop. End it yourself.")
        time.sleep(0.02)


def _cancel_elsewhere(home: Home, store: Store, row: jobs.JobRow) -> None:
    """Its worker is given time to save the last edits. After that, its lease is simply ended."""
    deadline = time.monotonic()
    if row.state != "finished" and intake_for(spec_of(row)).ask_to_stop(home, store, row.id):
        deadline = time.monotonic() + WORKER_PATIENCE
    while (row := look_up(store, row.id)).state != "finished":
        if row.state == "queued" or time.monotonic() >= deadline:
            end_abandoned(home, store, row, CANCELLED)
        time.sleep(0.05)
