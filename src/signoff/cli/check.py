from typing import Any

import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.render import see_through


@click.command("check")
@click.option("--head", metavar="REF", help="The commit to judge, in place of the working tree.")
@options.together(options.PLACE, options.JUDGING)
@click.option("--task", default="", metavar="TEXT", help="What the change is meant to do.")
@options.as_json
def command(task: str, as_json: bool, **request: Any) -> int:
    """Judge a change, with no agent.

    The change is the working tree, untracked files included, against --base.

    \b
    Example:
      signoff check --base main --head my-branch
    """
    signoff = Signoff()
    job = signoff.check(task=options.text_or_stdin(task), **request)
    return see_through(signoff, job, as_json=as_json)
