import click

from signoff.config.home import find_home
from signoff.doctor.health import watch_health


@click.command("mcp")
def command() -> None:
    """Serve Signoff's tools to a coordinating agent, over standard input and output.

    \b
    Example:
      signoff connect claude     # has Claude Code run `signoff mcp`
    """
    from signoff.mcp.server import server  # late: the SDK takes a second to import

    watch_health(find_home())
    server.run()
