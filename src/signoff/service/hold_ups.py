"""Why work that a person has released does not go on, in words for that person."""

from signoff.config.home import Home
from signoff.goals import goal as goals
from signoff.goals.claims import WHY_NOT
from signoff.service.presence import is_served
from signoff.store.db import Transaction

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


def unserved(goal: goals.Goal) -> str:
    instead = "" if goal.terms.watch else f", or run `signoff goal run {goal.name}`"
    return f"`signoff serve` is not running on this machine. Start it{instead}."
