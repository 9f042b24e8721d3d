"""`signoff apply`: a job's work in the user's working tree, judged again if that has moved."""

from collections.abc import Callable

from signoff.config.project import LOCAL_FILE, SHARED_FILE
from signoff.errors import Declined
from signoff.files import locked
from signoff.git import worktree
from signoff.git.merge import merge
from signoff.git.repo import NOBODY, Repo
from signoff.git.snapshot import edited_paths, ignore_rules, snapshot_working_tree
from signoff.git.vault import Difference, Vault
from signoff.jobs.decisions import set_aside
from signoff.jobs.folder import JobFolder
from signoff.jobs.patch import latest_tree
from signoff.jobs.recheck import recheck, require_finished_here
from signoff.jobs.record import Job, spec_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import ACCEPTED
from signoff.sandbox.toolchain import dependency_folders
from signoff.store import jobs
from signoff.store.db import Store
from signoff.words import few


def apply_job(
    store: Store,
    folder: JobFolder,
    row: jobs.JobRow,
    repo: Repo,
    judge: Callable[[Spec], Job],
    *,
    force: bool,
) -> list[str]:
    """Write the job's change into the working tree, all or nothing. The index is not touched.

    `judge` runs a check to its end. `force` takes any verdict, and asks for no new one.
    """
    _require_applicable(row, repo, force=force)
    vault = folder.vault
    spec = spec_of(row)
    work = latest_tree(store, folder, row)
    paths = {difference.path for difference in vault.differences(spec.base, work)}
    if not paths:
        raise Declined("no-change", f"Job {row.id} changed nothing.")
    with locked(vault.folder / "apply.lock"):  # the next one must be judged with this one's files
        head, now = users_files(vault, repo, paths if force else None)
        merged = _merge_into(vault, repo, row, work, head, now)
        differences = vault.differences(now, merged)
        require_room(repo, differences)
        has_moved = differing(vault, spec.base, now) - {SHARED_FILE, LOCAL_FILE}
        if has_moved and not force:
            _require_accepted(row.id, judge(_combination(folder, row, repo, head, now, merged)))
            _require_unmoved(vault, repo, head, now, differences)
        vault.export_lfs(repo, merged, now)
        worktree.write_files(vault, repo, merged, differences)
    with store.transaction() as tx:
        set_aside(tx, row.id, "applied")
    return [difference.path for difference in differences]


def _require_applicable(row: jobs.JobRow, repo: Repo, *, force: bool) -> None:
    require_finished_here(row, repo)
    if row.verdict not in ACCEPTED and not force:
        raise Declined(
            "not-accepted",
            f"Job {row.id} is {row.verdict}. Read `signoff diff {row.id}`; `--force` applies it.",
        )


def users_files(vault: Vault, repo: Repo, only: set[str] | None) -> tuple[str, str]:
    """The user's HEAD commit, and a tree of their working files.

    With `only`, HEAD's tree stands for the working files unless one of those paths is edited.
    """
    head = repo.commit("HEAD")
    vault.import_commit(repo, head)
    edited = set(edited_paths(vault, repo))
    if not (edited if only is None else edited & only):
        return head, vault.tree(head)
    rules = ignore_rules(repo, dependency_folders(repo.root, vault.entries(head)))
    return head, snapshot_working_tree(vault, repo, head, rules).tree


def _merge_into(vault: Vault, repo: Repo, row: jobs.JobRow, work: str, head: str, now: str) -> str:
    base = spec_of(row).base
    merged = merge(vault, base, now, work)
    if merged.tree == now and not merged.conflicts:
        message = f"Job {row.id} is already applied: your files have all of its changes."
        raise Declined("already-applied", message)
    if merged.conflicts:  # one cause is a file where a folder must go, which has a plainer message
        _require_no_obstacle(repo, vault.differences(base, work))
    touched = differing(vault, base, work) | differing(vault, now, merged.tree)
    # Edits that the job started from are not in its way.
    edited = touched & differing(vault, head, now) & differing(vault, base, now)
    if edited:
        raise Declined(
            "uncommitted-edits",
            f"Nothing was applied: you have uncommitted edits in {some_paths(edited)}. "
            "Commit or stash them first.",
        )
    if merged.conflicts:
        raise Declined(
            "does-not-apply",
            f"Nothing was applied: you and job {row.id} have both changed "
            f"{some_paths({each.path for each in merged.conflicts})}. Commit your files, and run "
            f"`signoff resume {row.id} --update` to have its agent settle that.",
        )
    return merged.tree


def _require_no_obstacle(repo: Repo, differences: list[Difference], done: str = "applied") -> None:
    for obstacle in worktree.obstacles(repo.root, differences):
        raise Declined("in-the-way", f"Nothing was {done}: {obstacle} is in the way. Move it.")


def require_room(repo: Repo, differences: list[Difference], done: str = "applied") -> None:
    """Decline if writing these changes would overwrite a file that git does not know of."""
    _require_no_obstacle(repo, differences, done)
    unknown = set(worktree.unknown_to_git(repo, differences))
    if unknown:
        raise Declined(
            "does-not-apply",
            f"Nothing was {done}: git does not watch your {some_paths(unknown)}, which is ignored, "
            "outside your sparse checkout or assumed unchanged. Move it, or use `git merge`.",
        )


def _combination(
    folder: JobFolder, row: jobs.JobRow, repo: Repo, head: str, now: str, merged: str
) -> Spec:
    """The spec of a check of the work on top of the user's files, with the job's own checks."""
    vault = folder.vault
    base = head
    if now != vault.tree(head):
        base = vault.commit(now, [head], "Save the files that a job was applied to\n", NOBODY)
        vault.keep(f"{row.id}/{row.round}/applied-to", base)
    return recheck(folder.home, row.id, spec_of(row), repo, base, head, merged)


def _require_accepted(job_id: str, check: Job) -> None:
    if check.verdict in ACCEPTED:
        return
    reasons = " ".join(few([reason.message for reason in check.reasons], 3))
    raise Declined(
        "combination-fails",
        f"Nothing was applied: your files have changed since job {job_id} began, and together with "
        f"them its work is {check.verdict}. {reasons}\nSee `signoff show {check.id}`. Run the task "
        "again from your files, or apply it all the same with `--force`.",
    )


def _require_unmoved(
    vault: Vault, repo: Repo, head: str, now: str, differences: list[Difference]
) -> None:
    """Judging takes time, and the user may have gone on working."""
    latest_head, latest = users_files(vault, repo, None)
    paths = {difference.path for difference in differences}
    if latest_head != head or paths & differing(vault, now, latest):
        message = "Nothing was applied: your files changed while the work was judged. Try again."
        raise Declined("uncommitted-edits", message)
    require_room(repo, differences)


def differing(vault: Vault, old: str, new: str) -> set[str]:
    return {difference.path for difference in vault.differences(old, new)}


def some_paths(paths: set[str]) -> str:
    return ", ".join(few(sorted(paths), 10))
