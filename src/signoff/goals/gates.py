"""Gates: questions that only a person may answer.

A gate that has a job asks about that job: may its work land, or what its agent wants to know. To
reject such a gate with a note sends the work back, and to reject it without one fails its todo.
Any other rejected gate goes on blocking until it is reopened.
"""

from collections.abc import Sequence
from typing import Literal

from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.todos import Todo
from signoff.store import decisions, jobs, outbox
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction
from signoff.store.decisions import Action
from signoff.store.gates import Gate, Kind

Answer = Literal["approved", "rejected", "open"]  # `open` takes a rejection back


def open_gate(
    tx: Transaction,
    goal: str,
    question: str,
    blocks: Sequence[str] | None = None,
    *,
    kind: Kind = "question",
    job: str | None = None,
) -> Gate:
    """Ask a person. The todos in `blocks` wait for the answer; with None, the whole goal waits."""
    goals.require_unfinished(goals.find(tx, goal))
    question = goals.checked_text(question, "question")
    blocked = None if blocks is None else {todos.find(tx, each, goal).number for each in blocks}
    lease = jobs.get(tx, job).lease if job else None
    gate = find(tx, f"g{stored_gates.add(tx, goal, kind, question, lease, blocked)}")
    asker = f"job {job} asks: " if gate.is_agents_question else ""
    text = f"Goal {goal} needs you: {asker}{question}\nNext: {next_step(gate)}, or reject"
    outbox.report(tx, "gate", f"gate:{goal}:{gate.number}", text)
    return gate


def next_step(gate: Gate) -> str:
    """The command that answers an open gate."""
    note = ' --note "YOUR ANSWER"' if gate.is_agents_question else ""
    return f"signoff gate approve {gate.id}{note}"


def find(tx: Transaction, gate_id: str) -> Gate:
    gate = stored_gates.lookup(tx, gate_id)
    if not gate:
        message = f"There is no gate `{gate_id}`. `signoff status` lists the open ones."
        raise SignoffError("unknown-gate", message)
    return gate


def action_for(gate: Gate, state: Answer, note: str | None) -> Action:
    """What this answer does at this gate."""
    if state == "open":
        return "reopened"
    if state == "approved" and gate.is_agents_question:
        return "answered"
    return "sent-back" if state == "rejected" and gate.job and note else state


def is_repeat(tx: Transaction, gate: Gate, state: Answer, note: str | None) -> bool:
    """Whether the gate has this answer already, and the note adds nothing."""
    notes = [each.note for each in decisions.at_gate(tx, gate.number)]
    return gate.state == state and (not note or notes[-1:] == [note])


def answer(
    tx: Transaction, gate_id: str, state: Answer, note: str | None = None, by: str | None = None
) -> Gate:
    """Record a person's answer. Repeating it is harmless.

    A rejection can be undone, and so can the approval of work that has not begun to land.
    """
    gate = find(tx, gate_id)
    note = goals.checked_text(note or "", "") or None
    if is_repeat(tx, gate, state, note):
        return gate
    takes_back = state == "rejected" and gate.kind == "review" and waiting_todo(tx, gate)
    if gate.state not in (state, "rejected" if state == "open" else "open") and not takes_back:
        raise _answered(tx, gate)
    record(tx, gate, state, note, by)
    return find(tx, gate_id)


def record(tx: Transaction, gate: Gate, state: Answer, note: str | None, by: str | None) -> None:
    """Store an answer whatever the gate's state, and move the todo whose work it is about."""
    action = action_for(gate, state, note)
    if state == "open":
        goals.require_unfinished(goals.find(tx, gate.goal))
    if gate.job and not (gate.state == state == "approved"):
        _move_todo(tx, gate, action, by)
    stored_gates.set_answer(tx, gate, state, note or gate.answer)
    decisions.add(tx, action, by, note, job=gate.job, round_=gate.round, gate=gate.number)
    if gate.kind == "stall" and state == "approved":
        goals.update(tx, gate.goal, idle_turns=0)


def waiting_todo(tx: Transaction, gate: Gate) -> Todo | None:
    """The todo whose job the gate asks about, unless that job or that todo has moved on."""
    todo = todos.undone_of_job(tx, gate.job) if gate.job else None
    if not todo or todo.state not in ("review", "open", "failed"):
        return None
    row = jobs.get(tx, str(gate.job))
    is_gone = row.cleaned and gate.kind == "review"
    return todo if row.round == gate.round and not is_gone else None


def _move_todo(tx: Transaction, gate: Gate, action: Action, by: str | None) -> None:
    todo = waiting_todo(tx, gate)
    if not todo:
        if gate.state == "open":  # it holds nothing back, so the answer is only recorded
            return
        raise _answered(tx, gate)
    if action == "rejected":
        what = "the work" if gate.kind == "review" else "the question"
        evidence = f"{by or 'A person'} rejected {what} of job {gate.job}."
        todos.move(tx, todo, "failed", resume=0, evidence=evidence)
    elif action == "sent-back":
        todos.move(tx, todo, "open", resume=1, evidence=f"Job {gate.job} was sent back.")
    elif gate.is_agents_question:
        todos.move(tx, todo, "open", resume=1, evidence=f"Job {gate.job} asked a question.")
    elif todo.state != "review":
        todos.move(tx, todo, "review", evidence=f"Job {gate.job} needs review.")


def _answered(tx: Transaction, gate: Gate) -> SignoffError:
    message = f"The gate {gate.id} is already {gate.state}."
    if gate.job and not waiting_todo(tx, gate):
        message += f" Its work has moved on: see `signoff show {gate.job}`."
    elif gate.state == "rejected":
        message += f" To change that, run `signoff gate reopen {gate.id}`."
    return SignoffError("gate-answered", message)
