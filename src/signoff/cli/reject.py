import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.decided import print_decided


@click.command("reject")
@options.job
@options.text("--note", default="", help="Kept with the decision. In a goal, its agent reads it.")
@options.as_json
def command(job: str, note: str, as_json: bool) -> None:
    """Reject work that is in review. Its verdict stays as it is.

    In a goal, a note sends the work back to its agent, and without one its todo waits for you to
    retry or drop it. To send other work back, use `signoff resume --message`.

    \b
    Example:
      signoff reject 4k7tq2mz --note "We no longer want this"
    """
    signoff = Signoff()
    decided = signoff.reject(job, note=options.text_or_stdin(note))
    print_decided(decided, signoff.show(str(decided.job)), as_json=as_json)
