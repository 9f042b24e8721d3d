"""What people have said at gates, worded for agents. Nothing is cut, and nothing is left out."""

from typing import Literal

from signoff.goals import goal as goals
from signoff.goals.todos import Todo
from signoff.store import decisions
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction
from signoff.store.decisions import Entry
from signoff.store.gates import Gate
from signoff.words import flat

Verb = Literal["approve", "reject", "send_back"]
# A line that starts with one of these quotes the author, so an examiner must not see it. Stored
# messages have them, so they must not change.
QUOTED_LINE = "That line reads: "
QUOTED_QUESTION = "Your question was: "


def answers_for(tx: Transaction, todo: Todo) -> list[str]:
    """All answers that bear on a todo, oldest first.

    Those are the answers at the gates that held it or its whole goal, and the notes with which the
    work of the todos that it waits for was approved.
    """
    told: list[str] = []
    for gate in stored_gates.answered_for_todo(tx, todo.goal, todo.number):
        told += filter(None, (_worded(gate, each) for each in decisions.at_gate(tx, gate.number)))
    for gate in stored_gates.reviews_before(tx, todo.number):
        entries = decisions.at_gate(tx, gate.number)
        notes = [each.note for each in entries if each.action == "approved" and each.note]
        told += [f"A person approved an earlier step, and said: {note}" for note in notes]
    return told


def notes_read_at(tx: Transaction, gate: Gate) -> list[Verb]:
    """The answers at an open gate whose note an agent is sure to be given."""
    if gate.kind == "publish" or (not gate.job and goals.find(tx, gate.goal).terms.manual):
        return []
    if gate.kind != "review":
        return ["approve", "reject"] if gate.job else ["approve"]
    return ["approve", "reject"] if stored_gates.has_later_steps(tx, gate) else ["reject"]


def without_quotes(text: str) -> str:
    """The text as an examiner may see it: without the lines that quote the author.

    A quoted line of code has its place on the line above, which goes too.
    """
    kept: list[str] = []
    for line in text.split("\n"):
        if line.startswith(QUOTED_LINE):
            del kept[-1:]
        elif not line.startswith(QUOTED_QUESTION):
            kept.append(line)
    return "\n".join(kept)


def has_lines(text: str, lines: str) -> bool:
    """Whether the text has these lines, whole and in a row."""
    return f"\n{lines}\n" in f"\n{text}\n"


def _worded(gate: Gate, entry: Entry) -> str | None:
    """One answer, or None if it tells an agent nothing.

    Words about a job name their gate, so that the same words at a later gate are news again.
    """
    is_yes = entry.action in ("approved", "answered")
    if not (entry.note or (is_yes and gate.kind == "question")):
        return None
    if gate.is_agents_question:
        said = entry.note or "Go ahead, as you think best."
        said = said if is_yes else f"No. {said}"
        return f"The answer at {gate.id}:\n{said}\n{QUOTED_QUESTION}{flat(gate.question)}"
    if entry.action == "sent-back" or (gate.kind == "review" and not is_yes):
        return f"The work was sent back at {gate.id}, with this comment:\n{entry.note}"
    # A review's own question describes work, which an examiner must not see.
    question = "May an earlier try land?" if gate.kind == "review" else gate.question
    said = "They approved." if is_yes else "They said no."
    return f"A person was asked: {question} {said} {entry.note or ''}".strip()
