"""A thread's change to the code: a goal of its own, a todo for each request, and how that ends."""

import re
import secrets

import msgspec

from signoff.admission.admit import WAIT_FOR
from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import making, todos
from signoff.goals.goal import Goal, Terms
from signoff.goals.watches import Thread
from signoff.jobs.record import Job, record_of
from signoff.service.goal_loop import drop_all_todos, finish_goal
from signoff.service.watch.visit import Visit
from signoff.store import gates, jobs
from signoff.store.db import Transaction
from signoff.words import first_line

NO_CODE = (
    "If this needs no change to the code, change nothing: answer it in your last message, "
    "with the status done."
)
# Errors that pass by themselves: other jobs fill the limits, or another watcher was quicker.
PASSING = (*WAIT_FOR, "stale-lease", "still-running")
DEAD_ENDS = {
    "exhausted": "It has used up its budget.",
    "stalled": "Its jobs keep being interrupted.",
    "blocked": "A person has stopped it.",
    "done": "A person has stopped it.",
}


def begin(
    visit: Visit,
    task: str,
    asked_by: str,
    heard: list[str],
    order: tuple[int, float],
    criteria: list[str],
    **fields: object,
) -> None:
    """Start work on a new request. `order` is its priority and the time that it was made.

    If the thread has an unfinished goal, the work goes on that goal and its branch.
    """
    watch = visit.watch
    priority, age = order
    root = str(watch.repo.root)
    fields |= {"asked_by": asked_by, "answer_on_pull": False, "follow_ups": 0}
    try:
        with visit.change(state="working", task=task, problem=None, **fields) as tx:
            visit.mark(tx, heard)
            if not visit.row.goal or goals.find(tx, visit.row.goal).state == "finished":
                words = re.findall(r"[A-Za-z0-9]+", f"{watch.name[:20]} {visit.row.slug[:30]}")
                name = "-".join([*words, secrets.token_hex(2)])
                terms = Terms(
                    lands_review=True,
                    budgets=(watch.scope,),
                    quiet=True,
                    watch=(watch.name, visit.row.thread),
                )
                making.create(tx, Goal(name, first_line(task), root, terms), watch.user.goals)
                # Goals are worked oldest first. The added fraction of a second orders requests
                # with the same time by when we saw them.
                goals.update(tx, name, created_at=age + tx.now % 1e6 / 1e6)
                visit.set(goal=name, pull=None)
            add_todo(visit, tx, task, priority, {"evidence": [NO_CODE], "accept": criteria})
    except SignoffError as error:
        if error.code != "text-too-large":
            raise
        turn_down(visit, error.message, heard, **fields)


def add_todo(
    visit: Visit, tx: Transaction, text: str, priority: int, details: dict[str, object]
) -> todos.Todo:
    todo = todos.add(tx, str(visit.row.goal), text, priority=priority, details=details, tries=1)
    visit.set(todo=todo.id)
    goals.update(tx, todo.goal, idle_turns=0)  # each is a new request, so they add up to no stall
    withdraw_gates(tx, visit.row)
    return todo


def take_back(visit: Visit) -> None:
    """Drop the thread's todo and pause the thread, unless a job has started on it by now."""
    with visit.change() as tx:
        if todo_progress(tx, visit.row) == "waiting":
            todos.drop(tx, todos.find(tx, str(visit.row.todo)))
            visit.set(state="paused", revision=None)


def turn_down(visit: Visit, why: str, heard: list[str], **fields: object) -> None:
    with visit.change(state="paused", problem=why, **fields) as tx:
        visit.mark(tx, heard)
        visit.say(tx, f"paused:{visit.row.version}", f"I cannot start on this. {why}")


def prepare(visit: Visit) -> None:
    """Give the thread's goal the current settings and the newest code, just before a job."""
    watch, row = visit.watch, visit.row
    with visit.store.reading() as tx:
        goal = goals.find(tx, str(row.goal))
        options = watch.options(tx, row.asked_by)
    base = watch.newest_commit()
    theirs = watch.origin.tip(goal.branch) if row.pull else None
    with visit.change() as tx:
        terms = msgspec.structs.replace(goal.terms, base=base, options=options)
        goals.update(tx, goal.name, terms=terms)
        todo = todos.find(tx, str(row.todo))
        is_ahead = (
            theirs and goal.tip and theirs != goal.tip and watch.repo.is_ancestor(goal.tip, theirs)
        )
        if is_ahead and todo.state == "open":
            goals.update(tx, goal.name, tip=theirs)
        if todo.resume and (is_ahead or goal.terms.options != options):
            todos.update(tx, todo, resume=0)  # a new job sees their commits, or the new model


def todo_progress(tx: Transaction, row: Thread) -> str | None:
    """How the thread's todo stands: waiting, running, landed or failed. None with no work."""
    if row.state not in ("working", "publishing"):
        return None
    todo = todos.find(tx, str(row.todo))
    if todo.state == "open" and goals.decision(tx, todo.goal)["reason"] not in DEAD_ENDS:
        return "waiting"
    return {"claimed": "running", "review": "running", "done": "landed"}.get(todo.state, "failed")


def end_without_change(visit: Visit) -> None:
    """Tell the thread that its todo failed, or give the agent's answer if it needed no code."""
    row = visit.row
    with visit.store.reading() as tx:
        todo = todos.find(tx, str(row.todo))
        goal = goals.find(tx, todo.goal)
        job = record_of(tx, jobs.get(tx, todo.job)) if todo.job else None
        stopped = DEAD_ENDS.get(goals.decision(tx, todo.goal)["reason"], "")
    answer = unchanged(job) if job and todo.state == "failed" and _needs_no_code(job) else None
    why = str(todo.evidence).replace(f"{goal.root}/", "") if todo.state == "failed" else stopped
    again = "Edit the ticket or comment on it" if row.is_ticket else 'Say "do:" and what to change'
    again = "Comment here" if row.answer_on_pull else again
    text = answer or f"This did not work out. {why}\n{again}, and I will try again."
    stays = row.pull and (answer or row.answer_on_pull or not row.is_ticket)
    state = "review" if stays else "idle" if answer else "paused"
    with visit.change(state=state, problem=None if answer else why) as tx:
        visit.say(tx, f"ended:{todo.id}", text, on_pull=row.answer_on_pull)
        todos.drop(tx, todos.find(tx, todo.id))
        withdraw_gates(tx, row)
        if answer and row.is_ticket:
            visit.set(stage="review")
        if not goal.tip:
            goals.update(tx, todo.goal, state="finished")
            gates.withdraw_all(tx, todo.goal)


def stop(visit: Visit, problem: str | None = None) -> None:
    """Cancel the thread's job and drop its todos. Work that has landed stays on its branch."""
    row, home = visit.row, visit.watch.home
    if row.goal and row.pull:
        drop_all_todos(home, visit.store, row.goal)
    elif row.goal:
        finish_goal(home, visit.store, row.goal, None)
    state = "review" if row.pull else "idle"
    with visit.change(state=state, problem=problem, hiccup=None, stage=row.moved) as tx:
        withdraw_gates(tx, row)


def withdraw_gates(tx: Transaction, row: Thread) -> None:
    """Withdraw the open questions about the thread's last request, which has ended."""
    gates.withdraw_of_kind(tx, row.goal, "publish")
    gates.withdraw_of_kind(tx, row.goal, "stall")


def unchanged(job: Job) -> str:
    said = job.summary or (job.report and job.report.note) or "It is done."
    return f"No code was changed. The agent says:\n{said}"


def _needs_no_code(job: Job) -> bool:
    is_done = bool(job.report and job.report.status == "done")
    return is_done and [reason.code for reason in job.reasons] == ["no-change"]
