"""Finding a job, and ending it first if its runner is gone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace

from signoff.code.redaction import Redactor
from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.jobs import clones, transfer
from signoff.jobs.commit import conclude, unrecorded
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.record import Job, Result, record_of, result_of, spec_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.store import fleet, jobs
from signoff.store.db import Store
from signoff.store.owner import open_store

INTERRUPTED = Reason("interrupted", "The job's runner was stopped before it reached a verdict.")
CANCELLED = Reason("cancelled", "The job was cancelled.")


class _Place(msgspec.Struct):
    machine: str | None = None
    origin: str | None = None


def find_job(home: Home, store: Store, job_id: str) -> jobs.JobRow:
    """By its id, the start of it, or its branch. A dead runner's job is settled first."""
    row = look_up(store, job_id)
    if row.state != "finished" and _recover(home, store, row):
        return look_up(store, row.id)
    return row


def read_job(home: Home, store: Store, job_id: str) -> Job:
    row = find_job(home, store, job_id)
    with store.reading() as tx:
        return record_of(tx, row)


@contextmanager
def open_job(home: Home, job_id: str) -> Iterator[tuple[Store, jobs.JobRow, JobFolder]]:
    with open_store(home) as store:
        row = find_job(home, store, job_id)
        folder = job_folder(home, row.repo, row.id)
        if spec_of(row).origin:
            transfer.fetch_log(store, folder)
        yield store, row, folder


def recover_all(home: Home, store: Store) -> None:
    with store.reading() as tx:
        rows, blockers = jobs.unfinished(tx), fleet.silent_landers(tx, home.machine)
    for row in rows:
        if row.id in blockers:  # jobs that wait behind it may fill every slot that a takeover needs
            with suppress(Unavailable):
                end_abandoned(home, store, row, INTERRUPTED)
        _recover(home, store, row)


def keep_snapshot(
    store: Store,
    folder: JobFolder,
    spec: Spec,
    lease: jobs.Lease,
    tree: str,
    name: str = "snapshot",
) -> list[str]:
    """Save the agent's edits, and name the files."""
    folder.vault.keep(f"{lease.job}/{lease.round}/{name}", tree)
    transfer.share(store, folder, spec, lease, name, tree)
    return [difference.path for difference in folder.vault.differences(spec.base, tree)]


def end_abandoned(home: Home, store: Store, row: jobs.JobRow, cause: Reason) -> None:
    """End a round that has no runner. One whose commit was recorded keeps its verdict."""
    folder, spec, result = job_folder(home, row.repo, row.id), spec_of(row), result_of(row)
    if result.commit:
        try:
            transfer.fetch_work(store, folder, spec := clones.here(home, spec))
        except SignoffError as error:
            if error.code != "base-gone":
                raise
            result = unrecorded(result, error.message)
    else:
        result = replace(salvage(store, folder, row), reasons=[cause])
    conclude(home, store, spec, row.lease, result)


def runs_here(home: Home, row: jobs.JobRow) -> bool:
    """Only then does its lock say whether it is alive."""
    place = msgspec.json.decode(row.spec, type=_Place)
    is_restored = (home.job(row.id) / "log").exists()  # from a backup, under a new machine name
    return not place.origin and (place.machine in (None, home.machine) or is_restored)


def _recover(home: Home, store: Store, row: jobs.JobRow) -> bool:
    folder = job_folder(home, row.repo, row.id)
    if not runs_here(home, row) or folder.is_alive():
        return False
    with folder.recovering():
        row = look_up(store, row.id)
        if row.state != "finished" and not folder.is_alive():
            end_abandoned(home, store, row, _cause(folder, row))
    return True


def _cause(folder: JobFolder, row: jobs.JobRow) -> Reason:
    if folder.cancelled(row.round).exists():
        return CANCELLED
    if folder.crash_log.exists() and folder.crash_log.stat().st_size:
        return replace(INTERRUPTED, message=f"{INTERRUPTED.message} See {folder.crash_log}.")
    return INTERRUPTED


def salvage(store: Store, folder: JobFolder, row: jobs.JobRow) -> Result:
    # In a fleet, a checkout here may be left from before another worker took over.
    is_current = result_of(row).worker == folder.home.machine or not spec_of(row).origin
    # If this fails the checkout stays, and `diff` tries again and says what is wrong.
    with suppress(SignoffError, OSError):
        if is_current and folder.checkout.folder.exists():
            changed = keep_snapshot(
                store, folder, spec_of(row), row.lease, tree := folder.snapshot()
            )
            result = replace(result_of(row), snapshot=tree, changed_files=changed)
            return Redactor(folder.home).redact_record(result)
    return result_of(row)


def look_up(store: Store, job_id: str) -> jobs.JobRow:
    prefix = job_id.removeprefix("signoff/").partition("-")[0]
    with store.reading() as tx:
        rows = jobs.starting_with(tx, prefix) if prefix.isalnum() else []
    if len(rows) != 1:
        problem = "More than one job starts with" if rows else "There is no job"
        raise SignoffError("unknown-job", f"{problem} `{job_id}`. `signoff jobs` lists them.")
    return rows[0]
