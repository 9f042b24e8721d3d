"""An agent's question: putting it to the thread that asked for the work, and taking the answer."""

from signoff.channels.sources import Words
from signoff.errors import SignoffError
from signoff.goals import gates, watches
from signoff.goals.watches import Thread
from signoff.service.watch.visit import Visit
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction
from signoff.store.gates import Gate


def open_question(tx: Transaction, row: Thread) -> Gate | None:
    """The gate at which the thread's agent waits for an answer."""
    todo = watches.current_todo(tx, row) if row.state == "working" else None
    held_by = stored_gates.blocking(tx, todo.number) if todo else []
    return next((gate for gate in held_by if gate.is_agents_question), None)


def unposted(tx: Transaction, row: Thread) -> Gate | None:
    """The open question, if the thread has not been told of it."""
    gate = open_question(tx, row)
    return gate if gate and not watches.has_heard(tx, row.watch, _key(gate)) else None


def post(visit: Visit) -> None:
    """Put the agent's question to the thread, once."""
    with visit.store.reading() as tx:
        gate = unposted(tx, visit.row)
    if gate:
        with visit.change() as tx:
            visit.mark(tx, [_key(gate)])
            text = f"I have a question. Answer here, and I will carry on.\n\n{gate.question}"
            visit.say(tx, _key(gate), text, on_pull=visit.row.answer_on_pull)


def take_answer(visit: Visit, said: list[Words], **fields: object) -> bool:
    """Give these words to the agent, if it waits for an answer. `fields` are saved with them."""
    with visit.store.reading() as tx:
        gate = open_question(tx, visit.row)
    if not (gate and said):
        return False
    note = "\n\n".join(each.text for each in said)
    try:
        with visit.change(**fields) as tx:
            visit.mark(tx, [each.id for each in said])
            gates.answer(tx, gate.id, "approved", note, said[-1].author)
    except SignoffError as error:
        if error.code != "text-too-large":
            raise
        with visit.change(**fields) as tx:
            visit.mark(tx, [each.id for each in said])
            visit.say(tx, f"reply:{said[-1].id}", error.message, on_pull=visit.row.answer_on_pull)
    return True


def _key(gate: Gate) -> str:
    return f"question:{gate.id}"
