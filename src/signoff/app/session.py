"""How a use case opens the store: it is brought up to date first, and its news is sent after."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.service.upkeep import tidy_up
from signoff.store import outbox
from signoff.store.db import Store, Transaction
from signoff.store.owner import open_store


@contextmanager
def up_to_date_store(home: Home, *, in_a_hurry: bool = False) -> Iterator[Store]:
    """The store, with dead runners and lapsed leases recorded first.

    Afterwards, any news is made into messages and sent. `in_a_hurry` leaves all of that to another
    process, because the secret scanner is slow to load.
    """
    with open_store(home) as store:
        tidy_up(home, store)
        try:
            yield store
        finally:
            with suppress(SignoffError):
                _send_news(home, store, in_a_hurry=in_a_hurry)


@contextmanager
def writing(home: Home) -> Iterator[Transaction]:
    """One transaction that may change the up-to-date store."""
    with up_to_date_store(home) as store, store.transaction() as tx:
        yield tx


@contextmanager
def reading(home: Home) -> Iterator[Transaction]:
    """One transaction that only reads the up-to-date store."""
    with up_to_date_store(home, in_a_hurry=True) as store, store.reading() as tx:
        yield tx


def _send_news(home: Home, store: Store, *, in_a_hurry: bool) -> None:
    with store.reading() as tx:
        has_news = outbox.has_news(tx) or outbox.channels_to_probe(tx)
    if not has_news:
        return
    from signoff.delivery.post import hand_over_news, send_soon  # late: `status` must be quick

    if in_a_hurry:
        hand_over_news(home, store)
    else:
        send_soon(home, store)
