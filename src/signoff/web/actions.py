"""What a button does: the same as the command of that name."""

from collections.abc import Callable

from signoff.admission.cancel import cancel_job
from signoff.admission.start import resume
from signoff.app.desk import answer_gate, at_desk, desk, drop_todo, release_message
from signoff.config.home import Home
from signoff.goals import todos
from signoff.jobs.recovery import open_job
from signoff.store import summaries


def _dismiss(home: Home, job: str, _: str | None) -> None:
    with at_desk(home) as tx:
        summaries.dismiss(tx, job)


def _retry_todo(home: Home, todo: str, _: str | None) -> None:
    with at_desk(home) as tx:
        todos.retry(tx, todos.find(tx, todo))


def _resume(home: Home, job: str, message: str | None) -> None:
    with open_job(home, job) as (store, row, _):
        resume(home, store, row, message)


def _cancel(home: Home, job: str, _: str | None) -> None:
    with desk(home) as store:
        cancel_job(home, store, job)


# Each takes an id and what the person typed.
ACTIONS: dict[str, Callable[[Home, str, str | None], object]] = {
    "approve": lambda home, gate, note: answer_gate(home, gate, "approved", note),
    "reject": lambda home, gate, note: answer_gate(home, gate, "rejected", note),
    "reopen": lambda home, gate, _: answer_gate(home, gate, "open", None),
    "resume": _resume,
    "cancel": _cancel,
    "dismiss": _dismiss,
    "retry": _retry_todo,
    "drop": lambda home, todo, _: drop_todo(home, todo),
    "resend": lambda home, message, _: release_message(home, message, "pending"),
    "discard": lambda home, message, _: release_message(home, message, "dropped"),
}
