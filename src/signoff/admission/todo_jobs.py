"""From a todo to its job: what the job is asked, and what it is told when it carries on.

The task and the evidence reach the examiner, so they hold nothing of an author's work or output.
That goes in the setback, which only the author is told.
"""

import json
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from signoff.admission import start
from signoff.admission.background import background_of
from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.goals.answers import answers_for, has_lines, without_quotes
from signoff.goals.goal import Goal
from signoff.goals.todos import Todo
from signoff.jobs.asked import hand_exam_on, split_message
from signoff.jobs.record import spec_of
from signoff.jobs.spec import Spec
from signoff.store import jobs
from signoff.store.db import Store, Transaction

BAD_OPTION = ("usage", "unknown-agent", "unknown-role", "unknown-check")
NOT_OPTIONS = {"accept", "evidence", "expect", "message", "step"}  # these only describe the task


def plan(home: Home, store: Store, goal: Goal, todo: Todo) -> Spec:
    """The spec of a new job for the todo. One that is only to mend red CI keeps the last exam."""
    with store.reading() as tx:
        answers = answers_for(tx, todo)
        background = background_of(tx, goal, todo)
    details = json.loads(todo.details)
    details.pop("step", None)
    said, red_checks = split_message(details.pop("message", None))
    facts = [
        todo.paths and f"Change only these, as others work elsewhere: {', '.join(todo.paths)}",
    ]
    setbacks = [
        todo.evidence and f"An earlier try failed. {todo.evidence}",
        *(each for each in answers if each != without_quotes(each)),
        red_checks,  # last, since it ends in a quotation
    ]
    details["evidence"] = [*details.get("evidence", ()), *filter(None, facts)]
    details["evidence"] += map(without_quotes, answers)
    details["setback"] = " ".join(filter(None, setbacks)) or None
    spec = replace(_plan_with(home, goal, todo, details), background=background)
    if red_checks and not said and todo.job:
        with store.transaction() as tx:
            hand_exam_on(tx, todo.job, spec)
    return spec


def is_its_own_fault(home: Home, goal: Goal, todo: Todo, error: SignoffError) -> bool:
    """Whether only this todo cannot be planned. It then fails, and the others go on.

    To tell, it is planned once more without its own options.
    """
    if error.code == "brief-too-large":
        return True
    if isinstance(error, Unavailable) or json.loads(todo.details).keys() <= NOT_OPTIONS:
        return False
    try:
        _plan_with(home, goal, todo, {})
    except SignoffError as other:  # the goal may leave it to each todo to name an agent
        return error.code in BAD_OPTION and other.message != error.message
    return True


def news_for(tx: Transaction, todo: Todo, row: jobs.JobRow) -> str | None:
    """The message with which the todo's job carries on: all that it has not yet been told.

    Saying something twice would renew the job's exam for nothing.
    """
    messages = [each.message or "" for each in jobs.rounds(tx, row.id)]
    told = without_quotes("\n".join([*spec_of(row).evidence, *messages]))
    news = [each for each in answers_for(tx, todo) if not has_lines(told, without_quotes(each))]
    if not todo.evidence:  # otherwise an earlier turn at this todo gave its message
        news.append(json.loads(todo.details).get("message"))
    return "\n\n".join(filter(None, news)) or None


def _plan_with(home: Home, goal: Goal, todo: Todo, options: dict[str, Any]) -> Spec:
    request = {**options, "task": todo.text, "goal": goal.name}
    return replace(start.plan(home, Path(goal.root), "implement", request), todo=todo.number)
