import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.output import one_line, print_json, say


@click.command("apply")
@options.job
@click.option("--force", is_flag=True, help="Apply work that was not accepted.")
@options.as_json
def command(job: str, force: bool, as_json: bool) -> None:
    """Write a job's work into your working tree.

    It commits nothing, and refuses to touch a file that has uncommitted edits.

    \b
    Example:
      signoff apply 4k7tq2mz
    """
    paths = Signoff().apply(job, force=force)
    if as_json:
        print_json({"applied": paths})
    else:
        say("\n  ".join(["Applied, and not committed:", *map(one_line, paths)]))
