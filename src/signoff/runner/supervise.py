"""Watching an agent at work: its progress goes on the record, and an idle one is stopped."""

import time
from contextlib import suppress

from signoff.agents.base import Failure, Progress
from signoff.config.durations import format_duration
from signoff.git.run import GitError
from signoff.relay.usage import total
from signoff.runner.round import Bench

LOOK_SECONDS = 1
LOOKING_SHARE = 20  # looking at a large checkout takes at most a twentieth of the time
SHARE_SECONDS = 5
REPEATS = 3
SHOWN_FILES = 200


class Supervisor:
    """For one conversation."""

    def __init__(self, bench: Bench, idle_seconds: float) -> None:
        self.bench, self.idle_seconds = bench, idle_seconds
        self.spent_before = bench.known.usage
        self.progress = Progress()
        self.edits: dict[str, tuple[int, int]] = {}
        self.shared, self.next_share = self.edits, 0.0
        self.wake()

    def wake(self) -> None:
        self.heard = self.advanced = time.monotonic()
        self.calls_then = self.progress.tool_calls
        self.next_look = self.heard + LOOK_SECONDS

    def __call__(self, progress: Progress) -> Failure | None:
        now, last, self.progress = time.monotonic(), self.progress, progress
        if progress.last_tool != last.last_tool:
            self.advanced, self.calls_then = now, progress.tool_calls
        if progress.events != last.events:
            self.heard = now
        if now >= self.next_look or self._idle(now):
            self.look()
            self.save()
            if self.bench.spec.origin:
                self._share()
        return self._idle(now)

    def look(self) -> list[str]:
        """The files that the agent has changed so far."""
        started = time.monotonic()
        with suppress(GitError):  # the agent is writing as we read
            edits = self.bench.folder.checkout.edits(self.bench.folder.ignore_rules)
            if edits != self.edits:
                self.edits = edits
                self.wake()
        now = time.monotonic()
        self.next_look = now + max(LOOK_SECONDS, (now - started) * LOOKING_SHARE)
        return list(self.edits)

    def save(self) -> None:
        progress = self.progress
        self.bench.learn(
            usage=total([self.spent_before, progress.usage]),
            model=progress.model,
            reasoning=progress.reasoning,
            last_tool=progress.last_tool,
            changed_files=list(self.edits)[:SHOWN_FILES],
        )

    def _share(self) -> None:
        """In a fleet, so that another worker could carry on from about here."""
        bench, started = self.bench, time.monotonic()
        bench.share_log()
        if self.edits != self.shared and started >= self.next_share:
            with suppress(GitError):
                if snapshot := bench.copy_snapshot():
                    bench.keep(snapshot)
                    self.shared = self.edits
            now = time.monotonic()
            self.next_share = now + max(SHARE_SECONDS, (now - started) * LOOKING_SHARE)

    def _idle(self, now: float) -> Failure | None:
        limit = f"{format_duration(self.idle_seconds)} (`idle_timeout`)"
        if now - self.heard > self.idle_seconds:
            return Failure("agent-idle", f"The agent did nothing for {limit}, and was stopped.")
        polling = self.progress.tool_calls - self.calls_then >= REPEATS
        if polling and now - self.advanced > self.idle_seconds:
            message = f"The agent only waited on `{self.progress.last_tool}` for {limit}"
            return Failure("agent-idle", f"{message}, and was stopped.")
        return None
