from typing import Any

import click

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through


@click.command("run")
@click.argument("task")
@options.of_a_job(Place.RUN)
@click.option("--attempts", default=1, metavar="N", help="Keep the best of N, on `--agent A,B`.")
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
