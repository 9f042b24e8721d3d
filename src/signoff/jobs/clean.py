"""Removing a job's work. Work that exists nowhere else is removed only by force."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from signoff.config.home import Home
from signoff.errors import Declined, SignoffError
from signoff.files import remove
from signoff.git.merged import integrated_into
from signoff.git.repo import short_name
from signoff.goals import claims
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.patch import latest_tree, require_at_hand, still_running
from signoff.jobs.purge import find_traces, held_a_secret, purge
from signoff.jobs.record import result_of, spec_of
from signoff.jobs.recovery import find_job
from signoff.jobs.restore import require_whole
from signoff.jobs.sites.choose import choose_site
from signoff.store import jobs, merges, transfers
from signoff.store.db import Store

GONE = "No copy is left here. If it is real, revoke it."
STILL_HELD = (
    "A copy is left, in another job or in a commit that was judged. Clean each job that has the "
    "file; a commit goes a day after its last job. If the secret is real, revoke it."
)


class Removal(Struct, frozen=True):
    what: str
    why: str


def clean_job(home: Home, store: Store, row: jobs.JobRow, *, force: bool) -> list[Removal]:
    """Remove a job's checkout, snapshots and branches, and those of its attempts.

    Its record and its log stay. With `force`, or if it held a secret, no copy of its files is left.
    """
    return _clean(home, store, row, force=force, purges=force)


def _clean(
    home: Home, store: Store, row: jobs.JobRow, *, force: bool, purges: bool
) -> list[Removal]:
    folder = job_folder(home, row.repo, row.id)
    spec = spec_of(row)
    require_at_hand(home, row)
    lock = folder.lock() if row.state == "finished" else None
    if not lock:
        raise still_running(row.id)
    with lock:
        if find_job(home, store, row.id) != row:
            raise still_running(row.id)
        why = "It was forced." if force else _why_safe(store, folder, row)
        with store.reading() as tx:
            results = [result_of(each) for each in jobs.rounds(tx, row.id)]
        traces = find_traces(folder, row, results) if purges or held_a_secret(results) else None
        removals = [Removal(f"job {row.id}", why), *_remove_work(store, folder, row, force=force)]
    for member in spec.members if spec.mode == "attempts" else ():
        with suppress(SignoffError):  # it may never have started
            attempt = find_job(home, store, member)
            removals += _clean(home, store, attempt, force=True, purges=purges)
    if traces:  # only now, since an attempt has the same files as the job that chose it
        is_gone = purge(store, folder, row, results, traces)
        if held_a_secret(results):
            removals.append(Removal(f"the secret in job {row.id}", GONE if is_gone else STILL_HELD))
    if spec.mode == "batch":
        removals[0] = Removal(removals[0].what, f"{why} Its members are cleaned one by one.")
    return removals


def _why_safe(store: Store, folder: JobFolder, row: jobs.JobRow) -> str:
    """Why no work would be lost by cleaning the job. Raise if some would."""
    spec = spec_of(row)
    site = choose_site(spec)
    spec = site.with_repo_here(folder.home, spec, Path.cwd())
    site.fetch_work(store, folder, spec)
    if row.cleaned or spec.mode in ("check", "scout", "split") or is_empty(store, folder, row):
        return "It holds no work."
    with store.reading() as tx:
        merge = merges.latest(tx, row.id)
    commit = merge and merge.merged_as and spec.repo.find_commit(merge.merged_as)
    if merge and commit and spec.repo.has_merged(commit):
        return f"Its work is on {short_name(merge.branch)}."
    tree = latest_tree(store, folder, row)
    branch = integrated_into(folder.vault, spec.repo, spec.base, tree, result_of(row).commit)
    if branch:
        return f"Its work is on {branch}."
    raise Declined(
        "not-integrated",
        f"The work of job {row.id} is on none of your branches. Merge it first, or pass `--force` "
        "to throw it away.",
    )


def is_empty(store: Store, folder: JobFolder, row: jobs.JobRow) -> bool:
    """Whether every snapshot of the job, and its checkout, is the same as its base."""
    with store.reading() as tx:
        results = [result_of(each) for each in jobs.rounds(tx, row.id)]
    spec = spec_of(row)
    require_whole(folder, spec, results, spec.base)
    trees = {result.snapshot for result in results}
    trees.add(folder.snapshot() if folder.has_edits else None)
    return trees <= {None, folder.vault.tree(spec.base)}


def _remove_work(
    store: Store, folder: JobFolder, row: jobs.JobRow, *, force: bool
) -> list[Removal]:
    spec = spec_of(row)
    repo = choose_site(spec).with_repo_here(folder.home, spec, Path.cwd()).repo
    with store.reading() as tx:
        results = [result_of(each) for each in jobs.rounds(tx, row.id)]
    tips = {result.branch: result.commit for result in results if result.branch}
    found = {name: repo.find_commit(f"refs/heads/{name}") for name in tips}
    present = {name: tip for name, tip in found.items() if tip}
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
        claims.work_removed(tx, row.id)
        transfers.delete_packs(tx, row.id)
    folder.checkout.delete()
    folder.shelf.clear()
    for path in (folder.exam_drafts, folder.scratch):
        remove(path)
    if folder.vault.git_dir.exists():
        folder.vault.forget(row.id)
    return [Removal(f"branch {name}", f"It was at {tip[:12]}.") for name, tip in present.items()]
