import base64
import sys

import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.output import print_json, say


@click.command("diff")
@options.job
@click.option("--exam", is_flag=True, help="Print the examiner's tests in place of the work.")
@options.as_json
def command(job: str, exam: bool, as_json: bool) -> None:
    """Print a job's work as a patch, whatever its verdict.

    \b
    Example:
      signoff diff 4k7tq2mz | git apply --stat
    """
    patch = Signoff().diff(job, exam=exam)
    if as_json:
        text = patch.decode(errors="replace")
        exact = None if text.encode() == patch else base64.b64encode(patch).decode()
        print_json({"patch": text, "base64": exact})
    elif sys.stdout.isatty():
        say(patch.decode(errors="replace"), nl=False)
    else:
        click.echo(patch, nl=False)
