"""A thread's change to the code: a goal of its own, a todo for each request, and how that ends."""

import json
import re
import secrets

import msgspec

from signoff.admission.admit import WAIT_FOR
from signoff.channels.directives import Directives
from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import making, todos, updates, watches
from signoff.goals.goal import Goal, Terms
from signoff.goals.watches import Thread
from signoff.jobs.record import Job, record_of, result_of, spec_of
from signoff.jobs.recovery import CANCELLED
from signoff.service.goal_loop import drop_all_todos, drop_todo, finish_goal
from signoff.service.pull_requests.text import for_people
from signoff.service.watch import branches
from signoff.service.watch.visit import Visit
from signoff.store import gates, jobs
from signoff.store.db import Transaction
from signoff.words import first_line, headline

NO_CODE = (
    "If this needs no change to the code, change nothing: answer it in your last message, "
    "with the status done."
)
MERGED = "Your checkout is up to date with its target branch. A rebase or a merge is not needed."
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
    fields |= {"only_merges": False, "line_threads": ()}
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
                visit.set(goal=name, pull=None, pushed=None, reported=None)
            details: dict[str, object] = {"evidence": [NO_CODE], "accept": criteria}
            if visit.row.is_ticket and visit.row.reported:  # an earlier commit has its title
                details["subject"] = headline(watch.redact(f"Revise: {task}"), 72)
            add_todo(visit, tx, task, priority, details)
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
        is_open = todos.find(tx, str(visit.row.todo)).state == "open"
        if is_open and todo_progress(tx, visit.row) == "waiting":
            todos.drop(tx, todos.find(tx, str(visit.row.todo)))
            visit.set(state="paused", revision=None)


def turn_down(visit: Visit, why: str, heard: list[str], **fields: object) -> None:
    with visit.change(state="paused", problem=why, **fields) as tx:
        visit.mark(tx, heard)
        visit.say(tx, f"paused:{visit.row.version}", f"I cannot start on this. {why}")


def prepare(visit: Visit) -> None:
    """Give the thread's goal the current settings and the newest code, just before a job."""
    watch, row = visit.watch, visit.row
    branches.move_target(visit, watch.pulls.pull(row.pull).base if row.pull else None)
    has_moved = bool(row.pull) and branches.take_their_commits(visit)
    goal = branches.goal_now(visit)
    with visit.change() as tx:
        goal = goals.find(tx, goal.name)
        options = watch.options(tx, row.asked_by)
        goals.update(tx, goal.name, terms=msgspec.structs.replace(goal.terms, options=options))
        todo = todos.find(tx, str(row.todo))
        if todo.state != "open":
            return
        directives = row.directives
        if row.pull:
            verdict = watches.thread(tx, row.watch, f"{watches.VERDICT}{row.pull}")
            directives |= verdict.judgement.directives
        details = json.loads(todo.details) | msgspec.to_builtins(directives)
        is_same = goal.terms.options == options and not has_moved
        resume = todo.resume and is_same and _may_carry_on(tx, goal, todo, directives)
        if (json.dumps(details), resume) != (json.dumps(json.loads(todo.details)), todo.resume):
            todos.update(tx, todo, details=json.dumps(details), resume=int(resume))


def _may_carry_on(tx: Transaction, goal: Goal, todo: todos.Todo, directives: Directives) -> bool:
    """Whether the todo's job has the code and the terms that a new job would get."""
    spec = spec_of(jobs.get(tx, str(todo.job)))
    terms = Directives(spec.expect, spec.may_change)
    results = [result_of(each) for each in jobs.rounds(tx, str(todo.job))]
    is_current = goal.tip in [each.landed for each in results] and not updates.is_due_for_todo(goal)
    was_steered = any(CANCELLED in each.reasons for each in results[-1:])
    has_begun = bool(todo.evidence) or was_steered  # its edits are kept, and merged as they land
    return terms | directives == terms and (is_current or has_begun)


def todo_progress(tx: Transaction, row: Thread) -> str | None:
    """How the thread's work stands: waiting, running, landed or failed. None with no work."""
    if not row.is_busy:
        return None
    goal = goals.find(tx, str(row.goal))
    todo = watches.current_todo(tx, row)
    if updates.is_running(tx, goal):
        return "running"
    if not todo or todo.state == "done":
        return "waiting" if updates.is_due(tx, goal) else "landed"
    if todo.state == "open" and goals.decision(tx, todo.goal)["reason"] not in DEAD_ENDS:
        return "waiting"
    return "running" if todo.state in ("claimed", "review") else "failed"


def end_without_change(visit: Visit, pushed: str = "") -> None:
    """Tell the thread that its todo failed, or give the agent's words if it wrote no code.

    `pushed` says what was pushed all the same.
    """
    row = visit.row
    with visit.store.reading() as tx:
        todo = watches.current_todo(tx, row)
        assert todo
        goal = goals.find(tx, todo.goal)
        has_failed = todo.state == "failed"
        job = record_of(tx, jobs.get(tx, todo.job)) if todo.job and has_failed else None
        stopped = DEAD_ENDS.get(goals.decision(tx, todo.goal)["reason"], "")
    is_answer = bool(job and todo.id == row.todo and _needs_no_code(job))
    why = for_people(str(todo.evidence).replace(f"{goal.root}/", "")) if has_failed else stopped
    if todo.id != row.todo:
        why = f"I could not bring it up to date with {goal.target_name}. {why}"
    text = unchanged(job) if job and is_answer else _setback(row, job, why)
    stays = row.pull and (is_answer or row.answer_on_pull or not row.is_ticket)
    state = "review" if stays else "idle" if is_answer else "paused"
    with visit.change(state=state, problem=None if is_answer else why) as tx:
        answer(visit, tx, f"ended:{todo.id}", f"{pushed}\n{text}".strip())
        for each in filter(None, [todo.id, row.todo]):
            todos.drop(tx, todos.find(tx, each))
        withdraw_gates(tx, row)
        if pushed:
            visit.set(reported=row.pushed)
        if is_answer and row.is_ticket:
            visit.set(stage="review")
        if not (goal.tip or row.is_adopted):
            goals.update(tx, todo.goal, state="finished")
            gates.withdraw_all(tx, todo.goal)


def answer(visit: Visit, tx: Transaction, key: str, text: str) -> None:
    """Reply where the request was made: on its lines, on the pull request or on the thread."""
    row = visit.row
    for thread in row.line_threads:
        visit.say_on_line(tx, key, text, thread)
    if not row.line_threads:
        visit.say(tx, key, text, on_pull=row.answer_on_pull)
    visit.set(line_threads=())


def _setback(row: Thread, job: Job | None, why: str) -> str:
    """An agent may ask a question without reporting `blocked`. That is no failure."""
    again = "Edit the ticket or comment on it" if row.is_ticket else 'Say "do:" and what to change'
    again = "Comment here" if row.answer_on_pull else again
    said = [job.summary, job.report.not_done if job.report else None] if job else []
    question = next((each for each in said if each and each.rstrip().endswith("?")), None)
    if job and question and {each.code for each in job.reasons} <= {"no-change", "agent-gave-up"}:
        return f"I have a question. {again}, and I will go on.\n\n{question}"
    return f"This did not work out. {why}\n{again}, and I will try again."


def stop(visit: Visit, problem: str | None = None) -> None:
    """Cancel the thread's job and drop its todos. Work that has landed stays on its branch."""
    row, home = visit.row, visit.watch.home
    if row.is_adopted:
        drop_request(visit)
    elif row.goal and row.pull:
        drop_all_todos(home, visit.store, row.goal)
    elif row.goal:
        finish_goal(home, visit.store, row.goal, None)
    state = "review" if row.pull else "idle"
    with visit.change(state=state, problem=problem, hiccup=None, stage=row.moved) as tx:
        withdraw_gates(tx, row)


def drop_request(visit: Visit) -> None:
    """Drop the thread's own todo. The rest of a person's goal is not the thread's to stop."""
    if visit.row.todo:
        drop_todo(visit.watch.home, visit.store, visit.row.todo)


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
