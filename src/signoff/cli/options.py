"""Options that several commands share, so that they read the same everywhere."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import click

from signoff.admission.options import MAX_TASK_BYTES, Option, Place, offered
from signoff.config.durations import format_duration, parse_duration
from signoff.config.utf8 import read_text, require_utf8
from signoff.errors import SignoffError

F = TypeVar("F", bound=Callable[..., object])
# Room for the longest task even in UTF-32. The exact limit is applied later, to the decoded text.
MAX_INPUT_BYTES = 4 * MAX_TASK_BYTES + 4


def text(name: str, metavar: str = "TEXT", **settings: Any) -> Callable[[F], F]:
    """An option that takes the user's own words, or a command. They must be UTF-8."""

    def checked(value: str) -> str:
        return require_utf8(value, f"`{name}`")

    return click.option(name, metavar=metavar, type=checked, **settings)


def ids(*kinds: str) -> Callable[[object, object, str], list[str]]:
    """A function for shell completion that offers stored ids of these kinds, such as "job"."""

    def complete(_context: object, _parameter: object, start: str) -> list[str]:
        from signoff.app.completion import ids_starting_with  # late: only a shell asks
        from signoff.config.home import find_home

        with suppress(SignoffError, OSError):
            return [each for kind in kinds for each in ids_starting_with(find_home(), kind, start)]
        return []

    return complete


JOBS = ids("job")
GOALS = ids("goal")
JOBS_AND_GOALS = ids("job", "goal")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
detach = click.option("--detach", is_flag=True, help="Print the record at once, and do not wait.")
job = click.argument("job", shell_complete=JOBS)
job_or_goal = click.argument("what", metavar="JOB|GOAL", shell_complete=JOBS_AND_GOALS)
goal = click.argument("goal", shell_complete=GOALS)


def together(*groups: Sequence[Callable[[F], F]]) -> Callable[[F], F]:
    """One decorator that adds all of these options, listed in `--help` in this order."""
    options = [option for group in groups for option in group]

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def duration(name: str, default: str | None, description: str) -> Callable[[F], F]:
    """An option that is written like `10m`, and reaches the command in seconds."""
    return click.option(
        name,
        default=default,
        show_default=True,
        metavar="DURATION",
        callback=lambda _context, _option, value: None if value is None else parse_duration(value),
        help=description,
    )


def of_a_job(place: Place) -> Callable[[F], F]:
    """Add a flag for each option that a job has in `place`.

    A flag that is not given reaches the command as None or (), so that a goal's value can apply.
    """
    return together([_flag(name, option) for name, option in offered(place).items()])


def _flag(name: str, option: Option) -> Callable[[F], F]:
    flag = "--" + name.replace("_", "-")
    if option.is_duration:
        default = f"  [default: {format_duration(option.default)}]" if option.default else ""
        return duration(flag, None, option.help + default)
    if option.type is bool:
        return click.option(flag, is_flag=True, default=None, help=option.help)
    if option.choices:
        return click.option(flag, type=click.Choice(option.choices), help=option.help)
    if option.metavar in ("TEXT", "COMMAND"):
        return text(flag, option.metavar, multiple=option.is_list, help=option.help)
    return click.option(
        flag,
        type=str if option.is_list else option.plain_type,
        multiple=option.is_list,
        metavar=option.metavar,
        shell_complete=GOALS if name == "goal" else None,
        help=option.help,
    )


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
