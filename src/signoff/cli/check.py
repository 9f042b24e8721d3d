import sys
from contextlib import redirect_stdout
from typing import Any

import click

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through
from signoff.cli.output import print_json
from signoff.jobs.sarif import sarif_of


@click.command("check")
@click.option("--head", metavar="REF", help="The commit to judge, in place of the working tree.")
@options.of_a_job(Place.CHECK)
@click.option("--task", default="", metavar="TEXT", help="What the change is meant to do.")
@click.option("--sarif", is_flag=True, help="Print SARIF; the verdict goes to standard error.")
@options.as_json
def command(task: str, sarif: bool, as_json: bool, **request: Any) -> int:
    """Judge a change, with no agent.

    The change is the working tree, untracked files included, against --base.

    \b
    Example:
      signoff check --base main --head my-branch
    """
    signoff = Signoff()
    job = signoff.check(task=options.text_or_stdin(task), **request)
    with redirect_stdout(sys.stderr if sarif else sys.stdout):
        code = see_through(signoff, job, as_json=as_json)
    if sarif:
        print_json(sarif_of(signoff.show(job.id)))
    return code
