from typing import Any

import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.render import see_through


@click.command("run")
@click.argument("task")
@options.together(options.AGENT)
@options.together(options.JUDGING)
@click.option(
    "--accept", multiple=True, metavar="TEXT", help="Something that must be true at the end."
)
@click.option("--subject", metavar="TEXT", help="The commit's subject.")
@click.option("--include-dirty", is_flag=True, help="Start from your uncommitted edits.")
@click.option("--repair-rounds", type=int, metavar="N", help="More goes after failed evidence.")
@options.duration("--timeout", "30m", "How long the agent may work.")
@options.detach
@options.as_json
def command(task: str, detach: bool, as_json: bool, **request: Any) -> int:
    """Give TASK to an agent, and judge its work.

    A TASK of - is read from standard input. Accepted work lands on the branch signoff/JOB.

    \b
    Example:
      signoff run "Fix the off-by-one in pager.py" --test "python -m pytest -q"
    """
    signoff = Signoff()
    job = signoff.start(options.text_or_stdin(task), **request)
    return see_through(signoff, job, as_json=as_json, detach=detach)
