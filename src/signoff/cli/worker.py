import asyncio

import click

from signoff.admission.launch import require_temporal
from signoff.cli import options
from signoff.cli.output import answer, start_logging
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError


@click.command("worker")
@options.as_json
def command(as_json: bool) -> None:
    """Run a fleet's jobs with this machine's agents, keys and limits.

    SIGTERM or Ctrl-C drains it: it takes no more, and ends when its jobs have.

    \b
    Example:
      signoff worker
    """
    home = find_home()
    config = load_user_config(home)
    if not (config.fleet.temporal and config.fleet.repos):
        raise SignoffError(
            "no-fleet", "A worker needs `temporal` and `repos` under [fleet] in its config.toml."
        )
    require_temporal()
    from signoff.doctor.health import watch_health
    from signoff.service.worker import FleetWorker

    start_logging()
    worker = FleetWorker(home, config)
    watch_health(home)
    asyncio.run(worker.run())
    answer({"drained": True}, as_json, "Drained.")
