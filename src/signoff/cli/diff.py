import base64
import sys

import click

from signoff.api import Signoff
from signoff.app import reports
from signoff.cli import options
from signoff.cli.output import print_json, say
from signoff.config.home import find_home


@click.command("diff")
@options.job_or_goal
@click.option("--exam", is_flag=True, help="Print the examiner's tests in place of the work.")
@options.as_json
def command(what: str, exam: bool, as_json: bool) -> None:
    """Print a job's work as a patch, whatever its verdict.

    For a goal, it is all of the work that has landed and that its target does not have.

    \b
    Example:
      signoff diff 4k7tq2mz | git apply --stat
    """
    goal = reports.goal_named(find_home(), what)
    if goal and exam:
        raise click.UsageError(f"Only a job has an exam. `signoff show {goal}` names its jobs.")
    patch = reports.patch(find_home(), goal) if goal else Signoff().diff(what, exam=exam)
    if as_json:
        text = patch.decode(errors="replace")
        exact = None if text.encode() == patch else base64.b64encode(patch).decode()
        print_json({"patch": text, "base64": exact})
    elif sys.stdout.isatty():
        say(patch.decode(errors="replace"), nl=False)
    else:
        click.echo(patch, nl=False)
