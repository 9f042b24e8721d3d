import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through


@click.command("resume")
@options.job
@options.text("--message", default="", help="More to tell the agent.")
@click.option("--update", is_flag=True, help="First merge in the commit that you have checked out.")
@options.detach
@options.as_json
def command(job: str, message: str, update: bool, detach: bool, as_json: bool) -> int:
    """Carry a job on from its edits, and judge it again.

    This sends work in review back, gated or not, and answers an agent that has asked a question.
    After `merge` has declined the job, it first brings the work up to date.

    \b
    Example:
      signoff resume 4k7tq2mz --message "Also cover the empty list"
    """
    signoff = Signoff()
    resumed = signoff.resume(job, message=options.text_or_stdin(message) or None, update=update)
    return see_through(signoff, resumed, as_json=as_json, detach=detach)
