"""Making, reading, steering and ending goals.

What plans or starts jobs is slow to import, so only the use cases that need it import it.
"""

from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from signoff.app.session import reading, up_to_date_store, writing
from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.goals import claims, making
from signoff.goals import goal as goals
from signoff.goals.status import Attention, Card, read_details, read_status
from signoff.goals.todos import Todo
from signoff.service.hold_ups import hold_up_of
from signoff.store import budgets
from signoff.store.db import Row, Transaction

if TYPE_CHECKING:
    from signoff.jobs.record import Job


class Report(Struct, frozen=True):
    """All that the dashboard shows of one goal."""

    card: Card
    details: Row  # its todos, gates and notes
    attention: list[Attention]
    hold_up: str | None  # why no job starts, though one may
    created_at: float
    spend: dict[str, list[tuple[float, float]]]  # by unit: each job's time, and the total by then


def create(
    home: Home,
    folder: Path,
    name: str,
    objective: str,
    settings: dict[str, Any],
    *,
    base: str | None = None,
    manual: bool = False,
) -> Card:
    """Make a goal in the repository around `folder`. `settings` are as for `change`."""
    from signoff.app.goal_settings import configure

    with writing(home) as tx:
        goal = making.goal_here(folder, name, objective, base, manual=manual)
        making.create(tx, goal, load_user_config(home).goals)
        configure(home, tx, name, settings)
    return show(home, name, most=0)[0]


def change(home: Home, name: str, settings: dict[str, Any], *, base: str | None = None) -> Card:
    """Change a goal's limits, its target or its later jobs' options. None leaves a value as is."""
    from signoff.app.goal_settings import configure

    with writing(home) as tx:
        if base:
            making.retarget(tx, goals.find(tx, name), base)
        configure(home, tx, name, settings)
    return show(home, name, most=0)[0]


def move(home: Home, name: str, folder: Path) -> Card:
    """Follow the goal's repository to a new folder, with all of its other goals and its jobs."""
    from signoff.jobs.moves import follow_move

    with reading(home) as tx:
        goal = goals.find(tx, name)
    repo = making.moved_repo(goal, folder)
    follow_move(home, Path(goal.root), repo.root)
    return show(home, name, most=0)[0]


def attach(
    home: Home, folder: Path, name: str, objective: str, limits: dict[str, float], most: int
) -> tuple[Card, Row]:
    """Open a goal for a coordinating agent, and make it if it is new.

    The agent may lower `limits`, and never raise them. It returns what `show` does.
    """
    with writing(home) as tx:
        goal = making.goal_here(folder, name, objective, None)
        making.attach(tx, goal, limits, load_user_config(home).goals)
        return _card(tx, name), read_details(tx, name, most)


def cards(home: Home, *, finished: bool) -> list[Card]:
    """A card for each goal, oldest first. `finished` adds the goals that have ended."""
    with reading(home) as tx:
        return read_status(tx, finished=finished).goals


def show(home: Home, name: str, most: int = 1000) -> tuple[Card, Row]:
    """A goal's card, and up to `most` each of its todos, gates and notes."""
    with reading(home) as tx:
        return _card(tx, name), read_details(tx, name, most)


def report(home: Home, name: str, most: int) -> Report:
    """Like `show`, with what needs a person and how the spending grew."""
    with reading(home) as tx:
        status = read_status(tx, name)
        goal = goals.find(tx, name)
        return Report(
            card=status.goals[0],
            details=read_details(tx, name, most),
            attention=status.attention,
            hold_up=hold_up_of(home, tx, name) if status.goals[0].run else None,
            created_at=goal.created_at,
            spend=_running_totals(budgets.ended_charges(tx, goal.scope)),
        )


def pause(home: Home, name: str) -> Card:
    """Start no more turns. Those under way go on."""
    with writing(home) as tx:
        goals.require_unfinished(goals.find(tx, name))
        goals.update(tx, name, state="paused")
        return _card(tx, name)


def resume(home: Home, name: str) -> Card:
    """Make a paused or finished goal active again."""
    with writing(home) as tx:
        goal = goals.find(tx, name)
        goals.update(tx, goal.name, state="active")
        claims.tidy(tx, name)
        return _card(tx, name)


def finish(home: Home, name: str, summary: str | None, *, needs_summary: bool = False) -> Card:
    """End a goal: cancel its jobs and drop its open todos. The summary is kept as a note."""
    from signoff.service.goal_loop import finish_goal

    if needs_summary:
        summary = goals.checked_text(summary or "", "summary")
    with up_to_date_store(home) as store:
        finish_goal(home, store, name, summary)
        with store.reading() as tx:
            return _card(tx, name)


def add_note(home: Home, name: str, text: str) -> None:
    with writing(home) as tx:
        goals.add_note(tx, name, text)


def poll(home: Home, name: str) -> Card:
    """Run the goal's monitors now, whether or not they are due."""
    from signoff.service.goal_loop import poll_monitors

    with up_to_date_store(home) as store:
        poll_monitors(store, name, early=True)
        with store.reading() as tx:
            return _card(tx, name)


def check(home: Home, name: str) -> str:
    """Start a job that judges all of the goal's branch, and return its id."""
    from signoff.service.goal_loop import start_check

    with up_to_date_store(home) as store:
        return start_check(home, store, name)


def run(
    home: Home, name: str, on_job: Callable[["Job"], None], on_todo: Callable[[Todo], None]
) -> bool:
    """Work the goal until it can start no more jobs and they have ended. True if it is then done.

    `on_job` sees each running job once. `on_todo` sees, again and again, each todo whose job is
    running or has just ended.
    """
    from signoff.jobs.recovery import read_job
    from signoff.service.goal_loop import run_goal

    seen_jobs: set[str | None] = set()

    def watch(todos: list[Todo], update: str | None) -> None:
        if update and update not in seen_jobs:
            on_job(read_job(home, store, update))
            seen_jobs.add(update)
        for todo in todos:
            if todo.state == "claimed" and todo.job not in seen_jobs:
                on_job(read_job(home, store, str(todo.job)))
            seen_jobs.add(todo.job)
            on_todo(todo)

    with up_to_date_store(home) as store:
        decision = run_goal(home, store, name, watch)
    return bool(decision["reason"] == "done")


def _card(tx: Transaction, name: str) -> Card:
    return read_status(tx, name).goals[0]


def _running_totals(charges: list[Row]) -> dict[str, list[tuple[float, float]]]:
    totals = {}
    for unit in ("usd", "jobs", "hours"):
        known = [charge for charge in charges if charge[unit] is not None]
        times = [charge["at"] for charge in known]
        totals[unit] = list(zip(times, accumulate(charge[unit] for charge in known), strict=True))
    return totals
