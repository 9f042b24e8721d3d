"""A receiver that honours the idempotency key."""

import json
from contextlib import contextmanager

from support.model_server import serve as serve_http
from support.services import Service

STATUSES = {None: 200, "before": 502, "after": 502, "limit": 429, "refuse": 404, "busy": 409}


class Hook(Service):
    thread, retry_after = "any", "30"
    faults = (*Service.faults, "busy")  # it is still at work on the same key

    def __init__(self):
        self.posts, self.requests, self.next = {}, [], []

    def received(self):
        return list(self.posts.values())

    def fail_next(self, *faults):
        self.next += faults

    def respond(self, request):
        body, fault = json.loads(request.read()), self.next.pop(0) if self.next else None
        self.requests.append((request.headers["idempotency-key"], body))
        if fault in (None, "after"):
            self.posts.setdefault(request.headers["idempotency-key"], body["text"])
        request.answer(STATUSES[fault], [b"{}"], {"retry-after": self.retry_after})


@contextmanager
def serve(request=None, monkeypatch=None):
    hook = Hook()
    with serve_http(hook.respond) as server:
        hook.settings = f'kind = "webhook"\nurl = "{server.url}/in"\n'
        yield hook
