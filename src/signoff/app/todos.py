"""Adding and steering a goal's todos, and claiming them from a loop of one's own.

A todo is returned as `--json` shows it.
"""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from signoff.admission.request import over
from signoff.app.goal_settings import todo_options
from signoff.app.session import reading, up_to_date_store, writing
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.goals import claims, monitors, plans, todos
from signoff.goals import goal as goals
from signoff.goals.claims import Claim
from signoff.goals.status import todo_view
from signoff.store.db import Row, Transaction

LONGEST_TURN_ID = 200


class Monitor(Struct, frozen=True):
    """A command whose result must change before a todo may start."""

    command: str
    every: float  # the first wait between its runs, in seconds


def add(
    home: Home,
    goal: str,
    text: str,
    job_options: dict[str, Any],
    *,
    priority: int = 2,
    after: Sequence[str] = (),
    scopes: Sequence[str] = (),
    not_before: float | None = None,
    monitor: Monitor | None = None,
) -> Row:
    details = todo_options(home, goal, job_options)
    first_result = _first_result(home, goal, monitor) if monitor else None
    with writing(home) as tx:
        todo = todos.add(
            tx,
            goal,
            text,
            details=details,
            priority=priority,
            after=after,
            scopes=scopes,
            not_before=not_before,
        )
        if monitor:
            monitors.watch(tx, todo, monitor.command, first_result, monitor.every)
        return _view(tx, todo.id)


def add_plan(
    home: Home,
    goal: str,
    steps: list[plans.Step],
    *,
    after: Sequence[str] = (),
    not_before: float | None = None,
    monitor: Monitor | None = None,
) -> list[Row]:
    """Add a todo for each step that the goal lacks. Each step's todo says whether it is `new`."""
    first_result = _first_result(home, goal, monitor) if monitor else None
    with writing(home) as tx:
        added = plans.add_plan(tx, goal, steps, after, not_before)
        for each in added:
            if monitor and each.is_new:
                monitors.watch(tx, each.todo, monitor.command, first_result, monitor.every)
        return [_view(tx, each.todo.id) | {"new": each.is_new} for each in added]


def edit(
    home: Home,
    todo_id: str,
    text: str | None,
    job_options: dict[str, Any],
    *,
    priority: int | None = None,
    after: Sequence[str] = (),
    scopes: Sequence[str] = (),
) -> Row:
    """Replace what is given, and keep the rest. `after` adds to what the todo waits for."""
    with reading(home) as tx:
        goal = todos.find(tx, todo_id).goal
    options = todo_options(home, goal, job_options)
    with writing(home) as tx:
        todo = todos.find(tx, todo_id)
        if text is not None or scopes or options:
            details = over(json.loads(todo.details), options)
            todos.reword(
                tx, todo, todo.text if text is None else text, scopes or todo.paths, details
            )
        if priority is not None:
            todos.update(tx, todo, priority=todos.checked_priority(priority))
        todos.depend(tx, todo, after)
        return _view(tx, todo_id)


def claim(home: Home, goal: str, turn: str | None, ttl: float) -> Claim:
    """Take the goal's next todo for `ttl` seconds. Repeating a `turn` gives the same claim."""
    if len(turn or "") > LONGEST_TURN_ID:
        raise SignoffError("usage", f"A turn's id has at most {LONGEST_TURN_ID} characters.")
    with writing(home) as tx:
        return claims.claim(tx, goal, turn, ttl)


def renew(home: Home, todo_id: str, lease: str, ttl: float) -> Claim:
    with writing(home) as tx:
        return claims.renew(tx, todo_id, lease, ttl)


def done(home: Home, todo_id: str, lease: str, evidence: str | None) -> Row:
    with writing(home) as tx:
        claims.done(tx, todo_id, lease, evidence)
        return _view(tx, todo_id)


def release(home: Home, todo_id: str, lease: str) -> Row:
    """Give a claimed todo back, undone."""
    with writing(home) as tx:
        claims.release(tx, todo_id, lease)
        return _view(tx, todo_id)


def retry(home: Home, todo_id: str) -> Row:
    """Give a failed or dropped todo its tries again."""
    with writing(home) as tx:
        todos.retry(tx, todos.find(tx, todo_id))
        return _view(tx, todo_id)


def drop(home: Home, todo_id: str) -> Row:
    """Close a todo undone. If its job is running, that is cancelled."""
    from signoff.service.goal_loop import drop_todo  # late: it loads all that starts jobs

    with up_to_date_store(home) as store:
        drop_todo(home, store, todo_id)
        with store.reading() as tx:
            return _view(tx, todo_id)


def _first_result(home: Home, goal: str, monitor: Monitor) -> str | None:
    """Run the monitor's command once. It may be slow, so no transaction is open meanwhile."""
    with reading(home) as tx:
        root = goals.find(tx, goal).root
    return monitors.result_of(monitor.command, root)


def _view(tx: Transaction, todo_id: str) -> Row:
    return todo_view(tx, todos.find(tx, todo_id))
