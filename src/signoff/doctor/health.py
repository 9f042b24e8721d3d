"""Running the doctor every six hours, in a process that lives for days."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from signoff.config.home import Home
from signoff.doctor.examine import examine
from signoff.doctor.findings import Diagnosis
from signoff.errors import SignoffError
from signoff.store import outbox
from signoff.store.owner import open_store
from signoff.words import HOUR, flat

EVERY_SECONDS = 6 * HOUR


def watch_health(home: Home) -> None:
    """Start a thread that logs each change in the doctor's findings, and sends it as news."""

    def watch() -> None:
        for finding in changes(lambda: examine(home, Path(), lambda _: None)):
            text = flat(f"{finding.status} {finding.subject}: {finding.message}")
            logging.getLogger("signoff").warning("%s", text)
            with suppress(SignoffError), open_store(home) as store, store.transaction() as tx:
                key = f"health:{home.machine}:{finding.subject}:{tx.now:.0f}"
                outbox.report(tx, "health", key, f"{text}\nNext: signoff doctor")

    threading.Thread(target=watch, daemon=True).start()


def changes(
    look: Callable[[], list[Diagnosis]], sleep: Callable[[float], None] = time.sleep
) -> Iterator[Diagnosis]:
    """Call `look` every six hours, and yield what has newly gone wrong or come right."""
    known: dict[str, str] = {}
    while True:
        sleep(EVERY_SECONDS)  # first, so that a short-lived process never runs the doctor
        before = known
        found = look()
        known = {each.subject: each.status for each in found}
        yield from (each for each in found if each.status != before.get(each.subject, "ok"))
        ended = (name for name in before if before[name] != "ok" and name not in known)
        yield from (Diagnosis(name, "ok", "This no longer applies.") for name in ended)
