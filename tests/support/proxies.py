"""The user's own proxy, on loopback. It takes every name to one port of this machine."""

import os
import socket
import threading
from contextlib import contextmanager
from socketserver import StreamRequestHandler, ThreadingTCPServer

from signoff.sandbox.bridge import join


def without_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


class Caller(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        first = self.rfile.read(1)
        passed_on = self.socks() if first == b"\x05" else self.http(first)
        with socket.create_connection(("127.0.0.1", self.server.leads_to)) as server:
            server.sendall(passed_on)
            join(self.connection, server)

    def socks(self):
        self.rfile.read(self.rfile.read(1)[0])
        self.wfile.write(b"\x05\x00")
        assert self.rfile.read(4) == b"\x05\x01\x00\x03"  # a connection, by name
        name = self.rfile.read(self.rfile.read(1)[0]).decode()
        self.server.asked.append(f"SOCKS {name}:{int.from_bytes(self.rfile.read(2))}")
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return b""

    def http(self, head):
        while not head.endswith(b"\r\n\r\n"):
            head += self.rfile.readline()
        self.server.asked.append(" ".join(head.decode().split()[:2]))
        self.server.heads.append(head.decode())
        if not head.startswith(b"CONNECT"):
            return head
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return b""


@contextmanager
def users_proxy(leads_to):
    """It speaks HTTP and SOCKS 5 at `address`, and keeps what it was `asked` for."""
    with ThreadingTCPServer(("127.0.0.1", 0), Caller) as proxy:
        proxy.daemon_threads = True
        proxy.leads_to, proxy.asked, proxy.heads = leads_to, [], []
        proxy.address = f"127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
