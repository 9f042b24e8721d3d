"""Opening a pull request because a person asks for one."""

from signoff.app.session import up_to_date_store
from signoff.channels.sources import Pull
from signoff.config.home import Home
from signoff.service.publish import publish_by_hand


def publish(home: Home, job_or_goal: str, channel: str | None, base: str | None) -> Pull:
    """Push a job's or a goal's branch, and open or update its pull request into `base`."""
    with up_to_date_store(home) as store:
        return publish_by_hand(home, store, job_or_goal, channel, base)
