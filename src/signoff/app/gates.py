"""Asking a person a question, and answering one. `by` is who answers; None is the local user."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from signoff.app.session import reading, up_to_date_store, writing
from signoff.config.home import Home
from signoff.goals import gates
from signoff.goals.status import gate_view
from signoff.store.db import Row

if TYPE_CHECKING:
    from signoff.service.decided import Decided


def ask(home: Home, goal: str, question: str, blocks: Sequence[str] | None) -> Row:
    """Open a gate. It holds back the todos in `blocks` or, if there are none, the whole goal."""
    with writing(home) as tx:
        return gate_view(tx, gates.open_gate(tx, goal, question, blocks or None))


def read(home: Home, gate_id: str) -> Row:
    """A gate as `--json` shows it."""
    with reading(home) as tx:
        return gate_view(tx, gates.find(tx, gate_id))


def approve(home: Home, gate_id: str, note: str | None, by: str | None = None) -> "Decided":
    """Release what the gate blocks. Reviewed work starts to land, and an agent gets its answer."""
    return _answer(home, gate_id, "approved", note, by)


def reject(home: Home, gate_id: str, note: str | None, by: str | None = None) -> "Decided":
    """Say no. At a gate about a job, a note sends the work back, and no note fails its todo."""
    return _answer(home, gate_id, "rejected", note, by)


def reopen(home: Home, gate_id: str, by: str | None = None) -> "Decided":
    """Take a rejection back."""
    return _answer(home, gate_id, "open", None, by)


def _answer(
    home: Home, gate_id: str, state: gates.Answer, note: str | None, by: str | None
) -> "Decided":
    from signoff.service.decisions import answer_gate  # late: it loads all that starts jobs

    with up_to_date_store(home) as store:
        return answer_gate(home, store, gate_id, state, by, note)
