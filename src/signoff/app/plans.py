"""Reading a plan, from a split or a file, into steps that a goal can take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from signoff.admission.group import PlanStep
from signoff.admission.request import over, without_blanks
from signoff.app import jobs
from signoff.app.goal_settings import todo_options
from signoff.config import batch, toml
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.goals.plans import Step, in_step

Options = dict[str, Any]
NOT_OPTIONS = ("task", "files", "id", "after", "priority")


def listed_in(home: Home, file_or_split: str) -> list[dict[str, Any]]:
    """The steps that a file lists. If there is no such file, those of the split with that id."""
    path = Path(file_or_split)
    if file_or_split and path.exists():
        with path.open("rb") as file:  # it may be a pipe
            return batch.read_batch(toml.Source(file_or_split, file.read(toml.MAX_BYTES + 1)))
    try:
        return proposed_by(home, file_or_split)
    except SignoffError as error:
        if error.code != "unknown-job":
            raise
        message = f"`{file_or_split}` is neither a file nor a job. Name a plan's file, or a split."
        raise SignoffError(error.code, message) from None


def proposed_by(home: Home, split: str) -> list[dict[str, Any]]:
    subtasks = jobs.read(home, split).subtasks if split else []
    if not subtasks:
        raise SignoffError("usage", "That job has no subtasks. Name a finished `signoff split`.")
    return [to_builtins(each) for each in subtasks]


def steps_of(
    home: Home,
    goal: str,
    listed: list[dict[str, Any]],
    shared: Options,
    priority: int,
    restrict: Callable[[Options], Options] = dict,
) -> list[Step]:
    """Check each listed step, with its own options laid over the `shared` ones.

    `restrict` holds the options to the rights of whoever gave them.
    """
    shared = without_blanks(shared)
    if shared.keys() & {"accept", "expect"}:
        raise SignoffError("usage", "Each step has its own `expect` and `accept`. Leave those out.")
    checked = batch.check_jobs_as(PlanStep, listed)
    steps: list[Step] = []
    for job, needs in zip(checked, batch.dependencies(checked), strict=True):
        own = {key: value for key, value in to_builtins(job).items() if key not in NOT_OPTIONS}
        evidence = [*job.evidence, *shared.get("evidence", ())]
        try:
            options = todo_options(home, goal, restrict(over(shared, own) | {"evidence": evidence}))
        except SignoffError as error:
            raise in_step(len(steps) + 1, error) from None
        step = Step(
            text=job.task.strip(),
            name=None if job.id is None else str(job.id),
            needs=needs,
            scopes=job.files,
            priority=priority if job.priority is None else job.priority,
            options=options,
        )
        steps.append(step)
    return steps
