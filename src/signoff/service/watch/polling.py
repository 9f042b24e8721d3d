"""Finding out what is new: in tickets, in chat and on pull requests."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from signoff.channels.sources import Chat, Pull, Ticket, Tracker, Words
from signoff.errors import SignoffError
from signoff.goals import watches
from signoff.goals.watches import Thread
from signoff.service.threads import Threads
from signoff.service.watch import (
    cases,
    chat,
    commands,
    follow_ups,
    judging,
    projects,
    tickets,
    work,
)
from signoff.service.watch.visit import visiting
from signoff.service.watch.watch import Watch
from signoff.store import outbox
from signoff.store.db import Store
from signoff.store.owner import open_store

PROJECTS_AT_ONCE = 3
OVERLAP_SECONDS = 60  # clocks differ, and a message is not listed at once


class Poller:
    def __init__(self, watch: Watch, threads: Threads, bell: threading.Event) -> None:
        self.watch = watch
        self.threads = threads
        self.bell = bell
        self.stopping = threading.Event()
        self.next_listen = 0.0
        self.errors: dict[str, str] = {}
        self.start_over()

    def start_over(self) -> None:
        """Check the settings and read every ticket again, since `allow` may have changed."""
        self.next_poll = 0.0
        self.is_checked = False
        # By project and ticket: how it stood at its last two readings.
        self.readings: dict[str, dict[str, list[object]]] = {}

    def poll(self) -> None:
        watch = self.watch
        before = self.errors
        self.next_poll = time.monotonic() + watch.config.poll
        self.errors = {key: before[key] for key in before.keys() & {"events"}}
        with open_store(watch.home) as store:
            with self._part("settings"):
                if not self.is_checked:
                    watch.check()
                self.is_checked = True
            with self._part("tickets"):
                if isinstance(watch.source, Tracker) and watch.config.writes_code:
                    polled = projects.to_poll(watch, store)
                    with ThreadPoolExecutor(PROJECTS_AT_ONCE) as pool:
                        pool.map(self._project, polled, polled.values())
            with self._part("chat"):
                if isinstance(watch.source, Chat) and not watch.is_limited:
                    self._chat(store, watch.source)
            self._pulls(store)
            error = " ".join(list(self.errors.values())[:5]) or None
            with store.transaction() as tx:
                watches.update(tx, watch.name, polled_at=tx.now, error=error)
        for part in before.keys() - self.errors.keys():
            self.threads.tell(f"watch {watch.name}, {part}", None)
        self.bell.set()

    @contextmanager
    def _part(self, name: str) -> Iterator[None]:
        """Run one part of a poll. Its error is recorded, and the other parts go on."""
        try:
            yield
        except Exception as error:
            problem = self.watch.note(error)
            if problem not in list(self.errors.values()):
                self.errors[name] = problem
                self.threads.tell(f"watch {self.watch.name}, {name}", problem, error)

    def _project(self, project: str, refusal: str | None) -> None:
        """Read the project's tickets that may have changed, and act on each.

        A ticket that is no longer listed is read by itself, so a wrongly empty list cancels
        nothing. With a `refusal`, only the tickets that are in hand already go on.
        """
        watch = self.watch
        if watch.is_limited:
            return
        with self._part(f"project {project}"), open_store(watch.home) as store:
            listed = watch.tracker.listing(project)
            readings = self.readings.get(project, {})
            with store.reading() as tx:
                known = watches.of_project(tx, watch.name, project, list(listed))
            if refusal:
                known = [row for row in known if row.state != "idle"]
            self.readings[project] = readings = {t: readings[t] for t in listed if t in readings}
            found = []
            for row in known:
                # A stamp may count only whole seconds, and so miss a second change within one.
                # A ticket is therefore skipped only after two readings with the same stamp.
                reading = listed.get(row.thread), row.state
                if readings.get(row.thread) != [reading, reading] and not watch.is_limited:
                    with self._part(f"ticket {row.thread}"):
                        found.append((watch.tracker.ticket(row.thread), row, reading))
            for ticket, row, reading in sorted(found, key=lambda each: _order(each[0])):
                with self._part(f"ticket {row.thread}"):
                    if self._take_in(store, project, row, ticket):
                        readings[row.thread] = [*readings.get(row.thread, [])[-1:], reading]
            if refusal and listed.keys() - {row.thread for row in known}:
                raise SignoffError("watch", refusal)
        self.bell.set()

    def _take_in(self, store: Store, project: str, row: Thread, ticket: Ticket | None) -> bool:
        """Act on a ticket as it was read. True if it need not be read until its stamp changes."""
        with visiting(self.watch, store, row.thread) as visit:
            if visit.row.version != row.version:  # it has moved on since the ticket was read
                return False
            visit.save(project=project)
            tickets.reconcile(visit, ticket)
        # A board's list may not show that a ticket has a new comment.
        return not visit.was_muted and (self.watch.is_on_forge or visit.row.state == "working")

    def _chat(self, store: Store, source: Chat) -> None:
        watch = self.watch
        channel = watch.config.channel
        if time.monotonic() >= self.next_listen:
            self.threads.run(f"watch {watch.name} listener", partial(self._listen, source))
        with store.transaction() as tx:
            hello = f"Hello! Mention me, or write to me.\n{commands.HELP}"
            outbox.add(tx, f"introduction:{channel}", channel, hello)
            threads = [row.thread for row in watches.recent_conversations(tx, watch.name)]
            began = tx.now
            since = min(watches.find(tx, watch.name)["heard_until"], began)
        people = [name for name in watch.config.allow if name != "*"]
        for words in source.backfill(since - OVERLAP_SECONDS, people, threads):
            chat.hear(watch, store, words)
        self.bell.set()
        with store.transaction() as tx:
            watches.update(tx, watch.name, heard_until=began)

    def _listen(self, source: Chat) -> None:
        def hear(words: Words) -> None:
            if self.watch.heeds(words):
                with open_store(self.watch.home) as store:
                    chat.hear(self.watch, store, words)
                self.bell.set()

        def ready() -> None:
            self.errors.pop("events", None)
            self.next_poll = 0

        with self._part("events"):
            source.listen(hear, ready, self.stopping)
        self.next_listen = time.monotonic() + 600  # polling serves until then

    def _pulls(self, store: Store) -> None:
        """Judge each open pull request that is this watch's, and then follow up on its own."""
        watch = self.watch
        with store.reading() as tx:
            threads = [row.thread for row in watches.active(tx, watch.name) if _has_pull(row)]
        every: list[Pull] = []
        with self._part("pull requests"):
            if watch.forge and (threads or watch.keeps_its_forge) and not watch.is_limited:
                every = watch.forge.open_pulls()
        for pull in judging.in_turn(watch, store, every):
            with self._part(f"pull request {pull.number}"), _unless_passing():
                if cases.is_wanted(watch, store, pull) and not watch.is_limited:
                    threads += self._adopt(store, pull)
                    judging.look(watch, store, pull.number, every)
        for thread in dict.fromkeys(threads):
            part = self._part(f"pull request of {thread}")
            with part, _unless_passing(), visiting(watch, store, thread) as visit:
                if _has_pull(visit.row) and not watch.is_limited:
                    follow_ups.follow_up(visit, [])

    def _adopt(self, store: Store, pull: Pull) -> list[str]:
        """The thread of the pull request, if a person's goal made that."""
        with store.reading() as tx:
            goal = cases.goal_of(tx, pull)
        if not goal or goal.terms.watch or not self.watch.config.writes_code:
            return []
        with visiting(self.watch, store, f"{watches.ADOPTED}{pull.number}") as visit:
            follow_ups.adopt(visit, goal, pull)
        return [visit.row.thread]


def _has_pull(row: Thread) -> bool:
    return bool(row.pull) and (row.is_adopted or row.state in ("working", "publishing", "review"))


@contextmanager
def _unless_passing() -> Iterator[None]:
    """An error that passes by itself is nothing to report. The next poll tries again."""
    try:
        yield
    except SignoffError as error:
        if error.code not in work.PASSING:
            raise


def _order(ticket: Ticket | None) -> tuple[object, ...]:
    """Most urgent first, then oldest. Within one second, the lower number goes first."""
    return (ticket.priority, ticket.opening.at, len(ticket.thread), ticket.thread) if ticket else ()
