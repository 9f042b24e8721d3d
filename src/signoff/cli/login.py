import click

from signoff.cli import options
from signoff.cli.output import print_json, say
from signoff.config.home import find_home
from signoff.doctor.login import log_in


@click.command("login", context_settings={"ignore_unknown_options": True})
@click.argument("agent")
@click.argument("vendor_options", nargs=-1, type=click.UNPROCESSED)
@options.as_json
def command(agent: str, vendor_options: tuple[str, ...], as_json: bool) -> int:
    """Log AGENT in to your subscription.

    It runs the vendor's own login in a private home, so the login that you use yourself is not
    touched. Open the link that it prints. In Gemini CLI, type /quit once you are in.

    Other options after AGENT go to that login.

    \b
    Example:
      signoff login codex
      signoff login codex --device-auth
    """
    if agent.startswith("-"):
        raise click.UsageError(f"Name the agent before `{agent}`.")
    home = find_home()
    in_use = log_in(home, agent, vendor_options)
    if as_json:
        print_json({"agent": agent, "subscription": in_use})
    elif in_use:
        say(f"`{agent}` is logged in, and works on your subscription.")
    else:
        say(f"`{agent}` is logged in. To use that, give it `subscription = true` in {home.config}.")
    return 0
