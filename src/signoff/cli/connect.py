import click

from signoff.cli import options
from signoff.cli.output import answer
from signoff.mcp.connect import CLIENTS, connect
from signoff.mcp.stop_hook import install_stop_hook


@click.command("connect")
@click.argument("client", type=click.Choice(list(CLIENTS)))
@click.option("--stop-hook", is_flag=True, help="Also judge Claude's work as it ends each turn.")
@options.as_json
def command(client: str, stop_hook: bool, as_json: bool) -> None:
    """Register `signoff mcp` with CLIENT, for all of your projects.

    The rest of that client's config is kept.

    \b
    Example:
      signoff connect claude --stop-hook
    """
    if stop_hook and client != "claude":
        raise click.UsageError("Only claude has a stop hook. Leave out --stop-hook.")
    done = {"client": client, "path": str(connect(client))}
    lines = [f"Signoff is registered in {done['path']}. Restart {client} to load it."]
    if stop_hook:
        done["stop_hook"] = str(install_stop_hook())
        lines.append(f"The stop hook is in {done['stop_hook']}.")
    answer(done, as_json, *lines)
