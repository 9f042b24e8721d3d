"""What a button does, on a page that may be out of date.

A press names the state in which its page showed the subject. If the subject has moved on since,
nothing is done. Each action returns what really happened, in words, and is safe to repeat.
"""

from collections.abc import Callable

from msgspec import Struct

from signoff.app import decisions, gates, jobs, merging, outbox
from signoff.app.decisions import Decided, LineComment, Seen
from signoff.app.session import reading, writing
from signoff.config.home import Home
from signoff.errors import Declined, SignoffError
from signoff.goals import gates as goal_gates
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.jobs.record import Job, spec_of
from signoff.jobs.recovery import CANCELLED
from signoff.service.hold_ups import hold_up_of
from signoff.service.merging import Merged
from signoff.store import jobs as stored_jobs
from signoff.store import outbox as stored_outbox
from signoff.store.db import numbered
from signoff.store.outbox import Message

MERGES = ("merge", "merge-goal")  # these run the checks, so they can take minutes
TAKE_A_NOTE = ("approve", "answer", "reject", "approve-work", "reject-work", "send-back", "resume")


class Press(Struct, frozen=True):
    action: str
    subject: str  # the id of a job, gate, todo or message
    seen: str | None = None  # its state on the page; for a job, its round's number
    note: str | None = None
    comments: list[LineComment] = []
    into: str | None = None  # the branch that the page named for a merge


def perform(home: Home, press: Press) -> str:
    """Do what the button says. One that would lose what a person has typed does nothing."""
    if press.comments and press.action not in ("send-back", "resume"):
        raise _not_done("your comments on lines would be lost. Send them back, or delete them")
    if press.note and press.action not in TAKE_A_NOTE:
        raise _not_done("this button keeps no note. Clear the box, or press another")
    return ACTIONS[press.action](home, press)


def _approve_work(home: Home, press: Press) -> str:
    return decisions.approve(home, press.subject, press.note, seen=_work_seen(press)).text


def _reject_work(home: Home, press: Press) -> str:
    return decisions.reject(home, press.subject, press.note, seen=_work_seen(press)).text


def _send_back(home: Home, press: Press) -> str:
    if not (press.note or press.comments):
        raise _not_done("the agent needs to be told what to change. Write a note first")
    return _carry_on(home, press).text


def _resume(home: Home, press: Press) -> str:
    decided = _carry_on(home, press)
    if not decided.has_started:
        return decided.text
    return f"Job {decided.job} {'was already' if decided.is_repeat else 'is'} resumed."


def _carry_on(home: Home, press: Press) -> Decided:
    seen = _work_seen(press)
    return decisions.send_back(home, press.subject, press.note, seen=seen, comments=press.comments)


def _merge(home: Home, press: Press) -> str:
    job = jobs.read(home, press.subject)
    _require_round(job, press)
    if job.merged:
        return f"Job {job.id} was already merged into {job.merged.into}."
    with reading(home) as tx:
        root = spec_of(stored_jobs.get(tx, job.id)).root
    return _merged(f"Job {job.id}", merging.merge(home, root, job.id, press.into))


def _merge_goal(home: Home, press: Press) -> str:
    with reading(home) as tx:
        goal = goals.find(tx, press.subject)
    if goal.standing.is_merged and not goal.tip:
        return f"The goal {goal.name} was already merged into {goal.target_name}."
    if press.seen not in (None, goal.checked) or not goal.is_proven:
        raise _not_done(f"the goal {goal.name} has changed since you looked")
    return _merged(f"The goal {goal.name}", merging.merge(home, goal.root, goal.name, press.into))


def _merged(work: str, merged: Merged) -> str:
    said = f"{work} {'was already' if merged.already_merged else 'is'} merged into {merged.into}."
    return " ".join([said, *merged.warnings])


def _cancel(home: Home, press: Press) -> str:
    before = jobs.read(home, press.subject)
    if not before.verdict:
        since = before.rounds[numbered("", press.seen) :] if press.seen else []
        if any(each.kind in ("resume", "land") for each in since):
            raise _not_done(f"job {before.id} has ended and begun again since you looked")
        jobs.cancel(home, before.id)
    job = jobs.read(home, before.id)
    if CANCELLED.code not in (reason.code for reason in job.reasons):
        raise _not_done(f"job {job.id} has ended as {job.verdict}")
    return f"Job {job.id} {'was already' if before.verdict else 'is'} stopped. Its edits are kept."


def _dismiss(home: Home, press: Press) -> str:
    job = jobs.read(home, press.subject)
    _require_round(job, press)
    if not jobs.dismiss(home, job.id):
        return f"Job {job.id} had already left the inbox."
    return f"Job {job.id} is dismissed. Its branch is kept."


def _approve(home: Home, press: Press) -> str:
    _require_gate(home, press, "approved")
    return gates.approve(home, press.subject, press.note).text


def _reject(home: Home, press: Press) -> str:
    _require_gate(home, press, "rejected")
    return gates.reject(home, press.subject, press.note).text


def _reopen(home: Home, press: Press) -> str:
    _require_gate(home, press, "open")
    return gates.reopen(home, press.subject).text


def _retry(home: Home, press: Press) -> str:
    with writing(home) as tx:
        todo = todos.find(tx, press.subject)
        if todo.state == "claimed":
            return f"{todo.id} is already being worked on."
        if todo.state != "open":
            _require_state(todo.id, todo.state, press)
            todos.retry(tx, todo)
        hold_up = hold_up_of(home, tx, todo.goal, todo.number)
    said = f"{todo.id} {'was already' if todo.state == 'open' else 'is'} open again."
    return f"{said} Nothing runs yet. {hold_up}" if hold_up else said


def _drop(home: Home, press: Press) -> str:
    with writing(home) as tx:
        todo = todos.find(tx, press.subject)
        if todo.state == "dropped":
            return f"{todo.id} was already dropped."
        if todo.state != "failed":
            raise _not_done(f"{todo.id} is now {todo.state}")
        todos.drop(tx, todo)
    return f"{todo.id} is dropped."


def _resend(home: Home, press: Press) -> str:
    before = _message(home, press)
    if before.state == "parked":
        _require_state(before.id, before.state, press)
    state = outbox.resend(home, before.id)["state"]
    if state in ("dropped", "delivered"):
        raise _not_done(f"{before.id} is now {state}")
    hold_up = outbox.hold_up_of(home, before.id)
    return f"{before.id} is not sent yet. {hold_up}" if hold_up else f"{before.id} is tried again."


def _discard(home: Home, press: Press) -> str:
    before = _message(home, press)
    if before.state == "dropped":
        return f"{before.id} was already dropped."
    _require_state(before.id, before.state, press)
    state = outbox.drop(home, before.id)["state"]
    if state != "dropped":
        raise _not_done(f"{before.id} is now {state}")
    return f"{before.id} is dropped."


def _require_round(job: Job, press: Press) -> None:
    if not job.verdict or _work_seen(press).round not in (None, job.rounds[-1].number):
        raise _not_done(f"job {job.id} has gone on since you looked")


def _work_seen(press: Press) -> Seen:
    return Seen(round=numbered("", press.seen) if press.seen else None)


def _message(home: Home, press: Press) -> Message:
    with reading(home) as tx:
        return stored_outbox.find(tx, press.subject)


def _require_gate(home: Home, press: Press, wanted: str) -> None:
    with reading(home) as tx:
        gate = goal_gates.find(tx, press.subject)
    if gate.state != wanted:
        _require_state(gate.id, gate.state, press)


def _require_state(subject: str, state: str, press: Press) -> None:
    if press.seen not in (None, state):
        raise _not_done(f"{subject} is now {state}")


def _not_done(why: str) -> SignoffError:
    return Declined("not-done", f"Nothing was done: {why}.")


ACTIONS: dict[str, Callable[[Home, Press], str]] = {
    "approve-work": _approve_work,
    "reject-work": _reject_work,
    "send-back": _send_back,
    "resume": _resume,
    "merge": _merge,
    "merge-goal": _merge_goal,
    "cancel": _cancel,
    "dismiss": _dismiss,
    "approve": _approve,
    "answer": _approve,
    "reject": _reject,
    "reopen": _reopen,
    "retry": _retry,
    "drop": _drop,
    "resend": _resend,
    "discard": _discard,
}
