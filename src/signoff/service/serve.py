"""`signoff serve`: it starts what is due. It holds nothing, so it may be killed at any point."""

import threading
import time
from collections import defaultdict
from functools import partial
from itertools import takewhile
from pathlib import Path

from signoff.admission.warm import evict
from signoff.channels.choose import known_channels
from signoff.code.secrets import ScannerDown
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.delivery.drop import take_dropped
from signoff.delivery.post import route
from signoff.delivery.sender import drain
from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import monitors, todos, updates, watches
from signoff.goals.goal import Goal
from signoff.service.event_log import EventLog
from signoff.service.goal_loop import RETRY_SECONDS, advance
from signoff.service.presence import serving
from signoff.service.threads import Threads, log
from signoff.service.upkeep import tidy_up
from signoff.service.watch.watch import Watch
from signoff.service.watch.watcher import MustWait, Watcher
from signoff.store import jobs, outbox
from signoff.store.db import Store, Transaction
from signoff.store.owner import open_store

LOOK_SECONDS = 1
LOOKS_PER_TARGET = 5  # a look at the goals' targets starts a git
STOP_SECONDS = 20
AFTER_A_PROBLEM = 10  # seconds before a goal is tried again
AFTER_A_BUDGET = 60  # the same, when its watch's budget is used up


class Server:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.threads = Threads()
        self._events = EventLog(home)
        self.stopping = threading.Event()
        self.bell = threading.Event()  # set to have the store looked at again at once
        self._config: tuple[object, UserConfig] | None = None
        self._tried: dict[str | None, tuple[object, float]] = {}
        self._watchers: dict[str, Watcher] = {}
        self._watched: set[str] | None = None
        self._stuck: dict[str, float] = {}
        self._looks = 0

    def run(self) -> None:
        with serving(self.home):
            while not self.stopping.is_set():
                self.threads.call("serve", self._serve_one_store)
                self.stopping.wait(LOOK_SECONDS)
        for watcher in self._watchers.values():
            watcher.poller.stopping.set()
        self.threads.wait(STOP_SECONDS)
        for watcher in self._watchers.values():
            watcher.close()
        evict(self.home)

    def stop(self) -> None:
        self.stopping.set()
        self.bell.set()

    def _serve_one_store(self) -> None:
        """Serve until we are stopped, or the store fails or moves."""
        with open_store(self.home) as store:
            while not self.stopping.is_set():
                self.bell.clear()
                self._events.catch_up(store)
                self._look(store)
                self.bell.wait(LOOK_SECONDS)
            self._events.catch_up(store)

    def _look(self, store: Store) -> None:
        self._looks += 1
        tidy_up(self.home, store, with_targets=self._looks % LOOKS_PER_TARGET == 1)
        config = self._read_config()
        self.threads.call("drop", lambda: " ".join(take_dropped(self.home, store)) or None)
        self._route(store, config)
        with store.reading() as tx:
            channels = outbox.due_channels(tx)
            polls = monitors.due(tx)
            ready = self._ready(tx)
            running = [row.lease for row in jobs.unfinished(tx)]
        for name in channels:
            channel = known_channels(config).get(name)
            self.threads.run(f"channel {name}", partial(drain, self.home, name, channel))
        for todo in polls:
            self.threads.run(f"monitor {todo.id}", partial(self._poll, todo))
        for watcher in self._watch(store, config):
            watcher.look(store)
        # Planning a job costs more than looking, so a refusal is tried again only after a change.
        for watch, own in ready.items():
            situation = [(goal.name, goal.turns) for goal in own], running, config
            tried = self._tried.get(watch)
            if not tried or situation != tried[0] or time.monotonic() > tried[1]:
                self.threads.run(
                    f"goals {watch or ''}".strip(), partial(self._advance, watch, own, situation)
                )

    def _route(self, store: Store, config: UserConfig) -> None:
        """Make messages of the news. If the secret scanner is down, only the news waits."""
        try:
            route(self.home, store, config)
            self.threads.tell("news", None)
        except ScannerDown as error:
            self.threads.tell("news", error.message)

    def _watch(self, store: Store, config: UserConfig) -> list[Watcher]:
        """A watcher for each watch in the config. One reconnects only if its channels changed."""
        if self._watched != config.watch.keys():
            self._watched = set(config.watch)
            with store.transaction() as tx:
                watches.hide_others(tx, self._watched)
        for name, watcher in list(self._watchers.items()):
            old, new = watcher.watch, config.watch.get(name)
            if not new or (old.user.channels, old.config.channel) != (config.channels, new.channel):
                self._watchers.pop(name).close()
            elif old.user is not config:
                watcher.follow(store, config)
        for name in config.watch.keys() - self._watchers.keys():
            watcher = Watcher(Watch(self.home, name, config), self.threads, self.bell)
            watcher.follow(store, config)
            self._watchers[name] = watcher
        return list(self._watchers.values())

    def _read_config(self) -> UserConfig:
        """The config, read again if it has changed. If it is now broken, the last good one."""
        path = self.home.config
        version = path.exists() and (path.stat().st_mtime_ns, path.stat().st_size)
        if not self._config or self._config[0] != version:
            try:
                self._config, self._stuck = (version, load_user_config(self.home)), {}
            except SignoffError as error:
                if not self._config:
                    raise
                log.warning("config: %s", error.message)
                self._config = version, self._config[1]
        return self._config[1]

    def _ready(self, tx: Transaction) -> dict[str | None, list[Goal]]:
        """This machine's goals that could start a job, by watch, the most urgent first."""
        landing = {todo.goal for todo in todos.ready_to_land(tx)}
        ranked = []
        for goal in goals.with_work(tx):
            if self._stuck.get(goal.name, 0) > time.monotonic() or not Path(goal.root).is_dir():
                continue
            if goal.terms.watch and watches.thread(tx, *goal.terms.watch).state != "working":
                continue  # it takes its target in only when its thread asks for that
            if goal.name in landing or updates.is_due(tx, goal):
                ranked.append((-1, goal))
            elif not goal.terms.manual:
                todo = goals.decision(tx, goal.name)["todo"]
                if todo:
                    ranked.append((todos.find(tx, todo["id"]).priority, goal))
        by_watch = defaultdict(list)
        for _, goal in sorted(ranked, key=lambda pair: pair[0]):
            by_watch[goal.terms.watch and goal.terms.watch[0]].append(goal)
        return {
            watch: own for watch, own in by_watch.items() if not watch or watch in self._watchers
        }

    def _advance(self, watch: str | None, ready: list[Goal], situation: object) -> None:
        full = set()  # agents with no room for another job; other agents' goals still go on
        with open_store(self.home) as store:
            for goal in takewhile(lambda _: not self.stopping.is_set(), ready):
                agent = watch or goal.terms.options.get("agent")
                try:
                    only_land = (
                        goal.terms.manual or agent in full or not self._is_wanted(store, goal)
                    )
                    if not advance(self.home, store, goal.name, only_land=only_land):
                        full.add(agent)
                except MustWait:
                    full.add(agent)
                except SignoffError as error:
                    self._stuck[goal.name] = time.monotonic() + AFTER_A_PROBLEM
                    if error.message != goal.problem:
                        log.warning("goal %s: %s", goal.name, error.message)
                    if watch and error.code == "exhausted":  # each try would ask the forge
                        later = time.monotonic() + AFTER_A_BUDGET
                        self._stuck |= {each.name: later for each in ready}
                        break
        self._tried[watch] = situation, time.monotonic() + RETRY_SECONDS

    def _is_wanted(self, store: Store, goal: Goal) -> bool:
        if not goal.terms.watch:
            return True
        watcher = self._watchers.get(goal.terms.watch[0])
        return bool(watcher and watcher.before_start(store, goal.terms.watch[1]))

    def _poll(self, todo: todos.Todo) -> None:
        with open_store(self.home) as store:
            monitors.poll(store, todo)
        self.bell.set()
