"""What limits new jobs on this machine."""

import shutil

from msgspec import Struct

from signoff.agents.drivers import concurrency
from signoff.config.home import Home
from signoff.config.user import AgentConfig, UserConfig
from signoff.errors import Unavailable


class Limit(Struct, frozen=True):
    scope: str
    size: int | None
    setting: str


def machine_limit(home: Home, config: UserConfig, lane: str | None = None) -> Limit:
    kind = "answers" if lane == "reply" else "jobs"
    size = config.limits.max_answers if lane == "reply" else config.limits.max_jobs
    return Limit(f"{kind}:{home.machine}", size, f"`limits.max_{kind}`")


def agent_limit(name: str, agent: AgentConfig) -> Limit:
    """This may ask a local server, so it is never called in a transaction."""
    return Limit(f"agent:{name}", concurrency(agent), f"`agents.{name}.max_concurrent`")


def free_megabytes(home: Home) -> tuple[int, int]:
    """Of memory, and of disk."""
    import psutil

    return psutil.virtual_memory().available >> 20, shutil.disk_usage(home.state).free >> 20


def require_headroom(home: Home, config: UserConfig) -> None:
    if (disk := config.limits.min_free_disk_mb) is None:
        disk = min(256, shutil.disk_usage(home.state).total // 100 >> 20)
    least = config.limits.min_free_memory_mb, disk
    for what, free, wanted in zip(("memory", "disk"), free_megabytes(home), least, strict=True):
        if free < wanted:
            raise Unavailable(
                f"low-{what}",
                f"Only {free:,} MB of {what} is free, and `limits.min_free_{what}_mb` asks for "
                f"{wanted:,}. Try again when a job has ended or you have freed some"
                f"{' (`signoff sweep`)' * (what == 'disk')}.",
            )
