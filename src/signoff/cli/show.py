import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.render import print_job


@click.command("show")
@options.job
@options.as_json
def command(job: str, as_json: bool) -> None:
    """Show a job's verdict, reasons and witnesses.

    \b
    Example:
      signoff show 4k7tq2mz --json
    """
    print_job(Signoff().show(job), as_json=as_json)
