"""Gates: questions that only a person may answer."""

from collections.abc import Sequence
from typing import Literal

from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.store import gates as stored_gates
from signoff.store import outbox
from signoff.store.db import Transaction
from signoff.store.gates import Gate, Kind
from signoff.words import cut

Answer = Literal["approved", "rejected", "open"]  # `open` takes a rejection back
ANSWERS_TOLD = 5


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
    number = stored_gates.add(tx, goal, kind, question, job, blocked)
    text = f"Goal {goal} needs you: {question}\nNext: signoff gate approve g{number}, or reject"
    outbox.report(tx, "gate", f"gate:{goal}:{number}", text)
    return find(tx, f"g{number}")


def find(tx: Transaction, gate_id: str) -> Gate:
    gate = stored_gates.lookup(tx, gate_id)
    if not gate:
        message = f"There is no gate `{gate_id}`. `signoff status` lists the open ones."
        raise SignoffError("unknown-gate", message)
    return gate


def answer(tx: Transaction, gate_id: str, state: Answer, note: str | None = None) -> Gate:
    """Record a person's answer. Repeating it is harmless, and only a rejection can be undone."""
    gate = find(tx, gate_id)
    if gate.state == state:
        return gate
    required_state = "rejected" if state == "open" else "open"
    if gate.state != required_state:
        message = f"The gate {gate.id} is already {gate.state}."
        if gate.state == "rejected":
            message += f" To change that, run `signoff gate reopen {gate.id}`."
        raise SignoffError("gate-answered", message)
    stored_gates.set_answer(tx, gate, state, note and goals.checked_text(note, ""))
    if gate.kind == "stall" and state == "approved":
        goals.update(tx, gate.goal, idle_turns=0)
    return find(tx, gate_id)


def answers_for(tx: Transaction, todo: todos.Todo) -> list[str]:
    """The latest approvals that bear on a todo, worded for its agents' briefs."""
    approved = stored_gates.approved_for_todo(tx, todo.goal, todo.number, ANSWERS_TOLD)
    return [_worded(gate) for gate in approved if gate.kind == "question" or gate.answer]


def _worded(gate: Gate) -> str:
    """A review's own question is left out. It describes work, which an examiner must not see."""
    question = "May an earlier try land?" if gate.kind == "review" else cut(gate.question, 500)
    return f"A person was asked: {question} They approved. {gate.answer or ''}".strip()
