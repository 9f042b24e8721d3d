"""`signoff sweep`: removing files that are sure to hold no work, in every repository."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.files import remove
from signoff.jobs.clean import Removal, clean_job, is_empty
from signoff.jobs.folder import job_folder
from signoff.jobs.record import result_of, spec_of
from signoff.jobs.recovery import recover_all, runs_here
from signoff.jobs.sites.choose import choose_site
from signoff.store import jobs
from signoff.store.db import Store
from signoff.store.owner import open_store
from signoff.words import DAY

WEEK = 7 * DAY
# The caches under each repository's folder, and how long an unused one is kept.
CACHES = {"tmp/*": DAY, "runs/*": DAY, "spare/*": WEEK, "views/*": WEEK, "builds": WEEK}


def sweep(home: Home, *, dry_run: bool = False) -> list[Removal]:
    with open_store(home) as store:
        recover_all(home, store)
        kinds = _leftovers, _fleet_copies, _caches
        return [removal for kind in kinds for removal in kind(home, store, dry_run)]


def _leftovers(home: Home, store: Store, dry_run: bool) -> Iterator[Removal]:
    with store.reading() as tx:
        rows = [row for row in jobs.uncleaned(tx) if runs_here(home, row)]
    for row in rows:
        folder = job_folder(home, row.repo, row.id)
        if folder.scratch.exists() and not folder.is_alive():
            yield _removed(folder.scratch, "Its sandbox is dead.", dry_run)
        with suppress(SignoffError, OSError):  # a job that cannot be read may hold work
            if spec_of(row).mode == "implement" and is_empty(store, folder, row):
                yield Removal(f"job {row.id}", "It changed nothing.")
                if not dry_run:
                    clean_job(home, store, row, force=False)


def _fleet_copies(home: Home, store: Store, dry_run: bool) -> Iterator[Removal]:
    """This machine's copies of jobs whose work is in the store.

    If the job's last worker still has its checkout, that holds edits which the store lacks.
    """
    for path in sorted((home.state / "jobs").iterdir()):
        with store.reading() as tx:
            row = jobs.find(tx, path.name)
        if not row or row.state != "finished" or not choose_site(spec_of(row)).keeps_work_in_store:
            continue
        folder = job_folder(home, row.repo, row.id)
        is_needed = folder.checkout.folder.exists() and result_of(row).worker == home.machine
        if row.cleaned or (not is_needed and time.time() - (row.finished_at or 0) > WEEK):
            if not dry_run and folder.vault.git_dir.exists():
                folder.vault.forget(row.id)
            yield _removed(path, "It is a copy of a fleet's job.", dry_run)


def _caches(home: Home, store: Store, dry_run: bool) -> Iterator[Removal]:
    with store.reading() as tx:
        busy = {row.repo for row in jobs.unfinished(tx)}
    for repo in (path for path in (home.state / "repos").iterdir() if path.name not in busy):
        for pattern, seconds in CACHES.items():
            for path in list(repo.glob(pattern)):
                if time.time() - path.lstat().st_ctime > seconds:
                    yield _removed(path, "It is an old cache.", dry_run)


def _removed(path: Path, why: str, dry_run: bool) -> Removal:
    if not dry_run:
        if path.is_dir():
            remove(path)
        else:
            path.unlink(missing_ok=True)
    return Removal(str(path), why)
