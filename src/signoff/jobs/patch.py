"""Finding a job's latest work, whether the job is running or has finished."""

from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.jobs.asked import exams_of
from signoff.jobs.folder import JobFolder
from signoff.jobs.record import Result, result_of, row_after, spec_of
from signoff.jobs.recovery import runs_here
from signoff.jobs.restore import require_whole
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.proof.asked.records import laid_over
from signoff.store import jobs
from signoff.store.db import Store


def still_running(job_id: str) -> Unavailable:
    message = f"Job {job_id} is still running. Run `signoff wait {job_id}`, or cancel it."
    return Unavailable("still-running", message)


def require_uncleaned(row: jobs.JobRow) -> None:
    if row.cleaned:
        raise SignoffError(
            "cleaned", f"Job {row.id} was cleaned, so its work is gone. Start another."
        )


def require_at_hand(home: Home, row: jobs.JobRow) -> None:
    """Raise unless this machine has the job's files, or can fetch them."""
    if not (runs_here(home, row) or choose_site(spec_of(row)).keeps_work_in_store):
        message = f"The files of job {row.id} are on {spec_of(row).machine}. Go there."
        raise SignoffError("other-machine", message)


def result_after(store: Store, row: jobs.JobRow, round_: int) -> Result:
    """The job's result as it was when that round ended."""
    with store.reading() as tx:
        return result_of(row_after(tx, row, round_))


def latest_tree(store: Store, folder: JobFolder, row: jobs.JobRow) -> str:
    """The job's work as a git tree, whatever its verdict, and even while its agent works."""
    require_uncleaned(row)
    require_at_hand(folder.home, row)
    with store.reading() as tx:
        results = [result_of(each) for each in jobs.rounds(tx, row.id)]
    spec = spec_of(row)
    site = choose_site(spec)
    site.fetch_work(store, folder, spec)
    if results[-1].snapshot or site.keeps_work_in_store or not folder.has_edits:
        tree = last_snapshot(spec, results)
    else:
        require_whole(folder, spec, results, spec.base)
        tree = folder.snapshot(in_use=row.state != "finished")
    require_whole(folder, spec, results, tree)
    return tree


def last_snapshot(spec: Spec, results: list[Result]) -> str:
    """The newest tree that a round has recorded, or else the one that the job began with."""
    snapshots = (result.snapshot for result in reversed(results))
    return next(filter(None, snapshots), spec.snapshot or spec.base)


def exam_patch(store: Store, folder: JobFolder, row: jobs.JobRow) -> bytes:
    """The examiner's tests as a patch on the job's base. A union has one for each of its jobs."""
    require_at_hand(folder.home, row)
    spec = spec_of(row)
    with store.reading() as tx:
        exams = exams_of(tx, row)
    if not exams:
        raise SignoffError(
            "no-exam", f"Job {row.id} has no exam. `signoff show {row.id}` has more."
        )
    choose_site(spec).fetch_work(store, folder, spec)
    require_whole(folder, spec, [], spec.base)
    vault = folder.vault
    base = vault.tree(spec.base)
    return b"".join(vault.patch(base, laid_over(vault, base, exam.files)) for exam in exams)
