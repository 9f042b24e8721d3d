"""Watching an agent at work, to pass on its progress and to stop it if it is idle."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from signoff.agents.base import Failure, Progress
from signoff.config.durations import format_duration
from signoff.git.checkout import Checkout
from signoff.git.run import GitError

LOOK_SECONDS = 1
LOOKING_SHARE = 20  # looking at a large checkout takes at most a twentieth of the time
REPEATS = 3  # an agent that makes the same tool call this often is only polling

Edits = dict[str, tuple[int, int]]  # by path, a stamp that changes whenever the file does


class Supervisor:
    """It watches one conversation, whose driver calls it a few times a second."""

    def __init__(
        self,
        checkout: Checkout,
        ignore_rules: Path,
        idle_seconds: float,
        save: Callable[[Progress, Edits], None],
        share: Callable[[Edits], None],
    ) -> None:
        self._checkout = checkout
        self._ignore_rules = ignore_rules
        self._idle_seconds = idle_seconds
        self._save = save
        self._share = share
        self._progress = Progress()
        self._edits: Edits = {}
        self.reset_idle_time()

    def reset_idle_time(self) -> None:
        now = time.monotonic()
        self._heard_at = now  # the last sign of life
        self._advanced_at = now  # the last edit, or tool call unlike the one before
        self._calls_at_advance = self._progress.tool_calls
        self._next_look = now + LOOK_SECONDS

    def __call__(self, progress: Progress) -> Failure | None:
        """Take note of the agent's progress. Return a failure if it should be stopped."""
        now = time.monotonic()
        last = self._progress
        self._progress = progress
        if progress.last_tool != last.last_tool:
            self._advanced_at = now
            self._calls_at_advance = progress.tool_calls
        if progress.events != last.events:
            self._heard_at = now
        if now >= self._next_look or self._idle(now):
            self.look()
            self.save()
            self._share(self._edits)
        return self._idle(now)

    def look(self) -> list[str]:
        """The files that the agent has changed so far. A new edit shows that it is not idle."""
        started = time.monotonic()
        with suppress(GitError):  # the agent is writing as we read
            edits = self._checkout.edits(self._ignore_rules)
            if edits != self._edits:
                self._edits = edits
                self.reset_idle_time()
        now = time.monotonic()
        self._next_look = now + max(LOOK_SECONDS, (now - started) * LOOKING_SHARE)
        return list(self._edits)

    def save(self) -> None:
        self._save(self._progress, self._edits)

    def _idle(self, now: float) -> Failure | None:
        limit = f"{format_duration(self._idle_seconds)} (`idle_timeout`)"
        if now - self._heard_at > self._idle_seconds:
            return Failure("agent-idle", f"The agent did nothing for {limit}, and was stopped.")
        is_polling = self._progress.tool_calls - self._calls_at_advance >= REPEATS
        if is_polling and now - self._advanced_at > self._idle_seconds:
            message = f"The agent only waited on `{self._progress.last_tool}` for {limit}"
            return Failure("agent-idle", f"{message}, and was stopped.")
        return None
