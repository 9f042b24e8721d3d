"""Updates: the jobs that merge a goal's target into its work, and judge the result.

An update needs no agent, so it takes no turn and none of the budget. Only one that cannot land
becomes a todo, which is then tried, gated and charged like any other.
"""

from signoff.errors import Unavailable
from signoff.goals import claims, todos
from signoff.goals import goal as goals
from signoff.goals.goal import Goal, Update
from signoff.goals.todos import Todo
from signoff.store import jobs
from signoff.store.db import Transaction

# If the target moves faster than it can be taken in, a todo starts after this many updates.
MOST_IN_A_ROW = 3


def is_running(tx: Transaction, goal: Goal) -> bool:
    row = jobs.find(tx, goal.last_update.job) if goal.last_update else None
    return bool(row and row.state != "finished")


def unsettled(tx: Transaction, goal: Goal) -> Todo | None:
    """The todo of an update that could not land by itself. The others wait for it."""
    todo = todos.undone_of_job(tx, goal.last_update.job) if goal.last_update else None
    return todo if todo and todo.state != "dropped" else None


def is_due(tx: Transaction, goal: Goal) -> bool:
    """Whether an update should start: before the goal's next todo, or before it is ready."""
    if not _can_take_in(goal):
        return False
    if goal.needs_a_look or is_running(tx, goal) or unsettled(tx, goal):
        return False
    reason = goals.decision(tx, goal.name)["reason"]
    if reason == "done":
        return not (goal.is_proven or was_given_up(goal, same_tip=True))
    return reason == "ready" and is_due_for_todo(goal)


def holds_up(tx: Transaction, goal: Goal, todo: Todo) -> bool:
    """Whether the todo must wait for an update, which may be yet to start."""
    first = unsettled(tx, goal)
    if first:
        return first.number != todo.number
    return is_running(tx, goal) or is_due_for_todo(goal)


def is_due_for_todo(goal: Goal) -> bool:
    last = goal.last_update
    has_waited = bool(last and last.turn == goal.turns and last.in_a_row >= MOST_IN_A_ROW)
    return _can_take_in(goal) and not (has_waited or was_given_up(goal, same_tip=False))


def was_given_up(goal: Goal, *, same_tip: bool) -> bool:
    """Whether the last update was for the target as it still is. If so, a person has dropped it."""
    last = goal.last_update
    if not last or last.target != goal.standing.seen.target:
        return False
    return last.tip == goal.standing.tip or not same_tip


def begin(tx: Transaction, name: str, job: str, tip: str, target: str) -> None:
    """Note an update as its job is admitted. A goal has one at a time."""
    goal = goals.find(tx, name)
    if is_running(tx, goal) or unsettled(tx, goal) or goal.needs_a_look:
        raise Unavailable("busy", f"The goal `{name}` is being brought up to date. Try again.")
    last = goal.last_update
    in_a_row = last.in_a_row if last and last.turn == goal.turns else 0
    holds_up_a_todo = goals.decision(tx, name)["reason"] != "done"
    update = Update(job, tip, target, goal.turns, in_a_row + holds_up_a_todo)
    goals.update(tx, name, last_update=update, problem=None)


def ended(tx: Transaction, name: str, job: str, outcome: claims.Outcome, evidence: str) -> None:
    """Make a todo of an update that has not landed, unless it has one or is no longer wanted."""
    goal = goals.find(tx, name)
    is_wanted = goal.standing.is_behind and goal.state != "finished"
    if outcome == "landed" or not is_wanted or todos.undone_of_job(tx, job):
        return
    todo = todos.add(tx, name, f"Bring the work up to date with {goal.target_name}", priority=0)
    if outcome in ("review", "cancelled"):
        todos.move(tx, todo, "claimed", job=job)
        claims.job_ended(tx, job, outcome, evidence)
    else:  # no agent has tried yet, so no try is used
        todos.update(tx, todo, job=job, resume=1, evidence=evidence)


def call_off(tx: Transaction, goal: Goal) -> None:
    """Drop an update's todo, as when a person has joined the two branches."""
    todo = unsettled(tx, goal)
    if todo and todo.state != "claimed":
        todos.drop(tx, todo)


def _can_take_in(goal: Goal) -> bool:
    is_behind = goal.standing.is_behind and not goal.standing.trouble
    return is_behind and goal.takes_in and goal.state == "active"
