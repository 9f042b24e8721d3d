"""Deciding whether a goal should take a turn now, from as few rows as possible.

`should-run` imports this before anything else has loaded, so rows are plain dicts.
"""

from __future__ import annotations

import json

from signoff.store.limits import NEARLY, UNITS, amount, used_up
from signoff.words import iso

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from signoff.store.db import Row

    Rows = Callable[..., list[Row]]

CLOCK_SLACK = 60
OVERDUE = "A monitor is overdue. Run `signoff serve` or `signoff goal poll`."
# With `- n` after it, this gives the time of the goal's nth turn, counting back from its latest.
TURN = "SELECT at FROM turns WHERE goal = name AND number = goals.turns + 1"
LAST_TURN = f"({TURN} - 1)"
GOAL = f"""
    SELECT name, state, max_turns, goals.period, stall_after, idle_turns,
        max_jobs, max_usd, max_hours, jobs, usd, hours, held_usd, held_hours, unpriced,
        ({TURN} - max_turns) AS limiting_turn,
        ({TURN} - (4 * max_turns + 4) / 5) AS warning_turn,
        {LAST_TURN} AS last_turn,
        EXISTS (SELECT 1 FROM todos WHERE goal = name) AS has_todos,
        EXISTS (
            SELECT 1 FROM todos
            WHERE goal = name AND state IN ('open', 'claimed', 'review', 'failed')
        ) AS has_work,
        (
            SELECT MIN(CASE WHEN state = 'rejected' THEN state WHEN kind = 'stall' THEN kind
                ELSE 'whole' END)
            FROM gates WHERE goal = name AND state IN ('open', 'rejected') AND whole = 1
        ) AS gate
    FROM goals JOIN budgets ON scope = 'goal:' || name WHERE name = :goal
"""
TODOS = """
    SELECT number, substr(text, 1, 500) AS text, scopes, priority, state, expires, not_before,
        poll_at, (
            SELECT MAX(gates.state) FROM blocks JOIN gates ON gates.number = gate
            WHERE todo = todos.number
            AND (gates.state = 'open' OR gates.state = 'rejected' AND gates.job IS NULL)
        ) AS gate
    FROM todos WHERE goal = :goal
"""
TAKEN = f"{TODOS} AND state IN ('claimed', 'review')"
FREE = f"{TODOS} AND state = 'open' AND unmet = 0"
NEXT = f"{FREE} ORDER BY priority, number LIMIT :most OFFSET :skip"
ONE = f"{FREE} AND number = :number"
HOLD_UPS = ("gated", "waiting", "busy", "blocked")  # the first that applies is the reason


def read_decision(rows: Rows, name: str, now: float, only: int | None = None) -> Row | None:
    """The goal's decision, or None if there is no such goal.

    `only` asks about the todo with that number, wherever it is in the queue.
    """
    goals = rows(GOAL, goal=name)
    if not goals:
        return None
    queue = _queue(rows, name) if only is None else rows(ONE, goal=name, number=only)
    return decide(goals[0], rows(TAKEN, goal=name), queue, now)


def decide(goal: Row, taken: list[Row], queue: Iterable[Row], now: float) -> Row:
    """Whether to run, why, which todo is next, and when to ask again.

    `taken` has the todos that are claimed or in review. `queue` has the open todos that wait for no
    other, most urgent first; it is read only as far as needed.
    """
    lapsed = [todo for todo in taken if todo["expires"] is not None and todo["expires"] <= now]
    held = [todo for todo in taken if todo not in lapsed]
    reason, wake_at = _for_the_goal(goal, len(lapsed), now)
    todo, warnings = None, list(_warnings(goal, now))
    if not reason:
        reason, todo, wake_at = _for_the_todos(held, lapsed, queue, now)
    if reason == "waiting" and wake_at and wake_at < now - CLOCK_SLACK:
        warnings.append(OVERDUE)
    decision = {
        "run": reason == "ready",
        "reason": reason,
        "todo": todo and {"id": f"t{todo['number']}", "text": todo["text"]},
        "wake_at": iso(wake_at and -(-wake_at // 1)),
    }
    return decision | {"warnings": warnings} if warnings else decision


def fitted(decision: Row) -> Row:
    """Shorten the todo's text until the decision is under 1 KB as JSON.

    One character can take twelve bytes there. A claim gives the whole text.
    """
    todo = decision["todo"]
    while todo and len(json.dumps(decision)) >= 1000:
        todo["text"] = todo["text"][: len(todo["text"]) * 3 // 4]
    return decision


def _for_the_goal(goal: Row, lapsed: int, now: float) -> tuple[str | None, float | None]:
    """What stops the whole goal, if anything, and when that ends."""
    if goal["state"] != "active":
        return "paused" if goal["state"] == "paused" else "done", None
    if not goal["has_work"]:
        return "done" if goal["has_todos"] else "empty", None
    if _is_recent(goal, "limiting_turn", now):
        return "throttled", min(goal["limiting_turn"], now) + goal["period"]
    if used_up(goal):
        return "exhausted", None
    if goal["gate"] == "rejected":
        return "blocked", None
    if goal["gate"] == "stall" or goal["idle_turns"] + lapsed >= goal["stall_after"]:
        return "stalled", None
    return "gated" if goal["gate"] else None, None


def _for_the_todos(
    held: list[Row], lapsed: list[Row], queue: Iterable[Row], now: float
) -> tuple[str, Row | None, float | None]:
    """The reason, the todo to take if one is ready, and otherwise when to ask again."""
    paths = [
        path for todo in held if todo["state"] == "claimed" for path in todo["scopes"].split("\n")
    ]
    hold_ups = {"busy" if todo["state"] == "claimed" else _gate(todo) or "busy" for todo in held}
    times = [todo["expires"] for todo in held if todo["expires"]]
    ready = []
    for todos in (sorted(lapsed, key=_rank), queue):
        for todo in todos:
            hold_up, until = _hold_up(todo, paths, now)
            if not hold_up:
                ready.append(todo)
                break
            hold_ups.add(hold_up)
            times += [until] if until else []
    if ready:
        return "ready", min(ready, key=_rank), None
    return min(hold_ups, key=HOLD_UPS.index, default="blocked"), None, min(times, default=None)


def _hold_up(todo: Row, taken_paths: list[str], now: float) -> tuple[str | None, float | None]:
    """What keeps this todo from starting, if anything, and until when."""
    if todo["gate"]:
        return _gate(todo), None
    if todo["poll_at"] is not None or (todo["not_before"] or 0) > now:
        return "waiting", todo["poll_at"] or todo["not_before"]
    mine = todo["scopes"].split("\n")
    overlaps = any(
        a and b and (a.startswith(b) or b.startswith(a)) for a in mine for b in taken_paths
    )
    return "busy" if overlaps else None, None


def _gate(todo: Row) -> str | None:
    return {"open": "gated", "rejected": "blocked"}.get(todo["gate"])


def _rank(todo: Row) -> tuple[int, int]:
    return todo["priority"], todo["number"]


def _is_recent(goal: Row, turn: str, now: float) -> bool:
    """Whether that turn lies within the goal's window.

    A turn in the future counts too, so that setting the clock back frees no turns.
    """
    return goal[turn] is not None and goal[turn] > now - goal["period"]


def _warnings(goal: Row, now: float) -> Iterator[str]:
    if goal["state"] == "finished":
        return
    if (goal["last_turn"] or 0) > now + CLOCK_SLACK:
        yield "The clock has gone back. `signoff status` dates the later turns from now."
    if _is_recent(goal, "warning_turn", now):
        yield f"80% or more of the {goal['max_turns']} turns in this window are taken."
    for unit in UNITS:
        spent = goal[unit] - goal.get(f"held_{unit}", 0)
        if spent >= NEARLY * goal[f"max_{unit}"] or unit == used_up(goal):
            yield f"Spent: {amount(goal, unit)}."


def _queue(rows: Rows, name: str) -> Iterator[Row]:
    """The open todos in order, read in pages that grow, since the first is usually ready."""
    skip, most = 0, 4
    while page := rows(NEXT, goal=name, most=most, skip=skip):
        yield from page
        skip, most = skip + most, most * 8
