"""Working a goal: it only chooses the next job. Each job lands its own work and ends its turn."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from signoff.admission import start
from signoff.admission.admit import WAIT_FOR
from signoff.admission.cancel import cancel_job
from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.goals import claims, gates, monitors, todos
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.goals.todos import Todo
from signoff.jobs.recovery import find_job
from signoff.service.upkeep import tidy_up
from signoff.store.db import Row, Store
from signoff.words import headline

POLL_SECONDS, RETRY_SECONDS = 0.2, 5
PASSING = (*WAIT_FOR, *claims.WHY_NOT, "still-running")  # others hold the room, or were quicker


def run_goal(home: Home, store: Store, name: str, watch: Callable[[list[Todo]], None]) -> Row:
    """Until it says skip and its jobs have ended. `watch` sees todos as their jobs change."""
    looked_at, tried_at, tried_with = 0.0, 0.0, None
    while True:
        tidy_up(home, store)
        poll_monitors(store, name)
        with store.reading() as tx:
            decision = goals.decision(tx, name)
            recent = (
                "goal = :goal AND job IS NOT NULL AND (state = 'claimed' OR changed_at > :since)"
            )
            moved = todos.select(tx, recent, goal=name, since=looked_at - 1)
            has_work = decision["run"] or any(t.goal == name for t in claims.approved(tx))
        running, looked_at = [todo for todo in moved if todo.state == "claimed"], tx.now
        watch(moved)
        if not (has_work or running):
            return decision
        if has_work and (running != tried_with or time.monotonic() > tried_at + RETRY_SECONDS):
            is_full = not advance(home, store, name)
            tried_at, tried_with = time.monotonic(), running if is_full else None
        else:
            time.sleep(POLL_SECONDS)


def advance(home: Home, store: Store, name: str, *, only_land: bool = False) -> bool:
    """Start every job that may start now. False if one must wait for room."""
    with store.reading() as tx:
        approved = [todo for todo in claims.approved(tx) if todo.goal == name]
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
    repo = repo_of(goal)
    tip = repo.commit(starting_point(goal))
    base = repo.git.maybe("merge-base", "--end-of-options", goal.terms.base, tip) or tip
    given = {key: value for key, value in goal.terms.options.items() if key in ("test", "check")}
    spec = start.goal_planner(home, goal, {**given, "base": base, "head": tip}).check()
    return start.start(home, store, replace(spec, goal=name, checks_tip=tip))


def poll_monitors(store: Store, name: str | None, *, early: bool = False) -> None:
    with store.reading() as tx:
        due = monitors.due(tx, goal=name, early=early)
    for todo in due:
        monitors.poll(store, todo)


def drop_todos(home: Home, store: Store, where: str, **values: object) -> None:
    """Their jobs are cancelled, and keep their edits."""
    with store.reading() as tx:
        running = todos.select(tx, f"{where} AND state = 'claimed' AND job IS NOT NULL", **values)
    for todo in running:
        cancel_job(home, store, str(todo.job))
    with store.transaction() as tx:
        for todo in todos.select(tx, f"{where} AND {todos.UNCLOSED}", **values):
            todos.drop(tx, todo)


def finish_goal(home: Home, store: Store, name: str, summary: str | None) -> None:
    with store.transaction() as tx:
        goals.update(tx, goals.find(tx, name).name, state="finished", problem=None)
        if summary:
            goals.add_note(tx, name, f"Finished: {summary}")
    drop_todos(home, store, "goal = :goal", goal=name)


def _start_next(home: Home, store: Store, name: str) -> bool:
    with store.reading() as tx:
        if not (decision := goals.decision(tx, name))["run"]:
            return False
        goal, todo = goals.find(tx, name), todos.find(tx, decision["todo"]["id"])
        answers = gates.answers_for(tx, todo)
    if not (todo.resume and _carry_on(home, store, todo, "resume")):
        try:
            spec = start.plan(home, Path(goal.root), "implement", _request(goal, todo, answers))
        except SignoffError as error:
            if error.code != "brief-too-large":
                raise
            with store.transaction() as tx:
                claims.refuse(tx, todo, error.message)
        else:
            start.start(home, store, replace(spec, todo=todo.number), asked_at=todo.changed_at)
    return True


def _request(goal: Goal, todo: Todo, answers: list[str]) -> dict[str, object]:
    details = {key: value for key, value in json.loads(todo.details).items() if key != "message"}
    objective = None if goal.terms.watch else goal.objective
    facts = [
        objective and f"This is one step towards a goal: {headline(objective, 500)}",
        todo.paths and f"Change only these, as others work elsewhere: {', '.join(todo.paths)}",
        todo.evidence and f"An earlier try failed. {todo.evidence}",
    ]
    evidence = [*details.get("evidence", ()), *filter(None, facts), *answers]
    return {**details, "task": todo.text, "goal": goal.name, "evidence": evidence}


def _carry_on(home: Home, store: Store, todo: Todo, kind: str) -> bool:
    row = find_job(home, store, str(todo.job))
    if not row.cleaned:
        message = None if kind == "land" else json.loads(todo.details).get("message")
        start.resume(home, store, row, message, kind, asked_at=todo.changed_at)
    return not row.cleaned


def _begin_again(store: Store, todo: Todo) -> None:
    """Its reviewed work was thrown away before it could land."""
    with store.transaction() as tx:
        if todos.find(tx, todo.id) == todo:
            todos.move(tx, todo, "open")


def _is_stuck(store: Store, name: str, error: SignoffError) -> bool:
    """A budget other than the goal's own is in the way, which its decision does not show."""
    with store.reading() as tx:
        is_ready: bool = goals.decision(tx, name)["run"]
    return isinstance(error, Unavailable) and error.code == "exhausted" and is_ready
