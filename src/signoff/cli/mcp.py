import threading
from pathlib import Path

import click

from signoff.cli.output import say
from signoff.config.home import find_home
from signoff.setup.doctor import changes, examine


@click.command("mcp")
def command() -> None:
    """Serve Signoff's tools to a coordinating agent, over standard input and output.

    \b
    Example:
      signoff connect claude
    """
    from signoff.mcp.server import server  # late: the SDK takes a second to import

    threading.Thread(target=_watch_health, daemon=True).start()
    server.run()


def _watch_health() -> None:
    for finding in changes(lambda: examine(find_home(), Path.cwd())):
        say(f"{finding.status} {finding.subject}: {finding.message}", err=True)
