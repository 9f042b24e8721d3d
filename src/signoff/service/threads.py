"""Named threads for a long-lived process, so that one slow or failing part holds up no other."""

import logging
import threading
import time
from collections.abc import Callable

from signoff.channels.base import ChannelError
from signoff.errors import explain
from signoff.words import flat

log = logging.getLogger("signoff")
AFTER_A_PROBLEM = 5


class Threads:
    def __init__(self) -> None:
        self._threads: dict[str, threading.Thread] = {}
        self._lock = threading.Lock()
        self._problems: dict[str, tuple[str, float]] = {}

    def run(self, name: str, work: Callable[[], str | None]) -> None:
        """Start `work` in a thread, unless one of that name is running or has just failed.

        `work` returns a problem to log, or None.
        """
        with self._lock:
            self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}
            if name in self._threads or time.monotonic() < self._problems.get(name, ("", 0))[1]:
                return
            self._threads[name] = threading.Thread(target=self.call, args=[name, work], daemon=True)
            self._threads[name].start()

    def call(self, name: str, work: Callable[[], str | None]) -> None:
        """Like `run`, but in the caller's thread."""
        try:
            self.tell(name, work())
        except Exception as error:
            self.tell(name, worded(error), error)

    def tell(self, name: str, problem: str | None, error: Exception | None = None) -> None:
        """Log a problem once, however often it recurs. With None, log that it has ended."""
        before, _ = self._problems.pop(name, (None, 0))
        if problem:
            self._problems[name] = problem, time.monotonic() + AFTER_A_PROBLEM
        if problem != before:
            bug = error if error and not _known(error) else None
            log.warning("%s: %s", name, flat(problem or "It works again."), exc_info=bug)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))


def worded(error: Exception) -> str:
    return _known(error) or f"A bug in Signoff: {error!r}"


def _known(error: Exception) -> str | None:
    known = explain(error)
    if known:
        return known.message
    return str(error) if isinstance(error, ChannelError) else None
