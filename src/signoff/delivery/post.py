"""Making messages: from a person's words, and from stored news. Secrets are hidden first."""

import secrets
from contextlib import suppress

from signoff.channels.choose import choose_channel, known_channels
from signoff.code.redaction import outgoing
from signoff.config.channels import ChannelConfig
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError
from signoff.process import start_detached
from signoff.store import outbox
from signoff.store.db import Row, Store
from signoff.words import cut, headline

MAX_BYTES = 100_000
TOO_LARGE = "A message may have 100 KB, and its key and thread 400 characters. Shorten it."
LONG_JOB_SECONDS = 60
LONGEST_TITLE = 120
LONGEST_NEWS = 2000
# The kinds of news whose first line quotes a task, and so may be long.
QUOTE_A_TASK = ("proven", "review", "rejected", "incomplete", "goal")
ROUTED_AT_ONCE = 500
KEPT_FOR_OTHERS = 1000  # a fleet's machine with no channel leaves the news to one that has


def queue(
    home: Home, store: Store, name: str | None, text: str, key: str | None, thread: str | None
) -> outbox.Message:
    """Store a person's message for the channel `name`, or for the default channel."""
    config = load_user_config(home)
    name, channel = choose_channel(config, name)
    if not text.strip():
        raise SignoffError("usage", "The message is empty. Say something.")
    if len(text.encode(errors="replace")) > MAX_BYTES or len(f"{key}{thread}") > 400:
        raise SignoffError("text-too-large", TOO_LARGE)
    if not (thread or channel.takes_news):
        message = f"`{name}` needs to be told where. Pass `--thread`, or set its `to`."
        raise SignoffError("usage", message)
    hidden = outgoing(home).redact(text)
    with store.transaction() as tx:
        return outbox.add(tx, key or secrets.token_hex(10), name, hidden, thread or None)


def route(home: Home, store: Store, config: UserConfig) -> None:
    """Turn each piece of news into one message for each channel that wants it."""
    while events := _unrouted(store, config):
        made = [
            (event, name, _text_of(home, event))
            for event in events
            for name in _channels_for(config, event)
        ]
        with store.transaction() as tx:
            for event, name, text in made:
                outbox.add(tx, f"{event['key']}:{name}", name, text)
            outbox.remove_news(tx, events)


def send_soon(home: Home, store: Store) -> None:
    """Route the news, and if a message is due, start a separate process to send it.

    So a slow channel cannot hold the caller up.
    """
    with suppress(SignoffError, OSError):  # then it stays stored, for `status` and the next sender
        config = load_user_config(home)
        route(home, store, config)
        with store.reading() as tx:
            is_due = any(name in known_channels(config) for name in outbox.due_channels(tx))
        if is_due:
            _start_sender(home)


def hand_over_news(home: Home, store: Store) -> None:
    """Like `send_soon`, for a caller that cannot wait for the secret scanner's rules to load."""
    with suppress(SignoffError, OSError):
        config = load_user_config(home)
        if any(_channels_for(config, event) for event in _unrouted(store, config)):
            _start_sender(home)
        else:
            send_soon(home, store)


def _start_sender(home: Home) -> None:
    start_detached("signoff.delivery.sender", home.config, home.state)


def _unrouted(store: Store, config: UserConfig) -> list[Row]:
    kept = KEPT_FOR_OTHERS if config.fleet.temporal and not config.channels else 0
    with store.reading() as tx:
        return outbox.oldest_news(tx, ROUTED_AT_ONCE, leave=kept)


def _text_of(home: Home, event: Row) -> str:
    """News with its secrets hidden, and then cut to a length that suits a notice."""
    text = outgoing(home).redact(event["text"])
    if event["kind"] in QUOTE_A_TASK:
        title, newline, rest = text.partition("\n")
        text = headline(title, LONGEST_TITLE) + newline + rest
    body, newline, next_step = text.rpartition("\n")
    return cut(body, LONGEST_NEWS) + newline + next_step


def _channels_for(config: UserConfig, event: Row) -> list[str]:
    return [
        name
        for name, channel in known_channels(config).items()
        if _wants(channel, name == config.default_channel, event)
    ]


def _wants(channel: ChannelConfig, is_default: bool, event: Row) -> bool:
    if channel.events is not None:
        return event["kind"] in channel.events
    is_long = channel.kind == "desktop" and event["seconds"] >= LONG_JOB_SECONDS
    return is_long or (is_default and channel.takes_news)
