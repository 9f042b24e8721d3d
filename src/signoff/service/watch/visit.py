"""A visit to one of a watch's threads: reading its row, and changing it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from signoff.channels.sources import Words
from signoff.files import locked
from signoff.goals import watches
from signoff.service.threads import log
from signoff.service.watch.watch import Watch
from signoff.store import outbox
from signoff.store.db import Store, Transaction
from signoff.words import cut, flat

LONGEST_REPLY = 20_000


class Visit:
    """One thread, as read from the store, and the means to change it."""

    def __init__(self, watch: Watch, store: Store, thread: str) -> None:
        self.watch = watch
        self.store = store
        self.was_muted = False
        with store.reading() as tx:
            self.row = watches.thread(tx, watch.name, thread)

    @contextmanager
    def change(self, **fields: Any) -> Iterator[Transaction]:
        """A transaction that ends by saving the thread with these fields.

        A todo or a message that is stored within it commits with the thread, or not at all.
        """
        before = self.row
        try:
            with self.store.transaction() as tx:
                self.set(**fields)
                yield tx
                self.row = watches.save(tx, self.row)
        except BaseException:
            self.row = before
            raise
        row = self.row
        if row.state != before.state:
            news = f"{row.state}. {flat(row.problem or '')}".strip()
            log.info("watch %s, %s: %s", row.watch, row.slug, news)

    def set(self, **fields: Any) -> None:
        """Change more fields. Call it only within `change`, which saves them."""
        self.row = replace(self.row, **fields)

    def save(self, **fields: Any) -> None:
        """Store these fields, unless the thread has them already."""
        if replace(self.row, **fields) != self.row:
            with self.change(**fields):
                pass

    def say(self, tx: Transaction, key: str, text: str, *, on_pull: bool = False) -> None:
        """Store a reply, once for each key, for the thread or for its pull request."""
        row, watch = self.row, self.watch
        on_pull = on_pull or row.is_adopted
        where = (watch.forge_name, str(row.pull)) if on_pull else (watch.config.channel, row.thread)
        self._store(tx, key, text, where)

    def say_on_line(self, tx: Transaction, key: str, text: str, thread: str) -> None:
        """Like `say`, in the thread of a comment on a line of the pull request."""
        self._store(tx, f"{key}:{thread}", text, (self.watch.forge_name, thread))

    def _store(self, tx: Transaction, key: str, text: str, where: tuple[str, str]) -> None:
        row, watch = self.row, self.watch
        hidden = cut(watch.redact(text), LONGEST_REPLY)
        outbox.add(tx, f"{watch.name}:{row.thread}:{key}", where[0], hidden, where[1])
        is_new = tx.now > row.replies_since + watch.config.window
        self.set(
            replies=1 if is_new else row.replies + 1,
            replies_since=tx.now if is_new else row.replies_since,
        )

    def is_muted(self) -> bool:
        """Whether the thread is at its limit of replies. If so, record that for `status`."""
        row, config = self.row, self.watch.config
        with self.store.reading() as tx:
            is_recent = tx.now < row.replies_since + config.window
        self.was_muted = is_recent and row.replies >= config.max_replies
        if self.was_muted:
            self.save(problem=f"It has reached `max_replies` ({config.max_replies}) for now.")
        return self.was_muted

    def unheard(self, said: list[Words]) -> list[Words]:
        return [each for each in said if self.watch.heeds(each) and not self.has_heard(each.id)]

    def has_heard(self, key: str) -> bool:
        with self.store.reading() as tx:
            return watches.has_heard(tx, self.watch.name, key)

    def mark(self, tx: Transaction, keys: list[str]) -> None:
        """Record that the messages with these keys have been handled."""
        for key in keys:
            watches.hear(tx, self.watch.name, self.row.thread, key)
            watches.mark_handled(tx, self.watch.name, key)


@contextmanager
def visiting(watch: Watch, store: Store, thread: str) -> Iterator[Visit]:
    """Visit a thread, under a lock that keeps this machine's other visitors out.

    A visit from another machine is caught when the thread is saved, by its version.
    """
    name = hashlib.sha256(ascii((watch.name, thread)).encode()).hexdigest()[:32]
    with locked(watch.home.state / "threads" / name):
        yield Visit(watch, store, thread)
