"""A coordinator's tools for a goal. None answers a gate, raises a limit or adds a monitor."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from signoff.admission.options import Place
from signoff.app import gates, goals, plans, todos
from signoff.config.home import find_home
from signoff.errors import SignoffError
from signoff.mcp.compact import compact_goal
from signoff.mcp.options import parsed, restricted, takes_options
from signoff.mcp.tools import attached, in_thread, tool

SHOWN = 12


@tool()
@in_thread
def goal(
    name: Annotated[str, Field(description="Leave it out to list the goals")] = "",
    objective: str = "",
    max_jobs: int | SkipJsonSchema[None] = None,
    max_usd: float | SkipJsonSchema[None] = None,
    max_hours: float | SkipJsonSchema[None] = None,
    repo: str = ".",
) -> object:
    """Start a goal or reattach to one, and read its state and notes. Later jobs use its budget and
    land on its branch. Limits can only be lowered."""
    if not name:
        cards = goals.cards(find_home(), finished=False)
        return [[card.name, card.reason, card.objective[:60]] for card in cards]
    given = {"jobs": max_jobs, "usd": max_usd, "hours": max_hours}
    limits = {unit: limit for unit, limit in given.items() if limit is not None}
    card, details = goals.attach(find_home(), Path(repo).absolute(), name, objective, limits, SHOWN)
    attached["goal"] = name
    return compact_goal(card, details)


@tool()
@in_thread
def goal_note(text: str) -> object:
    """Keep a note on the goal, for whoever carries it on."""
    goals.add_note(find_home(), _name(), text)
    return "Noted."


@tool()
@in_thread
@takes_options(Place.TODO)
def goal_todo(
    text: str = "",
    split: Annotated[str, Field(description="In place of text: a split job's id")] = "",
    steps: Annotated[list[dict[str, Any]], Field(description="Or its subtasks, edited")] = [],  # noqa: B006
    after: list[str] = [],  # noqa: B006
    priority: int = 2,
    scope: Annotated[list[str], Field(description="Paths where it writes")] = [],  # noqa: B006
    **options: Any,
) -> object:
    """Queue work on the goal, for `signoff serve` or `goal run`. Options are as for run."""
    home, name, given = find_home(), _name(), parsed(options)
    if not (split or steps):
        own = restricted(given)
        return [
            todos.add(home, name, text, own, priority=priority, after=after, scopes=scope)["id"]
        ]
    if text or scope or (split and steps):
        raise SignoffError("usage", "Give one of text, split and steps, and scope only with text.")
    listed = steps or plans.proposed_by(home, split)
    checked = plans.steps_of(home, name, listed, given, priority, restricted)
    return [todo["id"] for todo in todos.add_plan(home, name, checked, after=after)]


@tool()
@in_thread
def goal_ask(question: str, blocks: list[str] | SkipJsonSchema[None] = None) -> object:
    """Ask a person. The todos in blocks, or else the whole goal, wait for the answer."""
    return gates.ask(find_home(), _name(), question, blocks)["id"]


@tool()
@in_thread
def goal_finish(summary: str) -> object:
    """End the goal. Its open todos are dropped, and its branch stays."""
    card = goals.finish(find_home(), _name(), summary, needs_summary=True)
    attached.clear()
    return compact_goal(card, {"todos": [], "gates": [], "notes": []})


def _name() -> str:
    if not attached:
        raise SignoffError("no-goal", "No goal is attached. Call goal with its name first.")
    return attached["goal"]
