import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.decided import print_decided
from signoff.cli.follow import interruptible, progress


@click.command("approve")
@options.job
@options.text("--note", default="", help="Kept with the decision.")
@click.option("--snapshot", metavar="ID", help="Refuse any work but this, from the record.")
@options.detach
@options.as_json
def command(job: str, note: str, snapshot: str | None, detach: bool, as_json: bool) -> int:
    """Approve work that is in review. Its verdict stays as it is.

    A goal's work then lands, and this exits 1 if it cannot. Other work can now be merged.

    \b
    Example:
      signoff approve 4k7tq2mz --note "I tried it by hand"
    """
    signoff = Signoff()
    decided = signoff.approve(job, note=options.text_or_stdin(note), snapshot=snapshot)
    record = signoff.show(str(decided.job))
    if decided.has_started and not detach:
        with interruptible(signoff, record), progress() as watch:
            record = signoff.wait(record.id, watch=watch)
        decided = decided.after_landing(record)
    print_decided(decided, record, as_json=as_json)
    return 1 if decided.waits else 0
