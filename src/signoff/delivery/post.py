"""Making messages: from a person's words, and from stored news. Secrets are hidden first."""

import os
import secrets
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from signoff.channels.choose import choose_channel, known_channels
from signoff.code.secrets import HIDDEN, SecretScanner
from signoff.config.channels import ChannelConfig
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError
from signoff.store import outbox
from signoff.store.db import Row, Store

MAX_BYTES = 100_000
TOO_LARGE = "A message may have 100 KB, and its key and thread 400 characters. Shorten it."
LONG_JOB_SECONDS = 60
ROUTED_AT_ONCE = 500
KEPT_FOR_OTHERS = 1000  # a fleet's machine with no channel leaves the news to one that has


def queue(
    home: Home, store: Store, name: str | None, text: str, key: str | None, thread: str | None
) -> outbox.Message:
    config = load_user_config(home)
    name, channel = choose_channel(config, name)
    if not text.strip():
        raise SignoffError("usage", "The message is empty. Say something.")
    if len(text.encode(errors="replace")) > MAX_BYTES or len(f"{key}{thread}") > 400:
        raise SignoffError("text-too-large", TOO_LARGE)
    if not (thread or channel.takes_news):
        message = f"`{name}` needs to be told where. Pass `--thread`, or set its `to`."
        raise SignoffError("usage", message)
    hidden = redacted(home, config, text)
    with store.transaction() as tx:
        return outbox.add(tx, key or secrets.token_hex(10), name, hidden, thread or None)


def route(home: Home, store: Store, config: UserConfig) -> None:
    """Turn each piece of news into one message for each channel that wants it."""
    kept = KEPT_FOR_OTHERS if config.fleet.temporal and not config.channels else 0
    sql = "SELECT * FROM events WHERE number <= (SELECT MAX(number) FROM events) - :kept"
    while True:
        with store.reading() as tx:
            events = tx.rows(f"{sql} ORDER BY number LIMIT :most", kept=kept, most=ROUTED_AT_ONCE)
        if not events:
            return
        made = [
            (event, name, redacted(home, config, event["text"]))
            for event in events
            for name, channel in known_channels(config).items()
            if _wants(channel, name == config.default_channel, event)
        ]
        with store.transaction() as tx:
            for event, name, text in made:
                outbox.add(tx, f"{event['key']}:{name}", name, text)
            routed = "DELETE FROM events WHERE number = :number AND key = :key"
            tx.database.execute_many(routed, events)


def send_soon(home: Home, store: Store) -> None:
    """Start a sender of its own if anything is due, so that no channel can hold the caller up."""
    with suppress(SignoffError, OSError):  # then it stays stored, for `status` and the next sender
        route(home, store, config := load_user_config(home))
        with store.reading() as tx:
            is_due = any(outbox.due(tx, name, 1) for name in known_channels(config))
        if is_due:
            command = [sys.executable, "-P", "-m", "signoff.delivery.sender"]
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                [*command, home.config, home.state],
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                cwd="/",
                start_new_session=True,
            )
            threading.Thread(target=process.wait, daemon=True).start()  # leave no zombie


def redacted(home: Home, config: UserConfig, text: str) -> str:
    """Our own tokens and keys go too, whatever their shape."""
    names = [name for c in config.channels.values() for name in (c.token_env, c.app_token_env)]
    for name in [*names, *(agent.api_key_env for agent in config.agents.values())]:
        if len(value := os.environ.get(name or "", "").strip()) >= 8:
            text = text.replace(value, HIDDEN)
    return _scanner(home.cache).redact(text)


@cache
def _scanner(cache: Path) -> SecretScanner:
    return SecretScanner(cache)


def _wants(channel: ChannelConfig, is_default: bool, event: Row) -> bool:
    if channel.events is not None:
        return event["kind"] in channel.events
    is_long = channel.kind == "desktop" and event["seconds"] >= LONG_JOB_SECONDS
    return is_long or (is_default and channel.takes_news)
