import signal
import threading

import click

from signoff.cli import options
from signoff.cli.output import answer, start_logging
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.doctor.health import watch_health
from signoff.doctor.install import install_service
from signoff.service.threads import log


@click.command("serve")
@click.option("--install", is_flag=True, help="Write a systemd or launchd file that runs it.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The dashboard's.  [default: the last one, or a free one]",
)
@options.as_json
def command(install: bool, port: int, as_json: bool) -> None:
    """Work every active goal and watch, send messages and serve the dashboard.

    Jobs outlive it, and it may be stopped or killed at any time.

    \b
    Example:
      signoff serve --install
    """
    home = find_home()
    load_user_config(home)
    if install:
        path, steps = install_service(home, port)
        answer({"path": str(path), "next": steps}, as_json, f"Wrote {path}.", *steps)
        return
    from signoff.service.serve import Server  # late: `signoff --help` loads every command
    from signoff.web.server import start

    link, stop_web = start(home, port)
    server = Server(home)
    start_logging()
    for number in (signal.SIGTERM, signal.SIGINT):
        # In a thread, since a handler that takes a lock may have interrupted its holder.
        signal.signal(number, lambda *_: threading.Thread(target=server.stop).start())
    watch_health(home)
    log.info("Serving. The dashboard is at %s", link)
    server.run()
    stop_web()
    answer({"stopped": True}, as_json, "Stopped. Running jobs go on.")
