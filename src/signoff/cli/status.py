import click

from signoff.app.status import status_of, with_reviews
from signoff.cli import options
from signoff.cli.cards import print_status, status_line
from signoff.cli.output import print_json, say
from signoff.config.home import find_home


@click.command("status")
@click.argument("goal", required=False, shell_complete=options.GOALS)
@click.option("--line", is_flag=True, help="One short line, for a prompt or a status bar.")
@options.as_json
def command(goal: str | None, line: bool, as_json: bool) -> None:
    """Show what needs you, most urgent first, and then each unfinished goal.

    \b
    Example:
      signoff status --line
    """
    home = find_home()
    status = status_of(home, goal) if goal else with_reviews(home, status_of(home))
    if as_json:
        print_json({"line": status_line(status)} if line else status)
    elif line:
        say(status_line(status))
    else:
        print_status(status)
