"""Messages that wait for a channel. A sender holds each under a numbered, expiring lease."""

from typing import Literal

from msgspec import Struct

from signoff.config.channels import Event
from signoff.errors import SignoffError
from signoff.store import pauses
from signoff.store.db import Transaction, numbered

State = Literal["pending", "sending", "delivered", "parked", "dropped"]
WAITING = "state IN ('pending', 'sending')"
UNDELIVERED = "state IN ('pending', 'sending', 'parked')"
DUE = f"""
    SELECT * FROM messages AS this WHERE channel = :channel AND {WAITING} AND due <= :by
    AND NOT EXISTS (
        SELECT 1 FROM messages
        WHERE channel = :channel AND thread = this.thread AND number < this.number AND {UNDELIVERED}
    ) ORDER BY number LIMIT :most
"""


class Message(Struct, frozen=True):
    number: int
    key: str
    channel: str
    thread: str | None
    text: str
    state: State
    attempts: int
    due: float
    failures: int
    parts_sent: int
    unsure_since: float | None
    receipt: str | None
    error: str | None
    created_at: float

    @property
    def id(self) -> str:
        return f"m{self.number}"


def report(tx: Transaction, kind: Event, key: str, text: str, seconds: float = 0) -> None:
    """News of a change, in that change's transaction.

    Its first line says what happened, and its last what to do next. Give users' words uncut: the
    sender hides their secrets, and only then shortens them.
    """
    number = tx.next_number("events")
    tx.insert("events", number=number, kind=kind, key=key, text=text, seconds=seconds)


def add(tx: Transaction, key: str, channel: str, text: str, thread: str | None = None) -> Message:
    """The same key twice is one message. The text must be redacted."""
    if not (row := tx.row("SELECT * FROM messages WHERE key = :key", key=key)):
        number, times = tx.next_number("messages"), {"due": 0, "created_at": tx.now}
        place = {"key": key, "channel": channel, "thread": thread}
        tx.insert("messages", number=number, text=text, state="pending", **place, **times)
        return find(tx, f"m{number}")
    return Message(**row)


def find(tx: Transaction, message_id: str) -> Message:
    sql = "SELECT * FROM messages WHERE number = :number"
    if row := tx.row(sql, number=numbered("m", message_id)):
        return Message(**row)
    message = f"There is no message `{message_id}`. `signoff outbox list` shows them."
    raise SignoffError("unknown-message", message)


def newest(tx: Transaction, limit: int) -> list[Message]:
    sql = "SELECT * FROM messages WHERE state <> 'dropped' ORDER BY number DESC LIMIT :most"
    return [Message(**row) for row in tx.rows(sql, most=limit)]


def undelivered(tx: Transaction, limit: int, state: State | None = None) -> list[Message]:
    only = "AND state = :state" if state else ""
    sql = f"SELECT * FROM messages WHERE {UNDELIVERED} {only} ORDER BY channel, thread, number"
    return [Message(**row) for row in tx.rows(f"{sql} LIMIT :most", state=state, most=limit)]


def waiting_channels(tx: Transaction) -> list[str]:
    return [
        row["channel"] for row in tx.rows(f"SELECT DISTINCT channel FROM messages WHERE {WAITING}")
    ]


def due(tx: Transaction, channel: str, most: int, by: float | None = None) -> list[Message]:
    """None comes before an undelivered one of its thread, nor during a rate limit."""
    if pauses.find(tx, f"channel:{channel}"):
        return []
    return [Message(**row) for row in tx.rows(DUE, channel=channel, most=most, by=by or tx.now)]


def claim(tx: Transaction, channel: str, most: int, seconds: float, by: float) -> list[Message]:
    """Record an attempt at each. They are returned as they were before it."""
    claimed = due(tx, channel, most, by)
    tx.database.execute_many(
        "UPDATE messages SET state = 'sending', attempts = attempts + 1, due = :until, "
        "unsure_since = COALESCE(unsure_since, :now) WHERE number = :number",
        [{"number": each.number, "until": tx.now + seconds, "now": tx.now} for each in claimed],
    )
    return claimed


def record_outcomes(tx: Transaction, outcomes: list[tuple[Message, Message]]) -> None:
    """Each claimed message with what became of it. A stale lease writes nothing."""
    names = "state attempts due failures parts_sent unsure_since receipt error".split()  # noqa: SIM905
    tx.database.execute_many(
        f"UPDATE messages SET {', '.join(f'{name} = :{name}' for name in names)} "
        "WHERE number = :number AND attempts = :lease AND state = 'sending'",
        [
            {"number": before.number, "lease": before.attempts + 1}
            | {name: getattr(after, name) for name in names}
            for before, after in outcomes
        ],
    )


def release(tx: Transaction, message_id: str, state: Literal["pending", "dropped"]) -> Message:
    """Have a message that waits or is parked tried now, or never."""
    message = find(tx, message_id)
    if message.state in ("pending", "parked") or (
        message.state == "sending" and message.due < tx.now
    ):
        # A service may still be about to commit the last try.
        due = message.due if message.unsure_since and message.state == "pending" else 0
        sql = "UPDATE messages SET state = :state, due = :due, failures = 0 WHERE number = :number"
        tx.change(sql, state=state, due=due, number=message.number)
    return find(tx, message_id)
