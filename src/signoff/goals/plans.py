"""Adding a plan's steps to a goal: all of them or none, and none of them twice.

A todo that was made from a step keeps that step's mark in its details, under `step`. The mark
outlasts `todo edit`, so that adding the plan again brings no old wording back.
"""

import hashlib
import json
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.todos import Todo
from signoff.store.db import Transaction


class Step(Struct, frozen=True):
    """A todo that is yet to be added, and whose options have been checked."""

    text: str
    name: str | None  # its `id` in the plan
    needs: tuple[int, ...]  # the indexes of the steps that it waits for
    scopes: tuple[str, ...]
    priority: int
    options: dict[str, Any]


class Added(Struct, frozen=True):
    todo: Todo
    is_new: bool  # if not, the goal had it from an earlier `todo add`


def add_plan(
    tx: Transaction, goal: str, steps: list[Step], after: Sequence[str], not_before: float | None
) -> list[Added]:
    """The todo of each step, in the plan's order. New ones also wait for the todos in `after`."""
    goals.require_unfinished(goals.find(tx, goal))
    earlier = [todo for todo in todos.in_order(tx, goal) if _mark_of(todo)]
    by_digest = {_mark_of(todo)["digest"]: todo for todo in earlier}
    digests = _digests(steps)
    left_over = [todo for todo in earlier if _mark_of(todo)["digest"] not in digests]
    is_added_again = bool({step.text for step in steps} & {todo.text for todo in earlier})
    added = []
    for number, (step, digest) in enumerate(zip(steps, digests, strict=True), 1):
        try:
            if digests.index(digest) + 1 < number:
                message = f"It is the same as step {digests.index(digest) + 1}. Take one out."
                raise SignoffError("bad-batch", message)
            if digest in by_digest:
                added.append(Added(by_digest[digest], is_new=False))
                continue
            if is_added_again:
                _require_no_older_form(step, left_over)
            added.append(Added(_add(tx, goal, step, digest, after, not_before), is_new=True))
        except SignoffError as error:
            raise in_step(number, error) from None
    for step, each in zip(steps, added, strict=True):
        if each.is_new:
            todos.depend(tx, each.todo, [added[index].todo.id for index in step.needs])
    return [replace(each, todo=todos.find(tx, each.todo.id)) for each in added]


def in_step(number: int, error: SignoffError) -> SignoffError:
    """The error, with the step that it is about."""
    return type(error)(error.code, f"Step {number}: {error.message} Nothing was added.")


def _add(
    tx: Transaction,
    goal: str,
    step: Step,
    digest: str,
    after: Sequence[str],
    not_before: float | None,
) -> Todo:
    return todos.add(
        tx,
        goal,
        step.text,
        priority=step.priority,
        after=after,
        scopes=step.scopes,
        details={**step.options, "step": {"name": step.name, "digest": digest}},
        not_before=not_before,
    )


def _digests(steps: list[Step]) -> list[str]:
    """For each step, a digest of what it asks for and of all that it waits for."""
    digests: dict[int, str] = {}
    needs = {index: step.needs for index, step in enumerate(steps)}
    for index in TopologicalSorter(needs).static_order():
        step = steps[index]
        waits_for = sorted(digests[other] for other in step.needs)
        whole = json.dumps([step.text, step.scopes, step.options, waits_for], sort_keys=True)
        digests[index] = hashlib.sha256(whole.encode()).hexdigest()[:16]
    return [digests[index] for index in range(len(steps))]


def _require_no_older_form(step: Step, left_over: list[Todo]) -> None:
    """Refuse a step that was edited after its plan was added, or both forms would be worked."""
    for todo in left_over:
        has_its_name = step.name is not None and step.name == _mark_of(todo)["name"]
        if todo.state not in todos.CLOSED and (has_its_name or todo.text == step.text):
            raise SignoffError(
                "step-changed",
                f"The goal has another form of it, as {todo.id}. Change that with "
                f"`signoff todo edit {todo.id}`, or drop it first.",
            )


def _mark_of(todo: Todo) -> dict[str, Any]:
    mark: dict[str, Any] = json.loads(todo.details).get("step", {})
    return mark
