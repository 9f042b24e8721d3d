import click

from signoff.cli import options
from signoff.cli.output import print_json, say
from signoff.mcp.connect import CLIENTS, connect


@click.command("connect")
@click.argument("client", type=click.Choice(list(CLIENTS)))
@options.as_json
def command(client: str, as_json: bool) -> None:
    """Register `signoff mcp` with CLIENT, for all of your projects.

    The rest of that client's config is kept.

    \b
    Example:
      signoff connect claude
    """
    path = connect(client)
    if as_json:
        print_json({"client": client, "path": str(path)})
    else:
        say(f"Signoff is registered in {path}. Restart {client} to load it.")
