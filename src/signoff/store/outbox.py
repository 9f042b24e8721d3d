"""News, and the messages that wait for a channel. Only this module writes their tables.

A sender holds each message under a lease, whose number is that of the attempt, and which expires.
"""

from typing import Literal

from msgspec import Struct

from signoff.config.channels import Event
from signoff.errors import SignoffError
from signoff.store import journal, pauses
from signoff.store.db import Row, Transaction, numbered

State = Literal["pending", "sending", "delivered", "parked", "dropped"]
WAITING = "state IN ('pending', 'sending')"
UNDELIVERED = "state IN ('pending', 'sending', 'parked')"
MOST_FAILURES = 15
# Parked because its channel was down, and not because the channel refused it.
STRANDED = f"{UNDELIVERED} AND state = 'parked' AND failures >= {MOST_FAILURES}"
# A message that may have arrived since `settled` is left, as its channel may not show it yet.
WAKE = """
    UPDATE messages SET state = 'pending', due = 0
    WHERE channel = :channel AND (unsure_since IS NULL OR unsure_since < :settled)
"""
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
    """Store news of a change, in the transaction that makes the change.

    Its first line says what happened, and its last what to do next. Give users' words uncut: the
    sender hides their secrets, and only then shortens them.
    """
    number = tx.next_number("events")
    tx.insert("events", number=number, kind=kind, key=key, text=text, seconds=seconds)
    journal.add(tx, text)


def has_news(tx: Transaction) -> bool:
    return bool(tx.row("SELECT 1 FROM events LIMIT 1"))


def oldest_news(tx: Transaction, most: int, *, leave: int) -> list[Row]:
    """The oldest news that no message has been made of yet, apart from the newest `leave`."""
    sql = """
        SELECT * FROM events WHERE number <= (SELECT MAX(number) FROM events) - :leave
        ORDER BY number LIMIT :most
    """
    return tx.rows(sql, leave=leave, most=most)


def remove_news(tx: Transaction, events: list[Row]) -> None:
    tx.database.execute_many("DELETE FROM events WHERE number = :number AND key = :key", events)


def add(tx: Transaction, key: str, channel: str, text: str, thread: str | None = None) -> Message:
    """Store a message, or return the one that has this key already. Hide its secrets first."""
    row = tx.row("SELECT * FROM messages WHERE key = :key", key=key)
    if row:
        return Message(**row)
    number = tx.next_number("messages")
    tx.insert(
        "messages",
        number=number,
        key=key,
        channel=channel,
        thread=thread,
        text=text,
        state="pending",
        due=0,
        created_at=tx.now,
    )
    return find(tx, f"m{number}")


def find(tx: Transaction, message_id: str) -> Message:
    sql = "SELECT * FROM messages WHERE number = :number"
    row = tx.row(sql, number=numbered("m", message_id))
    if row:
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


def ahead_of(tx: Transaction, message: Message) -> Message | None:
    """The first undelivered message of its thread, if that is an earlier one."""
    sql = f"""
        SELECT * FROM messages WHERE channel = :channel AND thread = :thread AND number < :number
        AND {UNDELIVERED} ORDER BY number LIMIT 1
    """
    row = tx.row(sql, channel=message.channel, thread=message.thread, number=message.number)
    return Message(**row) if row else None


def releasable_ids(tx: Transaction, most: int) -> list[str]:
    """The ids of some messages that can be retried or dropped."""
    sql = "SELECT number FROM messages WHERE state IN ('pending', 'parked') LIMIT :most"
    return [f"m{row['number']}" for row in tx.rows(sql, most=most)]


def delayed_by_channel(tx: Transaction) -> list[Row]:
    """For each `channel`, the `count` of failed or late messages, the `first`, and an `error`."""
    sql = f"""
        SELECT channel, COUNT(*) AS count, MIN(number) AS first, MAX(error) AS error
        FROM messages
        WHERE {WAITING} AND (error IS NOT NULL OR created_at < :now - 300) GROUP BY channel
    """
    return tx.rows(sql)


def waiting_channels(tx: Transaction) -> list[str]:
    """The channels that have a message which will be tried again by itself."""
    sql = f"""
        SELECT channel FROM messages WHERE {WAITING}
        UNION SELECT channel FROM messages WHERE {STRANDED}
    """
    return [row["channel"] for row in tx.rows(sql)]


def channels_to_probe(tx: Transaction) -> list[str]:
    """The channels that were down, and that it is time to try again."""
    sql = f"SELECT DISTINCT channel FROM messages WHERE {STRANDED} AND due <= :now"
    return [row["channel"] for row in tx.rows(sql)]


def due_channels(tx: Transaction) -> list[str]:
    """The channels on which a sender has something to do now."""
    probed = channels_to_probe(tx)
    return [name for name in waiting_channels(tx) if name in probed or due(tx, name, 1)]


def probe(tx: Transaction, channel: str, settle: float) -> bool:
    """If the channel was down, make its oldest stranded message due, and any whose time has come.

    Return whether it was down. Their failures still count, so one more parks them again.
    """
    sql = f"SELECT MIN(number) AS oldest FROM messages WHERE channel = :channel AND {STRANDED}"
    oldest = tx.rows(sql, channel=channel)[0]["oldest"]
    if oldest is None:
        return False
    sql = f"{WAKE} AND {STRANDED} AND (number = :oldest OR due <= :now)"
    tx.change(sql, channel=channel, settled=tx.now - settle, oldest=oldest)
    return True


def end_outage(tx: Transaction, channel: str, settle: float) -> None:
    """Make all that failed while the channel was down due at once, so that it goes in order."""
    sql = f"{WAKE} AND ({STRANDED} OR (state = 'pending' AND failures > 0))"
    tx.change(sql, channel=channel, settled=tx.now - settle)


def due(tx: Transaction, channel: str, most: int, by: float | None = None) -> list[Message]:
    """The channel's messages that may be sent now, or at the time `by`.

    A message waits for every earlier one in its thread, and all wait during a rate limit.
    """
    if pauses.find(tx, f"channel:{channel}"):
        return []
    return [Message(**row) for row in tx.rows(DUE, channel=channel, most=most, by=by or tx.now)]


def claim(tx: Transaction, channel: str, most: int, seconds: float, by: float) -> list[Message]:
    """Lease the messages that are due for `seconds`, and return them as they were before."""
    claimed = due(tx, channel, most, by)
    tx.database.execute_many(
        "UPDATE messages SET state = 'sending', attempts = attempts + 1, due = :until, "
        "unsure_since = COALESCE(unsure_since, :now) WHERE number = :number",
        [{"number": each.number, "until": tx.now + seconds, "now": tx.now} for each in claimed],
    )
    return claimed


def record_outcomes(tx: Transaction, outcomes: list[tuple[Message, Message]]) -> None:
    """Store what became of claimed messages, each given as it was before and after the attempt.

    Nothing is written for a message whose lease has since gone to another sender.
    """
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


def release_all(tx: Transaction) -> list[Message]:
    """Retry every message that is parked, or that waits after a failure."""
    sql = f"""
        SELECT number FROM messages WHERE {UNDELIVERED}
        AND (state = 'parked' OR (state = 'pending' AND failures > 0)) ORDER BY number
    """
    return [release(tx, f"m{row['number']}", "pending") for row in tx.rows(sql)]


def release(tx: Transaction, message_id: str, state: Literal["pending", "dropped"]) -> Message:
    """Retry a waiting or parked message (`pending`), or give up on it (`dropped`)."""
    message = find(tx, message_id)
    if message.state in ("pending", "parked") or (
        message.state == "sending" and message.due < tx.now
    ):
        # After an unclear send it keeps its time, since the service may not show that send yet.
        due = message.due if message.unsure_since and message.state == "pending" else 0
        sql = "UPDATE messages SET state = :state, due = :due, failures = 0 WHERE number = :number"
        tx.change(sql, state=state, due=due, number=message.number)
    return find(tx, message_id)
