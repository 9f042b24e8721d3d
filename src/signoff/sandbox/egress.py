"""A proxy on the host that lets a sandbox reach a few named hosts, and nothing else."""

import re
import socket
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from typing import Any

from msgspec import Struct

from signoff.config.hosts import PORTS, Endpoint, parse_endpoint, parse_hosts
from signoff.files import temporary
from signoff.sandbox.bridge import pour
from signoff.sandbox.dial import PATIENCE, Refused, dial

MAX_TUNNELS = 256
MAX_HEAD_BYTES = 2**14
MAX_NOTES = 50  # of those whose words a sandbox can choose
TUNNEL = re.compile(rb"CONNECT ([!-~]+) HTTP/1\.[01]")
PLAIN = re.compile(rb"([A-Z]+) http://([^/?\s]+)(/[!-~]*)? HTTP/1\.[01]")
HEADER = re.compile(rb"([\w-]+):[ \t]*([^\0\r]*)")
REWRITTEN = re.compile(rb"host|connection|keep-alive|upgrade|content-length|proxy-.*")


class Notes:
    """Tells once of each host that was reached, refused or out of reach."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.refused: list[str] = []
        self._tell = tell
        self._told: set[str] = set()
        self._lock = threading.Lock()

    def add(self, note: str) -> None:
        with self._lock:
            if note not in self._told:
                self._told.add(note)
                self._tell(f"[network: {note}]\n")

    def add_refusal(self, what: str) -> None:
        if what not in self.refused and len(self.refused) < MAX_NOTES:
            self.refused.append(what)
            self.add(f"refused {what}")


class Egress(ThreadingUnixStreamServer):
    """What passes through a tunnel is not read."""

    daemon_threads = True
    request_queue_size = MAX_TUNNELS

    def __init__(
        self, path: Path, hosts: Collection[str], notes: Notes, plain: bool, only: Endpoint | None
    ) -> None:
        self.path, self.hosts, self.notes = path, parse_hosts(hosts), notes
        self.plain, self.only = plain, only
        self.callers: set[socket.socket] = set()
        super().__init__(str(path), _Caller)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.callers.add(request)
        return len(self.callers) <= MAX_TUNNELS

    def close_request(self, request: Any) -> None:
        self.callers.discard(request)
        request.close()


class _Plain(Struct, frozen=True):
    """A request in plain HTTP."""

    method: bytes
    host: bytes
    path: bytes
    headers: list[bytes]
    length: int  # of its body

    def head(self, for_proxy: bytes | None) -> bytes:
        place = self.path if for_proxy is None else b"http://" + self.host + self.path
        lines = [b"%b %b HTTP/1.1" % (self.method, place), b"Host: " + self.host, *self.headers]
        if self.length or self.method not in (b"GET", b"HEAD"):
            lines.append(b"Content-Length: %d" % self.length)
        return b"\r\n".join([*lines, (for_proxy or b"") + b"Connection: close\r\n\r\n"])


class _Caller(StreamRequestHandler):
    server: Egress
    rbufsize = 0  # unbuffered, since the bytes after the request's head belong to the tunnel
    timeout = PATIENCE

    def handle(self) -> None:
        with suppress(OSError):
            try:
                self._serve()
            except Refused as refusal:
                self.server.notes.add_refusal(str(refusal))
                self._decline("403 Forbidden", f"Signoff refused {refusal}.")

    def _serve(self) -> None:
        egress = self.server
        target, plain = (egress.only, None) if egress.only else self._request()
        try:
            server, for_proxy = dial(target, egress.hosts, "http" if plain else "https")
        except OSError as error:
            egress.notes.add(f"cannot reach {target}: {error}")
            self._decline("502 Bad Gateway", f"Signoff cannot reach {target}.")
            return
        egress.notes.add(f"reached {target}")
        with server:
            self.connection.settimeout(None)
            server.settimeout(None)
            if plain:
                self._forward(plain, server, for_proxy)
                return
            if not egress.only:
                self.connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            self._join(server)

    def _request(self) -> tuple[Endpoint, _Plain | None]:
        first, *headers = self._head()
        tunnel = TUNNEL.fullmatch(first)
        plain = PLAIN.fullmatch(first) if self.server.plain else None
        try:
            if tunnel:
                return parse_endpoint(tunnel[1].decode(), PORTS["https"]), None
            if plain:
                return parse_endpoint(plain[2].decode(), PORTS["http"]), _plain(plain, headers)
        except ValueError:
            raise Refused("a broken request") from None
        raise Refused("a request that is not HTTPS")

    def _head(self) -> list[bytes]:
        head = b""
        while not head.endswith((b"\r\n\r\n", b"\n\n")):
            line = self.rfile.readline(MAX_HEAD_BYTES - len(head))
            if not line:
                raise Refused("a broken request")
            head += line
        return re.split(rb"\r?\n", head.strip())

    def _decline(self, status: str, why: str) -> None:
        if not self.server.only:
            head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(why)}"
            self.connection.sendall(f"{head}\r\n\r\n{why}".encode())

    def _forward(self, request: _Plain, server: socket.socket, for_proxy: bytes | None) -> None:
        """Pass on one request and no more, as the user's proxy would take the next to any host."""
        server.sendall(request.head(for_proxy))
        left = request.length
        while left and (data := self.connection.recv(min(left, 2**16))):
            server.sendall(data)
            left -= len(data)
        pour(server, self.connection)

    def _join(self, server: socket.socket) -> None:
        downward = threading.Thread(target=pour, args=(server, self.connection), daemon=True)
        downward.start()
        pour(self.connection, server)
        downward.join(PATIENCE)
        server.shutdown(socket.SHUT_RDWR)


def _plain(first: re.Match[bytes], lines: list[bytes]) -> _Plain:
    """Raise `ValueError` unless it is clear where the request ends."""
    kept, length = [], 0
    for line in lines:
        header = HEADER.fullmatch(line)
        name = header[1].lower().replace(b"_", b"-") if header else b""
        if not header or name == b"transfer-encoding":
            raise ValueError(line)
        if name == b"content-length":
            length = max(0, int(header[2]))
        if not REWRITTEN.fullmatch(name):
            kept.append(line)
    return _Plain(first[1], first[2], first[3] or b"/", kept, length)


@contextmanager
def open_egress(
    hosts: Collection[str], notes: Notes, *, plain: bool = False, only: Endpoint | None = None
) -> Iterator[Egress]:
    """Serve on a unix socket, alone in a private folder, until the block ends.

    With `plain`, it takes plain HTTP as well as tunnels. With `only`, a caller asks for nothing,
    and is joined to that host at once.
    """
    with (
        temporary(Path("/tmp")) as folder,
        Egress(folder / "egress.sock", hosts, notes, plain, only) as egress,
    ):
        threading.Thread(target=egress.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield egress
        finally:
            egress.shutdown()
            for caller in list(egress.callers):
                with suppress(OSError):
                    caller.shutdown(socket.SHUT_RDWR)
