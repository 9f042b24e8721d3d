"""Why a pending message has not been sent."""

from signoff.channels.choose import known_channels
from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.store import outbox, pauses
from signoff.store.db import Transaction
from signoff.store.outbox import Message
from signoff.words import iso

NO_SENDER = "It waits for a sender. `signoff outbox flush` sends it, or says why it cannot."


def hold_up(home: Home, tx: Transaction, message: Message) -> str | None:
    """What keeps a sender from taking the message now, if anything does."""
    if message.state != "pending":
        return None
    earlier = outbox.ahead_of(tx, message)
    if earlier:
        return f"It waits for {earlier.id}, which is earlier in its thread and is {earlier.state}."
    pause = pauses.find(tx, f"channel:{message.channel}")
    if pause:
        return f"It waits for the channel's rate limit, which ends at {iso(pause.until)}."
    if message.due > tx.now:
        return f"It waits for its next try, at {iso(message.due)}."
    return _missing_channel(home, message.channel)


def _missing_channel(home: Home, name: str) -> str | None:
    try:
        is_known = name in known_channels(load_user_config(home))
    except SignoffError as error:
        return f"It waits for your config to be mended. {error.message}"
    return None if is_known else f"It waits for the channel `{name}`, which your config.toml lacks."
