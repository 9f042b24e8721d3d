import json

import click

from signoff.app.should_run import decision_for
from signoff.cli import options
from signoff.config.home import find_home


@click.command("should-run")
@options.goal
@options.as_json
def command(goal: str, as_json: bool) -> int:
    """Say whether GOAL should take a turn now: exit 0 for yes, 1 for no.

    It changes nothing, and always prints one line of JSON.

    \b
    Example:
      while signoff should-run export; do ./one-turn.sh; done
    """
    decision = decision_for(find_home(), goal)
    click.echo(json.dumps(decision))
    return 0 if decision["run"] else 1
