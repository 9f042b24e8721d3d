import click

from signoff.app.pulls import publish
from signoff.cli import options
from signoff.cli.output import answer
from signoff.config.home import find_home


@click.command("pr")
@options.job_or_goal
@click.option("--channel", metavar="NAME", help="The forge.  [default: the one that origin is on]")
@click.option(
    "--base", metavar="BRANCH", help="To merge into.  [default: a goal's target, or origin's]"
)
@options.as_json
def command(what: str, channel: str | None, base: str | None, as_json: bool) -> None:
    """Push a job's or a goal's branch, and open one pull request with its evidence.

    Work that needs review opens as a draft. Running it again updates the same pull request.

    \b
    Example:
      signoff pr 4k7tq2mz
    """
    pull = publish(find_home(), what, channel, base)
    answer(pull, as_json, f"{pull.url} ({'draft' if pull.is_draft else pull.state})")
