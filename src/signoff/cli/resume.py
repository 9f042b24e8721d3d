import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import see_through


@click.command("resume")
@options.job
@options.text("--message", default="", help="More to tell the agent.")
@options.detach
@options.as_json
def command(job: str, message: str, detach: bool, as_json: bool) -> int:
    """Carry a job on from its edits, and judge it again.

    This sends work in review back, gated or not, and answers an agent that has asked a question.

    \b
    Example:
      signoff resume 4k7tq2mz --message "Also cover the empty list"
    """
    signoff = Signoff()
    resumed = signoff.resume(job, message=options.text_or_stdin(message) or None)
    return see_through(signoff, resumed, as_json=as_json, detach=detach)
