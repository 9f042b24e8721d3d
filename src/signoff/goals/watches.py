"""What a watcher remembers: its last poll, its threads, and the words that it has heard.

A thread is a ticket or a conversation. Only this module writes these tables.
"""

from collections.abc import Collection
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.channels.directives import Directives
from signoff.channels.sources import Words
from signoff.errors import Bug, Unavailable
from signoff.goals import goal as goals
from signoff.goals import todos, updates
from signoff.goals.goal import Goal
from signoff.goals.judgements import Judgement
from signoff.goals.understanding import Understanding
from signoff.store.db import Row, Transaction
from signoff.text import printable
from signoff.words import DAY, iso

State = Literal["idle", "working", "publishing", "review", "paused"]
Stage = Literal["open", "active", "review"]  # a column on a board, or a label on a forge
# With a pull request's number, these name the thread that keeps its verdict, and the one that
# follows it up if a person's goal made it.
VERDICT, ADOPTED = "verdict:", "pull:"

# Every change of state that a thread may make, with its causes. `save` refuses any other.
MOVES: set[tuple[State, State]] = {
    ("idle", "working"),  # a request arrived
    ("idle", "paused"),  # a request was turned down
    ("working", "publishing"),  # the work landed, and a person must allow the push
    ("working", "review"),  # its pull request was opened, or a follow-up on that ended
    ("working", "idle"),  # it ended, or was stopped, with no pull request
    ("working", "paused"),  # it failed, or the ticket was edited before a job started
    ("publishing", "working"),  # a person pushed meanwhile, so the work must land again
    ("publishing", "review"),  # it was pushed or stopped, and has a pull request
    ("publishing", "idle"),  # it was pushed or stopped, and has no pull request
    ("review", "working"),  # a comment, a failing check or a new request arrived
    ("review", "paused"),  # a new request was turned down, or its pull request left work undone
    ("review", "idle"),  # its pull request was merged or closed
    ("paused", "working"),  # a person said more
    ("paused", "review"),  # it was stopped, and has a pull request
    ("paused", "idle"),  # it was stopped with no pull request, or its pull request ended
}


class Thread(Struct, frozen=True, omit_defaults=True):
    """A ticket or a conversation, and how far the work on it has come."""

    watch: str
    thread: str
    version: int = 0
    state: State = "idle"
    slug: str = "chat"
    problem: str | None = None  # what went wrong, if that needs a person
    hiccup: str | None = None  # what went wrong, if that is being tried again
    replies: int = 0
    replies_since: float = 0
    # The change to the code that it asked for.
    task: str = ""
    asked_by: str | None = None
    goal: str | None = None
    todo: str | None = None
    pull: int | None = None
    reported: str | None = None  # the commit that was last announced
    pushed: str | None = None  # the last commit on origin's branch that the goal's work holds
    directives: Directives = Directives()
    follow_ups: int = 0
    answer_on_pull: bool = False
    only_merges: bool = False  # this round takes the target in, and `todo` is an earlier round's
    line_threads: tuple[str, ...] = ()  # the comments on lines that this round is for
    judgement: Judgement = Judgement()  # only for a `VERDICT` thread
    # Only for a ticket.
    project: str | None = None
    revision: str | None = None  # a hash of its instructions when work last began
    criteria: tuple[str, ...] = ()  # at the last reading
    was_assigned: bool = False
    seen: Literal["open", "review", "gone"] = "gone"  # where it was at the last reading
    stage: Stage | None = None  # where the ticket should be
    moved: Stage | None = None  # where Signoff last put the ticket
    # What the chat agent makes of its messages: see `service/watch/sorting.py`.
    asking: str | None = None  # the id of the message that `job` is sorting in `round`
    job: str | None = None
    round: int = 0
    history: tuple[str, ...] = ()
    joined_at: float = 0  # a conversation's first mention; what came before asked for nothing
    understood: dict[str, Understanding] = {}  # by message id

    @property
    def is_ticket(self) -> bool:
        return self.project is not None

    @property
    def is_busy(self) -> bool:
        """Whether it has work that is under way, or that waits to be published."""
        return self.state in ("working", "publishing")

    @property
    def is_adopted(self) -> bool:
        return self.thread.startswith(ADOPTED)


def current_todo(tx: Transaction, row: Thread) -> todos.Todo | None:
    """The todo that the thread waits for: one that mends the merge with its target, or its own."""
    update = updates.unsettled(tx, goals.find(tx, row.goal)) if row.goal else None
    return update or (todos.find(tx, row.todo) if row.todo and not row.only_merges else None)


def register(tx: Transaction, name: str, channel: str) -> None:
    if not tx.row("SELECT 1 FROM watches WHERE name = :name", name=name):
        tx.insert("watches", name=name, channel=channel, heard_until=tx.now)
    update(tx, name, channel=channel)


def hide_others(tx: Transaction, names: Collection[str]) -> None:
    """Take every watch but these out of `status`, because they have left the config.

    A watch that another machine runs comes back at its next poll.
    """
    for row in tx.rows("SELECT name FROM watches"):
        if row["name"] not in names:
            update(tx, row["name"], polled_at=None, error=None)


def find(tx: Transaction, name: str) -> Row:
    return tx.rows("SELECT * FROM watches WHERE name = :name", name=name)[0]


def update(tx: Transaction, name: str, **values: object) -> None:
    tx.update("watches", {"name": name}, values)


def read_watches(tx: Transaction) -> list[Row]:
    """The watches in use, for display. `threads` has the state of each thread that is not idle."""
    sql = """
        SELECT name, channel, polled_at, error FROM watches
        WHERE polled_at IS NOT NULL ORDER BY name
    """
    found = []
    for row in tx.rows(sql):
        states = {each.slug: each.state for each in active(tx, row["name"]) if each.state != "idle"}
        found.append(row | {"polled_at": iso(row["polled_at"]), "threads": states})
    return found


def owns(watch: str, goal: Goal) -> bool:
    """Whether one of the watch's tickets or conversations made the goal."""
    return goal.terms.watch is not None and goal.terms.watch[0] == watch


def troubled(tx: Transaction, watch: str | None = None) -> list[Thread]:
    """The active or recent threads that have a problem, of one watch or of all that are in use."""
    sql = f"""
        SELECT data FROM threads
        WHERE problem IS NOT NULL AND (is_active = 1 OR changed_at > :now - {DAY})
    """
    if watch:
        sql += " AND watch = :watch"
    else:
        sql += " AND watch IN (SELECT name FROM watches WHERE polled_at IS NOT NULL)"
    found = _threads(tx.rows(f"{sql} ORDER BY changed_at LIMIT 50", watch=watch))
    return [
        replace(each, problem=each.hiccup or each.problem, task=each.task or each.slug)
        for each in found
    ]


def active(tx: Transaction, watch: str) -> list[Thread]:
    """The threads that have work under way, a question to answer or a ticket to move."""
    sql = "SELECT data FROM threads WHERE watch = :watch AND is_active = 1 ORDER BY changed_at"
    return _threads(tx.rows(sql, watch=watch))


def recent_conversations(tx: Transaction, watch: str) -> list[Thread]:
    """The last 50 conversations of the past week, newest first."""
    sql = f"""
        SELECT data FROM threads
        WHERE watch = :watch AND project IS NULL AND changed_at > :now - {7 * DAY}
            AND thread NOT LIKE :verdict AND thread NOT LIKE :adopted
        ORDER BY changed_at DESC LIMIT 50
    """
    return _threads(tx.rows(sql, watch=watch, verdict=f"{VERDICT}%", adopted=f"{ADOPTED}%"))


def of_project(tx: Transaction, watch: str, project: str, listed: list[str]) -> list[Thread]:
    """The `listed` tickets of a project, and any other that was ours when it was last read."""
    sql = "SELECT data FROM threads WHERE watch = :watch AND project = :project"
    rows = _threads(tx.rows(sql, watch=watch, project=project))
    ours = {row.thread: row for row in rows if row.seen != "gone" or row.thread in listed}
    return list(({name: Thread(watch, name) for name in listed} | ours).values())


def worked_projects(tx: Transaction, watch: str) -> set[str | None]:
    """The projects of the tickets on which the watch has ever begun work."""
    sql = "SELECT data FROM threads WHERE watch = :watch AND project IS NOT NULL"
    return {row.project for row in _threads(tx.rows(sql, watch=watch)) if row.goal}


def thread(tx: Transaction, watch: str, name: str) -> Thread:
    """The stored thread, or a new idle one with the version 0."""
    sql = "SELECT data FROM threads WHERE watch = :watch AND thread = :thread"
    found = _threads(tx.rows(sql, watch=watch, thread=name))
    return found[0] if found else Thread(watch, name)


def save(tx: Transaction, new: Thread) -> Thread:
    """Store the thread, and return it with its next version.

    It raises if anyone else has saved the thread since it was read, or if `MOVES` lacks its change
    of state. Either undoes the caller's whole transaction.
    """
    old = thread(tx, new.watch, new.thread)
    if old.version != new.version:
        raise Unavailable("stale-lease", "Another watcher has dealt with this.")
    if old.state != new.state and (old.state, new.state) not in MOVES:
        message = f"{new.slug} may not go from {old.state} to {new.state}."
        raise Bug("bug", f"{message} This is a bug in Signoff. Report it.")
    saved = replace(new, version=new.version + 1)
    is_active = bool(new.state != "idle" or new.asking or new.stage != new.moved)
    is_active = is_active or new.judgement.is_running
    key = {"watch": new.watch, "thread": new.thread}
    values = {
        "version": saved.version,
        "is_active": int(is_active),
        "project": new.project,
        "problem": new.hiccup or new.problem,
        "data": _encoded(saved),
        "changed_at": tx.now,
    }
    if new.version:
        tx.update("threads", key, values)
    else:
        tx.insert("threads", **key, **values)
    return saved


def hear(tx: Transaction, watch: str, thread: str, key: str, words: Words | None = None) -> None:
    """Remember a message under its key, once. With no `words`, it counts as already handled."""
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
    """The words that still need an answer, oldest first, each with the time that it was heard."""
    rows = tx.rows("SELECT words, at FROM heard WHERE watch = :w AND words IS NOT NULL", w=watch)
    found = [(msgspec.json.decode(row["words"], type=Words), row["at"]) for row in rows]
    return sorted(found, key=lambda pair: (pair[0].at, pair[1]))


def mark_handled(tx: Transaction, watch: str, key: str) -> None:
    tx.update("heard", {"watch": watch, "id": key}, {"words": None})


def _threads(rows: list[Row]) -> list[Thread]:
    return [msgspec.json.decode(row["data"], type=Thread) for row in rows]


def _encoded(record: Thread | Words) -> str:
    fields = msgspec.to_builtins(record).items()
    plain = {key: printable(value) if isinstance(value, str) else value for key, value in fields}
    return msgspec.json.encode(plain).decode()
