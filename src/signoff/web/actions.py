"""The use case behind each button."""

from collections.abc import Callable

from signoff.app import gates, jobs, outbox, todos
from signoff.config.home import Home

# Each takes an id and what the person typed.
ACTIONS: dict[str, Callable[[Home, str, str | None], object]] = {
    "approve": gates.approve,
    "reject": gates.reject,
    "reopen": lambda home, gate, _: gates.reopen(home, gate),
    "resume": jobs.resume,
    "cancel": lambda home, job, _: jobs.cancel(home, job),
    "dismiss": lambda home, job, _: jobs.dismiss(home, job),
    "retry": lambda home, todo, _: todos.retry(home, todo),
    "drop": lambda home, todo, _: todos.drop(home, todo),
    "resend": lambda home, message, _: outbox.resend(home, message),
    "discard": lambda home, message, _: outbox.drop(home, message),
}
