"""What limits new jobs on this machine."""

import shutil

from msgspec import Struct

from signoff.agents.drivers import concurrency
from signoff.config.home import Home
from signoff.config.user import AgentConfig, UserConfig
from signoff.errors import Unavailable
from signoff.jobs.spec import Spec
from signoff.store import jobs
from signoff.store.db import Store, Transaction

# How the scopes start of all that a job holds only until its exam is written.
EXAM_HOLDS = "exam:"


class Limit(Struct, frozen=True):
    """At most `size` jobs may hold a slot in `scope` at once."""

    scope: str
    size: int | None
    setting: str  # where the user can raise it


def limits_for(home: Home, config: UserConfig, spec: Spec) -> list[Limit]:
    """Those in which a job needs a slot to run on this machine. One with no agent needs none."""
    agents = dict(reversed(spec.configs_in(config)))  # an agent with two parts needs one slot
    limits = [agent_limit(name, agents[name]) for name in spec.agents]
    return [*limits, machine_limit(home, config, spec.lane)] if limits else []


def holders_of(tx: Transaction, limit: Limit) -> list[str]:
    """A job for each slot that is taken. One whose examiner works beside its author is in twice."""
    return jobs.holders(tx, limit.scope) + jobs.holders(tx, EXAM_HOLDS + limit.scope)


def take_second_slot(store: Store, job: str, name: str, agent: AgentConfig) -> bool:
    """Take a slot for the examiner of a job that has one for its author, if one is free."""
    limit = agent_limit(name, agent)
    with store.transaction() as tx:
        if limit.size is not None and len(holders_of(tx, limit)) >= limit.size:
            return False
        jobs.hold(tx, EXAM_HOLDS + limit.scope, job)
    return True


def machine_limit(home: Home, config: UserConfig, lane: str | None = None) -> Limit:
    kind = "answers" if lane == "reply" else "jobs"
    size = config.limits.max_answers if lane == "reply" else config.limits.max_jobs
    return Limit(f"{kind}:{home.machine}", size, f"`limits.max_{kind}`")


def agent_scope(name: str) -> str:
    return f"agent:{name}"


def agent_limit(name: str, agent: AgentConfig) -> Limit:
    """This may ask a local server, so it is never called in a transaction."""
    return Limit(agent_scope(name), concurrency(agent), f"`agents.{name}.max_concurrent`")


def free_megabytes(home: Home) -> tuple[int, int]:
    """The free memory and the free disk space."""
    import psutil

    return psutil.virtual_memory().available >> 20, shutil.disk_usage(home.state).free >> 20


def require_headroom(home: Home, config: UserConfig) -> None:
    """Refuse a job if this machine is short of memory or disk space."""
    disk = config.limits.min_free_disk_mb
    if disk is None:
        disk = min(256, shutil.disk_usage(home.state).total // 100 >> 20)
    least = config.limits.min_free_memory_mb, disk
    for what, free, wanted in zip(("memory", "disk"), free_megabytes(home), least, strict=True):
        if free < wanted:
            hint = " (`signoff sweep`)" if what == "disk" else ""
            raise Unavailable(
                f"low-{what}",
                f"Only {free:,} MB of {what} is free, and `limits.min_free_{what}_mb` asks for "
                f"{wanted:,}. Try again when a job has ended or you have freed some{hint}.",
            )
