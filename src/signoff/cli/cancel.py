import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.render import print_job


@click.command("cancel")
@options.job
@options.as_json
def command(job: str, as_json: bool) -> None:
    """Stop a job. Its edits are kept.

    \b
    Example:
      signoff cancel 4k7tq2mz
    """
    print_job(Signoff().cancel(job), as_json=as_json)
