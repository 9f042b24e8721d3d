from pathlib import Path

import click

from signoff.cli import options
from signoff.cli.doctor import show
from signoff.cli.output import print_json, remark, say
from signoff.config.home import find_home
from signoff.doctor.init import initialise


@click.command("init")
@click.option("--force", is_flag=True, help="Replace an existing signoff.toml.")
@options.as_json
def command(force: bool, as_json: bool) -> int:
    """Set this repository up.

    It finds your agents, test command and sandbox, writes signoff.toml and tries the check. If you
    have no config.toml, it writes that too. It asks nothing.

    \b
    Example:
      signoff init
    """
    outcome = initialise(find_home(), Path(), remark, force=force)
    if as_json:
        print_json(outcome)
        return 0
    for path in outcome.written:
        say(f"{'wrote':8}{path}")
    show(outcome.findings)
    if outcome.advice:
        say(f"\n{outcome.advice}")
    say(f"\nNext:\n  {outcome.next}")
    return 0
