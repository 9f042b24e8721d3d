"""Sending messages, and dealing with those that have not arrived.

A message is returned as `--json` shows it.
"""

import time
from typing import Literal

from msgspec import Struct

from signoff.app.session import reading, up_to_date_store, writing
from signoff.config.home import Home
from signoff.delivery import sender
from signoff.delivery.post import send_soon
from signoff.delivery.waiting import NO_SENDER, hold_up
from signoff.goals.watches import read_watches
from signoff.store import outbox
from signoff.store.db import Row
from signoff.store.outbox import Message
from signoff.store.owner import open_store
from signoff.words import iso

WAIT_FOR_OTHERS = 2  # seconds that `flush` gives another sender to finish a message


class Overview(Struct, frozen=True):
    messages: list[Message]  # the undelivered ones, and then the latest delivered
    waits: dict[str, str]  # what each pending one waits for, by its id
    watches: list[Row]


def send(
    home: Home, channel: str, text: str, key: str | None, thread: str | None, *, only_queue: bool
) -> tuple[Row, str | None]:
    """Store a message and try once to send it. The second result is a problem with its channel."""
    message, problem = sender.send_now(home, channel, text, key, thread, only_queue=only_queue)
    return _view(message), problem


def newest(home: Home, most: int) -> list[Row]:
    """The newest messages that were not dropped, with the oldest of them first."""
    with reading(home) as tx:
        return [_view(message) for message in reversed(outbox.newest(tx, most))]


def overview(home: Home, most: int) -> Overview:
    with reading(home) as tx:
        undelivered = outbox.undelivered(tx, most)
        delivered = [each for each in outbox.newest(tx, most) if each.state == "delivered"]
        pending = [each for each in undelivered if each.state == "pending"]
        waits = {each.id: hold_up(home, tx, each) or NO_SENDER for each in pending}
        return Overview(undelivered + delivered, waits, read_watches(tx))


def hold_up_of(home: Home, message_id: str) -> str | None:
    """What keeps a sender from taking the message now, if anything does."""
    with reading(home) as tx:
        return hold_up(home, tx, outbox.find(tx, message_id))


def flush(home: Home) -> tuple[list[Row], list[str]]:
    """Send all that is due. It returns up to 100 messages still undelivered, and any problems."""
    problems = sender.flush(home, patient=True)
    deadline = time.monotonic() + WAIT_FOR_OTHERS
    with open_store(home) as store:
        while True:
            with store.reading() as tx:
                left = outbox.undelivered(tx, 100)
            if all(each.state != "sending" for each in left) or time.monotonic() > deadline:
                return [_view(message) for message in left], problems
            time.sleep(0.1)


def retry(home: Home, message_id: str) -> Row:
    """Release a parked message, for the next flush to send."""
    with writing(home) as tx:
        return _view(outbox.release(tx, message_id, "pending"))


def retry_all(home: Home) -> list[Row]:
    """Release every message that is parked or has failed, for the next flush to send."""
    with writing(home) as tx:
        return [_view(message) for message in outbox.release_all(tx)]


def resend(home: Home, message_id: str) -> Row:
    """Release a parked message, and start to send it."""
    return _release_and_send(home, message_id, "pending")


def drop(home: Home, message_id: str) -> Row:
    """Give up on a message, and start to send those that waited behind it in its thread."""
    return _release_and_send(home, message_id, "dropped")


def _release_and_send(home: Home, message_id: str, state: Literal["pending", "dropped"]) -> Row:
    with up_to_date_store(home) as store:
        with store.transaction() as tx:
            message = outbox.release(tx, message_id, state)
        send_soon(home, store)
    return _view(message)


def _view(message: Message) -> Row:
    names = ("id", "key", "state", "attempts", "channel", "thread", "text", "receipt", "error")
    return {name: getattr(message, name) for name in names} | {
        "due_at": iso(message.due) if message.state == "pending" else None,
        "created_at": iso(message.created_at),
    }
