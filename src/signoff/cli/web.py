import signal
import threading
from contextlib import suppress

import click

from signoff.cli import options
from signoff.cli.output import answer, remark
from signoff.config.home import find_home
from signoff.web.access import link_to, renew_token, running_ports


@click.command("web")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="[default: the last one, or a free one]",
)
@click.option("--new-token", is_flag=True, help="Make a new link. Every earlier one stops working.")
@options.as_json
def command(port: int, new_token: bool, as_json: bool) -> None:
    """Print the dashboard's link, and serve it until stopped if nothing else does.

    \b
    Example:
      signoff web --port 7420
    """
    home = find_home()
    if new_token:
        renew_token(home)
    running = [each for each in running_ports(home) if port in (0, each)]
    if running:
        link = link_to(home, running[0])
        answer({"link": link}, as_json, link)
        remark("That dashboard is already running.")
        return
    from signoff.web.server import start  # late: `signoff --help` loads every command

    link, stop = start(home, port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        answer({"link": link}, as_json, link)
        remark("Whoever has this link can approve and merge work. Ctrl-C stops it; jobs go on.")
        threading.Event().wait()
    stop()
