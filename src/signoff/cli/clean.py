import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.render import print_removals


@click.command("clean")
@options.job
@click.option("--force", is_flag=True, help="Remove work that is on none of your branches.")
@options.as_json
def command(job: str, force: bool, as_json: bool) -> None:
    """Remove a job's work and its branch, once you have merged it.

    A cherry-pick or a squash counts too. The record and the log stay.
    Of a job that was rejected for a secret, the log and every copy of the secret go too.

    \b
    Example:
      signoff clean 4k7tq2mz
    """
    print_removals(Signoff().clean(job, force=force), "Removed", as_json=as_json)
