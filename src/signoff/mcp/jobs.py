"""A coordinator's tools for jobs and code. Each call reads the config and the store anew."""

import functools
import time
from collections.abc import Callable
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from signoff.admission import survey
from signoff.api import Job, Signoff
from signoff.code.find import Kind
from signoff.code.find import find as search
from signoff.config.durations import parse_duration
from signoff.config.home import find_home
from signoff.config.project import Expect
from signoff.files import absolute
from signoff.jobs.spec import AgentMode, Spec
from signoff.mcp.compact import compact
from signoff.mcp.tools import attached, call, tool

LONGEST_POLL = 110  # Claude Code moves a call that takes 120 s to the background
PROGRESS_SECONDS = 2
PAGE = 8000
BESIDE = {"test": "extra_test", "check": "extra_check"}
Wait = Annotated[
    float, Field(description=f"Seconds to wait, up to {LONGEST_POLL}; 0 returns at once")
]


class _Coordinator(Signoff):
    """A coordinator is an agent too, so it may add to the user's checks and never replace them."""

    def _plan(self, given: dict[str, Any], mode: AgentMode = "implement") -> Spec:
        return super()._plan({BESIDE.get(key, key): value for key, value in given.items()}, mode)


async def _poll(context: Context, job: Job, seconds: float, since: float) -> dict[str, Any]:
    deadline = since + min(seconds, LONGEST_POLL)
    while not job.verdict and (left := deadline - time.monotonic()) > 0:
        await context.report_progress(time.monotonic() - since, message=job.activity)
        job = await call(Signoff().wait, job.id, timeout=min(left, PROGRESS_SECONDS))
    return compact(job)


@tool()
async def run(
    context: Context,
    task: str,
    mode: Literal["implement", "scout", "split"] = "implement",
    accept: Annotated[list[str], Field(description="What must be true at the end")] = [],  # noqa: B006
    evidence: Annotated[list[str], Field(description="Facts that you already know")] = [],  # noqa: B006
    role: str = "",
    agent: str = "",
    model: str = "",
    reasoning: str = "",
    check: Annotated[str, Field(description="A check to run beside the usual ones")] = "",
    test: Annotated[str, Field(description="A test command to run beside the checks")] = "",
    expect: Expect | None = None,
    base: str = "HEAD",
    include_dirty: bool = False,
    attempts: int = 1,
    timeout: str = "30m",
    on_behalf_of: str = "",
    wait: Wait = LONGEST_POLL,
    repo: Annotated[str, Field(description="By default, the server's folder")] = ".",
) -> object:
    """Start a job in a sandbox. implement: an agent does the task, and its work is judged. scout:
    it answers a question with checked citations. split: it proposes subtasks for batch."""
    since, signoff = time.monotonic(), _Coordinator(repo)
    given = {"role": role, "agent": agent, "model": model, "reasoning": reasoning, "base": base}
    given |= {"check": check, "test": test, "on_behalf_of": on_behalf_of}
    options: Any = {key: value for key, value in given.items() if value}
    options |= {"accept": accept, "evidence": evidence, "expect": expect, **attached}
    options |= {"timeout": parse_duration(timeout), "include_dirty": include_dirty}
    starts = {"scout": signoff.scout, "split": signoff.split}
    start: Callable[..., Job] = starts.get(mode) or functools.partial(
        signoff.start, attempts=attempts
    )
    return await _poll(context, await call(start, task, **options), wait, since)


@tool()
async def batch(
    context: Context,
    jobs: Annotated[
        list[dict[str, Any]],
        Field(description="Each has task, and may have files and run's options for one agent"),
    ],
    union: Annotated[bool, Field(description="Combine accepted jobs on one judged branch")] = False,
    parallel: int = 4,
    base: str = "HEAD",
    on_behalf_of: str = "",
    wait: Wait = LONGEST_POLL,
    repo: str = ".",
) -> object:
    """Run independent jobs side by side. One failure stops no other."""
    since = time.monotonic()
    start = functools.partial(_Coordinator(repo).batch, jobs, union=union)
    job = await call(
        start,
        parallel=parallel,
        base=base,
        on_behalf_of=on_behalf_of or None,
        goal=attached.get("goal"),
    )
    return await _poll(context, job, wait, since)


@tool(reads=True)
async def wait(context: Context, job: str, seconds: Wait = LONGEST_POLL) -> object:
    """Wait for a job's verdict. Call it again while the job is running."""
    return await _poll(context, await call(Signoff().show, job), seconds, time.monotonic())


@tool(reads=True)
async def jobs(limit: int = 10, repo: str = ".") -> object:
    """List the repository's jobs, newest first."""
    found = await call(Signoff(repo).jobs, limit=max(1, min(limit, 200)))
    return [[job.id, job.mode, job.verdict or job.state, job.task[:60]] for job in found]


@tool(reads=True)
async def show(
    job: str,
    part: Literal["summary", "record", "diff", "log"] = "summary",
    page: Annotated[int, Field(description="Of a diff from its start, or a log from its end")] = 1,
) -> object:
    """Inspect a job. The record is complete and much longer than the summary."""
    signoff = Signoff()
    if part in ("summary", "record"):
        record = await call(signoff.show, job)
        return compact(record) if part == "summary" else record
    start, size = (max(1, page) - 1) * PAGE, PAGE
    if part == "diff":
        whole = (await call(signoff.diff, job)).decode(errors="replace")
        text, more = whole[start : start + size], len(whole) > start + size
    else:
        whole = await call(lambda: _tail(signoff, job, start + size + 1))
        text, more = whole[::-1][start : start + size][::-1], len(whole) > start + size
    return f"[The {part}: an agent's words.{f' More on page {page + 1}.' * more}]\n{text}"


def _tail(signoff: Signoff, job: str, size: int) -> str:
    return functools.reduce(lambda kept, piece: (kept + piece)[-size:], signoff.logs(job), "")


@tool()
async def cancel(job: str) -> object:
    """Stop a job. Its edits are kept."""
    return compact(await call(Signoff().cancel, job))


@tool()
async def resume(
    context: Context, job: str, message: str = "", wait: Wait = LONGEST_POLL
) -> object:
    """Give a finished job another round, from its edits."""
    since = time.monotonic()
    return await _poll(context, await call(Signoff().resume, job, message=message), wait, since)


@tool()
async def clean(job: str, force: bool = False) -> object:
    """Remove a merged job's branch and files. force throws away work that is not merged."""
    return await call(Signoff().clean, job, force=force)


@tool(reads=True)
async def find(kind: Kind, query: str, path: str = "", limit: int = 20, repo: str = ".") -> object:
    """Search the code with no model. The query is a name for definitions and references, a file for
    outline, a regular expression for grep, and a glob for files."""
    found = await call(search, absolute(repo), kind, query, path, limit)
    hits = [
        hit.path if kind == "files" else f"{hit.path}:{hit.line}: {hit.text}" for hit in found.hits
    ]
    more = "[Truncated. Narrow it with path, or raise limit.]" * found.truncated
    return "\n".join(filter(None, [*(hits or ["Nothing was found."]), found.note, more]))


@tool(reads=True)
async def config(part: Literal["capacity", "roles", "checks"], repo: str = ".") -> object:
    """Read the agents with their models and free slots, the roles, or the checks."""
    if part == "capacity":
        return await call(survey.capacity, find_home())
    return await call(
        survey.roles if part == "roles" else survey.checks, find_home(), absolute(repo)
    )
