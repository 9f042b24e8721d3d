"""Running a command in a sandbox, and taking its output."""

import os
import selectors
import time
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from signoff.config.user import MachineLimits
from signoff.process import Process
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.watchdog import POLL_SECONDS, Breach, Watchdog
from signoff.words import IN_A_WORD

KEPT_BYTES = 2**20
# Output is never cut in the middle of these, since half a secret would not be recognised.
WORD_BYTES = IN_A_WORD.encode()
Write = Callable[[str], None]


class Finished(Struct, frozen=True):
    # None if we stopped it.
    exit_code: int | None
    breach: Breach | None
    stdout: str  # the last KEPT_BYTES
    output: str  # the same, of both streams
    seconds: float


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
    """Run a command until it exits, passes a limit, or is stopped.

    `write` gets the output as it comes, in whole lines. `stop` is called often with the bytes of
    output so far, and ends the run by returning something true.
    """
    with sandbox.spawn(box, argv) as process:
        return follow(process, box.limits, timeout, stdin, write, stop)


def follow(
    process: Process,
    limits: MachineLimits,
    timeout: float,
    stdin: bytes,
    write: Write,
    stop: Callable[[int], object],
    *,
    more: bool = False,
) -> Finished:
    """Do what `run` does, for a process that has started.

    With `more`, standard input stays open for another call.
    """
    stdout, output = bytearray(), bytearray()
    lines = {True: bytearray(), False: bytearray()}
    watchdog = Watchdog(process, limits, timeout)
    breach, exit_code = None, None
    for is_stdout, data in _exchange(process, stdin, more):
        watchdog.output_bytes += len(data)
        for kept in (stdout, output) if is_stdout else (output,):
            kept += data
            del kept[:-KEPT_BYTES]
        _write_lines(lines[is_stdout], data, write)
        breach = watchdog.breach()
        if breach or stop(watchdog.output_bytes):
            break
    else:
        exit_code = process.wait()
    for rest in filter(None, lines.values()):
        write(_text(rest) + "\n")
    seconds = time.monotonic() - watchdog.started
    return Finished(exit_code, breach, _tail(stdout), _tail(output), seconds)


def _exchange(process: Process, stdin: bytes, more: bool) -> Iterator[tuple[bool, bytes]]:
    """Write `stdin` to the process, and yield its output until it exits.

    Each item says whether it is from standard output. An empty one comes at every poll, so that the
    caller can check limits.
    """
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
                    unsent = _send(key.fd, unsent)
                    if not unsent:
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
    end = pending.rfind(b"\n") + 1
    if len(pending) - end > KEPT_BYTES:  # an endless line is broken between words, if it has any
        end = len(pending.rstrip(WORD_BYTES)) or len(pending)
    if end:
        write(_text(pending[:end]))
        del pending[:end]


def _tail(kept: bytearray) -> str:
    """The kept output as text.

    If its start was dropped mid-word, the rest of that word goes too.
    """
    was_cut = len(kept) == KEPT_BYTES
    return _text((kept.lstrip(WORD_BYTES) or kept) if was_cut else kept)


def _text(data: bytearray) -> str:
    return data.decode(errors="replace")
