"""Finding a job, and ending it first if its runner is gone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace

from signoff.code.redaction import Redactor
from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.jobs.commit import conclude, unrecorded
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.record import Job, Result, record_of, result_of, spec_of
from signoff.jobs.sites.choose import Whereabouts, choose_site
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.store import fleet, jobs
from signoff.store.db import Store
from signoff.store.owner import open_store

INTERRUPTED = Reason("interrupted", "The job's runner was stopped before it reached a verdict.")
CANCELLED = Reason("cancelled", "The job was cancelled.")


def find_job(home: Home, store: Store, job_id: str) -> jobs.JobRow:
    """Find a job by its id, the start of its id, or its branch. If its runner died, end it."""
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
        choose_site(spec_of(row)).fetch_log(store, folder)
        yield store, row, folder


def recover_all(home: Home, store: Store) -> None:
    """End every job whose runner has died."""
    with store.reading() as tx:
        rows = jobs.unfinished(tx)
        blockers = fleet.silent_landers(tx, home.machine)
    for row in rows:
        # A job that has a goal's turn to land cannot wait to be taken over, because the jobs that
        # wait for that turn may fill every worker's slots.
        if row.id in blockers:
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
    """Keep a tree of the agent's edits under the round's name. Return the changed paths."""
    folder.vault.keep(f"{lease.job}/{lease.round}/{name}", tree)
    choose_site(spec).share_work(store, folder, spec, lease, name, tree)
    return [difference.path for difference in folder.vault.differences(spec.base, tree)]


def end_abandoned(home: Home, store: Store, row: jobs.JobRow, cause: Reason) -> None:
    """End a round that has no runner. One whose commit was recorded keeps its verdict."""
    folder = job_folder(home, row.repo, row.id)
    spec = spec_of(row)
    result = result_of(row)
    if result.commit:
        site = choose_site(spec)
        try:
            spec = site.with_repo_here(home, spec)
            site.fetch_work(store, folder, spec)
        except SignoffError as error:
            if error.code != "base-gone":
                raise
            result = unrecorded(result, error.message)
    else:
        result = replace(salvage(store, folder, row), reasons=[cause])
    conclude(home, store, spec, row.lease, result)


def runs_here(home: Home, row: jobs.JobRow) -> bool:
    """Whether this machine alone runs the job. Only then does its lock show if it is alive."""
    place = msgspec.json.decode(row.spec, type=Whereabouts)
    return choose_site(place).belongs_here(home, row.id, place.machine)


def _recover(home: Home, store: Store, row: jobs.JobRow) -> bool:
    """End the job if its runner has died. Return whether its row should be read again."""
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
    """The result of a round whose runner has died, with a snapshot of the edits that it left."""
    spec = spec_of(row)
    result = result_of(row)
    is_newest = choose_site(spec).has_newest_checkout(folder.home, result.worker)
    # If this fails the checkout stays, and `diff` tries again and says what is wrong.
    with suppress(SignoffError, OSError):
        if is_newest and folder.has_edits:
            tree = folder.snapshot()
            changed = keep_snapshot(store, folder, spec, row.lease, tree)
            salvaged = replace(result, snapshot=tree, changed_files=changed)
            return Redactor(folder.home).redact_record(salvaged)
    return result


def look_up(store: Store, job_id: str) -> jobs.JobRow:
    """Find a job as `find_job` does, but leave it as it is."""
    prefix = job_id.removeprefix("signoff/").partition("-")[0]
    with store.reading() as tx:
        rows = jobs.starting_with(tx, prefix) if prefix.isalnum() else []
    if len(rows) != 1:
        problem = "More than one job starts with" if rows else "There is no job"
        raise SignoffError("unknown-job", f"{problem} `{job_id}`. `signoff jobs` lists them.")
    return rows[0]
