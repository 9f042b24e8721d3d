"""Running a command in a sandbox, within limits on time, memory, processes and output."""

import os
import selectors
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from signoff.config.durations import format_duration
from signoff.config.user import Limits
from signoff.process import Client, Process
from signoff.sandbox.base import Box, Sandbox

if TYPE_CHECKING:
    import psutil

POLL_SECONDS = 0.25
KEPT_BYTES = 2**20
Write = Callable[[str], None]


class Breach(Struct, frozen=True):
    """A limit that a process passed. The message completes "It ..."."""

    limit: Literal["time", "memory", "processes", "output"]
    message: str


class Finished(Struct, frozen=True):
    exit_code: int | None  # None if it was ended
    breach: Breach | None
    stdout: str  # the last KEPT_BYTES
    output: str  # the same, of both streams
    seconds: float


class Watch:
    """Measures a process and its descendants. Its owner asks often, and ends them at a breach."""

    def __init__(self, process: Process, limits: Limits, timeout: float) -> None:
        self.process, self.limits, self.timeout = process, limits, timeout
        self.started = self.measured = time.monotonic()
        self.output_bytes = 0
        self.pid = None if isinstance(process, Client) else process.pid

    def breach(self) -> Breach | None:
        now = time.monotonic()
        if now - self.started > self.timeout:
            return Breach("time", f"did not finish within {format_duration(self.timeout)}")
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
            if isinstance(self.process, Client):
                self.pid = self.pid or _first_process(self.process)
            if self.pid:
                parent = psutil.Process(self.pid)
                family = [parent, *parent.children(recursive=True)]
        if len(family) > self.limits.max_processes:
            return self._over("processes", "max_processes", "processes")
        # The exact figure is slow to get, and never above the rough one.
        limit = self.limits.max_memory_mb * 2**20
        if all(sum(_memory(one, exact) for one in family) > limit for exact in (False, True)):
            return self._over("memory", "max_memory_mb", "MB of memory")
        return None

    def _over(self, limit: Literal["memory", "processes", "output"], key: str, unit: str) -> Breach:
        amount = getattr(self.limits, key)
        return Breach(limit, f"passed the limit of {amount} {unit} (`{key}` under [limits])")


def _first_process(client: Client) -> int | None:
    """None until the container has started, and always where it runs in a virtual machine."""
    import psutil

    seen = (each.info for each in psutil.process_iter(["cmdline", "create_time", "pid"]))
    found = [one for one in seen if (one["cmdline"] or [])[: len(client.first)] == client.first]
    return min(found, key=lambda one: one["create_time"])["pid"] if found else None


def _memory(process: "psutil.Process", exact: bool) -> int:
    """Exactly, a page that forked workers share is split between them."""
    import psutil

    size = 0
    with suppress(psutil.Error):
        size = process.memory_info().rss
        size = getattr(process.memory_full_info(), "pss", size) if exact else size
    return size


def run(
    sandbox: Sandbox,
    box: Box,
    argv: Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    write: Write = lambda _: None,
    stop: Callable[[int], object] = lambda _: False,
) -> Finished:
    """Run to the end or to a breach. `write` is given the output as it comes, in whole lines.
    `stop` is told often how many bytes there have been, and may end the run."""
    with sandbox.spawn(box, argv) as process:
        return follow(process, box.limits, timeout, stdin, write, stop)


def follow(
    process: Process,
    limits: Limits,
    timeout: float,
    stdin: bytes,
    write: Write,
    stop: Callable[[int], object],
    *,
    more: bool = False,
) -> Finished:
    """With `more`, standard input stays open for another call."""
    stdout, output = bytearray(), bytearray()
    lines = {True: bytearray(), False: bytearray()}
    watch = Watch(process, limits, timeout)
    breach, exit_code = None, None
    for is_stdout, data in _exchange(process, stdin, more):
        watch.output_bytes += len(data)
        for kept in (stdout, output) if is_stdout else (output,):
            kept += data
            del kept[:-KEPT_BYTES]
        _write_lines(lines[is_stdout], data, write)
        if (breach := watch.breach()) or stop(watch.output_bytes):
            break
    else:
        exit_code = process.wait()
    for rest in filter(None, lines.values()):
        write(_text(rest) + "\n")
    seconds = time.monotonic() - watch.started
    return Finished(exit_code, breach, _text(stdout), _text(output), seconds)


def _exchange(process: Process, stdin: bytes, more: bool) -> Iterator[tuple[bool, bytes]]:
    """Feed the process and yield what it prints, or nothing at each poll, until it exits."""
    assert process.stdin and process.stdout and process.stderr
    unsent = memoryview(stdin)
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        while True:
            exited = process.poll() is not None
            # Once it has exited, take what is there: a stray child may hold the pipes open.
            pause = 0 if exited else POLL_SECONDS if selector.get_map() else 0.005
            ready = selector.select(pause)
            if exited and not ready:
                return
            for key, _ in ready:
                if key.fileobj is process.stdin:
                    if not (unsent := _send(key.fd, unsent)):
                        selector.unregister(process.stdin)
                        if not more:
                            process.stdin.close()
                elif data := os.read(key.fd, 2**16):
                    yield key.fileobj is process.stdout, data
                else:
                    selector.unregister(key.fileobj)
            yield False, b""


def _send(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent[: 2**16]) :]
    except BrokenPipeError:
        return unsent[:0]


def _write_lines(pending: bytearray, data: bytes, write: Write) -> None:
    pending += data
    end = len(pending) if len(pending) > KEPT_BYTES else pending.rfind(b"\n") + 1
    if end:
        write(_text(pending[:end]))
        del pending[:end]


def _text(data: bytearray) -> str:
    return data.decode(errors="replace")
