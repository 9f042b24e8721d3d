"""The dashboard's token and ports. Both outlive a server, so that its link and open tabs do too.

Each port that a dashboard has used has a file, and a running server holds the lock on its own.
"""

import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.files import locked, try_lock, write_private

TOKEN = re.compile(r"[0-9a-f]{32}")
log = logging.getLogger("signoff")


def token_of(home: Home) -> str:
    """The token that every request needs. If its file is missing or damaged, a new one is made."""
    file = _token_file(home)
    with _turn(home):
        token = file.read_text(errors="replace").strip() if file.exists() else ""
        return token if TOKEN.fullmatch(token) else _renew(home)


def renew_token(home: Home) -> None:
    """Make a new token. Running servers refuse the old one from their next request on."""
    with _turn(home):
        _renew(home)


def link_to(home: Home, port: int) -> str:
    return f"http://127.0.0.1:{port}/?token={token_of(home)}"


def running_ports(home: Home) -> list[int]:
    """The ports of this home's running dashboards, the last to start first."""
    with _turn(home):
        return [int(file.name) for file in _port_files(home) if _is_held(file)]


@contextmanager
def listening(home: Home, port: int) -> Iterator[socket.socket]:
    """A socket on `port`, which counts as a running dashboard until the block ends.

    Port 0 stands for the one that was used last or, if that is taken, any free one.
    """
    with ExitStack() as stack:
        with _turn(home):
            listener = stack.enter_context(_listen(home, port) if port else _listen_as_before(home))
            file = _folder(home) / "ports" / str(listener.getsockname()[1])
            stack.enter_context(locked(file))
            file.touch()
        with listener:  # closed before the lock is let go, so the next server finds the port free
            yield listener


def _listen_as_before(home: Home) -> socket.socket:
    last = next((int(file.name) for file in _port_files(home) if not _is_held(file)), 0)
    try:
        return _listen(home, last)
    except SignoffError:
        return _listen(home, 0)


def _listen(home: Home, port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        file = _folder(home) / "ports" / str(port)
        if file.exists() and not _is_held(file):
            # Tabs that were left open have been sending the token to whatever listens there.
            file.unlink()
            _renew(home)
            log.warning("Another program has taken port %d, so the dashboard's link is new.", port)
        message = f"The dashboard cannot use port {port}: {os.strerror(error.errno or 0)}."
        raise SignoffError("port-taken", f"{message} Choose another with `--port`.") from None


def _renew(home: Home) -> str:
    token = secrets.token_hex(16)
    write_private(_token_file(home), f"{token}\n")
    return token


def _port_files(home: Home) -> list[Path]:
    files = (_folder(home) / "ports").glob("[0-9]*")
    return sorted(files, key=lambda file: -file.stat().st_mtime_ns)


def _is_held(path: Path) -> bool:
    with path.open() as file:
        return not try_lock(file)


@contextmanager
def _turn(home: Home) -> Iterator[None]:
    """One process at a time, so that two make one token, and a look at a lock is not a server."""
    home.create()
    with locked(_folder(home) / "lock"):
        yield


def _token_file(home: Home) -> Path:
    return _folder(home) / "token"


def _folder(home: Home) -> Path:
    return home.state / "dashboard"
