"""Puts a socket, such as the relay's, on a port. It runs in a sandbox, on the standard library.

Usage: `bridge.py SOCKET PORT MARK FILES PROGRAM...`

It listens on loopback, on any free port if PORT is 0, and forks a child that passes each connection
to SOCKET. Then it replaces itself with PROGRAM.

FILES names a variable, whose JSON maps paths under the home folder to their text. They may hold the
relay's key, so they are kept off the command line. They are written here because the host must
never write where an agent may have left a symlink.

The text MARK is replaced with the port's address in those files, in variables and in arguments. One
bridge can so start another.
"""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

URL = "@SIGNOFF_RELAY" + "_URL@"  # in parts, since this file's text may be a bridge's argument
# A sandbox in which only certain ports can be used names them here, as JSON, by socket.
PORTS = "SIGNOFF_PORTS"


def pour(source: socket.socket, sink: socket.socket) -> None:
    """Copy from one socket to the other until the source ends."""
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def join(tcp: socket.socket, unix: socket.socket) -> None:
    """Copy both ways between two sockets until both have ended."""
    tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    other_way = Thread(target=pour, args=(tcp, unix), daemon=True)
    other_way.start()
    pour(unix, tcp)
    other_way.join()


def pass_on(caller: socket.socket, path: str) -> None:
    with suppress(OSError), caller, socket.socket(socket.AF_UNIX) as relay:
        relay.connect(path)
        join(caller, relay)


def serve(listener: socket.socket, path: str) -> None:
    for stream in range(3):  # the program's pipes must close when it ends
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    while True:
        with suppress(OSError, RuntimeError):
            Thread(target=pass_on, args=(listener.accept()[0], path)).start()


def main(path: str, port: str, mark: str, files: str, *argv: str) -> None:
    given = json.loads(os.environ.get(PORTS, "{}")).get(path, 0)
    listener = socket.create_server(("127.0.0.1", int(port) or given))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    for name, text in json.loads(os.environ.pop(files, "{}")).items():
        file = Path.home() / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace(mark, url), encoding="utf-8")
    if os.fork() == 0:
        serve(listener, path)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    argv = tuple(argument.replace(mark, url) for argument in argv)
    try:
        os.execvpe(argv[0], argv, {k: v.replace(mark, url) for k, v in os.environ.items()})
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main(*sys.argv[1:])
