"""Turns: claiming a todo under a lease, and each way that a claim ends.

Only this module writes the table of turns.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from signoff.errors import Unavailable
from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.goals.decision import CLOCK_SLACK, LAST_TURN
from signoff.goals.todos import Todo
from signoff.store import budgets, decisions, jobs, outbox
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction, numbered
from signoff.words import cut, first_line, headline, iso

TTL = 1800.0
# How a todo's job ended. `failed` and `unfinished` each use up a try, and after `unfinished` the
# next try keeps the edits. `interrupted` is no fault of the work, and uses no try.
Outcome = Literal["landed", "review", "failed", "unfinished", "interrupted", "cancelled"]
WHY_NOT = {
    "paused": "is paused. Resume it",
    "done": "is done. Add a todo",
    "empty": "has no todos. Add one",
    "throttled": "has used its turns for now. Wait",
    "exhausted": "has used its budget. A person can raise it with `signoff goal set`",
    "stalled": "has stalled. Answer its gate",
    "gated": "waits for a person. Answer its gate",
    "waiting": "waits for a monitor. Try again later",
    "busy": "has nothing free while others work. Try again later",
    "blocked": "is behind a rejected gate or a failure. Look at it",
}


class Claim(Struct, frozen=True):
    id: str
    lease: str
    text: str
    scopes: list[str]
    expires_at: str | None  # None once it has ended


def claim(tx: Transaction, name: str, turn: str | None = None, ttl: float = TTL) -> Claim:
    """Claim the todo that the goal's decision names, for `ttl` seconds.

    `turn` is the caller's name for this turn. Repeating it gives the same claim, and takes no turn.
    """
    tidy(tx, name)
    sql = "SELECT * FROM turns WHERE goal = :goal AND id = :turn"
    earlier = tx.row(sql, goal=name, turn=turn) if turn else None
    if earlier:
        return _claim(todos.find(tx, f"t{earlier['todo']}"), earlier["number"])
    todo = _ready(tx, name, None)
    lease = _take(tx, todo, turn or None, expires=tx.now + ttl, job=None, resume=0)
    return _claim(todos.find(tx, todo.id), lease)


def renew(tx: Transaction, todo_id: str, lease: str, ttl: float = TTL) -> Claim:
    todo = _held(tx, todo_id, lease)
    todos.update(tx, todo, expires=tx.now + ttl)
    return _claim(todos.find(tx, todo_id), todo.lease)


def done(tx: Transaction, todo_id: str, lease: str, evidence: str | None = None) -> None:
    todos.close(tx, _held(tx, todo_id, lease), evidence and goals.checked_text(evidence, ""))


def release(tx: Transaction, todo_id: str, lease: str) -> None:
    _end_idle_turn(tx, _held(tx, todo_id, lease), "open")


def claim_for_job(tx: Transaction, name: str, job: str, wanted: int | None, task: str) -> None:
    """Claim a todo for a job that is being admitted.

    That is the todo that the job already has, or else the one numbered `wanted`, or else a new one
    made from its task.
    """
    tidy(tx, name)
    own = todos.undone_of_job(tx, job)
    if own:
        todos.move(tx, own, "open")
        wanted = own.number
    wanted = wanted or todos.add(tx, name, cut(task, 20_000), tries=None).number
    _take(tx, _ready(tx, name, wanted), None, job=job, resume=0)


def claim_to_land(tx: Transaction, job: str) -> None:
    """Claim a job's approved todo so that its work can land. No agent runs, so it takes no turn."""
    found = [todo for todo in todos.ready_to_land(tx) if todo.job == job]
    if not found:
        raise Unavailable("busy", f"Job {job} has no approved work that waits to land.")
    todos.move(tx, found[0], "claimed")


def job_ended(tx: Transaction, job: str, outcome: Outcome, evidence: str) -> None:
    """End a job's claim: close its todo, ask for a review, or count a failed try."""
    for todo in todos.claimed_by_job(tx, job):
        tidy(tx, todo.goal)
        if outcome == "landed":
            todos.close(tx, todo, evidence)
        elif goals.find(tx, todo.goal).state == "finished":  # nobody is left to ask
            todos.move(tx, todo, "dropped", evidence=evidence)
        elif outcome == "review":
            todos.move(tx, todo, "review", evidence=evidence)
            question = f"May this land? {todo.id} {headline(todo.text)}. {evidence}"
            if _was_approved(tx, job):
                question += " You approved it, but with the goal's newer work it has new reasons."
            gates.open_gate(tx, todo.goal, question, [todo.id], kind="review", job=job)
        elif _was_approved(tx, job):
            # Even a todo that was made for one job is kept, now that a person wants its work.
            kept = replace(todo, tries_left=todo.tries_left or todos.TRIES)
            _fail(tx, kept, outcome, f"It was approved, but could not land. {evidence}")
        else:
            _fail(tx, todo, outcome, evidence)


def job_asked(tx: Transaction, job: str, question: str) -> None:
    """End a job's claim with its agent's question. That uses no try, and is no idle turn."""
    for todo in todos.claimed_by_job(tx, job):
        evidence = f"Job {job} asked a question."
        if goals.find(tx, todo.goal).state == "finished":
            todos.move(tx, todo, "dropped", evidence=evidence)
        else:
            todos.move(tx, todo, "open", resume=1, evidence=evidence)
            gates.open_gate(tx, todo.goal, question, [todo.id], job=job)


def work_removed(tx: Transaction, job: str) -> None:
    """Stop asking for a review of work that has been cleaned away. Its todo stays in view."""
    todo = todos.undone_of_job(tx, job)
    if todo and todo.state == "review" and stored_gates.blocking(tx, todo.number):
        evidence = f"The work of job {job} was cleaned away before anyone approved it."
        todos.move(tx, todo, "failed", resume=0, evidence=evidence)


def refuse(tx: Transaction, todo: Todo, why: str) -> None:
    """Fail a todo that can never become a job, so that it does not hold up the others."""
    if todos.find(tx, todo.id) == todo:
        todos.move(tx, todo, "failed", evidence=why)


def untidy(tx: Transaction) -> list[str]:
    """The names of the goals that `tidy` would change."""
    lapsed = tx.rows("SELECT goal AS name FROM todos WHERE expires <= :now")
    ahead_of_the_clock = tx.rows(
        f"SELECT name FROM goals WHERE state = 'active' AND {LAST_TURN} > :now + {CLOCK_SLACK}"
    )
    return sorted({row["name"] for row in [*lapsed, *ahead_of_the_clock]})


def tidy(tx: Transaction, name: str) -> None:
    """Reopen the todos whose leases ran out, and correct stored times if the clock went back.

    The goal's decision is the same before and after.
    """
    row = tx.row(f"SELECT {LAST_TURN} - :now AS jump FROM goals WHERE name = :goal", goal=name)
    jump = (row["jump"] or 0) if row else 0
    if jump > CLOCK_SLACK:
        tx.change("UPDATE turns SET at = :now WHERE goal = :goal AND at > :now", goal=name)
        todos.shift_leases(tx, name, jump)
    for todo in todos.lapsed(tx, name):
        _end_idle_turn(tx, todo, "open")


def _ready(tx: Transaction, name: str, only: int | None) -> Todo:
    """The todo that may start now. If there is none, raise an error that says why."""
    decision = goals.decision(tx, name, only)
    if decision["run"]:
        return todos.find(tx, decision["todo"]["id"])
    reason, until = decision["reason"], decision["wake_at"]
    message = f"The goal `{name}` {WHY_NOT[reason]}{f' (until {until})' if until else ''}."
    if reason == "exhausted" and budgets.find(tx, f"goal:{name}")["held_hours"]:
        reason = "budget-held"
    raise Unavailable(reason, " ".join([message, *decision.get("warnings", [])]))


def _take(tx: Transaction, todo: Todo, turn: str | None, **values: object) -> int:
    """Record a turn and claim the todo in it. The turn's number is returned, and is the lease."""
    number = goals.find(tx, todo.goal).turns + 1
    tx.insert("turns", goal=todo.goal, number=number, id=turn, todo=todo.number, at=tx.now)
    goals.update(tx, todo.goal, turns=number, problem=None)
    todos.move(tx, todo, "claimed", lease=number, **values)
    return number


def _held(tx: Transaction, todo_id: str, lease: str) -> Todo:
    """The todo, provided that this lease on it is still good."""
    tidy(tx, todos.find(tx, todo_id).goal)
    todo = todos.find(tx, todo_id)
    if todo.expires is None or todo.lease != numbered("", lease):
        message = (
            f"The lease {lease} on {todo.id} has expired or ended, and the todo is {todo.state}."
        )
        raise Unavailable("stale-lease", f"{message} Nothing was changed. Claim again.")
    return todo


def _was_approved(tx: Transaction, job: str) -> bool:
    """Whether the job's latest round was started to land work that a person had approved."""
    kinds = [row.kind for row in jobs.rounds(tx, job) if row.kind in ("resume", "land")]
    actions = [each.action for each in decisions.of_job(tx, job)]
    return kinds[-1:] == ["land"] and actions[-1:] == ["approved"]


def _fail(tx: Transaction, todo: Todo, outcome: Outcome, evidence: str) -> None:
    """Reopen the todo if it has tries left, and otherwise give up on it."""
    if todo.tries_left is None:
        _end_idle_turn(tx, todo, "dropped", evidence=evidence)
        return
    if outcome == "cancelled":
        left = 0
    elif outcome == "interrupted":
        left = todo.tries_left
    else:
        left = todo.tries_left - 1
    state = "open" if left > 0 else "failed"
    _end_idle_turn(
        tx, todo, state, tries_left=left, resume=int(outcome != "failed"), evidence=evidence
    )
    if left <= 0 and outcome != "cancelled" and not goals.find(tx, todo.goal).terms.quiet:
        text = f"Goal {todo.goal} gave up on {todo.id} {first_line(todo.text)}\n{evidence}"
        step = f"Next: signoff todo retry {todo.id}, or drop"
        outbox.report(tx, "goal", f"todo:{todo.id}:{todo.job}:{todo.lease}", f"{text}\n{step}")


def _end_idle_turn(tx: Transaction, todo: Todo, state: str, **values: object) -> None:
    """End a turn that made no progress. After too many in a row, ask a person whether to go on."""
    todos.move(tx, todo, state, **values)
    goal = goals.find(tx, todo.goal)
    idle_turns = goal.idle_turns + 1
    goals.update(tx, goal.name, idle_turns=idle_turns)
    if idle_turns >= goal.stall_after and not stored_gates.has_stall_gate(tx, goal.name):
        question = f"{idle_turns} turns in a row have closed nothing. Should it go on?"
        gates.open_gate(tx, goal.name, question, kind="stall")


def _claim(todo: Todo, lease: int | None) -> Claim:
    expires = iso(todo.expires) if todo.lease == lease else None
    return Claim(todo.id, str(lease), todo.text, todo.paths, expires)
