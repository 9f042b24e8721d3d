"""What the rigs of the chat services share."""

import secrets
import time
from contextlib import contextmanager

from aiohttp import web
from anyio.from_thread import start_blocking_portal

from support.services import Service


class Failure(Exception):
    """An error, as the service words it."""


class ChatRig(Service):
    owner, stranger, bot = "", "", ""  # ids of two people, and of a bot that is not ours
    home = ""  # the channel that is named after our bot

    def __init__(self):
        self.token, self.app_token = secrets.token_hex(16), secrets.token_hex(16)
        self.messages, self.next, self.sockets, self.requests, self.caused = [], [], [], [], []
        self.worked_on = []  # the texts of the messages that got a sign of work
        self.revoked = self.limited = False  # each holds for every request while it is set
        self.last = 0

    def say(self, author, text, mention=True, thread=None, dm=False, times=1):
        """Store a person's message, push its event that many times, and give its thread."""
        raise NotImplementedError

    def posts(self):
        """Our posts as (thread, the text that a person sees), oldest first."""
        raise NotImplementedError

    def received(self):
        return [text for _, text in self.posts()]

    def effects(self):
        return self.caused

    def fail_next(self, *faults):
        self.next += faults

    def fault(self):
        return self.next.pop(0) if self.next else None

    def now(self):
        """In milliseconds, and never the same twice."""
        self.last = max(self.last + 1, int(time.time() * 1000) + 1)
        return self.last

    def push(self, event):
        for socket in list(self.sockets):
            self.portal.call(socket.send_json, event)

    def hang_up(self, code=1001):
        for socket in list(self.sockets):
            self.portal.call(lambda socket=socket: socket.close(code=code))


@contextmanager
def serving(rig):
    """Hand every request to `rig.respond`, and set `rig.url`."""

    async def start():
        runner = web.ServerRunner(web.Server(rig.respond), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    with start_blocking_portal() as rig.portal:
        runner = rig.portal.call(start)
        rig.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield rig
        finally:
            rig.portal.call(runner.cleanup)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found
