from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from signoff.admission.options import Place
from signoff.app import goals
from signoff.app.status import status_of
from signoff.cli import options
from signoff.cli.cards import print_card, print_details, print_heading, print_status
from signoff.cli.output import answer, print_json, remark
from signoff.config.home import find_home
from signoff.goals.status import Card
from signoff.goals.todos import Todo
from signoff.words import headline

if TYPE_CHECKING:
    from signoff.api import Job

name = click.argument("name", shell_complete=options.GOALS)
COUNT = click.IntRange(1, 10**9)
LIMITS = [
    click.option("--turns", "max_turns", type=COUNT, metavar="N", help="Claims in any one window."),
    options.duration("--window", None, "The window for --turns.  [default: 24h]"),
    click.option("--max-jobs", "jobs", type=int, metavar="N", help="[default: 40]"),
    click.option("--max-usd", "usd", type=float, metavar="X", help="[default: 10]"),
    click.option("--max-hours", "hours", type=float, metavar="H", help="Of work.  [default: 6]"),
    click.option("--stall-after", type=COUNT, metavar="N", help="Idle turns.  [default: 8]"),
]


@click.group("goal")
def command() -> None:
    """Work that runs for days, within a budget.

    \b
    Example:
      signoff goal new export --objective "Export invoices" --max-usd 5
      signoff todo add export "Add CSV export"
      signoff goal run export
    """


@command.command()
@click.argument("name")
@options.text("--objective", default="", help="What it is all for.")
@options.together(LIMITS)
@options.of_a_job(Place.GOAL)
@click.option("--base", metavar="REF", help="The branch that it is for.  [default: this one]")
@click.option("--manual", is_flag=True, help="Your own loop works it, so `serve` does not.")
@options.as_json
def new(
    name: str, objective: str, base: str | None, manual: bool, as_json: bool, **given: Any
) -> None:
    """Make a goal in this repository.

    \b
    Example:
      signoff goal new export --objective "Export invoices" --max-usd 5
    """
    card = goals.create(find_home(), Path.cwd(), name, objective, given, base=base, manual=manual)
    _print(card, as_json)


@command.command("set")
@name
@options.together(LIMITS)
@options.of_a_job(Place.GOAL)
@click.option("--base", metavar="BRANCH", help="The branch that it is for.")
@options.as_json
def change(name: str, base: str | None, as_json: bool, **given: Any) -> None:
    """Change a goal's limits, its target, or how its later jobs run.

    \b
    Example:
      signoff goal set export --max-jobs 60
    """
    _print(goals.change(find_home(), name, given, base=base), as_json)


@command.command()
@name
@click.argument("folder", type=click.Path(path_type=Path), default=".")
@options.as_json
def move(name: str, folder: Path, as_json: bool) -> None:
    """Follow a goal's repository to its new folder, with its other goals and jobs.

    \b
    Example:
      signoff goal move export ~/code/shop
    """
    _print(goals.move(find_home(), name, folder), as_json)


@command.command("list")
@options.as_json
def list_goals(as_json: bool) -> None:
    """List every goal, of every repository.

    \b
    Example:
      signoff goal list
    """
    cards = goals.cards(find_home(), finished=True)
    if as_json:
        print_json(cards)
    elif not cards:
        remark("There are no goals yet. See `signoff goal --help`.")
    else:
        for card in cards:
            print_heading(card)


@command.command()
@name
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Show a goal with its todos, gates and notes.

    \b
    Example:
      signoff goal show export
    """
    card, details = goals.show(find_home(), name)
    if as_json:
        print_json(msgspec.to_builtins(card) | details)
    else:
        print_card(card)
        print_details(details)


@command.command()
@name
@options.as_json
def pause(name: str, as_json: bool) -> None:
    """Start no more turns. Those under way go on.

    \b
    Example:
      signoff goal pause export
    """
    _print(goals.pause(find_home(), name), as_json)


@command.command()
@name
@options.as_json
def resume(name: str, as_json: bool) -> None:
    """Carry on a paused or finished goal.

    \b
    Example:
      signoff goal resume export
    """
    _print(goals.resume(find_home(), name), as_json)


@command.command()
@name
@click.option("--summary", metavar="TEXT", help="A last note.")
@options.as_json
def finish(name: str, summary: str | None, as_json: bool) -> None:
    """End a goal: cancel its jobs and drop its open todos. Its branch stays.

    \b
    Example:
      signoff goal finish export --summary "Both formats are in"
    """
    _print(goals.finish(find_home(), name, summary), as_json)


@command.command()
@name
@click.argument("text")
@options.as_json
def note(name: str, text: str, as_json: bool) -> None:
    """Keep a note on a goal, for whoever carries it on.

    \b
    Example:
      signoff goal note export "Dates are ISO 8601"
    """
    goals.add_note(find_home(), name, options.text_or_stdin(text))
    answer({"goal": name}, as_json, "Noted.")


@command.command()
@name
@options.as_json
def poll(name: str, as_json: bool) -> None:
    """Run a goal's monitors now.

    \b
    Example:
      signoff goal poll export
    """
    _print(goals.poll(find_home(), name), as_json)


@command.command()
@name
@options.as_json
def check(name: str, as_json: bool) -> int:
    """Judge a goal's work merged with its target, as after you have added commits.

    \b
    Example:
      signoff goal check export
    """
    from signoff.api import Signoff
    from signoff.cli.follow import see_through

    job = goals.check(find_home(), name)
    return see_through(Signoff(), Signoff().show(job), as_json=as_json)


@command.command()
@name
@options.as_json
def run(name: str, as_json: bool) -> int:
    """Work a goal until it should skip. Exit 0 if it is then done.

    \b
    Example:
      signoff goal run export
    """
    from signoff.cli.follow import warn

    last_lines: dict[str | None, str] = {}  # by job
    warned: set[str] = set()

    def show_change(todo: Todo) -> None:
        is_running = todo.state == "claimed"
        line = headline(todo.text) if is_running else todo.evidence or ""
        # A job that had ended before we first saw it is no news.
        if last_lines.get(todo.job, "" if is_running else line) != line:
            remark(f"{todo.id}  {todo.job}  {headline(line, 200)}")
        last_lines[todo.job] = line

    def show_start(job: "Job") -> None:
        warn(job, warned)
        if [each.kind for each in job.rounds] == ["take-in"]:
            remark(f"{job.id}  {headline(job.task)}")

    home = find_home()
    is_done = goals.run(home, name, show_start, show_change)
    status = status_of(home, name)
    if as_json:
        print_json(status.goals[0])
    else:
        print_status(status)
    return 0 if is_done else 1


def _print(card: Card, as_json: bool) -> None:
    if as_json:
        print_json(card)
    else:
        print_card(card)
