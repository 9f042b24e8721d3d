"""A job's work as a patch, and that patch in the user's working tree."""

from signoff.errors import Declined
from signoff.git.repo import Repo
from signoff.git.run import GitError
from signoff.git.snapshot import edited_paths, snapshot_working_tree
from signoff.jobs.admit import still_running
from signoff.jobs.folder import JobFolder
from signoff.jobs.record import result_of, spec_of
from signoff.proof.verdict import ACCEPTED
from signoff.store import jobs
from signoff.store.db import Store


def latest_tree(store: Store, folder: JobFolder, row: jobs.JobRow) -> str:
    """Whatever the verdict, and even in the middle of work."""
    with store.transaction(write=False) as tx:
        snapshots = [result_of(each).snapshot for each in jobs.rounds(tx, row.id)]
    if not snapshots[-1] and folder.checkout.folder.exists():
        rules = folder.ignore_rules.read_bytes()
        return folder.checkout.snapshot(rules, in_use=row.state != "finished")
    spec = spec_of(row)
    return next(filter(None, reversed(snapshots)), spec.snapshot or spec.base)


def apply_job(
    store: Store, folder: JobFolder, row: jobs.JobRow, repo: Repo, *, force: bool
) -> list[str]:
    """Write the job's change into the working tree, all or nothing. The index is not touched."""
    if row.state != "finished":
        raise still_running(row.id)
    if row.repo != repo.id:
        raise Declined(
            "other-repository", f"Job {row.id} belongs to {spec_of(row).root}. Go there."
        )
    if row.verdict not in ACCEPTED and not force:
        raise Declined(
            "not-accepted",
            f"Job {row.id} is {row.verdict}. Read `signoff diff {row.id}`; `--force` applies it.",
        )
    vault, base, tree = folder.vault, spec_of(row).base, latest_tree(store, folder, row)
    paths = [difference.path for difference in vault.differences(base, tree)]
    if not paths:
        raise Declined("no-change", f"Job {row.id} changed nothing.")
    _require_unedited(folder, repo, base, paths)
    try:
        repo.git.run("apply", "--whitespace=nowarn", stdin=vault.patch(base, tree))
    except GitError as error:
        raise Declined(
            "does-not-apply",
            f"Your files have changed since the job began, so nothing was applied. Merge its "
            f"branch instead. {error.message}",
        ) from None
    return paths


def _require_unedited(folder: JobFolder, repo: Repo, base: str, paths: list[str]) -> None:
    edited = set(paths) & set(edited_paths(folder.vault, repo))
    if edited:  # edits that the job started from are not in its way
        head = repo.commit("HEAD")
        folder.vault.import_commit(repo, head)
        now = snapshot_working_tree(folder.vault, repo, head, repo.ignore_rules())
        edited &= {difference.path for difference in folder.vault.differences(base, now.tree)}
    if edited:
        raise Declined(
            "uncommitted-edits",
            f"Nothing was applied: you have uncommitted edits in {', '.join(sorted(edited))}."
            " Commit or stash them first.",
        )
