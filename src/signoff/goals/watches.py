"""What a watcher remembers: its last poll, each ticket or conversation, and what it has heard."""

from collections.abc import Collection
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.channels.sources import Words
from signoff.errors import Unavailable
from signoff.goals.goal import Goal
from signoff.store.db import Row, Transaction
from signoff.text import printable
from signoff.words import DAY, iso

State = Literal["idle", "working", "publishing", "review", "paused"]
Stage = Literal["active", "review"]
POLLED = "watches WHERE polled_at IS NOT NULL"


class Thread(Struct, frozen=True, omit_defaults=True):
    watch: str
    thread: str
    version: int = 0
    state: State = "idle"
    slug: str = "chat"
    problem: str | None = None  # it needs a person
    hiccup: str | None = None  # it is being tried again
    replies: int = 0
    replies_since: float = 0
    # Its change to the code.
    task: str = ""
    asked_by: str | None = None
    goal: str | None = None
    todo: str | None = None
    pull: int | None = None
    reported: str | None = None  # the job's commit that was last announced
    follow_ups: int = 0
    answer_on_pull: bool = False
    # A ticket's.
    project: str | None = None
    revision: str | None = None  # of what allowed people had said when work last began
    was_assigned: bool = False
    seen: Literal["open", "review", "gone"] = "gone"  # where it was at the last reading
    stage: Stage | None = None  # where it belongs
    moved: Stage | None = None  # where it was last put
    # A conversation's.
    asking: str | None = None  # the words that the job's round is to answer
    job: str | None = None
    round: int = 0
    history: tuple[str, ...] = ()

    @property
    def is_ticket(self) -> bool:
        return self.project is not None


def register(tx: Transaction, name: str, channel: str) -> None:
    if not tx.row("SELECT 1 FROM watches WHERE name = :name", name=name):
        tx.insert("watches", name=name, channel=channel, heard_until=tx.now)
    update(tx, name, channel=channel)


def hide_others(tx: Transaction, names: Collection[str]) -> None:
    """They have left the config. One that another machine runs is back at its next poll."""
    for row in tx.rows("SELECT name FROM watches"):
        if row["name"] not in names:
            update(tx, row["name"], polled_at=None, error=None)


def find(tx: Transaction, name: str) -> Row:
    return tx.rows("SELECT * FROM watches WHERE name = :name", name=name)[0]


def update(tx: Transaction, name: str, **values: object) -> None:
    tx.update("watches", {"name": name}, values)


def read_watches(tx: Transaction) -> list[Row]:
    """For display: each with its `channel`, `polled_at`, `error`, and `threads` by state."""
    found = []
    for row in tx.rows(f"SELECT name, channel, polled_at, error FROM {POLLED} ORDER BY name"):
        states = {each.slug: each.state for each in active(tx, row["name"]) if each.state != "idle"}
        found.append(row | {"polled_at": iso(row["polled_at"]), "threads": states})
    return found


def owns(watch: str, goal: Goal) -> bool:
    """Whether one of the watch's tickets or conversations made the goal."""
    return goal.terms.watch is not None and goal.terms.watch[0] == watch


def troubled(tx: Transaction, watch: str | None = None) -> list[Thread]:
    """Threads that have a problem: of one watch, or of all that are in use."""
    recent = f"(is_active = 1 OR changed_at > :now - {DAY})"
    whose = "watch = :watch" if watch else f"watch IN (SELECT name FROM {POLLED})"
    where = f"problem IS NOT NULL AND {recent} AND {whose} ORDER BY changed_at LIMIT 50"
    found = threads(tx, where, watch=watch)
    return [replace(t, problem=t.hiccup or t.problem, task=t.task or t.slug) for t in found]


def active(tx: Transaction, watch: str) -> list[Thread]:
    return threads(tx, "watch = :watch AND is_active = 1 ORDER BY changed_at", watch=watch)


def of_project(tx: Transaction, watch: str, project: str, listed: list[str]) -> list[Thread]:
    """These tickets, and every other that was ours when it was last read."""
    rows = threads(tx, "watch = :watch AND project = :project", watch=watch, project=project)
    ours = {row.thread: row for row in rows if row.seen != "gone" or row.thread in listed}
    return list(({name: Thread(watch, name) for name in listed} | ours).values())


def thread(tx: Transaction, watch: str, name: str) -> Thread:
    found = threads(tx, "watch = :watch AND thread = :thread", watch=watch, thread=name)
    return found[0] if found else Thread(watch, name)


def threads(tx: Transaction, where: str, **values: object) -> list[Thread]:
    rows = tx.rows(f"SELECT data FROM threads WHERE {where}", **values)
    return [msgspec.json.decode(row["data"], type=Thread) for row in rows]


def save(tx: Transaction, new: Thread) -> Thread:
    """It fails if anyone else has written since it was read, which undoes the whole transaction."""
    key, saved = {"watch": new.watch, "thread": new.thread}, replace(new, version=new.version + 1)
    is_active = bool(new.state != "idle" or new.asking or new.stage != new.moved)
    values: Row = {"version": saved.version, "is_active": int(is_active), "project": new.project}
    values |= {"problem": new.hiccup or new.problem, "data": _encoded(saved), "changed_at": tx.now}
    if thread(tx, new.watch, new.thread).version != new.version:
        raise Unavailable("stale-lease", "Another watcher has dealt with this.")
    if new.version:
        tx.update("threads", key, values)
    else:
        tx.insert("threads", **key, **values)
    return saved


def hear(tx: Transaction, watch: str, thread: str, key: str, words: Words | None = None) -> None:
    """Without the words, it counts as handled."""
    tx.change(
        "INSERT INTO heard VALUES (:watch, :id, :thread, :words, :now) ON CONFLICT DO NOTHING",
        watch=watch,
        id=key,
        thread=thread,
        words=words and _encoded(words),
    )


def has_heard(tx: Transaction, watch: str, key: str) -> bool:
    return bool(
        tx.row("SELECT 1 FROM heard WHERE watch = :watch AND id = :id", watch=watch, id=key)
    )


def unhandled(tx: Transaction, watch: str) -> list[tuple[Words, float]]:
    """In the order that they were said, each with the time that it was heard."""
    rows = tx.rows("SELECT words, at FROM heard WHERE watch = :w AND words IS NOT NULL", w=watch)
    found = [(msgspec.json.decode(row["words"], type=Words), row["at"]) for row in rows]
    return sorted(found, key=lambda pair: (pair[0].at, pair[1]))


def mark_handled(tx: Transaction, watch: str, key: str) -> None:
    tx.update("heard", {"watch": watch, "id": key}, {"words": None})


def _encoded(record: Thread | Words) -> str:
    fields = msgspec.to_builtins(record).items()
    plain = {key: printable(value) if isinstance(value, str) else value for key, value in fields}
    return msgspec.json.encode(plain).decode()
