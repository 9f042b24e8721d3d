from typing import Any, BinaryIO

import click

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through
from signoff.config.batch import read_batch
from signoff.config.toml import MAX_BYTES, Source


@click.command("batch")
@click.argument("file", type=click.File("rb"))
@click.option("--union", is_flag=True, help="Combine the accepted jobs, and judge that too.")
@click.option("--parallel", default=4, metavar="N", help="The most jobs to run at once.")
@options.of_a_job(Place.RUN)
@options.detach
@options.as_json
def command(file: BinaryIO, detach: bool, as_json: bool, **request: Any) -> int:
    """Run the jobs that FILE lists.

    FILE is TOML with a [[jobs]] table for each, or JSON. Options apply to every job that does not
    choose for itself. One job's failure stops no other.

    \b
    Example:
      signoff batch export.toml --union
    """
    signoff = Signoff()
    job = signoff.batch(read_batch(Source(file.name, file.read(MAX_BYTES + 1))), **request)
    return see_through(signoff, job, as_json=as_json, detach=detach)
