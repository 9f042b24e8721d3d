"""`signoff sweep`: reclaiming space now, and cleaning the jobs that changed nothing."""

from collections.abc import Iterator
from contextlib import suppress

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.jobs.clean import Removal, clean_job, is_empty
from signoff.jobs.folder import job_folder
from signoff.jobs.reclaim import reclaim
from signoff.jobs.record import spec_of
from signoff.jobs.recovery import recover_all, runs_here
from signoff.store import jobs
from signoff.store.db import Store
from signoff.store.owner import open_store


def sweep(home: Home, *, dry_run: bool = False) -> list[Removal]:
    with open_store(home) as store:
        recover_all(home, store)
        return [*_empty_jobs(home, store, dry_run), *reclaim(home, store, dry_run=dry_run)]


def _empty_jobs(home: Home, store: Store, dry_run: bool) -> Iterator[Removal]:
    with store.reading() as tx:
        rows = [row for row in jobs.uncleaned(tx) if runs_here(home, row)]
    for row in rows:
        folder = job_folder(home, row.repo, row.id)
        with suppress(SignoffError, OSError):  # a job that cannot be read may hold work
            if spec_of(row).mode == "implement" and is_empty(store, folder, row):
                yield Removal(f"job {row.id}", "It changed nothing.")
                if not dry_run:
                    clean_job(home, store, row, force=False)
