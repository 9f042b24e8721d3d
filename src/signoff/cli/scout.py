from typing import Any

import click

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through


@click.command("scout")
@click.argument("question")
@options.of_a_job(Place.SCOUT)
@options.detach
@options.as_json
def command(question: str, detach: bool, as_json: bool, **request: Any) -> int:
    """Have an agent answer QUESTION from the code.

    It reads a snapshot. Each finding comes with the lines that it cites.

    \b
    Example:
      signoff scout "Where are prices rounded?"
    """
    signoff = Signoff()
    job = signoff.scout(options.text_or_stdin(question), **request)
    return see_through(signoff, job, as_json=as_json, detach=detach)
