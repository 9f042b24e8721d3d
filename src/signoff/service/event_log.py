"""The log of `serve`: one line for each event, with its secrets hidden."""

from signoff.code.redaction import Redactor
from signoff.config.home import Home
from signoff.service.threads import log
from signoff.store import journal
from signoff.store.db import Store
from signoff.words import cut, flat, headline


class EventLog:
    def __init__(self, home: Home) -> None:
        self._redactor = Redactor(home)
        self._seen: int | None = None

    def catch_up(self, store: Store) -> None:
        """Log what has happened since the last call. The first call only marks the place."""
        with store.reading() as tx:
            if self._seen is None:
                self._seen = journal.newest_number(tx)
            events = journal.after(tx, self._seen)
        for event in events:
            log.info("%s", _line(self._redactor.redact(event["text"])))
            self._seen = event["number"]


def _line(text: str) -> str:
    """What happened, the start of why, and what to do next."""
    title, *details = text.split("\n")
    step = details.pop() if details and details[-1].startswith("Next: ") else ""
    parts = [headline(title, 160), cut(flat(" ".join(details)), 240), headline(step, 120)]
    return " | ".join(filter(None, parts))
