import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import progress
from signoff.cli.output import one_line, print_fields, print_json, say
from signoff.cli.render import print_verdict
from signoff.jobs.account import account_of


@click.command("merge")
@options.job_or_goal
@options.as_json
def command(what: str, as_json: bool) -> None:
    """Merge a job's or a goal's work into the branch that you are on.

    It takes proven or approved work, and judges it merged with your branch first. If it declines,
    it exits 1 and has changed nothing. Your uncommitted edits stay as they are.

    \b
    Example:
      signoff merge 4k7tq2mz
    """
    with progress() as show:
        merged = Signoff().merge(what, watch=show)
    if as_json:
        print_json(merged)
        return
    check = merged.check
    if check:
        say(f"Together with {merged.into}, the work is:")
        print_verdict(check, str(check.verdict), check.reasons, account_of(check).lines)
    done = "already has that work" if merged.already_merged else f"is now at {merged.commit[:12]}"
    say(one_line(f"{'' if merged.already_merged else 'Merged. '}{merged.into} {done}."))
    print_fields([("Removed", merged.removed), ("Warning", merged.warnings)])
