"""Asking a relay, as a program in the sandbox would."""

import http.client
import socket
from contextlib import closing, contextmanager


@contextmanager
def call(relay, path="/v1/responses", method="POST", body=b"{}", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(20)
        connection.sock.connect(str(relay.path))
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers.setdefault("authorization", f"Bearer {relay.token}")
        connection.request(method, path, body, headers)
        with connection.getresponse() as reply:
            yield reply


def fetch(relay, *args, **options):
    with call(relay, *args, **options) as reply:
        return reply.status, reply.read(), str(reply.headers)
