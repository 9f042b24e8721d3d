from typing import Any

import click

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through


@click.command("split")
@click.argument("objective")
@options.of_a_job(Place.SCOUT)
@options.detach
@options.as_json
def command(objective: str, detach: bool, as_json: bool, **request: Any) -> int:
    """Have an agent split OBJECTIVE into subtasks, each with its criteria.

    It starts none of them. What it prints is a file for `signoff todo add --from` or, if no
    subtask comes after another, for `signoff batch`.

    \b
    Example:
      signoff split "Add CSV and JSON export" > export.toml
    """
    signoff = Signoff()
    job = signoff.split(options.text_or_stdin(objective), **request)
    return see_through(signoff, job, as_json=as_json, detach=detach)
