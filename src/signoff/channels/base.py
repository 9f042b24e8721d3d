"""What a channel must do, and the errors by which it says whether a message was sent.

A channel never retries a send: only the outbox decides to send again.
"""

import hashlib
from typing import Protocol

from msgspec import Struct


class Post(Struct, frozen=True):
    key: str  # identifies the message, and is the same on every attempt; it may be any text
    text: str  # one of the strings that the channel's `parts` returned
    thread: str | None


class ChannelError(Exception):
    """A channel failed. The message names the cause and the fix, and never holds a token."""


class Refused(ChannelError):
    """Nothing was sent, and trying again will not help."""


class Gone(Refused):
    """One place or item does not exist, or we may not see it. The rest of the channel may work."""


class NotSent(ChannelError):
    """It is safe to try again: nothing was sent, or a repeat is harmless.

    At a rate limit, `wait` is the seconds that the service asked for.
    """

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class NoPlace(ChannelError):
    """There is no channel to post in yet. The message stays pending until there is one."""


class Unclear(ChannelError):
    """It may or may not have been sent, so `find` must be asked before it is sent again."""


class Channel(Protocol):
    def parts(self, text: str) -> list[str]:
        """Escape text so that the service shows it as written, and split it into posts that fit.

        This makes no request, and always gives the same parts for the same text.
        """

    def send(self, post: Post) -> str:
        """Send a post, and return the service's receipt: a link if it has one, or else an id."""

    def find(self, post: Post, since: float) -> str | None:
        """Look for a post that may have been sent after the time `since`.

        Return its receipt, or None if it did not arrive and is safe to send.
        """

    def close(self) -> None: ...


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
