"""Sending what is due. After an unclear send, the channel is asked before it is sent again."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from signoff.channels.base import Channel, ChannelError, NoPlace, NotSent, Post, Refused
from signoff.channels.choose import known_channels, open_channel
from signoff.code.secrets import ScannerDown
from signoff.config.channels import ChannelConfig
from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.delivery.drop import take_dropped
from signoff.delivery.post import queue, route
from signoff.store import outbox, pauses
from signoff.store.db import Store
from signoff.store.outbox import MOST_FAILURES, Message
from signoff.store.owner import open_store

# A send may begin only early in its lease. What is left covers the request, and the time that a
# service may take to show a request that it has had.
LEASE = 40.0
BEGIN_WITHIN = 10.0
SETTLE = 10.0  # after an unclear send, the least wait before the channel is asked about it
LONGEST_WAIT = 1800
# A transaction costs more than a send on a very quick channel does. So each transaction claims
# as many messages as the channel can send in this time.
BATCH_SECONDS = 0.02
LARGEST_BATCH = 100


def flush(home: Home, *, patient: bool = False) -> list[str]:
    """Send all that is due, with a thread for each channel.

    It returns the problems that are not stored as some message's error.
    """
    config = load_user_config(home)
    known = known_channels(config)
    with open_store(home) as store:
        problems = take_dropped(home, store, patient=patient)
        try:
            route(home, store, config)
        except ScannerDown as error:  # the news waits, and messages that were made earlier still go
            problems.append(error.message)
        with store.reading() as tx:
            names = outbox.waiting_channels(tx)
    with ThreadPoolExecutor(max(1, len(names))) as pool:
        found = pool.map(lambda name: drain(home, name, known.get(name)), names)
        return [*problems, *filter(None, found)]


def send_now(
    home: Home,
    name: str,
    text: str,
    key: str | None,
    thread: str | None,
    *,
    only_queue: bool = False,
) -> tuple[Message, str | None]:
    """Store a message and try once to send it.

    It returns the message as it then stands, and the problem if its channel could not be opened.
    """
    with open_store(home) as store:
        message = queue(home, store, name, text, key, thread)
        channel = known_channels(load_user_config(home)).get(message.channel)
        problem = None if only_queue else drain(home, message.channel, channel)
        with store.reading() as tx:
            return outbox.find(tx, message.id), problem


def drain(home: Home, name: str, config: ChannelConfig | None) -> str | None:
    """Send what is due on one channel.

    If the channel cannot be opened here, return why. Its messages then wait for a process that can
    open it.
    """
    if config is None:
        return f"Messages wait for `{name}`, which your config.toml lacks. Add it, or drop them."
    try:
        channel = open_channel(config)
    except ChannelError as error:
        return f"Messages wait for `{name}`. {error}"
    with closing(channel), open_store(home) as store:
        send_due(store, name, channel, 1 if config.kind == "desktop" else LARGEST_BATCH)
    return None


def send_due(store: Store, name: str, channel: Channel, largest: int = LARGEST_BATCH) -> None:
    """Claim, send and record in turns, until nothing is due or failures have taken too long.

    If the channel was down, its oldest parked message is tried first. Once any message gets
    through, the others follow.
    """
    size = 1
    wasted = 0.0  # seconds spent on batches in which a send failed
    began = None
    outcomes: list[tuple[Message, Message]] = []
    limit: float | None = None
    was_down = False
    while True:
        with store.transaction() as tx:
            if not began:
                began = tx.now
                was_down = outbox.probe(tx, name, LEASE)
            outbox.record_outcomes(tx, outcomes)
            if was_down and any(after.state == "delivered" for _, after in outcomes):
                outbox.end_outage(tx, name, LEASE)
                was_down = False
            if limit:
                pauses.add(tx, pauses.Pause(f"channel:{name}", tx.now + limit, "A rate limit."))
            claimed = outbox.claim(tx, name, size, LEASE, began) if wasted < BEGIN_WITHIN else []
        if not claimed:
            return
        run = Run(channel, tx.now)
        outcomes = []
        for message in claimed:
            outcomes.append((message, run.deliver(message)))
        limit = run.rate_limit
        if any(after.failures > old.failures for old, after in outcomes):
            wasted += run.elapsed
        size = max(1, min(largest, int(BATCH_SECONDS * len(claimed) / max(run.elapsed, 1e-9))))


class Run:
    """Sends the messages that were claimed in one transaction."""

    def __init__(self, channel: Channel, claimed_at: float) -> None:
        self.channel, self.claimed_at = channel, claimed_at
        self.clocks = time.time(), time.monotonic()
        self.rate_limit: float | None = None

    @property
    def elapsed(self) -> float:
        """Seconds since the claim, by whichever clock shows more.

        The wall clock can be set back, and the monotonic one stands still while a laptop sleeps.
        """
        return max(time.time() - self.clocks[0], time.monotonic() - self.clocks[1])

    def deliver(self, message: Message) -> Message:
        """Try to send the message's remaining parts, and return it in its new state."""
        if self._must_stop():
            return replace(message, state="pending")
        message = replace(message, attempts=message.attempts + 1, state="pending")
        parts = self.channel.parts(message.text)
        while (number := message.parts_sent) < len(parts):
            key = f"{message.key}#{number + 1}" if number else message.key
            post = Post(key, parts[number], message.thread)
            try:
                receipt = self._ask(message, post)
            except ChannelError as error:
                return self._unanswered(message, error)
            if receipt is None:
                message = replace(message, unsure_since=None)
                if self._must_stop():
                    return message
                try:
                    receipt = self.channel.send(post)
                except ChannelError as error:
                    return self._unsent(message, error)
            message = replace(message, parts_sent=number + 1, receipt=message.receipt or receipt)
        return replace(message, state="delivered", unsure_since=None, error=None)

    def _must_stop(self) -> bool:
        return bool(self.rate_limit) or self.elapsed > BEGIN_WITHIN

    def _ask(self, message: Message, post: Post) -> str | None:
        """After an unclear send, ask the channel for the receipt. None if it never arrived."""
        return self.channel.find(post, message.unsure_since) if message.unsure_since else None

    def _unanswered(self, message: Message, error: ChannelError) -> Message:
        if not isinstance(error, Refused):
            return self._later(message, error)
        why = f"It may have arrived, and the channel cannot say. {error} A retry sends it again."
        return _refused(replace(message, unsure_since=None), why)

    def _unsent(self, message: Message, error: ChannelError) -> Message:
        if isinstance(error, Refused):
            return _refused(message, str(error))
        unsure = None if isinstance(error, NotSent | NoPlace) else self.claimed_at
        return self._later(replace(message, unsure_since=unsure), error)

    def _later(self, message: Message, error: ChannelError) -> Message:
        """The message, set to be tried again later, or parked after too many failures."""
        now = self.claimed_at + self.elapsed
        message = replace(message, error=str(error))
        if isinstance(error, NoPlace):
            return replace(message, due=now + 60)
        if isinstance(error, NotSent) and error.wait:
            self.rate_limit = error.wait
            return replace(message, due=now + error.wait)
        wait: float = min(2 ** min(message.failures, MOST_FAILURES), LONGEST_WAIT)
        if message.unsure_since:
            wait = max(wait, SETTLE)
        message = replace(message, failures=message.failures + 1, due=now + wait)
        return replace(message, state="parked") if message.failures >= MOST_FAILURES else message


def _refused(message: Message, why: str) -> Message:
    """The message, parked until a person retries it. With no failures, no outage's end frees it."""
    return replace(message, state="parked", failures=0, error=why)


if __name__ == "__main__":
    flush(Home(*map(Path, sys.argv[1:])))
