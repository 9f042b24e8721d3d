"""A coordinator's tools for jobs and code. Each call reads the config and the store anew."""

import time
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from signoff.admission import survey
from signoff.admission.options import Place
from signoff.api import Job, Signoff
from signoff.code.find import Kind
from signoff.code.find import find as search
from signoff.config.home import find_home
from signoff.files import absolute
from signoff.jobs.head import folder_of
from signoff.jobs.spec import AgentMode
from signoff.mcp.compact import compact
from signoff.mcp.options import Coordinator, parsed, takes_options
from signoff.mcp.tools import call, tool

LONGEST_POLL = 110  # Claude Code moves a call that takes 120 s to the background
PROGRESS_SECONDS = 2
PAGE = 8000  # characters of a diff or a log
Wait = Annotated[float, Field(description=f"Seconds, up to {LONGEST_POLL}; 0 returns at once")]


async def _poll(context: Context, job: Job, seconds: float, since: float) -> dict[str, Any]:
    """Wait for the job's verdict until `seconds` after `since`, and report progress meanwhile."""
    deadline = since + min(seconds, LONGEST_POLL)
    while not job.verdict:
        left = deadline - time.monotonic()
        if left <= 0:
            break
        await context.report_progress(time.monotonic() - since, message=job.activity)
        job = await call(Signoff().wait, job.id, timeout=min(left, PROGRESS_SECONDS))
    return compact(job)


@tool()
@takes_options(Place.RUN, described=True)
async def run(
    context: Context,
    task: str,
    mode: AgentMode = "implement",
    attempts: int = 1,
    wait: Wait = LONGEST_POLL,
    repo: Annotated[str, Field(description="By default, the server's folder")] = ".",
    **options: Any,
) -> object:
    """Start a job. implement: an agent does the task, and it is judged. scout:
    it answers a question with checked citations. split: it proposes subtasks."""
    since = time.monotonic()
    signoff = Coordinator(repo)
    given = parsed(options)
    if mode == "scout":
        job = await call(signoff.scout, task, **given)
    elif mode == "split":
        job = await call(signoff.split, task, **given)
    else:
        job = await call(signoff.start, task, attempts=attempts, **given)
    return await _poll(context, job, wait, since)


@tool()
@takes_options(Place.RUN)
async def batch(
    context: Context,
    jobs: Annotated[
        list[dict[str, Any]],
        Field(description="Each has task, and may have mode, files and its own options"),
    ],
    union: Annotated[bool, Field(description="Combine accepted jobs on one judged branch")] = False,
    parallel: int = 4,
    wait: float = LONGEST_POLL,
    repo: str = ".",
    **options: Any,
) -> object:
    """Run independent jobs side by side. Options are as for run; a job's own come first."""
    since = time.monotonic()
    job = await call(
        Coordinator(repo).batch, jobs, union=union, parallel=parallel, **parsed(options)
    )
    return await _poll(context, job, wait, since)


@tool()
@takes_options(Place.CHECK)
async def check(
    context: Context,
    task: str = "",
    head: str = "",
    wait: float = LONGEST_POLL,
    repo: str = ".",
    **options: Any,
) -> object:
    """Judge your own change: the commit head, or else the working tree, against base."""
    since = time.monotonic()
    job = await call(Coordinator(repo).check, head=head or None, task=task, **parsed(options))
    return await _poll(context, job, wait, since)


@tool(reads=True)
async def wait(context: Context, job: str, seconds: float = LONGEST_POLL) -> object:
    """Wait for a job's verdict. Call it again while it runs."""
    return await _poll(context, await call(Signoff().show, job), seconds, time.monotonic())


@tool(reads=True)
async def jobs(limit: int = 10, repo: str = ".") -> object:
    """List the repository's jobs, newest first."""
    found = await call(Signoff(repo).jobs, limit=max(1, min(limit, 200)))
    return [[job.id, job.mode, job.verdict or job.state, job.task[:60]] for job in found]


@tool(reads=True)
async def show(
    job: str,
    part: Literal["summary", "record", "diff", "exam", "log"] = "summary",
    page: Annotated[int, Field(description="Of a diff from its start, or a log from its end")] = 1,
) -> object:
    """Inspect a job. The whole record is long."""
    signoff = Signoff()
    if part in ("summary", "record"):
        record = await call(signoff.show, job)
        return compact(record) if part == "summary" else record
    start = (max(1, page) - 1) * PAGE
    end = start + PAGE
    if part in ("diff", "exam"):
        # A coordinator could pass the exam on only in a message, and a message gets a new exam.
        whole = (await call(signoff.diff, job, exam=part == "exam")).decode(errors="replace")
        text = whole[start:end]
    else:
        whole = await call(_tail, signoff, job, end + 1)  # one more shows whether a page follows
        text = whole[::-1][start:end][::-1]  # a log's pages are counted from its end
    more = f" More on page {page + 1}." if len(whole) > end else ""
    return f"[The {part}: an agent's words.{more}]\n{text}"


def _tail(signoff: Signoff, job: str, size: int) -> str:
    """The last `size` characters of the job's log, without holding all of it in memory."""
    kept = ""
    for piece in signoff.logs(job):
        kept = (kept + piece)[-size:]
    return kept


@tool()
async def cancel(job: str) -> object:
    """Stop a job. Its edits are kept."""
    return compact(await call(Signoff().cancel, job))


@tool()
async def resume(
    context: Context, job: str, message: str = "", update: bool = False, wait: float = LONGEST_POLL
) -> object:
    """Carry a finished job on from its edits. update first merges HEAD in."""
    since = time.monotonic()
    signoff = Signoff(folder_of(await call(Signoff().show, job)))
    resumed = await call(signoff.resume, job, message=message, by="a coordinator", update=update)
    return await _poll(context, resumed, wait, since)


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
    more = "[Truncated. Narrow it with path, or raise limit.]" if found.truncated else ""
    return "\n".join(filter(None, [*(hits or ["Nothing was found."]), found.note, more]))


@tool(reads=True)
async def config(part: Literal["capacity", "roles", "checks"], repo: str = ".") -> object:
    """Read the agents and their free slots, the roles, or the checks."""
    if part == "capacity":
        return await call(survey.capacity, find_home())
    return await call(
        survey.roles if part == "roles" else survey.checks, find_home(), absolute(repo)
    )
