import time
from datetime import UTC, datetime
from typing import Any

import click

from signoff.admission.options import Place
from signoff.app import todos
from signoff.cli import options
from signoff.cli.output import answer
from signoff.config.durations import parse_duration
from signoff.config.home import find_home
from signoff.errors import SignoffError

todo = click.argument("todo", shell_complete=options.ids("todo"))
lease = click.option("--lease", required=True, metavar="LEASE", help="From the claim.")
ttl = options.duration("--ttl", "30m", "How long the lease lasts.")
after = click.option("--after", multiple=True, metavar="TODO", help="One that must close first.")
PRIORITY = click.IntRange(0, 4)


@click.group("todo")
def command() -> None:
    """A goal's steps.

    \b
    Example:
      signoff todo add export "Add CSV export" --scope src/export
      signoff todo claim export --json
      signoff todo done t1 --lease 1
    """


@command.command()
@options.goal
@click.argument("text", required=False)
@click.option("--priority", type=PRIORITY, default=2, help="0 is the most urgent.  [default: 2]")
@after
@click.option("--scope", "scopes", multiple=True, metavar="PATH", help="Where it writes.")
@click.option("--from", "split", metavar="JOB", help="In place of TEXT: a split's subtasks.")
@click.option("--not-before", metavar="WHEN", help="Wait for a time, or for a duration.")
@options.text("--watch", metavar="COMMAND", help="Wait until this command's result changes.")
@options.duration("--every", "30s", "The first wait between runs of --watch.")
@options.of_a_job(Place.TODO)
@options.as_json
def add(
    goal: str,
    text: str | None,
    priority: int,
    after: tuple[str, ...],
    scopes: tuple[str, ...],
    split: str | None,
    not_before: str | None,
    watch: str | None,
    every: float,
    as_json: bool,
    **job_options: Any,
) -> None:
    """Add a todo to GOAL, and print its id.

    The options of its job go over those of the goal.

    \b
    Example:
      signoff todo add export "Add CSV export" --scope src/export --after t1
    """
    if (text is None) == (split is None):
        raise SignoffError("usage", "Give either the todo's text, or `--from` a split.")
    start_time = _time(not_before) if not_before else None
    added = todos.add(
        find_home(),
        goal,
        options.text_or_stdin(text or ""),
        job_options,
        split=split,
        priority=priority,
        after=after,
        scopes=scopes,
        not_before=start_time,
        monitor=todos.Monitor(watch, every) if watch else None,
    )
    answer(added if split else added[0], as_json, *(each["id"] for each in added))


@command.command()
@todo
@click.option("--priority", type=PRIORITY, help="0 is the most urgent.")
@after
@options.as_json
def edit(todo: str, priority: int | None, after: tuple[str, ...], as_json: bool) -> None:
    """Change a todo's priority, or make it wait for more.

    \b
    Example:
      signoff todo edit t3 --priority 0
    """
    _print(todos.edit(find_home(), todo, priority, after), as_json)


@command.command()
@options.goal
@options.text("--turn", metavar="ID", help="Your name for this turn. A repeat is charged once.")
@ttl
@options.as_json
def claim(goal: str, turn: str | None, ttl: float, as_json: bool) -> None:
    """Take the todo that `should-run` names. Exit 4 where that says skip.

    \b
    Example:
      signoff todo claim export --turn monday-1 --json
    """
    taken = todos.claim(find_home(), goal, turn, ttl)
    answer(taken, as_json, f"{taken.id} --lease {taken.lease}", taken.text)


@command.command()
@todo
@lease
@ttl
@options.as_json
def renew(todo: str, lease: str, ttl: float, as_json: bool) -> None:
    """Make a lease last longer.

    \b
    Example:
      signoff todo renew t1 --lease 1 --ttl 1h
    """
    taken = todos.renew(find_home(), todo, lease, ttl)
    answer(taken, as_json, f"{taken.id} is yours until {taken.expires_at}.")


@command.command()
@todo
@lease
@options.text("--evidence", help="What shows it, for `status`.")
@options.as_json
def done(todo: str, lease: str, evidence: str | None, as_json: bool) -> None:
    """Close a todo that you have claimed.

    \b
    Example:
      signoff todo done t1 --lease 1
    """
    _print(todos.done(find_home(), todo, lease, evidence), as_json)


@command.command()
@todo
@lease
@options.as_json
def release(todo: str, lease: str, as_json: bool) -> None:
    """Give a claimed todo back, undone.

    \b
    Example:
      signoff todo release t1 --lease 1
    """
    _print(todos.release(find_home(), todo, lease), as_json)


@command.command()
@todo
@options.as_json
def retry(todo: str, as_json: bool) -> None:
    """Give a failed todo its tries again.

    \b
    Example:
      signoff todo retry t1
    """
    _print(todos.retry(find_home(), todo), as_json)


@command.command()
@todo
@options.as_json
def drop(todo: str, as_json: bool) -> None:
    """Close a todo undone, which releases those that wait for it.

    \b
    Example:
      signoff todo drop t1
    """
    _print(todos.drop(find_home(), todo), as_json)


def _print(view: dict[str, Any], as_json: bool) -> None:
    answer(view, as_json, f"{view['id']} is {view['state']}.")


def _time(when: str) -> float:
    """A date and time, or a duration from now, as seconds since 1970. With no zone, it is UTC."""
    try:
        moment = datetime.fromisoformat(when) if "-" in when[1:] else None
    except ValueError:
        message = (
            f"{when!r} is not a time. Write one like 2030-01-31T09:00Z, or a duration like 2h."
        )
        raise SignoffError("bad-time", message) from None
    if not moment:
        return time.time() + parse_duration(when)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
