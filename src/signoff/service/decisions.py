"""The one way to decide: approve work, reject it or send it back, and answer a gate.

Every face comes through here. Each function stores the decision, then starts what that releases,
and returns what really happened. Each is safe to repeat.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from signoff.admission import start, todo_jobs
from signoff.admission.onto import require_movable
from signoff.config.home import Home
from signoff.config.utf8 import require_utf8
from signoff.errors import Declined, SignoffError
from signoff.git.repo import Repo
from signoff.goals import gates, updates
from signoff.goals import goal as goals
from signoff.goals.answers import has_lines
from signoff.goals.target import look_at_targets
from signoff.jobs.comments import LineComment, message_with
from signoff.jobs.decisions import local_user
from signoff.jobs.ending import note_goal_check
from signoff.jobs.folder import job_folder
from signoff.jobs.patch import require_uncleaned, still_running
from signoff.jobs.record import record_of, result_of, spec_of
from signoff.jobs.recovery import find_job
from signoff.service.decided import Decided
from signoff.service.goal_loop import PASSING, advance
from signoff.service.hold_ups import hold_up_after, hold_up_of, other_gates, unserved
from signoff.service.presence import is_served
from signoff.store import decisions, jobs, summaries
from signoff.store import gates as stored_gates
from signoff.store.db import Store, Transaction
from signoff.store.decisions import Action
from signoff.store.gates import Gate
from signoff.store.jobs import JobRow
from signoff.text import printable

Ruling = Literal["approved", "rejected"]


class Seen(Struct, frozen=True):
    """The work that a person was looking at. A field that is None is not compared."""

    round: int | None = None
    snapshot: str | None = None


UNSEEN = Seen()


def decide(
    home: Home, store: Store, job: str, ruling: Ruling, by: str | None, note: str | None, seen: Seen
) -> Decided:
    """Approve or reject a job's work. If a goal's gate holds it, that gate is answered."""
    job = find_job(home, store, job).id
    note, by = _checked(note), by or local_user()
    with store.transaction() as tx:
        row = jobs.get(tx, job)
        gate = stored_gates.of_round(tx, row.lease)
        if gate and (gate.is_agents_question or not gates.waiting_todo(tx, gate)):
            gate = None
        earlier = _same_ruling(tx, row, ruling, note, seen)
        if earlier:
            decided = Decided(action=earlier.action, job=job, is_repeat=True)
            gate = gates.find(tx, f"g{earlier.gate}") if earlier.gate else None
        else:
            _require_seen(row, seen)
            _require_in_review(row, ruling, is_gated=bool(gate))
            decided = Decided(action=_store(tx, row, gate, ruling, by, note), job=job)
    if gate:
        return _go_on(home, store, gate, decided)
    can_merge = ruling == "approved" and result_of(row).branch and not spec_of(row).lands
    return replace(decided, next=f"signoff merge {job}" if can_merge else None)


def send_back(
    home: Home,
    store: Store,
    job: str,
    by: str | None,
    note: str | None,
    seen: Seen,
    comments: Sequence[LineComment] = (),
    onto: Repo | None = None,
) -> Decided:
    """Have the job's agent carry on from its edits, with a note and comments on lines.

    If the agent has asked a question, this answers it. Work that a gate holds is sent back even if
    no job can start now, and the note waits with its todo. For other work that is an error.
    With `onto`, the work is first merged with that repository's HEAD.
    """
    row = find_job(home, store, job)
    if onto:
        require_movable(row, onto)
    by = by or local_user()
    note = require_utf8(note or "", "The message").strip()
    if _was_sent(store, row, note, comments, seen):
        return Decided(action="sent-back", job=row.id, is_repeat=True, has_started=True)
    _require_seen(row, seen)
    folder = job_folder(home, row.repo, row.id)
    message = printable(message_with(store, folder, row, note, comments)) or None
    with store.transaction() as tx:
        gate = stored_gates.of_round(tx, row.lease)
        todo = gates.waiting_todo(tx, gate) if gate else None
        news = todo_jobs.news_for(tx, todo, row) if todo else None
        is_repeat = False
        if gate and todo and message:
            state: gates.Answer = "approved" if gate.is_agents_question else "rejected"
            is_repeat = gates.is_repeat(tx, gate, state, message) and todo.state == "open"
            if not is_repeat:
                gates.record(tx, gate, state, _checked(message), by)
    decided = Decided(action="sent-back", job=row.id, is_repeat=is_repeat)
    if gate and todo and message:
        return _go_on(home, store, gate, decided)
    try:
        start.resume(home, store, row, message or news, onto=onto)
    except SignoffError:
        if not _was_sent(store, find_job(home, store, row.id), note, comments, seen):
            raise
        return replace(decided, is_repeat=True, has_started=True)
    if message or row.verdict == "review":
        with store.transaction() as tx:
            decisions.add(tx, "sent-back", by, message, job=row.id, round_=row.round)
    return replace(decided, has_started=True)


def answer_gate(
    home: Home, store: Store, gate_id: str, state: gates.Answer, by: str | None, note: str | None
) -> Decided:
    """Approve, reject or reopen a gate."""
    note = _checked(note)
    with store.transaction() as tx:
        is_repeat = gates.is_repeat(tx, gates.find(tx, gate_id), state, note)
        gate = gates.answer(tx, gate_id, state, note, by or local_user())
        entries = decisions.at_gate(tx, gate.number)
    action = entries[-1].action if entries else "reopened"
    job = gate.job if gate.kind == "review" and action != "reopened" else None
    return _go_on(home, store, gate, Decided(action=action, job=job, is_repeat=is_repeat))


def _checked(note: str | None) -> str | None:
    return printable(goals.checked_text(require_utf8(note or "", "The note"), "")) or None


def _same_ruling(
    tx: Transaction, row: JobRow, ruling: Ruling, note: str | None, seen: Seen
) -> decisions.Entry | None:
    """The job's last decision, if this ruling only repeats it."""
    entries = decisions.of_job(tx, row.id)
    said = [each for each in entries if each.action not in ("dismissed", "applied")]
    if not said:
        return None
    last = said[-1]
    is_rejection = last.action == "sent-back" and last.gate and note
    if ("rejected" if is_rejection else last.action) != ruling or note not in (None, last.note):
        return None
    if seen != UNSEEN:
        decided_on = jobs.rounds(tx, row.id)[(last.round or 0) - 1]
        return last if _matches(seen, decided_on.number, result_of(decided_on).snapshot) else None
    job = record_of(tx, row)
    is_under_way = bool(last.gate) and bool(job.state != "finished" or job.landed)
    return last if last.round == row.round or job.decision or is_under_way else None


def _was_sent(
    store: Store, row: JobRow, note: str, comments: Sequence[LineComment], seen: Seen
) -> bool:
    """Whether these words have already started a round, from the work that was seen."""
    with store.reading() as tx:
        rounds = jobs.rounds(tx, row.id)
    words = [printable(each) for each in (note, *(comment.text.strip() for comment in comments))]
    resumes = [each for each in rounds if each.kind == "resume"]
    if not resumes or not all(has_lines(resumes[-1].message or "", each) for each in words if each):
        return False
    if seen == UNSEEN:
        return any(words) and row.state != "finished"
    before = rounds[resumes[-1].number - 2]
    is_newer = not _matches(seen, row.round, result_of(row).snapshot) or row.state != "finished"
    return is_newer and _matches(seen, before.number, result_of(before).snapshot)


def _matches(seen: Seen, round_: int, snapshot: str | None) -> bool:
    return seen.round in (None, round_) and seen.snapshot in (None, snapshot)


def _require_seen(row: JobRow, seen: Seen) -> None:
    if not _matches(seen, row.round, result_of(row).snapshot):
        message = f"Job {row.id} has gone on since you looked, so nothing was decided."
        raise Declined("stale", f"{message} Look at it again.")


def _require_in_review(row: JobRow, ruling: Ruling, *, is_gated: bool) -> None:
    if row.state != "finished":
        raise still_running(row.id)
    require_uncleaned(row)
    if row.verdict != "review":
        raise Declined(
            "not-in-review",
            f"Job {row.id} is {row.verdict}, and only work in review can be {ruling}. "
            f"`signoff resume {row.id} --message TEXT` sends any work back.",
        )
    spec = spec_of(row)
    has_landed = bool(result_of(row).landed)
    if spec.lands and not is_gated and not (has_landed and ruling == "approved"):
        fate = "has already landed on" if has_landed else "is no longer wanted by"
        raise Declined(
            "not-in-review",
            f"The work of job {row.id} {fate} the goal `{spec.goal}`. "
            f"`signoff resume {row.id} --message TEXT` has its agent carry on.",
        )


def _store(
    tx: Transaction, row: JobRow, gate: Gate | None, ruling: Ruling, by: str, note: str | None
) -> Action:
    if gate:
        gates.record(tx, gate, ruling, note, by)
        return gates.action_for(gate, ruling, note)
    decisions.add(tx, ruling, by, note, job=row.id, round_=row.round)
    summaries.dismiss(tx, row.id)
    if spec_of(row).checks_tip and row.mode == "check":
        note_goal_check(tx, spec_of(row), is_accepted=ruling == "approved")
    return ruling


def _go_on(home: Home, store: Store, gate: Gate, decided: Decided) -> Decided:
    """Start what an answer at this gate has released, and say what became of it."""
    decided = replace(decided, gate=gate.id, goal=gate.goal)
    with store.reading() as tx:
        todo = gates.waiting_todo(tx, gate)
    if todo:
        decided = replace(decided, todo=todo.id)
    if decided.action == "rejected" and todo:
        return replace(decided, next=f"signoff todo retry {todo.id}")
    if decided.action in ("rejected", "reopened"):
        return decided
    if not gate.job:
        with store.reading() as tx:
            return replace(decided, waits=hold_up_after(home, tx, gate))
    waits = _start_round(home, store, gate)
    row = find_job(home, store, gate.job)
    if row.round == gate.round:
        return replace(decided, waits=waits and f"It cannot go on yet. {waits}")
    if row.state == "finished" and decided.action == "approved":
        with store.reading() as tx:
            return decided.after_landing(record_of(tx, row))
    return replace(decided, has_started=True, next=f"signoff wait {gate.job}")


def _start_round(home: Home, store: Store, gate: Gate) -> str | None:
    """Have the gate's job land, or its agent carry on. If that cannot start, say why."""
    look_at_targets(home, store)
    with store.reading() as tx:
        goal = goals.find(tx, gate.goal)
        todo = gates.waiting_todo(tx, gate)
        if not todo:
            return None
        row = jobs.get(tx, str(gate.job))
        news = todo_jobs.news_for(tx, todo, row)
        held = other_gates(tx, todo)
        is_behind = updates.holds_up(tx, goal, todo)
    if held:
        return held
    later = "" if is_served(home) else f" {unserved(goal)}"
    if goal.terms.watch or row.cleaned:  # its watcher, or the goal's loop, has more to do first
        with store.reading() as tx:
            return hold_up_of(home, tx, goal.name, todo.number)
    try:
        if todo.state == "review":
            is_free = advance(home, store, goal.name, only_land=True)
            return None if is_free else f"Other work is in its way.{later}"
        if is_behind:
            advance(home, store, goal.name)
            return f"The goal first takes {goal.target_name} in.{later}"
        start.resume(home, store, row, news)
    except SignoffError as error:
        return error.message + (later if error.code in PASSING else "")
    return None
