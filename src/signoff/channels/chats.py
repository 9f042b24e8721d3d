"""What the chat services have in common: places, marks, and staying connected."""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from threading import Event
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from signoff.channels.base import NoPlace, NotSent, Refused, Unclear, digest
from signoff.channels.sources import Words
from signoff.errors import needs_extra

Json = dict[str, Any]
SKEW = 600  # how far a service's clock may be behind the store's
UNSEEN = "\u200b\u200c\u200d\u2060"  # characters with no width
MARK_SIZE = 16
LONGEST_THREAD = 500  # the most messages that are read before a request
EMOJI = r":(?=(?:100|1234|\d*[a-z_+-][a-z0-9_+-]{0,60}):)"  # `app.py:100:` would show one


def mark(key: str) -> str:
    """Encode a message's key in zero-width characters.

    Put in front of a post, it lets us find that post again on a service that stores no metadata.
    """
    return "".join(UNSEEN[byte % 4] for byte in bytes.fromhex(digest(key))[:MARK_SIZE])


def only_channel(channels: Mapping[str, str], *names: str) -> str:
    """The id of the one channel with such a name, whatever its case and punctuation."""
    wanted = {_bare(name) for name in names} - {""}
    found = [number for number, name in channels.items() if _bare(name) in wanted]
    if len(found) != 1:
        count = "More than one channel is" if found else "No channel that the bot is in is"
        fix = "Set `to` to a channel's id, or have just one of that name and add the bot to it."
        raise NoPlace(f"{count} named `{names[0].lstrip('#')}`. {fix}")
    return found[0]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@contextmanager
def in_time() -> Iterator[None]:
    """Wrap the look-ups before a post, and raise `NotSent` if they took over ten seconds.

    Posting later than that could outlast the sender's lease, and another sender might then post it
    too.
    """
    began = time.monotonic()
    yield
    if time.monotonic() - began > 10:
        raise NotSent("The service is too slow just now.")


def in_order(found: Iterable[Words | None], since: float, threads: Iterable[str]) -> list[Words]:
    """The messages since that time that address us, follow one that does, or are in our threads.

    Each is given once, oldest first.
    """
    recent = {words.id: words for words in found if words and words.at >= since}
    ours, kept = set(threads), []
    for words in sorted(recent.values(), key=lambda words: words.at):
        if words.is_addressed:
            ours.add(words.thread)
        if words.thread in ours:
            kept.append(words)
    return kept


def with_attached(words: Words, parts: Iterable[str | None]) -> list[Words]:
    """A message, and then the text of what is attached to it, as if a bot had said that.

    An alert has its words there. But so has a forwarded message or a link's preview, which anyone
    may have written.
    """
    text = "\n".join(filter(None, parts))
    author = f"An attachment from {words.author}"
    return [words, Words(f"{words.id}+", author, text, words.at, True, False)]


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Refused(needs_extra("Hearing events", extra))


def proxy_for(url: str) -> str | None:
    is_direct = not url.startswith("wss:") or proxy_bypass(urlsplit(url).hostname or "")
    return None if is_direct else getproxies().get("https")


def stay_connected(session: Callable[[], Coroutine[Any, Any, None]], stop: Event) -> None:
    """Run one session after another, until `stop` is set or the service refuses us.

    After each session that lasts under five minutes, the pause before the next one doubles.
    """
    pause = 0.0
    while not stop.is_set():
        began = time.monotonic()
        asked = None
        try:
            asyncio.run(_until(stop, session))
        except (NotSent, Unclear, ConnectionError, TimeoutError) as error:
            asked = getattr(error, "wait", None)
        pause = 0 if time.monotonic() - began > 300 else min(2 * pause or 1, 300)
        stop.wait(max(pause, asked or 0))


async def _until(stop: Event, session: Callable[[], Coroutine[Any, Any, None]]) -> None:
    task = asyncio.create_task(session())
    while not (stop.is_set() or task.done()):
        await asyncio.wait([task], timeout=0.25)
    if task.cancel():
        await asyncio.gather(task, return_exceptions=True)
    else:
        task.result()
