"""Removing a job's work. Work that is nowhere else goes only by force."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from signoff.config.home import Home
from signoff.errors import Declined, SignoffError
from signoff.files import remove
from signoff.git.merged import integrated_into
from signoff.jobs.clones import here
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.patch import latest_tree, require_at_hand, still_running
from signoff.jobs.record import result_of, spec_of
from signoff.jobs.recovery import find_job
from signoff.jobs.transfer import fetch_work
from signoff.store import jobs
from signoff.store.db import Store


class Removal(Struct, frozen=True):
    what: str
    why: str


def clean_job(home: Home, store: Store, row: jobs.JobRow, *, force: bool) -> list[Removal]:
    """The record and the log stay. An attempt that lost goes with the job that chose another."""
    folder, spec = job_folder(home, row.repo, row.id), spec_of(row)
    require_at_hand(home, row)
    lock = folder.lock() if row.state == "finished" else None
    if not lock:
        raise still_running(row.id)
    with lock:
        if find_job(home, store, row.id) != row:
            raise still_running(row.id)
        why = "It was forced." if force else _why_safe(store, folder, row)
        removals = [Removal(f"job {row.id}", why), *_remove_work(store, folder, row, force=force)]
    for member in spec.members if spec.mode == "attempts" else ():
        with suppress(SignoffError):  # it may never have started
            removals += clean_job(home, store, find_job(home, store, member), force=True)
    if spec.mode == "batch":
        removals[0] = Removal(removals[0].what, f"{why} Its members are cleaned one by one.")
    return removals


def _why_safe(store: Store, folder: JobFolder, row: jobs.JobRow) -> str:
    fetch_work(store, folder, spec := here(folder.home, spec_of(row), Path.cwd()))
    if row.cleaned or spec.mode in ("check", "scout", "split") or is_empty(store, folder, row):
        return "It holds no work."
    tree, commit = latest_tree(store, folder, row), result_of(row).commit
    if branch := integrated_into(folder.vault, spec.repo, spec.base, tree, commit):
        return f"Its work is on {branch}."
    raise Declined(
        "not-integrated",
        f"The work of job {row.id} is on none of your branches. Merge it first, or pass `--force` "
        "to throw it away.",
    )


def is_empty(store: Store, folder: JobFolder, row: jobs.JobRow) -> bool:
    with store.reading() as tx:
        trees = {result_of(each).snapshot for each in jobs.rounds(tx, row.id)} - {None}
    trees.add(folder.snapshot() if folder.checkout.folder.exists() else None)
    return trees <= {None, folder.vault.tree(spec_of(row).base)}


def _remove_work(
    store: Store, folder: JobFolder, row: jobs.JobRow, *, force: bool
) -> list[Removal]:
    repo = here(folder.home, spec_of(row), Path.cwd()).repo
    with store.reading() as tx:
        results = [result_of(each) for each in jobs.rounds(tx, row.id)]
    tips = {result.branch: result.commit for result in results if result.branch}
    present = {name: tip for name in tips if (tip := repo.find_commit(f"refs/heads/{name}"))}
    for name, tip in present.items():
        if repo.is_checked_out(f"refs/heads/{name}"):
            raise Declined(
                "branch-in-use", f"{name} is checked out. Switch to another branch first."
            )
        if tip != tips[name] and not force and not repo.has_merged(tip):
            message = f"{name} has commits of yours. Merge them, or pass `--force` to lose them."
            raise Declined("not-integrated", message)
    for name, tip in present.items():
        repo.git.run("update-ref", "--no-deref", "-d", f"refs/heads/{name}", tip)
    with store.transaction() as tx:
        jobs.mark_cleaned(tx, row.id)
        tx.change("DELETE FROM packs WHERE job = :job", job=row.id)
    remove(folder.checkout.folder)
    if folder.vault.git_dir.exists():
        folder.vault.forget(row.id)
    return [Removal(f"branch {name}", f"It was at {tip[:12]}.") for name, tip in present.items()]
