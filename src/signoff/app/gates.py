"""Asking a person a question, and answering one. A gate is returned as `--json` shows it."""

from collections.abc import Sequence
from contextlib import suppress

from signoff.app.session import up_to_date_store, writing
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.goals import gates
from signoff.goals.status import gate_view
from signoff.store.db import Row


def ask(home: Home, goal: str, question: str, blocks: Sequence[str] | None) -> Row:
    """Open a gate. It holds back the todos in `blocks` or, if there are none, the whole goal."""
    with writing(home) as tx:
        return gate_view(tx, gates.open_gate(tx, goal, question, blocks or None))


def approve(home: Home, gate_id: str, note: str | None) -> Row:
    """Release what the gate blocks. If it held back reviewed work, start to land that."""
    return _answer(home, gate_id, "approved", note)


def reject(home: Home, gate_id: str, note: str | None) -> Row:
    """Keep what the gate blocks blocked."""
    return _answer(home, gate_id, "rejected", note)


def reopen(home: Home, gate_id: str) -> Row:
    """Take a rejection back."""
    return _answer(home, gate_id, "open", None)


def _answer(home: Home, gate_id: str, state: gates.Answer, note: str | None) -> Row:
    with up_to_date_store(home) as store:
        with store.transaction() as tx:
            gate = gates.answer(tx, gate_id, state, note)
            view = gate_view(tx, gate)
        if gate.kind == "review" and state == "approved":
            from signoff.service.goal_loop import advance  # late: it loads all that starts jobs

            with suppress(SignoffError):  # the answer stands, and `status` shows the problem
                advance(home, store, gate.goal, only_land=True)
    return view
