"""A batch file: TOML or JSON that lists jobs. A split's output is one."""

import json
from typing import Annotated, Any

from msgspec import Meta, Struct

from signoff.config import toml
from signoff.config.durations import Seconds
from signoff.config.project import Expect
from signoff.errors import SignoffError

MAX_JOBS = 100


class BatchJob(Struct, frozen=True, omit_defaults=True):
    """What is left out comes from the batch's own options."""

    task: Annotated[str, Meta(pattern=r"\S")]
    accept: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # that it is expected to change
    agent: str | None = None
    role: str | None = None
    model: str | None = None
    test: str | None = None
    check: str | None = None
    expect: Expect | None = None
    subject: str | None = None
    timeout: Seconds = 0


def read_batch(source: toml.Source) -> list[dict[str, Any]]:
    text = toml.text_of(source).lstrip()
    try:
        if text.startswith("{") or (text.startswith("[") and not text.startswith(("[[", "[j"))):
            return jobs_in(json.loads(text), source.name)
    except (ValueError, RecursionError) as error:
        raise SignoffError("bad-batch", f"{source.name} is not valid JSON: {error}.") from None
    return jobs_in(toml.table(source), source.name)


def jobs_in(value: Any, name: str) -> list[dict[str, Any]]:
    """Of a list of jobs, a table of `jobs`, or a split's record. A job may be just its task."""
    if isinstance(value, dict) and value.get("mode") == "split":
        value = value.get("subtasks")
    table = value if isinstance(value, dict) else {"jobs": value}
    if not isinstance(listed := table.get("jobs"), list | tuple) or len(table) > 1:
        raise SignoffError(
            "bad-batch",
            f'{name} must hold a list of `jobs` and nothing else, as in [[jobs]] task = "Fix it".',
        )
    return [job if isinstance(job, dict) else {"task": job} for job in listed]


def check_jobs(listed: list[dict[str, Any]]) -> list[BatchJob]:
    if not 1 <= len(listed) <= MAX_JOBS:
        message = f"A batch has 1 to {MAX_JOBS} jobs, and this has {len(listed)}."
        raise SignoffError("bad-batch", message)
    try:
        return [
            toml.convert({k: v for k, v in job.items() if v is not None}, BatchJob, (f"job {n}",))
            for n, job in enumerate(listed, 1)
        ]
    except toml.BadValue as bad:
        what = f"In {bad.key[0]}, `{bad.key[1]}`" if bad.key[1:] else bad.key[0].capitalize()
        raise SignoffError("bad-batch", f"{what} {bad.problem} Nothing was started.") from None
