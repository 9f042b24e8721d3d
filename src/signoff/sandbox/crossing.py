"""The host's side of a socket that crosses into a sandbox, such as the relay's."""

import inspect
import io
import json
import os
import socket
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType

from msgspec.structs import replace

from signoff.process import ContainerClient
from signoff.sandbox import bridge, streams
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.streams import Channel, Link, start, write_all
from signoff.sandbox.toolchain import with_python


def with_bridge(
    sandbox: Sandbox,
    box: Box,
    path: Path,
    files: Mapping[str, str] | None = None,
    port: int = 0,
    mark: str = bridge.URL,
) -> tuple[Box, list[str]]:
    """A box that can reach the host's socket at `path`, and the words to put before a command.

    The command then finds the socket on a loopback port, which is any free one by default.
    `bridge.py` says how it is told the address, and what `files` and `mark` are.
    """
    variable = f"SIGNOFF_FILES_{len(box.sockets)}"
    env = box.env | ({variable: json.dumps(files)} if files else {})
    box, script = with_script(sandbox, replace(box, sockets=(*box.sockets, path), env=env), bridge)
    place = [str(sandbox.inside(box, path)), str(port)]
    return box, [*script, *place, mark, variable]


def with_script(sandbox: Sandbox, box: Box, module: ModuleType) -> tuple[Box, list[str]]:
    """A box and a command that run one of our modules there.

    It is passed as text, since a virtual machine may not share the folder that Signoff is in.
    """
    python, box = with_python(sandbox, box)
    return box, [python, "-I", "-S", "-c", inspect.getsource(module)]


def with_carrier(sandbox: Sandbox, box: Box) -> tuple[Box, list[str]]:
    """A box, and the words to put before a command, for the inner end of `carry`."""
    box, script = with_script(sandbox, box, streams)
    inside = [str(sandbox.inside(box, path)) for path in box.sockets]
    return box, [*script, str(len(inside)), *inside]


def carry(client: ContainerClient, sockets: Sequence[Path]) -> None:
    """Carry these sockets over the client's streams, and give it the program's own in exchange.

    That goes on until the client ends.
    """
    assert isinstance(client.stdout, io.RawIOBase) and client.stdin
    link = Link(io.BufferedReader(client.stdout), client.stdin)
    from_caller, client.stdin = _pipe()
    client.stdout, to_caller = _pipe()
    by_number = {b"%d" % number: path for number, path in enumerate(sockets)}

    def receive() -> None:
        with link.incoming:
            link.receive(partial(_connect, by_number))
        with link.sending:
            link.outgoing.close()

    def feed() -> None:
        with from_caller:
            link.program.send_from(from_caller.read)

    def deliver() -> None:
        with to_caller:
            link.program.deliver_to(partial(write_all, to_caller))

    start(receive)
    start(feed)
    client.delivery = start(deliver)


def _pipe() -> tuple[io.FileIO, io.FileIO]:
    reading, writing = os.pipe()
    return io.FileIO(reading), io.FileIO(writing, "w")


def _connect(sockets: dict[bytes, Path], channel: Channel, which: bytes) -> None:
    """The sandbox gives only a number, so it can reach no socket but those that it was given."""
    try:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(str(sockets[which]))
            channel.carry(server)
    except (OSError, KeyError, RuntimeError):
        channel.link.send(streams.REFUSE, channel.number)
        channel.link.send(streams.DATA, channel.number)
    finally:
        del channel.link.channels[channel.number]
