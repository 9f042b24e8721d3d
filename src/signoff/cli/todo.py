import sys
import time
from datetime import UTC, datetime
from typing import Any

import click

from signoff.admission.options import Place
from signoff.app import todos
from signoff.cli import options
from signoff.cli.output import answer, remark
from signoff.config.batch import read_batch
from signoff.config.durations import parse_duration
from signoff.config.home import find_home
from signoff.config.toml import MAX_BYTES, Source
from signoff.errors import SignoffError
from signoff.words import few

todo = click.argument("todo", shell_complete=options.ids("todo"))
lease = click.option("--lease", required=True, metavar="LEASE", help="From the claim.")
ttl = options.duration("--ttl", "30m", "How long the lease lasts.")
after = click.option("--after", multiple=True, metavar="TODO", help="One that must close first.")
scope = click.option("--scope", "scopes", multiple=True, metavar="PATH", help="Where it writes.")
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
@scope
@click.option("--from", "plan", metavar="FILE|JOB", help="In place of TEXT: a plan, or a split.")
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
    plan: str | None,
    not_before: str | None,
    watch: str | None,
    every: float,
    as_json: bool,
    **job_options: Any,
) -> None:
    """Add a todo to GOAL, and print its id.

    The options of its job go over those of the goal. `--from` adds all of a plan's steps or none,
    and leaves out those that the goal already has.

    \b
    Example:
      signoff todo add export "Add CSV export" --scope src/export --after t1
      signoff todo add export --from plan.toml
    """
    if (text is None) == (plan is None):
        raise SignoffError("usage", "Give either the todo's text, or `--from` a plan.")
    home = find_home()
    waits: dict[str, Any] = {
        "after": after,
        "not_before": _time(not_before) if not_before else None,
        "monitor": todos.Monitor(watch, every) if watch else None,
    }
    if plan is None:
        text = options.text_or_stdin(text or "")
        one = todos.add(home, goal, text, job_options, priority=priority, scopes=scopes, **waits)
        answer(one, as_json, one["id"])
        return
    if scopes:
        raise SignoffError("usage", "Each step has its own `files`. Leave `--scope` out.")
    from signoff.app import plans  # late: most todos come from no plan

    if plan == "-":
        listed = read_batch(Source("<stdin>", sys.stdin.buffer.read(MAX_BYTES + 1)))
    else:
        listed = plans.listed_in(home, plan)
    steps = plans.steps_of(home, goal, listed, job_options, priority)
    added = todos.add_plan(home, goal, steps, **waits)
    old = [each["id"] for each in added if not each["new"]]
    if old:
        remark(f"Already in the goal, and not added again: {', '.join(few(old, 10))}.")
    answer(added, as_json, *(each["id"] for each in added))


@command.command()
@todo
@click.argument("text", required=False)
@click.option("--priority", type=PRIORITY, help="0 is the most urgent.")
@after
@scope
@options.of_a_job(Place.TODO)
@options.as_json
def edit(
    todo: str,
    text: str | None,
    priority: int | None,
    after: tuple[str, ...],
    scopes: tuple[str, ...],
    as_json: bool,
    **job_options: Any,
) -> None:
    """Change a todo's text, priority or options, or make it wait for more.

    What you give replaces what it had, and `--after` adds to it.

    \b
    Example:
      signoff todo edit t3 "Add CSV export, with a header row" --priority 0
    """
    text = text and options.text_or_stdin(text)
    view = todos.edit(
        find_home(), todo, text, job_options, priority=priority, after=after, scopes=scopes
    )
    _print(view, as_json)
    if view["state"] in ("failed", "dropped"):
        remark(f"To have it worked: signoff todo retry {view['id']}")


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
