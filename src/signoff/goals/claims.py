"""Turns: claiming a todo under a lease, and each way that a claim ends."""

from typing import Literal

from msgspec import Struct

from signoff.errors import Unavailable
from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.goals.decision import CLOCK_SLACK, TURN
from signoff.goals.todos import Todo
from signoff.store import budgets, outbox
from signoff.store.db import Transaction, numbered
from signoff.words import cut, first_line, headline, iso

TTL = 1800.0
# `unfinished` uses a try and keeps the edits; `interrupted` is no fault of the work, and uses none.
Outcome = Literal["landed", "review", "failed", "unfinished", "interrupted", "cancelled"]
WHY_NOT = {
    "paused": "is paused. Resume it",
    "done": "is done. Add a todo",
    "empty": "has no todos. Add one",
    "throttled": "has used its turns for now. Wait",
    "exhausted": "has used its budget. A person can raise it with `signoff goal set`",
    "stalled": "has stalled. Answer its gate",
    "gated": "waits for a person. Answer its gate",
    "waiting": "waits for a monitor. Try again later",
    "busy": "has nothing free while others work. Try again later",
    "blocked": "is behind a rejected gate or a failure. Look at it",
}


class Claim(Struct, frozen=True):
    id: str
    lease: str
    text: str
    scopes: list[str]
    expires_at: str | None  # None once it has ended


def claim(tx: Transaction, name: str, turn: str | None = None, ttl: float = TTL) -> Claim:
    """The todo that the decision names. A repeated turn gets its first answer, at no charge."""
    tidy(tx, name)
    sql = "SELECT * FROM turns WHERE goal = :goal AND id = :turn"
    if turn and (earlier := tx.row(sql, goal=name, turn=turn)):
        return _claim(todos.find(tx, f"t{earlier['todo']}"), earlier["number"])
    todo = _ready(tx, name, None)
    lease = _take(tx, todo, turn or None, expires=tx.now + ttl, job=None, resume=0)
    return _claim(todos.find(tx, todo.id), lease)


def renew(tx: Transaction, todo_id: str, lease: str, ttl: float = TTL) -> Claim:
    todo = _held(tx, todo_id, lease)
    todos.update(tx, todo, expires=tx.now + ttl)
    return _claim(todos.find(tx, todo_id), todo.lease)


def done(tx: Transaction, todo_id: str, lease: str, evidence: str | None = None) -> None:
    todos.close(tx, _held(tx, todo_id, lease), evidence and goals.checked_text(evidence, ""))


def release(tx: Transaction, todo_id: str, lease: str) -> None:
    _end_idly(tx, _held(tx, todo_id, lease), "open")


def claim_for_job(tx: Transaction, name: str, job: str, wanted: int | None, task: str) -> None:
    """The todo that the job already has, or the one that it was planned for, or a new one."""
    tidy(tx, name)
    if own := todos.select(tx, "job = :job AND state <> 'done' ORDER BY number DESC", job=job):
        todos.move(tx, own[0], "open")
        wanted = own[0].number
    wanted = wanted or todos.add(tx, name, cut(task, 20_000), tries=None).number
    _take(tx, _ready(tx, name, wanted), None, job=job, resume=0)


def approved(tx: Transaction) -> list[Todo]:
    """Those whose reviewed work may now land."""
    unanswered = (
        "SELECT 1 FROM blocks JOIN gates ON gates.number = gate "
        "WHERE todo = todos.number AND gates.state IN ('open', 'rejected')"
    )
    return todos.select(tx, f"{todos.LIVE} AND state = 'review' AND NOT EXISTS ({unanswered})")


def claim_to_land(tx: Transaction, job: str) -> None:
    """No agent runs, so it takes no turn."""
    if not (found := [todo for todo in approved(tx) if todo.job == job]):
        raise Unavailable("busy", f"Job {job} has no approved work that waits to land.")
    todos.move(tx, found[0], "claimed")


def job_ended(tx: Transaction, job: str, outcome: Outcome, evidence: str) -> None:
    for todo in todos.select(tx, "job = :job AND state = 'claimed'", job=job):
        tidy(tx, todo.goal)
        if outcome == "landed":
            todos.close(tx, todo, evidence)
        elif outcome == "review":
            todos.move(tx, todo, "review", evidence=evidence)
            question = f"May this land? {todo.id} {headline(todo.text)}. {evidence}"
            gates.open_gate(tx, todo.goal, question, [todo.id], kind="review", job=job)
        else:
            _fail(tx, todo, outcome, evidence)


def refuse(tx: Transaction, todo: Todo, why: str) -> None:
    """No job could ever be made of it, so it must not stand in the way of the rest."""
    if todos.find(tx, todo.id) == todo:
        todos.move(tx, todo, "failed", evidence=why)


def untidy(tx: Transaction) -> list[str]:
    """The goals that `tidy` would change."""
    lapsed = tx.rows("SELECT goal AS name FROM todos WHERE expires <= :now")
    sql = (
        f"SELECT name FROM goals WHERE state = 'active' AND {TURN.format(1)} > :now + {CLOCK_SLACK}"
    )
    return sorted({row["name"] for row in [*lapsed, *tx.rows(sql)]})


def tidy(tx: Transaction, name: str) -> None:
    """Write down what time has done. The decision is the same before and after."""
    sql = f"SELECT {TURN.format(1)} - :now AS jump FROM goals WHERE name = :goal"
    if (jump := (tx.row(sql, goal=name) or {}).get("jump") or 0) > CLOCK_SLACK:
        tx.change("UPDATE turns SET at = :now WHERE goal = :goal AND at > :now", goal=name)
        late = "goal = :goal AND expires > :now + :jump"
        tx.change(f"UPDATE todos SET expires = expires - :jump WHERE {late}", jump=jump, goal=name)
    for todo in todos.select(
        tx, "goal = :goal AND state = 'claimed' AND expires <= :now", goal=name
    ):
        _end_idly(tx, todo, "open")


def _ready(tx: Transaction, name: str, only: int | None) -> Todo:
    decision = goals.decision(tx, name, only)
    if decision["run"]:
        return todos.find(tx, decision["todo"]["id"])
    reason, until = decision["reason"], decision["wake_at"]
    message = f"The goal `{name}` {WHY_NOT[reason]}{f' (until {until})' if until else ''}."
    if reason == "exhausted" and budgets.find(tx, f"goal:{name}")["held_hours"]:
        reason = "budget-held"
    raise Unavailable(reason, " ".join([message, *decision.get("warnings", [])]))


def _take(tx: Transaction, todo: Todo, turn: str | None, **values: object) -> int:
    number = goals.find(tx, todo.goal).turns + 1
    tx.insert("turns", goal=todo.goal, number=number, id=turn, todo=todo.number, at=tx.now)
    goals.update(tx, todo.goal, turns=number, problem=None)
    todos.move(tx, todo, "claimed", lease=number, **values)
    return number


def _held(tx: Transaction, todo_id: str, lease: str) -> Todo:
    tidy(tx, todos.find(tx, todo_id).goal)
    todo = todos.find(tx, todo_id)
    if todo.expires is None or todo.lease != numbered("", lease):
        message = (
            f"The lease {lease} on {todo.id} has expired or ended, and the todo is {todo.state}."
        )
        raise Unavailable("stale-lease", f"{message} Nothing was changed. Claim again.")
    return todo


def _fail(tx: Transaction, todo: Todo, outcome: Outcome, evidence: str) -> None:
    if todo.tries_left is None:
        return _end_idly(tx, todo, "dropped", evidence=evidence)
    left = 0 if outcome == "cancelled" else todo.tries_left - (outcome != "interrupted")
    carry_on = {"tries_left": left, "resume": int(outcome != "failed"), "evidence": evidence}
    _end_idly(tx, todo, "open" if left > 0 else "failed", **carry_on)
    if left <= 0 and outcome != "cancelled" and not goals.find(tx, todo.goal).terms.quiet:
        text = f"Goal {todo.goal} gave up on {todo.id} {first_line(todo.text)}\n{evidence}"
        step = f"Next: signoff todo retry {todo.id}, or drop"
        outbox.report(tx, "goal", f"todo:{todo.id}:{todo.job}:{todo.lease}", f"{text}\n{step}")
    return None


def _end_idly(tx: Transaction, todo: Todo, state: str, **values: object) -> None:
    todos.move(tx, todo, state, **values)
    goal = goals.find(tx, todo.goal)
    goals.update(tx, goal.name, idle_turns=goal.idle_turns + 1)
    asked = "goal = :goal AND state IN ('open', 'rejected') AND whole = 1 AND kind = 'stall'"
    if goal.idle_turns + 1 >= goal.stall_after and not gates.select(tx, asked, goal=goal.name):
        question = f"{goal.idle_turns + 1} turns in a row have closed nothing. Should it go on?"
        gates.open_gate(tx, goal.name, question, kind="stall")


def _claim(todo: Todo, lease: int | None) -> Claim:
    expires = iso(todo.expires) if todo.lease == lease else None
    return Claim(todo.id, str(lease), todo.text, todo.paths, expires)
