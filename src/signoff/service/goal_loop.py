"""Working a goal. This only chooses the next job: each job lands its own work and ends its turn."""

import json
import time
from collections.abc import Callable

from msgspec.structs import replace

from signoff.admission import start, todo_jobs
from signoff.admission.admit import WAIT_FOR
from signoff.admission.cancel import cancel_job
from signoff.admission.options import Place, offered
from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.goals import claims, monitors, todos
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.todos import Todo
from signoff.jobs.recovery import find_job
from signoff.service.upkeep import tidy_up
from signoff.store.db import Row, Store
from signoff.store.gates import withdraw_all

POLL_SECONDS = 0.2
RETRY_SECONDS = 5
# Errors that pass by themselves: other jobs fill the limits, or another process was quicker.
PASSING = (*WAIT_FOR, *claims.WHY_NOT, "still-running")


def run_goal(home: Home, store: Store, name: str, watch: Callable[[list[Todo]], None]) -> Row:
    """Start jobs until no more may start and all have ended, and return the last decision.

    At each look, `watch` gets the todos whose jobs are running or have just ended.
    """
    looked_at = 0.0
    tried_at = 0.0
    tried_with = None  # the todos that were running when a job last found no room
    while True:
        tidy_up(home, store)
        poll_monitors(store, name)
        with store.reading() as tx:
            decision = goals.decision(tx, name)
            moved = todos.recently_worked(tx, name, since=looked_at - 1)
            has_work = decision["run"] or any(t.goal == name for t in todos.ready_to_land(tx))
        running = [todo for todo in moved if todo.state == "claimed"]
        looked_at = tx.now
        watch(moved)
        if not (has_work or running):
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
    except SignoffError as error:
        if error.code in PASSING and not _is_stuck(store, name, error):
            return False
        with store.transaction() as tx:
            goals.update(tx, name, problem=error.message)
        raise
    return True


def start_check(home: Home, store: Store, name: str) -> str:
    """Judge all of the goal's branch. If its check passes, the job records that."""
    with store.reading() as tx:
        goal = goals.find(tx, name)
        done = [json.loads(todo.details) for todo in todos.done(tx, name)]
    repo = repo_of(goal)
    tip = repo.commit(starting_point(goal))
    base = repo.git.maybe("merge-base", "--end-of-options", goal.terms.base, tip) or tip
    wanted = offered(Place.CHECK).keys() - {"examiner", "reviewer"}  # those are for one task
    given = {key: value for key, value in goal.terms.options.items() if key in wanted}
    may_change = [pattern for options in done for pattern in options.get("may_change", ())]
    own = {"base": base, "head": tip, "may_change": may_change}
    spec = start.goal_planner(home, goal, {**given, **own}).check()
    return start.start(home, store, replace(spec, goal=name, checks_tip=tip))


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
        withdraw_all(tx, name)
        if summary:
            goals.add_note(tx, name, f"Finished: {summary}")
    drop_all_todos(home, store, name)


def _cancel_job_of(home: Home, store: Store, todo: Todo) -> None:
    if todo.state == "claimed" and todo.job:
        cancel_job(home, store, todo.job)


def _start_next(home: Home, store: Store, name: str) -> bool:
    """Start a job for the goal's next todo. False if the goal may take no turn now."""
    with store.reading() as tx:
        decision = goals.decision(tx, name)
        if not decision["run"]:
            return False
        goal = goals.find(tx, name)
        todo = todos.find(tx, decision["todo"]["id"])
    if not (todo.resume and _carry_on(home, store, todo, "resume")):
        try:
            spec = todo_jobs.plan(home, store, goal, todo)
        except SignoffError as error:
            if not todo_jobs.is_its_own_fault(home, goal, todo, error):
                raise
            with store.transaction() as tx:
                claims.refuse(tx, todo, error.message)
        else:
            start.start(home, store, spec, asked_at=todo.changed_at)
    return True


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
