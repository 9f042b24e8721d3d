"""Todos and the dependencies between them. Only this module writes their tables."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.store import gates as stored_gates
from signoff.store import outbox
from signoff.store.db import Row, Transaction, numbered

TRIES = 3
CLOSED = ("done", "dropped")
# A partial index is used only by a query that repeats its condition word for word.
LIVE = "state IN ('open', 'claimed', 'review')"
UNCLOSED = "state IN ('open', 'claimed', 'review', 'failed')"
RECOUNT_UNMET = f"""
    UPDATE todos SET unmet = (
        SELECT COUNT(*) FROM dependencies JOIN todos AS other ON other.number = needs
        WHERE todo = todos.number AND other.{UNCLOSED}
    )
"""


class Todo(Struct, frozen=True):
    number: int
    goal: str
    text: str
    details: str  # JSON: options for its job, and the mark of its plan's step
    scopes: str  # the paths that it writes, one a line
    priority: int
    state: str  # open, claimed, review, failed, done or dropped
    unmet: int  # how many of the todos that it waits for are not closed
    tries_left: int | None  # None if it was made for one job, and is dropped when that job fails
    lease: int | None  # the number of the turn that claimed it
    expires: float | None  # when the claim runs out; a job's claim never does
    job: str | None
    resume: int  # 1 if its next turn carries on from that job's edits
    evidence: str | None
    not_before: float | None
    # Its monitor, if it has one: see `monitors.py`.
    watch: str | None
    host: str | None
    seen: str | None
    poll_at: float | None
    poll_every: float | None
    changed_at: float

    @property
    def id(self) -> str:
        return f"t{self.number}"

    @property
    def paths(self) -> list[str]:
        return [path[2:-1] or "." for path in self.scopes.split("\n") if path]


def add(
    tx: Transaction,
    goal: str,
    text: str,
    *,
    priority: int = 2,
    after: Sequence[str] = (),
    scopes: Sequence[str] = (),
    details: dict[str, Any] | None = None,
    not_before: float | None = None,
    tries: int | None = TRIES,
) -> Todo:
    """Add a todo to a goal. Priority 0 is the most urgent. `details` are options for its job."""
    goals.require_unfinished(goals.find(tx, goal))
    number = tx.next_number("todos")
    tx.insert(
        "todos",
        number=number,
        goal=goal,
        text=goals.checked_text(text, "todo"),
        details=msgspec.json.encode(details or {}).decode(),
        scopes="\n".join(map(_scope, scopes)),
        priority=checked_priority(priority),
        state="open",
        tries_left=tries,
        not_before=not_before,
        changed_at=tx.now,
    )
    depend(tx, find(tx, f"t{number}"), after)
    return find(tx, f"t{number}")


def reword(
    tx: Transaction, todo: Todo, text: str, scopes: Sequence[str], details: dict[str, Any]
) -> None:
    """Change what a todo asks for. An earlier job was asked something else, so it is let go."""
    new = {
        "text": goals.checked_text(text, "todo"),
        "scopes": "\n".join(map(_scope, scopes)),
        "details": msgspec.json.encode(details).decode(),
    }
    if all(getattr(todo, name) == value for name, value in new.items()):
        return
    if todo.state not in ("open", "failed", "dropped"):
        fix = "Add another todo." if todo.state == "done" else "Drop it first, and retry it after."
        raise SignoffError("not-open", f"{todo.id} is {todo.state}, so it cannot change. {fix}")
    last_update = goals.find(tx, todo.goal).last_update
    if last_update and last_update.job == todo.job:
        message = f"{todo.id} takes the goal's target in, and cannot become another task."
        raise SignoffError("usage", f"{message} Use `signoff resume {todo.job} --message TEXT`.")
    if todo.job:  # its agent may have asked about the old wording
        stored_gates.withdraw_for_job(tx, todo.goal, todo.job)
    update(tx, todo, **new, job=None, resume=0)


def checked_priority(priority: int) -> int:
    if priority not in range(5):
        raise SignoffError("usage", "A priority is from 0, the most urgent, to 4.")
    return priority


def find(tx: Transaction, todo_id: str, goal: str | None = None) -> Todo:
    """The todo with an id such as t12. If `goal` is given, it must belong to that goal."""
    row = tx.row("SELECT * FROM todos WHERE number = :number", number=numbered("t", todo_id))
    if not row or goal not in (None, row["goal"]):
        place = f" in the goal `{goal}`" if goal else ""
        message = f"There is no todo `{todo_id}`{place}. `signoff goal show NAME` lists them."
        raise SignoffError("unknown-todo", message)
    return Todo(**row)


def update(tx: Transaction, todo: Todo, **values: object) -> None:
    tx.update("todos", {"number": todo.number}, values | {"changed_at": tx.now})


def shift_leases(tx: Transaction, goal: str, jump: float) -> None:
    """Move leases back after the clock went back by `jump` seconds, so that they last no longer."""
    sql = "UPDATE todos SET expires = expires - :jump WHERE goal = :goal AND expires > :now + :jump"
    tx.change(sql, jump=jump, goal=goal)


def depend(tx: Transaction, todo: Todo, after: Iterable[str]) -> None:
    """Make the todo wait until the todos with these ids are closed."""
    for other_id in after:
        other = find(tx, other_id, todo.goal)
        if todo.state not in ("open", "failed"):
            raise SignoffError(
                "not-open", f"{todo.id} is {todo.state}, so it cannot wait for more."
            )
        cycle = _chain(tx, other.number, todo.number)
        if cycle:
            chain = " after ".join(f"t{number}" for number in [todo.number, *cycle])
            message = f"That would make a cycle: {chain}. Leave one of those dependencies out."
            raise SignoffError("dependency-cycle", message)
        sql = "INSERT INTO dependencies VALUES (:todo, :needs) ON CONFLICT DO NOTHING"
        tx.change(sql, todo=todo.number, needs=other.number)
    tx.change(f"{RECOUNT_UNMET} WHERE number = :todo", todo=todo.number)


def move(tx: Transaction, todo: Todo, state: str, **values: object) -> None:
    """Change a todo's state. Nothing else may, since its dependents and its gates must follow."""
    update(tx, todo, **{"state": state, "lease": None, "expires": None} | values)
    if (state in CLOSED) != (todo.state in CLOSED):
        sql = f"{RECOUNT_UNMET} WHERE number IN (SELECT todo FROM dependencies WHERE needs = :todo)"
        tx.change(sql, todo=todo.number)
    if state in CLOSED:
        update(tx, todo, poll_at=None)
    if todo.state == "review" or state in CLOSED:
        stored_gates.withdraw_for_job(tx, todo.goal, todo.job)


def close(tx: Transaction, todo: Todo, evidence: str | None) -> None:
    """Mark the todo done. If it was the goal's last, report that the goal is done."""
    move(tx, todo, "done", evidence=evidence)
    goals.update(tx, todo.goal, idle_turns=0)
    goal = goals.find(tx, todo.goal)
    more = tx.row(f"SELECT 1 FROM todos WHERE goal = :goal AND {UNCLOSED} LIMIT 1", goal=goal.name)
    if not (more or goal.terms.quiet or todo.tries_left is None):
        step = f"signoff merge {goal.name}" if goal.tip else f"signoff goal show {goal.name}"
        text = f"Goal {goal.name} is done: every todo is closed.\nNext: {step}"
        outbox.report(tx, "goal", f"goal:{goal.name}:{goal.turns}", text)


def retry(tx: Transaction, todo: Todo) -> None:
    """Open the todo again, with all of its tries."""
    goals.require_unfinished(goals.find(tx, todo.goal))
    if todo.state not in ("open", "failed", "dropped"):
        raise SignoffError(
            "not-failed", f"{todo.id} is {todo.state}, so there is nothing to retry."
        )
    move(tx, todo, "open", tries_left=TRIES)


def drop(tx: Transaction, todo: Todo) -> None:
    """Close a todo undone, which releases those that wait for it. Cancel its job first."""
    if todo.state not in CLOSED:
        move(tx, todo, "dropped")


def dependency_ids(tx: Transaction, todo: Todo) -> list[str]:
    """The ids of the todos that this one waits for, closed or not."""
    sql = "SELECT needs FROM dependencies WHERE todo = :todo ORDER BY needs"
    return [f"t{row['needs']}" for row in tx.rows(sql, todo=todo.number)]


def count_by_state(tx: Transaction, goal: str) -> dict[str, int]:
    sql = "SELECT state, COUNT(*) AS n FROM todos WHERE goal = :goal GROUP BY state"
    return {row["state"]: row["n"] for row in tx.rows(sql, goal=goal)}


def last_evidence(tx: Transaction, goal: str) -> str | None:
    """The evidence of the todo that changed last, among those that have any."""
    sql = """
        SELECT evidence FROM todos WHERE goal = :goal AND evidence IS NOT NULL
        ORDER BY changed_at DESC LIMIT 1
    """
    row = tx.row(sql, goal=goal)
    return row["evidence"] if row else None


def unclosed_ids(tx: Transaction, most: int) -> list[str]:
    """The ids of some todos, of any goal, that are neither done nor dropped."""
    rows = tx.rows(f"SELECT number FROM todos WHERE {UNCLOSED} LIMIT :most", most=most)
    return [f"t{row['number']}" for row in rows]


def listing(tx: Transaction, goal: str, most: int) -> list[Todo]:
    """The goal's todos by priority and age, with the closed ones last."""
    sql = f"""
        SELECT * FROM todos WHERE goal = :goal
        ORDER BY CASE WHEN {UNCLOSED} THEN 0 ELSE 1 END, priority, number LIMIT :most
    """
    return _todos(tx.rows(sql, goal=goal, most=most))


def in_order(tx: Transaction, goal: str) -> list[Todo]:
    """All of the goal's todos, oldest first."""
    return _todos(tx.rows("SELECT * FROM todos WHERE goal = :goal ORDER BY number", goal=goal))


def nearest(tx: Transaction, goal: str, todo: Todo | None, most: int) -> list[Todo]:
    """The other todos that were added closest to this one, or else last. None is dropped."""
    sql = """
        SELECT * FROM todos WHERE goal = :goal AND number <> :here AND state <> 'dropped'
        ORDER BY ABS(number - :here), number LIMIT :most
    """
    return _todos(tx.rows(sql, goal=goal, here=todo.number if todo else 2**31 - 1, most=most))


def first_claimed_at(tx: Transaction, todo: Todo) -> float | None:
    sql = "SELECT MIN(at) AS at FROM turns WHERE goal = :goal AND todo = :todo"
    at: float | None = tx.rows(sql, goal=todo.goal, todo=todo.number)[0]["at"]
    return at


def unclosed(tx: Transaction, goal: str) -> list[Todo]:
    return _todos(tx.rows(f"SELECT * FROM todos WHERE goal = :goal AND {UNCLOSED}", goal=goal))


def claimed(tx: Transaction, goal: str) -> list[Todo]:
    sql = "SELECT * FROM todos WHERE goal = :goal AND state = 'claimed'"
    return _todos(tx.rows(sql, goal=goal))


def lapsed(tx: Transaction, goal: str) -> list[Todo]:
    """The claimed todos whose leases have run out."""
    sql = "SELECT * FROM todos WHERE goal = :goal AND state = 'claimed' AND expires <= :now"
    return _todos(tx.rows(sql, goal=goal))


def failed(tx: Transaction, goal: str, most: int) -> list[Todo]:
    sql = "SELECT * FROM todos WHERE goal = :goal AND state = 'failed' ORDER BY number LIMIT :most"
    return _todos(tx.rows(sql, goal=goal, most=most))


def done(tx: Transaction, goal: str) -> list[Todo]:
    sql = "SELECT * FROM todos WHERE goal = :goal AND state = 'done' ORDER BY number"
    return _todos(tx.rows(sql, goal=goal))


def recently_worked(tx: Transaction, goal: str, since: float) -> list[Todo]:
    """The todos whose jobs are running, and those with a job that changed after `since`."""
    sql = """
        SELECT * FROM todos
        WHERE goal = :goal AND job IS NOT NULL AND (state = 'claimed' OR changed_at > :since)
    """
    return _todos(tx.rows(sql, goal=goal, since=since))


def claimed_by_job(tx: Transaction, job: str) -> list[Todo]:
    return _todos(tx.rows("SELECT * FROM todos WHERE job = :job AND state = 'claimed'", job=job))


def undone_of_job(tx: Transaction, job: str) -> Todo | None:
    """The newest todo that was given to this job and is not done."""
    sql = "SELECT * FROM todos WHERE job = :job AND state <> 'done' ORDER BY number DESC"
    row = tx.row(sql, job=job)
    return Todo(**row) if row else None


def ready_to_land(tx: Transaction) -> list[Todo]:
    """The todos of any goal that are in review, and that no gate blocks any longer."""
    sql = f"""
        SELECT * FROM todos WHERE {LIVE} AND state = 'review' AND NOT EXISTS (
            SELECT 1 FROM blocks JOIN gates ON gates.number = gate
            WHERE todo = todos.number
            AND (gates.state = 'open' OR gates.state = 'rejected' AND gates.job IS NULL)
        )
    """
    return _todos(tx.rows(sql))


def monitored(tx: Transaction, host: str, *, only_due: bool) -> list[Todo]:
    """The todos of active goals that wait for nothing but a monitor on this host.

    A poll that is more than one interval away counts as due: it was planned before the clock
    went back.
    """
    sql = """
        SELECT * FROM todos WHERE poll_at IS NOT NULL AND host = :host AND unmet = 0
        AND EXISTS (SELECT 1 FROM goals WHERE name = goal AND goals.state = 'active')
    """
    if only_due:
        sql += " AND (poll_at <= :now OR poll_at > :now + poll_every)"
    return _todos(tx.rows(sql, host=host))


def _todos(rows: list[Row]) -> list[Todo]:
    return [Todo(**row) for row in rows]


def _chain(tx: Transaction, start: int, end: int) -> list[int] | None:
    """The numbers on a chain of dependencies from `start` to `end`, or None if there is none."""
    if start != end and not tx.row("SELECT 1 FROM dependencies WHERE needs = :end", end=end):
        return None
    paths = {start: [start]}
    pending = [start]
    while pending and end not in paths:
        here = pending.pop()
        for row in tx.rows("SELECT needs FROM dependencies WHERE todo = :todo", todo=here):
            if row["needs"] not in paths:
                paths[row["needs"]] = [*paths[here], row["needs"]]
                pending.append(row["needs"])
    return paths.get(end)


def _scope(path: str) -> str:
    """A path in its stored form, `./path/`. A pattern stands for its folder.

    In this form, two scopes overlap exactly when one starts with the other.
    """
    plain = posixpath.normpath(re.sub(r"[^/]*[*?[].*", "", path.strip()) or ".")
    if plain.startswith("/") or plain.split("/")[0] == ".." or not plain.isprintable():
        raise SignoffError("bad-scope", f"Write the scope {path!r} as a path in the repository.")
    return "./" if plain == "." else f"./{plain}/"
