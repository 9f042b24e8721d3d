"""Why work that a person has released does not go on, in words for that person."""

from signoff.config.home import Home
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.claims import WHY_NOT
from signoff.jobs.record import Job
from signoff.service.presence import is_served
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction
from signoff.store.gates import Gate

NO_HOLD_UP = ("ready", "busy", "done", "empty")


def hold_up_of(home: Home, tx: Transaction, name: str, todo: int | None = None) -> str | None:
    """What keeps the goal from starting its next job, or the job of the todo with that number."""
    goal = goals.find(tx, name)
    decision = goals.decision(tx, name, todo)
    reason = decision["reason"]
    if reason not in NO_HOLD_UP:
        return f"The goal `{name}` {WHY_NOT[reason]}."
    if reason != "ready" or goal.terms.manual:
        return None
    if goal.problem:
        return f"No job can start. {goal.problem}"
    return None if is_served(home) else unserved(goal)


def hold_up_after(home: Home, tx: Transaction, gate: Gate) -> str | None:
    """What keeps the work that an approved gate has released from going on."""
    if gate.kind == "publish":
        return None if is_served(home) else unserved(goals.find(tx, gate.goal))
    return hold_up_of(home, tx, gate.goal)


def landing_hold_up(home: Home, tx: Transaction, job: Job) -> str | None:
    """Why approved work has not begun to land. None if the job has no such work."""
    todo = todos.undone_of_job(tx, job.id) if job.decision else None
    if not todo or todo.state != "review":
        return None
    goal = goals.find(tx, todo.goal)
    if goal.problem:
        return f"It cannot land yet. {goal.problem}"
    return other_gates(tx, todo) or (None if is_served(home) else unserved(goal))


def other_gates(tx: Transaction, todo: todos.Todo) -> str | None:
    held = ", ".join(gate.id for gate in stored_gates.blocking(tx, todo.number))
    return f"{todo.id} is also held back by {held}. Answer that too." if held else None


def unserved(goal: goals.Goal) -> str:
    instead = "" if goal.terms.watch else f", or run `signoff goal run {goal.name}`"
    return f"`signoff serve` is not running on this machine. Start it{instead}."
