"""Carries a program's input, its output and its sockets over one pair of byte streams.

A container may be in a virtual machine, which can share no socket with the host. So all goes
through the engine's own streams. Both ends use this file. The inner one runs it as a script, on the
standard library of whatever Python the image has:

    streams.py COUNT SOCKET... PROGRAM...

That listens on each SOCKET, runs PROGRAM, and exits as PROGRAM does.

Channel 0 is the program's input and output, and each connection gets a new number. A channel sends
only a few frames ahead of their receipts, so one that nobody reads holds up no other.
"""

from __future__ import annotations

import itertools
import os
import select
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import IO

HEAD = struct.Struct("!BIH")  # a frame's kind, its channel, and the size of what follows
# OPEN holds a socket's number. An empty DATA ends one direction, and REFUSE asks for no more of it.
OPEN, DATA, RECEIPT, REFUSE = range(4)
CHUNK = 2**15
WINDOW = 8
MAX_CHANNELS = 256
PROGRAM = 0


class Channel:
    """One conversation, in both directions."""

    def __init__(self, link: Link, number: int) -> None:
        self.link, self.number = link, number
        self.arrived: SimpleQueue[bytes] = SimpleQueue()
        self.credit = Semaphore(WINDOW)
        self.is_refused = False

    def send_from(self, read: Callable[[int], bytes]) -> None:
        """Send what `read` gives, until that ends or the other side takes no more."""
        with suppress(OSError):
            while self.credit.acquire() and not self.is_refused:
                data = read(CHUNK)
                if not data:
                    break
                self.link.send(DATA, self.number, data)
        self.link.send(DATA, self.number)

    def deliver_to(self, write: Callable[[bytes], object]) -> None:
        """Hand what arrives to `write`, until it ends or `write` fails."""
        try:
            for data in iter(self.arrived.get, b""):
                write(data)
                self.link.send(RECEIPT, self.number)
        except OSError:
            self.link.send(REFUSE, self.number)

    def carry(self, connection: socket.socket) -> None:
        """Join the channel to a socket until both directions have ended."""

        def send() -> None:
            self.send_from(connection.recv)
            with suppress(OSError):  # or a peer that is still writing would wait for ever
                connection.shutdown(socket.SHUT_RD)

        sender = start(send)
        self.deliver_to(connection.sendall)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR if self.is_refused else socket.SHUT_WR)
        sender.join()

    def refuse(self) -> None:
        self.is_refused = True
        self.credit.release()


class Link:
    """One end of the pair of streams. It takes little memory, whatever the other end sends."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        self.channels: dict[int, Channel] = {}
        self.sending = Lock()
        self.program = self.add(PROGRAM)

    def add(self, number: int) -> Channel:
        channel = self.channels[number] = Channel(self, number)
        return channel

    def send(self, kind: int, number: int, data: bytes = b"") -> None:
        with self.sending, suppress(OSError, ValueError):  # `receive` notices a broken link
            write_all(self.outgoing, HEAD.pack(kind, number, len(data)) + data)

    def receive(self, on_open: Callable[[Channel, bytes], object] | None = None) -> None:
        """Sort frames into their channels, until the stream ends or breaks a rule.

        This never sends and never waits for a channel, so the two ends cannot block each other.
        """
        with suppress(OSError, ValueError, RuntimeError, struct.error):
            while True:
                kind, number, size = HEAD.unpack(self.incoming.read(HEAD.size))
                self._take(kind, number, self.incoming.read(size), on_open)
        for channel in list(self.channels.values()):
            channel.refuse()
            channel.arrived.put(b"")

    def _take(
        self,
        kind: int,
        number: int,
        data: bytes,
        on_open: Callable[[Channel, bytes], object] | None,
    ) -> None:
        channel = self.channels.get(number)
        if kind == OPEN:
            # One end forgets a channel a moment before the other does, so there is some slack.
            if channel or not on_open or len(self.channels) > 2 * MAX_CHANNELS:
                raise ValueError("a channel that may not be opened")
            start(on_open, self.add(number), data)
        elif not channel:
            return
        elif kind == RECEIPT:
            channel.credit.release()
        elif kind == REFUSE:
            channel.refuse()
        elif kind == DATA and channel.arrived.qsize() <= WINDOW:
            channel.arrived.put(data)
        else:
            raise ValueError("a frame out of turn")


def start(work: Callable[..., object], *arguments: object) -> Thread:
    thread = Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def write_all(pipe: IO[bytes], data: bytes) -> None:
    """Write to an unbuffered pipe, which may take only a part at a time."""
    while data:
        data = data[pipe.write(data) :]


def _listen(link: Link, paths: list[str]) -> None:
    numbers = itertools.count(PROGRAM + 1)
    room = Semaphore(MAX_CHANNELS)

    def pass_on(caller: socket.socket, which: int) -> None:
        with room, caller:
            channel = link.add(next(numbers))
            link.send(OPEN, channel.number, b"%d" % which)
            channel.carry(caller)
            del link.channels[channel.number]

    def accept(listener: socket.socket, which: int) -> None:
        while True:
            with suppress(OSError, RuntimeError):
                start(pass_on, listener.accept()[0], which)

    for which, path in enumerate(paths):
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(path)
        listener.listen(MAX_CHANNELS)
        start(accept, listener, which)


def _run(channel: Channel, argv: list[str]) -> int:
    """Run the program on the channel, and return its status once its output has been sent."""
    # Through a shell, a missing program fails as it does in any sandbox.
    command = ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]
    pipe = subprocess.PIPE
    program = subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True)
    stdin, stdout, exited = program.stdin, program.stdout, Event()
    assert stdin and stdout

    def feed() -> None:
        with stdin:
            channel.deliver_to(lambda data: write_all(stdin, data))

    def read(size: int) -> bytes:
        while True:  # a stray child may hold the pipe open, so its end cannot be waited for
            had_exited = exited.is_set()
            if select.select([stdout], [], [], 0 if had_exited else 0.05)[0]:
                return stdout.read(size)
            if had_exited:
                return b""

    start(feed)
    sender = start(channel.send_from, read)
    status = program.wait()
    exited.set()
    sender.join()
    return status if status >= 0 else 128 - status


def main(count: str, *rest: str) -> None:
    link = Link(sys.stdin.buffer, os.fdopen(1, "wb", buffering=0))
    _listen(link, list(rest[: int(count)]))
    start(link.receive)
    os._exit(_run(link.program, list(rest[int(count) :])))  # threads are still reading


if __name__ == "__main__":
    main(*sys.argv[1:])
