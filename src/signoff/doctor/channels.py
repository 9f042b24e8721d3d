"""Looking at a channel, and making a real round trip to it."""

import secrets
from collections.abc import Iterator
from contextlib import closing

from signoff.channels.base import ChannelError, Post, Refused
from signoff.channels.choose import choose_channel, open_channel
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.delivery.sender import send_now
from signoff.doctor.findings import Diagnosis
from signoff.store import outbox
from signoff.store.owner import open_store

TEXT = "This is a test from `signoff doctor`."


def look_at_channel(
    home: Home, config: UserConfig, name: str, *, send: bool
) -> Iterator[Diagnosis]:
    """Check that a channel is set up. With `send`, post a test message and read it back."""
    subject = f"channel {name}"
    _, settings = choose_channel(config, name)
    try:
        with closing(open_channel(settings)) as channel:
            if not (send and settings.takes_news):
                fix = "`--send` tries it." if settings.takes_news else "Set its `to` for `--send`."
                yield Diagnosis(subject, "warning" if send else "ok", f"It is set up. {fix}")
                return
            message, problem = send_now(home, name, TEXT, f"doctor:{secrets.token_hex(6)}", None)
            if message.state != "delivered":
                with open_store(home) as store, store.transaction() as tx:
                    outbox.release(tx, message.id, "dropped")
                raise Refused(problem or message.error or "It is at its rate limit. Try later.")
            post = Post(message.key, channel.parts(TEXT)[0], None)
            can_be_asked = settings.kind not in ("webhook", "desktop")
            if can_be_asked and not channel.find(post, message.created_at):
                raise Refused(
                    "The test was sent, but cannot be read back. Let it read the history."
                )
            yield Diagnosis(subject, "ok", f"The test arrived: {message.receipt}")
    except ChannelError as error:
        yield Diagnosis(subject, "fault", str(error))
