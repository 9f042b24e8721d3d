"""A coordinator's tools for a goal. None answers a gate, raises a limit or adds a monitor."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.app.desk import at_desk, desk
from signoff.app.goal_settings import todo_options
from signoff.config.home import find_home
from signoff.errors import SignoffError
from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.goals.making import attach, from_split, goal_here
from signoff.goals.status import read_details, read_status
from signoff.mcp.compact import compact_goal
from signoff.mcp.options import parsed, restricted, takes_options
from signoff.mcp.tools import attached, in_thread, tool
from signoff.service.goal_loop import finish_goal

SHOWN = 12


@tool()
@in_thread
def goal(
    name: Annotated[str, Field(description="Leave it out to list the goals")] = "",
    objective: str = "",
    max_jobs: int | None = None,
    max_usd: float | None = None,
    max_hours: float | None = None,
    repo: str = ".",
) -> object:
    """Start a goal or reattach to one, and read its state and notes. Later jobs use its budget and
    land on its branch. Limits can only be lowered."""
    given = {"jobs": max_jobs, "usd": max_usd, "hours": max_hours}
    with at_desk(find_home()) as tx:
        if not name:
            return [[card.name, card.reason, card.objective[:60]] for card in read_status(tx).goals]
        wanted = goal_here(Path(repo).absolute(), name, objective, None)
        attach(tx, wanted, {unit: limit for unit, limit in given.items() if limit is not None})
        result = compact_goal(read_status(tx, name).goals[0], read_details(tx, name, SHOWN))
    attached["goal"] = name
    return result


@tool()
@in_thread
def goal_note(text: str) -> object:
    """Keep a note on the goal, so that a fresh conversation can carry on."""
    with at_desk(find_home()) as tx:
        goals.add_note(tx, _name(), text)
    return "Noted."


@tool()
@in_thread
@takes_options(Place.TODO)
def goal_todo(
    text: str = "",
    split: Annotated[str, Field(description="In place of text: a split job's id")] = "",
    after: list[str] = [],  # noqa: B006
    priority: int = 2,
    scope: Annotated[list[str], Field(description="Paths where it writes")] = [],  # noqa: B006
    **options: Any,
) -> object:
    """Queue work on the goal, for `signoff serve` or `signoff goal run` to do later. The options
    of its job are as for run."""
    details = todo_options(find_home(), _name(), restricted(parsed(options)))
    given: dict[str, Any] = {"after": after, "priority": priority, "scopes": scope}
    subtasks = Signoff().show(split).subtasks if split else []
    with at_desk(find_home()) as tx:
        if not split:
            return [todos.add(tx, _name(), text, details=details, **given).id]
        return [todo.id for todo in from_split(tx, _name(), subtasks, details=details, **given)]


@tool()
@in_thread
def goal_ask(question: str, blocks: list[str] | None = None) -> object:
    """Ask a person. The todos in blocks, or else the whole goal, wait for the answer."""
    with at_desk(find_home()) as tx:
        return gates.open_gate(tx, _name(), question, blocks or None).id


@tool()
@in_thread
def goal_finish(summary: str) -> object:
    """End the goal. Its open todos are dropped, and its branch stays."""
    with desk(home := find_home()) as store:
        finish_goal(home, store, name := _name(), goals.checked_text(summary, "summary"))
        attached.clear()
        with store.reading() as tx:
            return compact_goal(read_status(tx, name).goals[0], read_details(tx, name, 0))


def _name() -> str:
    if not attached:
        raise SignoffError("no-goal", "No goal is attached. Call goal with its name first.")
    return attached["goal"]
