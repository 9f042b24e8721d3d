"""Following a running job in the terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from signoff.api import Job, Signoff
from signoff.cli.output import one_line, remark, say
from signoff.cli.render import print_job
from signoff.errors import Bug, Interrupted, Unavailable

EXIT_CODES = {"proven": 0, "rejected": 1, "incomplete": 1, "review": 3}


def see_through(signoff: Signoff, job: Job, *, as_json: bool, detach: bool = False) -> int:
    """Follow a job that has just started until it ends, print it, and return the exit code.

    With `detach`, print it as it is now and return 0.
    """
    with interruptible(signoff, job, stop=job.mode == "check"):
        if detach:
            warn(job, set())
            print_job(job, as_json=as_json)
            return 0
        return follow(signoff, job, as_json=as_json)


def follow(signoff: Signoff, job: Job, *, as_json: bool, timeout: float | None = None) -> int:
    with progress() as watch:
        job = signoff.wait(job.id, timeout=timeout, watch=watch)
    print_job(job, as_json=as_json)
    if any(reason.code == "bug" for reason in job.reasons):
        return Bug.exit_code
    return EXIT_CODES[job.verdict] if job.verdict else Unavailable.exit_code


@contextmanager
def interruptible(signoff: Signoff, job: Job, *, stop: bool = False) -> Iterator[None]:
    """On Ctrl-C, say what became of the job. With `stop`, cancel it first."""
    try:
        yield
    except KeyboardInterrupt:
        job = signoff.cancel(job.id) if stop else signoff.show(job.id)
        raise Interrupted("interrupted", _fate(job)) from None


@contextmanager
def progress() -> Iterator[Callable[[Job], None]]:
    """A function that shows a job's progress: a spinner on a terminal, or else a line a step."""
    said: set[str] = set()
    with _spinner() if sys.stderr.isatty() else nullcontext(_step_printer()) as show:

        def watch(job: Job) -> None:
            warn(job, said)
            show(job)

        yield watch


def warn(job: Job, said: set[str]) -> None:
    """Print the job's warnings that are not in `said`, and add them to it."""
    for warning in job.warnings:
        if warning not in said:
            say(warning, err=True, color="yellow")
    said.update(job.warnings)


def _step_printer() -> Callable[[Job], None]:
    last = None

    def print_step(job: Job) -> None:
        nonlocal last
        if job.activity and (job.id, job.activity) != last:
            remark(_step(job))
        last = job.id, job.activity

    return print_step


@contextmanager
def _spinner() -> Iterator[Callable[[Job], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task("Starting", total=None)
        yield lambda job: bar.update(line, description=_step(job))


def _step(job: Job) -> str:
    tool = f": {job.last_tool[:60]}" if job.phase == "work" and job.last_tool else ""
    return one_line(f"{job.id}  {job.activity or 'Starting'}{tool}")


def _fate(job: Job) -> str:
    if any(reason.code == "cancelled" for reason in job.reasons):
        return f"Job {job.id} was stopped. `signoff resume {job.id}` starts it again."
    if job.verdict:
        return f"Job {job.id} has finished as {job.verdict}. See `signoff show {job.id}`."
    return (
        f"Job {job.id} is still running. `signoff wait {job.id}` follows it, and "
        f"`signoff cancel {job.id}` stops it."
    )
