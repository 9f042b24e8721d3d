"""Reading a batch file: a list of jobs, in TOML or JSON. `signoff split` prints such a file."""

import json
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from signoff.config import toml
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
