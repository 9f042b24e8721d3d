import click

from signoff.api import Job, Signoff
from signoff.cli import options
from signoff.cli.follow import progress
from signoff.cli.output import one_line, print_json, say
from signoff.cli.render import print_job


@click.command("apply")
@options.job
@click.option("--force", is_flag=True, help="Apply it whatever the verdict, and judge nothing.")
@options.as_json
def command(job: str, force: bool, as_json: bool) -> None:
    """Write a job's work into your working tree.

    It commits nothing, and refuses to touch a file that has uncommitted edits. If your files
    have changed since the job began, it judges the combination first, and declines if that fails.

    \b
    Example:
      signoff apply 4k7tq2mz
    """
    checks: list[Job] = []  # the check of the combination, as it changes
    with progress() as show:

        def watch(check: Job) -> None:
            checks.append(check)
            show(check)

        paths = Signoff().apply(job, force=force, watch=watch)
    if as_json:
        combination = {"combination": checks[-1]} if checks else {}
        print_json({"applied": paths, **combination})
        return
    if checks:
        say("Your files have changed since the job began. Together with them, its work is:")
        print_job(checks[-1], as_json=False, next_steps=False)
    say("\n  ".join(["Applied, and not committed:", *map(one_line, paths)]))
