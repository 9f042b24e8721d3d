"""Running one watch: taking each thread that has something to do one step further."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from signoff.channels.base import ChannelError
from signoff.config.user import UserConfig
from signoff.errors import SignoffError
from signoff.goals import watches
from signoff.goals.watches import Thread
from signoff.service.threads import Threads
from signoff.service.watch import (
    chat,
    follow_ups,
    judging,
    pulls,
    questions,
    sorting,
    tickets,
    work,
)
from signoff.service.watch.polling import Poller
from signoff.service.watch.visit import Visit, visiting
from signoff.service.watch.watch import Watch
from signoff.store import budgets
from signoff.store.db import Store, Transaction
from signoff.store.owner import open_store

LONGEST_WAIT = 60


class MustWait(SignoffError):
    """The thread cannot go on just now. A later look tries again."""


class Watcher:
    def __init__(self, watch: Watch, threads: Threads, bell: threading.Event) -> None:
        self.watch = watch
        self.threads = threads
        self.bell = bell
        self.poller = Poller(watch, threads, bell)
        self.retry_at: dict[str, float] = {}

    def follow(self, store: Store, user: UserConfig) -> None:
        """Take up a config that is new or has changed."""
        watch = self.watch
        config = user.watch[watch.name]
        with store.transaction() as tx:
            watches.register(tx, watch.name, config.channel)
            limits = budgets.Limits(config.max_jobs, config.max_usd, config.max_hours)
            budgets.set_limits(tx, watch.scope, limits, config.window)
        watch.user = user
        self.retry_at = {}
        self.poller.start_over()

    def look(self, store: Store) -> None:
        """Start the poll if it is due, and a step for each thread that can go further."""
        name = self.watch.name
        now = time.monotonic()
        if self.watch.is_limited:
            return
        if now >= self.poller.next_poll:
            self.threads.run(f"watch {name}", self.poller.poll)
        with store.reading() as tx:
            due = {row.thread for row in watches.active(tx, name) if self._is_due(tx, row)}
            for words, heard_at in watches.unhandled(tx, name):
                if chat.is_due(tx, watches.thread(tx, name, words.thread), words, heard_at):
                    due.add(words.thread)
        for thread in (each for each in due if now >= self.retry_at.get(each, 0)):
            step = self._judge if thread.startswith(watches.VERDICT) else self._step
            self.threads.run(f"watch {name} {thread}", partial(step, thread))

    def before_start(self, store: Store, thread: str) -> bool:
        """Whether the thread's job is still wanted."""
        with self._attempt(store, thread) as visit:
            if visit.row.state == "working" and visit.row.pull:
                pulls.open_pull(visit)  # if that has ended, so has the work
            if visit.row.state == "working":
                work.prepare(visit)
            return visit.row.state == "working"

    def close(self) -> None:
        self.poller.stopping.set()
        self.watch.close()

    def _is_due(self, tx: Transaction, row: Thread) -> bool:
        if row.judgement.is_running:
            return not judging.is_running(tx, row.judgement)
        if follow_ups.is_sorted(tx, row):
            return True
        if row.state == "publishing":
            return pulls.may_publish(tx, self.watch, row)
        if questions.unposted(tx, row) or pulls.unposted_gate(tx, row):
            return True
        progress = work.todo_progress(tx, row)
        if row.pull and progress == "landed":  # it is reported with its verdict
            return not judging.is_running(tx, judging.judgement_of(tx, self.watch, row.pull))
        return progress in ("landed", "failed") or tickets.stage_for(row, progress) != row.moved

    def _step(self, thread: str) -> None:
        home = self.watch.home
        with open_store(home) as store, suppress(MustWait), self._attempt(store, thread) as visit:
            with store.reading() as tx:
                progress = work.todo_progress(tx, visit.row)
                is_sorted = follow_ups.is_sorted(tx, visit.row)
            if progress in ("landed", "failed"):
                pulls.conclude(visit)
            questions.post(visit)
            pulls.post_gate(visit)
            if is_sorted and visit.row.pull:
                follow_ups.follow_up(visit, [])
            if is_sorted:
                sorting.collect(visit)  # its comment may have been deleted
            if visit.row.is_ticket:
                tickets.move(visit, tickets.stage_for(visit.row, progress))
            elif not visit.row.is_adopted:
                chat.converse(visit)

    def _judge(self, thread: str) -> None:
        """Show the verdict of a check that has just ended. What follows from it is a poll's."""
        number = int(thread.removeprefix(watches.VERDICT))
        with open_store(self.watch.home) as store:
            try:
                judging.look(self.watch, store, number, self.watch.pulls.open_pulls())
            except ChannelError as error:
                raise SignoffError("watch", self.watch.note(error)) from None
        self.bell.set()

    @contextmanager
    def _attempt(self, store: Store, thread: str) -> Iterator[Visit]:
        """Visit a thread, and if it is a ticket, read that again first.

        An error is kept on the thread, for `status`, until a later attempt works.
        """
        if self.watch.is_limited:
            raise MustWait("busy", "It is at a rate limit.")
        with visiting(self.watch, store, thread) as visit:
            before = visit.row
            try:
                if visit.row.is_ticket:
                    tickets.reconcile(visit, self.watch.tracker.ticket(thread))
                yield visit
                visit.save(hiccup=None)
            except (ChannelError, SignoffError) as error:
                if getattr(error, "code", None) in work.PASSING:
                    raise MustWait("busy", str(error)) from None
                self.retry_at[thread] = time.monotonic() + min(self.watch.config.poll, LONGEST_WAIT)
                problem = self.watch.note(error)
                visit.save(hiccup=problem)
                raise SignoffError("watch", problem) from None
            if visit.row != before:
                self.bell.set()
