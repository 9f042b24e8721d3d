from pathlib import Path

import click

from signoff.app.jobs import scorecards
from signoff.cli import options
from signoff.cli.output import answer, one_line
from signoff.config.durations import format_duration
from signoff.config.home import find_home
from signoff.git.repo import find_repo
from signoff.jobs.clones import ids_of
from signoff.jobs.stats import Scorecard

HEADINGS = (
    *("Agent", "Model", "Proven", "95% range", "Rounds", "False claims", "Approved", "Merged"),
    *("Cost/proven", "Time/proven"),
)


@click.command("stats")
@options.as_json
def command(as_json: bool) -> None:
    """Show which agent and model to trust on this repository, the surest first.

    \b
    Example:
      signoff stats --json
    """
    repo = find_repo(Path())
    found = scorecards(find_home(), ids_of(repo))
    rows = [HEADINGS, *map(_cells, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    answer(found, as_json, *table if found else ["No agent has finished a job here yet."])


def _cells(each: Scorecard) -> tuple[str, ...]:
    rate = each.false_claim_rate
    usd = each.usd_per_proven
    seconds = each.seconds_per_proven
    return (
        one_line(each.agent),
        one_line(each.model or "-"),
        f"{each.proven_rate:.0%} ({each.proven} of {each.jobs})",
        "{:.0%} to {:.0%}".format(*each.proven_range),
        f"{each.rounds} ({each.rejected_rounds} rejected)",
        "-" if rate is None else f"{rate:.0%} ({each.false_claims} of {each.claims})",
        f"{each.approved} of {each.reviews}" if each.reviews else "-",
        f"{each.merged} of {each.jobs}",
        "-" if usd is None else f"${usd:.2f} ({each.priced_jobs} priced)",
        "-" if seconds is None else format_duration(seconds),
    )
