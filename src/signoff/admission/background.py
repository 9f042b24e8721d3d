"""Gathering what a goal's job is told about that goal."""

from collections.abc import Iterator

from signoff.agents.background import MAX_CHARACTERS, Background
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.goal import Goal
from signoff.goals.todos import Todo
from signoff.jobs.record import agents_words
from signoff.store.db import Transaction
from signoff.words import cut, flat, headline

LISTED = 40  # of each list
LONGEST_ITEM = 2000
STANDING = {"done": "done", "dropped": "dropped, so its work is not there"}


def background_of(tx: Transaction, goal: Goal, todo: Todo | None = None) -> Background:
    """For a todo's job or, with no `todo`, for a job that joins the goal by itself."""
    if goal.terms.watch:  # its objective and its todos only repeat the thread
        return Background()
    began = todos.first_claimed_at(tx, todo) if todo else None
    notes = goals.latest_notes(tx, goal.name, LISTED)[::-1]
    late = [note for note in notes if began is not None and note["at"] >= began]
    needed = [todos.find(tx, each) for each in todos.dependency_ids(tx, todo)] if todo else []
    return Background(
        objective=flat(cut(goal.objective, MAX_CHARACTERS)),
        notes=tuple(_line(note["text"]) for note in notes if note not in late),
        late_notes=tuple(_line(note["text"]) for note in late),
        steps=tuple(_titles(tx, goal, todo, needed[-LISTED:])),
        results=tuple(_results(tx, needed[-LISTED:])),
    )


def _titles(tx: Transaction, goal: Goal, todo: Todo | None, needed: list[Todo]) -> Iterator[str]:
    """The steps that the todo waited for, and then those nearest to it."""
    nearest = todos.nearest(tx, goal.name, todo, LISTED)
    for other in dict.fromkeys([*needed, *nearest]):
        standing = STANDING.get(other.state, "not done yet")
        order = "before this one, " if other in needed else ""
        yield f"{other.id} ({order}{standing}): {headline(other.text, 100)}"


def _results(tx: Transaction, needed: list[Todo]) -> Iterator[str]:
    for other in needed:
        said = agents_words(tx, other.job) if other.job else other.evidence
        if said and other.state == "done":
            yield f"{other.id}: {_line(said)}"


def _line(text: str) -> str:
    return flat(cut(text, LONGEST_ITEM))
