"""What was said in a conversation before a message, by allowed people and by others."""

import time
from contextlib import suppress
from functools import lru_cache

from signoff.channels.base import Refused
from signoff.channels.sources import Chat, Words
from signoff.service.watch import errands
from signoff.service.watch.visit import Visit
from signoff.service.watch.watch import Watch
from signoff.words import cut

FRESH_SECONDS = (
    30  # a message that waits for a slot is tried every second, and services count calls
)
KEPT = 5  # of allowed people's messages
LENGTH = 4000


def by_allowed(visit: Visit, words: Words) -> list[str]:
    """What allowed people said before Signoff joined. The thread's history has the rest."""
    said = visit.unheard(_earlier(visit.watch, words, _period()))
    chosen = [*said[:1], *said[1:][1 - KEPT :]]
    return [f"{each.author} said: {cut(each.text, LENGTH)}" for each in chosen]


def by_others(visit: Visit, words: Words) -> tuple[Words, ...]:
    earlier = _earlier(visit.watch, words, _period())
    return tuple(each for each in earlier if not visit.watch.heeds(each))


def tickets(visit: Visit, words: Words) -> list[str]:
    return _tickets(visit.watch, words, _period())


def _period() -> int:
    return int(time.monotonic() // FRESH_SECONDS)


@lru_cache(32)
def _earlier(watch: Watch, words: Words, _period: int) -> list[Words]:
    source = watch.source
    with suppress(Refused):  # the thread is gone, or the token may not read it
        if isinstance(source, Chat):
            return [each for each in source.before(words) if each.text]
    return []


@lru_cache(32)
def _tickets(watch: Watch, _words: Words, _period: int) -> list[str]:
    return errands.facts(watch)
