"""Options that several commands share, so that they read the same everywhere."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, TypeVar, get_args

import click

from signoff.admission.request import MAX_TASK_BYTES
from signoff.agents.budget import ReportLength
from signoff.config.durations import parse_duration
from signoff.config.project import Expect
from signoff.config.user import SandboxKind
from signoff.config.utf8 import read_text, require_utf8
from signoff.errors import SignoffError

F = TypeVar("F", bound=Callable[..., object])
MAX_INPUT_BYTES = 4 * MAX_TASK_BYTES + 4  # as UTF-32; the exact limit is applied to the text


def text(name: str, metavar: str = "TEXT", **settings: Any) -> Callable[[F], F]:
    """An option that takes the user's own words, or a command. They must be UTF-8."""

    def checked(value: str) -> str:
        return require_utf8(value, f"`{name}`")

    return click.option(name, metavar=metavar, type=checked, **settings)


def ids(sql: str) -> Callable[[object, object, str], list[str]]:
    """For a shell's completion, from the store."""

    def complete(_context: object, _parameter: object, start: str) -> list[str]:
        from signoff.config.home import find_home
        from signoff.store.owner import open_store

        with (
            suppress(SignoffError, OSError),
            open_store(find_home()) as store,
            store.reading() as tx,
        ):
            return [row["id"] for row in tx.rows(sql) if row["id"].startswith(start)]
        return []

    return complete


JOBS = ids("SELECT id FROM jobs ORDER BY created_at DESC LIMIT 100")
GOALS = ids("SELECT name AS id FROM goals ORDER BY created_at DESC LIMIT 100")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
detach = click.option("--detach", is_flag=True, help="Print the record at once, and do not wait.")
job = click.argument("job", shell_complete=JOBS)
goal = click.argument("goal", shell_complete=GOALS)
PLACE = [
    click.option("--base", default="HEAD", metavar="REF", help="The commit to start from."),
    click.option("--sandbox", type=click.Choice(get_args(SandboxKind)), help="How to isolate it."),
]
CHECKS = [
    text("--test", metavar="COMMAND", help="A shell command that runs the tests."),
    click.option("--check", metavar="NAME", help="A check from signoff.toml."),
]
expect = click.option(
    "--expect", type=click.Choice(get_args(Expect)), help="A change that no test can witness."
)
accept = text("--accept", multiple=True, help="What must be true at the end.")
JUDGING = [*CHECKS, expect]
WHO = [
    click.option("--agent", metavar="NAME", help="An agent from your config.toml."),
    click.option("--role", metavar="NAME", help="A role, which names an agent and a model."),
    click.option("--model", metavar="NAME", help="The model, in place of the agent's own."),
    click.option("--reasoning", metavar="LEVEL", help="Its reasoning effort, such as low or high."),
    click.option("--on-behalf-of", metavar="NAME", help="For an agent that has an owner."),
]
AGENT = [
    *WHO,
    click.option("--max-usd", type=float, metavar="X", help="The most that the job may spend."),
    text("--evidence", multiple=True, help="A fact that is already known."),
    click.option("--report", type=click.Choice(get_args(ReportLength)), help="How much to say."),
]


def together(*groups: Sequence[Callable[[F], F]]) -> Callable[[F], F]:
    options = [option for group in groups for option in group]
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def duration(name: str, default: str | None, description: str) -> Callable[[F], F]:
    return click.option(
        name,
        default=default,
        show_default=True,
        metavar="DURATION",
        callback=lambda _context, _option, value: None if value is None else parse_duration(value),
        help=description,
    )


STARTING = [
    *AGENT,
    *PLACE,
    click.option("--include-dirty", is_flag=True, help="Start from your uncommitted edits."),
    click.option(
        "--goal",
        metavar="NAME",
        shell_complete=GOALS,
        help="Work on this goal's branch, within its budget.",
    ),
    duration("--timeout", "30m", "How long an agent may work."),
    detach,
]
IMPLEMENTING = [
    *JUDGING,
    accept,
    text("--subject", help="The commit's subject."),
    click.option("--repair-rounds", type=int, metavar="N", help="More goes after failed evidence."),
]


def text_or_stdin(value: str) -> str:
    """An argument's text, or that of standard input if the argument is `-`."""
    if value != "-":
        return require_utf8(value, "The argument")
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise SignoffError(
            "task-too-large",
            "Standard input is over the limit of 1 MB. Put the long part in a file, and name it.",
        )
    return read_text(data, "<stdin>")
