"""Working a goal. This only chooses the next job: each job lands its own work and ends its turn."""

import time
from collections.abc import Callable

from signoff.admission import goal_jobs, start, todo_jobs
from signoff.admission.admit import WAIT_FOR
from signoff.admission.cancel import cancel_job
from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable, explain
from signoff.goals import claims, monitors, todos, updates
from signoff.goals import goal as goals
from signoff.goals.branch import target_of
from signoff.goals.goal import Goal
from signoff.goals.target import look_at_targets
from signoff.goals.todos import Todo
from signoff.jobs.recovery import find_job
from signoff.service.upkeep import tidy_up
from signoff.store import jobs
from signoff.store.db import Row, Store
from signoff.store.gates import withdraw_all

POLL_SECONDS = 0.2
RETRY_SECONDS = 5
# Errors that pass by themselves: other jobs fill the limits, or another process was quicker.
PASSING = (*WAIT_FOR, *claims.WHY_NOT, "still-running")
Watch = Callable[[list[Todo], str | None], None]


def run_goal(home: Home, store: Store, name: str, watch: Watch) -> Row:
    """Start jobs until no more may start and all have ended, and return the last decision.

    At each look, `watch` gets the todos whose jobs are running or have just ended, and the
    id of any update that is running.
    """
    looked_at = 0.0
    tried_at = 0.0
    tried_with = None  # the todos that were running when a job last found no room
    while True:
        tidy_up(home, store, with_targets=False)
        look_at_targets(home, store, name)
        poll_monitors(store, name)
        with store.reading() as tx:
            decision = goals.decision(tx, name)
            moved = todos.recently_worked(tx, name, since=looked_at - 1)
            goal = goals.find(tx, name)
            is_updating = updates.is_running(tx, goal)
            may_start = (decision["run"] and not is_updating) or updates.is_due(tx, goal)
            has_work = may_start or any(t.goal == name for t in todos.ready_to_land(tx))
        running = [todo for todo in moved if todo.state == "claimed"]
        looked_at = tx.now
        watch(moved, goal.last_update.job if goal.last_update and is_updating else None)
        if not (has_work or running or is_updating or goal.needs_a_look):
            return decision
        if has_work and (running != tried_with or time.monotonic() > tried_at + RETRY_SECONDS):
            is_full = not advance(home, store, name)
            tried_at = time.monotonic()
            tried_with = running if is_full else None
        else:
            time.sleep(POLL_SECONDS)


def advance(home: Home, store: Store, name: str, *, only_land: bool = False) -> bool:
    """Start every job that may start now. False if one must wait for room."""
    with store.reading() as tx:
        approved = [todo for todo in todos.ready_to_land(tx) if todo.goal == name]
    try:
        for todo in approved:
            if not _carry_on(home, store, todo, "land"):
                _begin_again(store, todo)
        while not only_land and _start_next(home, store, name):
            pass
    except (SignoffError, OSError) as raised:
        error = explain(raised) or SignoffError("os-error", f"{raised}.")
        is_passing = error.code in PASSING and not _is_stuck(store, name, error)
        with store.transaction() as tx:
            # Memory comes free as jobs end, unless there are none.
            if not is_passing or (error.code == "low-memory" and not jobs.unfinished(tx)):
                goals.update(tx, name, problem=error.message)
        if is_passing:
            return False
        raise error from None
    return True


def take_target_in(home: Home, store: Store, name: str) -> None:
    """Before a job joins a goal: wait until the goal holds its target. Raise if it cannot."""
    while True:
        tidy_up(home, store, with_targets=False)
        look_at_targets(home, store, name)
        with store.reading() as tx:
            goal = goals.find(tx, name)
            is_updating = updates.is_running(tx, goal)
            todo = updates.unsettled(tx, goal)
            may_settle = todo and goals.decision(tx, name, todo.number)["run"]
        if is_updating:
            time.sleep(POLL_SECONDS)
        elif todo and may_settle:
            _start_todo(home, store, goal, todo)
        elif todo:
            message = (
                f"The goal `{name}` must first take {goal.target_name} in, which is {todo.id}."
            )
            raise Unavailable("goal-behind", f"{message} See `signoff status {name}`.")
        elif updates.is_due_for_todo(goal):
            _start_update(home, store, goal)
        else:
            return


def start_check(home: Home, store: Store, name: str) -> str:
    """Judge all of the goal's work, merged with its target. The job records what it finds."""
    look_at_targets(home, store, name)
    with store.reading() as tx:
        goal = goals.find(tx, name)
    target = target_of(goal)
    work = goal_jobs.work_beyond(store, goal, target)
    return start.start(home, store, goal_jobs.plan_check(home, goal, work, target))


def poll_monitors(store: Store, name: str | None, *, early: bool = False) -> None:
    with store.reading() as tx:
        due = monitors.due(tx, goal=name, early=early)
    for todo in due:
        monitors.poll(store, todo)


def drop_todo(home: Home, store: Store, todo_id: str) -> None:
    """Close a todo undone. If its job is running, that is cancelled, and keeps its edits."""
    with store.reading() as tx:
        todo = todos.find(tx, todo_id)
    _cancel_job_of(home, store, todo)
    with store.transaction() as tx:
        todos.drop(tx, todos.find(tx, todo_id))


def drop_all_todos(home: Home, store: Store, name: str) -> None:
    """Like `drop_todo`, for each of the goal's todos that is not closed."""
    with store.reading() as tx:
        claimed = todos.claimed(tx, name)
    for todo in claimed:
        _cancel_job_of(home, store, todo)
    with store.transaction() as tx:
        for todo in todos.unclosed(tx, name):
            todos.drop(tx, todo)


def finish_goal(home: Home, store: Store, name: str, summary: str | None) -> None:
    with store.transaction() as tx:
        goals.update(tx, goals.find(tx, name).name, state="finished", problem=None)
        for todo in todos.unclosed(tx, name):  # now, or work whose gate is withdrawn could land
            if todo.state != "claimed":
                todos.drop(tx, todo)
        withdraw_all(tx, name)
        if summary:
            goals.add_note(tx, name, f"Finished: {summary}")
    drop_all_todos(home, store, name)


def _cancel_job_of(home: Home, store: Store, todo: Todo) -> None:
    if todo.state == "claimed" and todo.job:
        cancel_job(home, store, todo.job)


def _start_next(home: Home, store: Store, name: str) -> bool:
    """Start the goal's next job: an update, or else a todo's. False if none may start now."""
    look_at_targets(home, store, name)
    with store.reading() as tx:
        goal = goals.find(tx, name)
        decision = goals.decision(tx, name)
        is_updating = updates.is_running(tx, goal)
        is_due = updates.is_due(tx, goal)
        first = updates.unsettled(tx, goal)
        todo = todos.find(tx, decision["todo"]["id"]) if decision["run"] else None
    if is_due:
        _start_update(home, store, goal)
    elif not todo or (is_updating and not first):
        return False
    elif first and first.number != todo.number:
        with store.transaction() as tx:
            todos.depend(tx, todos.find(tx, todo.id), [first.id])
    elif not goal.needs_a_look:
        _start_todo(home, store, goal, todo)
    return True


def _start_update(home: Home, store: Store, goal: Goal) -> None:
    target = str(goal.standing.seen.target)
    work = goal_jobs.work_beyond(store, goal, target)
    start.start(home, store, goal_jobs.plan_update(home, goal, work, target))


def _start_todo(home: Home, store: Store, goal: Goal, todo: Todo) -> None:
    is_update = bool(goal.last_update and goal.last_update.job == todo.job)
    if (todo.resume or is_update) and _carry_on(home, store, todo, "resume"):
        return
    if is_update:  # its job was cleaned away, so another update starts afresh
        with store.transaction() as tx:
            todos.drop(tx, todo)
            goals.update(tx, goal.name, last_update=None)
        return
    try:
        spec = todo_jobs.plan(home, store, goal, todo)
    except SignoffError as error:
        if not todo_jobs.is_its_own_fault(home, goal, todo, error):
            raise
        with store.transaction() as tx:
            claims.refuse(tx, todo, error.message)
    else:
        start.start(home, store, spec, asked_at=todo.changed_at)


def _carry_on(home: Home, store: Store, todo: Todo, kind: str) -> bool:
    """Start another round of the todo's job. False if that job's work has been cleaned away."""
    row = find_job(home, store, str(todo.job))
    if not row.cleaned:
        with store.reading() as tx:
            message = None if kind == "land" else todo_jobs.news_for(tx, todo, row)
        start.resume(home, store, row, message, kind, asked_at=todo.changed_at)
    return not row.cleaned


def _begin_again(store: Store, todo: Todo) -> None:
    """Reopen a todo whose reviewed work was thrown away before it could land."""
    with store.transaction() as tx:
        if todos.find(tx, todo.id) == todo:
            todos.move(tx, todo, "open")


def _is_stuck(store: Store, name: str, error: SignoffError) -> bool:
    """Whether a budget other than the goal's own is used up.

    The goal's decision does not show that, so it has to be recorded as the goal's problem.
    """
    with store.reading() as tx:
        is_ready: bool = goals.decision(tx, name)["run"]
    return isinstance(error, Unavailable) and error.code == "exhausted" and is_ready
