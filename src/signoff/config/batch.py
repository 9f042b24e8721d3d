"""Reading a batch file: a list of jobs, in TOML or JSON. `signoff split` prints such a file.

One whose jobs wait for each other is a plan, which only a goal can carry out.
"""

import json
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from signoff.config import toml
from signoff.config.project import Expect
from signoff.errors import SignoffError

MAX_JOBS = 100


class BatchJob(Struct, frozen=True, omit_defaults=True):
    """What a job of a batch is to do. A split proposes these, and its record stores them.

    In a batch file a job may also have options; `admission/group.py` adds those.
    """

    task: Annotated[str, Meta(pattern=r"\S")]
    accept: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # the files that the job is expected to change
    expect: Expect | None = None
    id: str | int | None = None  # what other jobs call it in `after`
    after: tuple[str | int, ...] = ()


J = TypeVar("J", bound=BatchJob)


def read_batch(source: toml.Source) -> list[dict[str, Any]]:
    """The jobs that a file lists, each as a table whose keys have not been checked yet."""
    text = toml.text_of(source).lstrip()
    try:
        if _is_json(text):
            return jobs_in(json.loads(text), source.name)
    except (ValueError, RecursionError) as error:
        raise SignoffError("bad-batch", f"{source.name} is not valid JSON: {error}.") from None
    return jobs_in(toml.table(source), source.name)


def _is_json(text: str) -> bool:
    """A JSON list and a TOML header, `[[jobs]]` or `[jobs]`, both start with a bracket."""
    return text.startswith(("{", "[")) and not text.startswith(("[[", "[j"))


def jobs_in(value: Any, name: str) -> list[dict[str, Any]]:
    """The jobs in a list, in a table with the one key `jobs`, or in a split's record.

    A job that is only a text becomes a table with that `task`. An error calls the value `name`.
    """
    if isinstance(value, dict) and value.get("mode") == "split":
        value = value.get("subtasks")
    table = value if isinstance(value, dict) else {"jobs": value}
    listed = table.get("jobs")
    if not isinstance(listed, list | tuple) or len(table) > 1:
        raise SignoffError(
            "bad-batch",
            f'{name} must hold a list of `jobs` and nothing else, as in [[jobs]] task = "Fix it".',
        )
    return [job if isinstance(job, dict) else {"task": job} for job in listed]


def dependencies(jobs: Sequence[BatchJob]) -> list[tuple[int, ...]]:
    """For each job, the indexes of those that it comes `after`. A cycle is refused."""
    indexes = _indexes_by_id(jobs)
    for number, job in enumerate(jobs, 1):
        for name in map(str, job.after):
            if name not in indexes:
                fix = toml.suggest(name, indexes)
                message = f"Job {number} comes after `{name}`, and no job has that `id`. {fix}"
                raise SignoffError("bad-batch", message)
    needs = [tuple(sorted({indexes[str(name)] for name in job.after})) for job in jobs]
    try:
        TopologicalSorter(dict(enumerate(needs))).prepare()
    except CycleError as error:
        names = {index: name for name, index in indexes.items()}
        chain = " after ".join(f"`{names[index]}`" for index in reversed(error.args[1]))
        message = f"The jobs make a cycle: {chain}. Leave one of those dependencies out."
        raise SignoffError("dependency-cycle", message) from None
    return needs


def _indexes_by_id(jobs: Sequence[BatchJob]) -> dict[str, int]:
    """If no job has an `id`, they are known by their numbers, from 1."""
    indexes: dict[str, int] = {}
    for index, job in enumerate(jobs):
        if job.id is not None and indexes.setdefault(str(job.id), index) != index:
            both = f"Jobs {indexes[str(job.id)] + 1} and {index + 1}"
            raise SignoffError("bad-batch", f"{both} both have the id `{job.id}`. Rename one.")
    return indexes or {str(index + 1): index for index in range(len(jobs))}


def check_jobs(listed: list[dict[str, Any]]) -> list[BatchJob]:
    """Jobs that have no options, such as those that a split proposes."""
    return check_jobs_as(BatchJob, listed)


def check_jobs_as(kind: type[J], listed: list[dict[str, Any]]) -> list[J]:
    """Each table as a record of `kind`. A key whose value is null counts as left out."""
    if not 1 <= len(listed) <= MAX_JOBS:
        message = f"A batch has 1 to {MAX_JOBS} jobs, and this has {len(listed)}."
        raise SignoffError("bad-batch", message)
    return [_check_job(kind, job, number) for number, job in enumerate(listed, 1)]


def _check_job(kind: type[J], job: dict[str, Any], number: int) -> J:
    given = {key: value for key, value in job.items() if value is not None}
    try:
        checked: J = toml.convert(given, kind, ())
    except toml.BadValue as bad:
        where = f"In job {number}, `{bad.key[0]}`" if bad.key else f"Job {number}"
        raise SignoffError("bad-batch", f"{where} {bad.problem} Nothing was started.") from None
    return checked
