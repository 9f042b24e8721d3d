"""Gates: questions that only a person may answer."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.store import outbox
from signoff.store.db import Transaction, numbered
from signoff.words import cut

Kind = Literal["question", "review", "stall", "publish"]
Answer = Literal["approved", "rejected", "open"]


class Gate(Struct, frozen=True):
    number: int
    goal: str
    kind: Kind
    question: str
    whole: int
    job: str | None
    state: str
    answer: str | None
    opened_at: float

    @property
    def id(self) -> str:
        return f"g{self.number}"


def open_gate(
    tx: Transaction,
    goal: str,
    question: str,
    blocks: Sequence[str] | None = None,
    *,
    kind: Kind = "question",
    job: str | None = None,
) -> Gate:
    """With None for `blocks`, it blocks the whole goal."""
    goals.require_unfinished(goals.find(tx, goal))
    number, question = tx.next_number("gates"), goals.checked_text(question, "question")
    about = {"goal": goal, "kind": kind, "job": job, "whole": int(blocks is None)}
    tx.insert("gates", number=number, question=question, state="open", opened_at=tx.now, **about)
    for todo in {todos.find(tx, each, goal).number for each in blocks or ()}:
        tx.insert("blocks", todo=todo, gate=number)
    text = f"Goal {goal} needs you: {question}\nNext: signoff gate approve g{number}, or reject"
    outbox.report(tx, "gate", f"gate:{goal}:{number}", text)
    return find(tx, f"g{number}")


def find(tx: Transaction, gate_id: str) -> Gate:
    if found := select(tx, "number = :number", number=numbered("g", gate_id)):
        return found[0]
    message = f"There is no gate `{gate_id}`. `signoff status` lists the open ones."
    raise SignoffError("unknown-gate", message)


def select(tx: Transaction, where: str, **values: object) -> list[Gate]:
    return [Gate(**row) for row in tx.rows(f"SELECT * FROM gates WHERE {where}", **values)]


def answer(tx: Transaction, gate_id: str, state: Answer, note: str | None = None) -> Gate:
    """An answer may be repeated, and only a rejection may be taken back."""
    gate = find(tx, gate_id)
    if gate.state == state:
        return gate
    if gate.state != ("rejected" if state == "open" else "open"):
        fix = f" To change that, run `signoff gate reopen {gate.id}`." * (gate.state == "rejected")
        raise SignoffError("gate-answered", f"The gate {gate.id} is already {gate.state}.{fix}")
    sql = "UPDATE gates SET state = :state, answer = :note WHERE number = :number"
    tx.change(sql, state=state, note=note and goals.checked_text(note, ""), number=gate.number)
    if gate.kind == "stall" and state == "approved":
        goals.update(tx, gate.goal, idle_turns=0)
    return find(tx, gate_id)


def answers_for(tx: Transaction, todo: todos.Todo) -> list[str]:
    """What people have decided, for the todo's agent."""
    mine = "(whole = 1 OR number IN (SELECT gate FROM blocks WHERE todo = :todo))"
    where = f"goal = :goal AND state = 'approved' AND {mine} ORDER BY number DESC LIMIT 5"
    return [
        f"A person was asked: {cut(gate.question, 500)} They approved. {gate.answer or ''}".strip()
        for gate in select(tx, where, goal=todo.goal, todo=todo.number)
        if gate.kind == "question" or gate.answer
    ]
