"""Holding a process to its limits on time, memory, processes and output."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from signoff.config.durations import format_duration
from signoff.config.user import MachineLimits
from signoff.process import ContainerClient, Owned, Process

if TYPE_CHECKING:
    import psutil

POLL_SECONDS = 0.25


class Breach(Struct, frozen=True):
    """A limit that a process passed. The message completes "It ..."."""

    limit: Literal["time", "memory", "processes", "output"]
    message: str


def timed_out(seconds: float) -> Breach:
    return Breach("time", f"did not finish within {format_duration(seconds)}")


class Watchdog:
    """Measures a process and its descendants.

    It kills nothing: its owner calls `breach` often, and ends the process if that returns one.
    """

    def __init__(self, process: Process, limits: MachineLimits, timeout: float) -> None:
        self.process, self.limits, self.timeout = process, limits, timeout
        self.started = self.measured = time.monotonic()
        self.output_bytes = 0
        self.pid = None if isinstance(process, ContainerClient) else process.pid

    def breach(self) -> Breach | None:
        now = time.monotonic()
        if now - self.started > self.timeout:
            return timed_out(self.timeout)
        if self.output_bytes > self.limits.max_output_mb * 2**20:
            return self._over("output", "max_output_mb", "MB of output")
        if now - self.measured < POLL_SECONDS:
            return None
        self.measured = now
        return self._measure()

    def _measure(self) -> Breach | None:
        import psutil  # late: most commands end before the first measurement

        family = []
        with suppress(psutil.Error):
            if isinstance(self.process, ContainerClient):
                self.pid = self.pid or _first_process(self.process)
            if self.pid:
                parent = psutil.Process(self.pid)
                family = [parent, *parent.children(recursive=True)]
        if isinstance(self.process, Owned) and self.process.strays:
            for pid in set(self.process.strays()) - {one.pid for one in family}:
                with suppress(psutil.Error):
                    family.append(psutil.Process(pid))
        if len(family) > self.limits.max_processes:
            return self._over("processes", "max_processes", "processes")
        # The exact figure is slow to get and never above the rough one, so it is taken only when
        # the rough one is over the limit.
        limit = self.limits.max_memory_mb * 2**20
        if all(sum(_memory(one, exact) for one in family) > limit for exact in (False, True)):
            return self._over("memory", "max_memory_mb", "MB of memory")
        return None

    def _over(self, limit: Literal["memory", "processes", "output"], key: str, unit: str) -> Breach:
        amount = getattr(self.limits, key)
        return Breach(limit, f"passed the limit of {amount} {unit} (`{key}` under [limits])")


def _first_process(client: ContainerClient) -> int | None:
    """The id of the container's first process.

    It is None until the container has started, and always None where the container runs in a
    virtual machine.
    """
    import psutil

    seen = (each.info for each in psutil.process_iter(["cmdline", "create_time", "pid"]))
    found = [one for one in seen if (one["cmdline"] or [])[: len(client.first)] == client.first]
    return min(found, key=lambda one: one["create_time"])["pid"] if found else None


def _memory(process: "psutil.Process", exact: bool) -> int:
    """A process's memory in bytes.

    With `exact`, a page that several processes share is divided between them, and not counted in
    full for each.
    """
    import psutil

    size = 0
    with suppress(psutil.Error):
        size = process.memory_info().rss
        size = getattr(process.memory_full_info(), "pss", size) if exact else size
    return size
