"""A proxy that lets a sandbox open tunnels to a few named hosts, and to nothing else."""

import re
import socket
import threading
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from typing import Any

from signoff.files import temporary
from signoff.sandbox.bridge import pour

MAX_TUNNELS = 64
MAX_HEAD_BYTES = 2**14
PATIENCE = 20


class Egress(ThreadingUnixStreamServer):
    """`allowed` holds exact "host:port" targets. What passes through a tunnel is not read."""

    daemon_threads = True
    request_queue_size = MAX_TUNNELS

    def __init__(self, path: Path, allowed: Collection[str]) -> None:
        self.path, self.allowed = path, allowed
        self.notes: deque[str] = deque(maxlen=20)  # for the log
        self.callers: set[socket.socket] = set()
        super().__init__(str(path), _Tunnel)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.callers.add(request)
        return len(self.callers) <= MAX_TUNNELS

    def close_request(self, request: Any) -> None:
        self.callers.discard(request)
        request.close()


class _Tunnel(StreamRequestHandler):
    server: Egress
    rbufsize = 0  # unbuffered, since the bytes after the request's head belong to the tunnel
    timeout = PATIENCE

    def handle(self) -> None:
        with suppress(OSError):
            target = self._target()
            if target not in self.server.allowed:
                self.server.notes.append(f"refused {target}")
                return self._answer("403 Forbidden")
            host, _, port = target.rpartition(":")
            try:
                vendor = socket.create_connection((host, int(port)), PATIENCE)
            except OSError as error:
                self.server.notes.append(f"cannot reach {target}: {error}")
                return self._answer("502 Bad Gateway")
            with vendor:
                self._answer("200 Connection established")
                self._join(self.connection, vendor)
        return None

    def _target(self) -> str:
        """The "host:port" that the caller asks for, or else words that say what is wrong."""
        head = b""
        while not head.endswith((b"\r\n\r\n", b"\n\n")):
            line = self.rfile.readline(MAX_HEAD_BYTES - len(head))
            if not line:
                return "a broken request"
            head += line
        found = re.match(rb"CONNECT ([!-~]{1,300}) HTTP/1\.[01]\r?\n", head)
        return found[1].decode().lower() if found else "a request that is not HTTPS"

    def _answer(self, status: str) -> None:
        self.connection.sendall(f"HTTP/1.1 {status}\r\n\r\n".encode())

    def _join(self, caller: socket.socket, vendor: socket.socket) -> None:
        caller.settimeout(None)
        vendor.settimeout(None)
        downward = threading.Thread(target=pour, args=(vendor, caller), daemon=True)
        downward.start()
        pour(caller, vendor)
        downward.join(PATIENCE)
        vendor.shutdown(socket.SHUT_RDWR)


@contextmanager
def open_egress(allowed: Collection[str]) -> Iterator[Egress]:
    """Serve on a unix socket, alone in a private folder, until the block ends."""
    with temporary(Path("/tmp")) as folder, Egress(folder / "egress.sock", allowed) as egress:
        threading.Thread(target=egress.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield egress
        finally:
            egress.shutdown()
            for caller in list(egress.callers):
                with suppress(OSError):
                    caller.shutdown(socket.SHUT_RDWR)
