"""What a person can do now with a job, a gate, a todo or a message."""

from msgspec import Struct

from signoff.app.merging import branch_at
from signoff.goals import gates
from signoff.goals import goal as goals
from signoff.goals.answers import notes_read_at
from signoff.goals.status import Attention
from signoff.jobs.decisions import waits_for_merge
from signoff.jobs.record import Job, record_of, spec_of
from signoff.store import gates as stored_gates
from signoff.store import jobs, merges, summaries
from signoff.store.db import Transaction
from signoff.store.gates import Gate

# The action that gives each of a review's answers.
FOR_WORK = {"approve": "approve-work", "reject": "reject-work", "send_back": "send-back"}


class Choices(Struct, frozen=True):
    """Each action is a key of `ACTIONS`, in `buttons.py`. The first is the usual one."""

    subject: str
    seen: str  # the state that the actions expect the subject to be in
    actions: list[str]
    read_by_agent: list[str] = []  # those of the actions whose note an agent will read
    into: str | None = None  # the branch that a merge would go into


def for_item(tx: Transaction, item: Attention) -> Choices | None:
    """The choices for something that needs a person, if a button can deal with it."""
    if item.kind in ("gate", "stalled"):
        gate = gates.find(tx, str(item.id))
        if gate.kind == "review" and gate.job:
            return for_job(tx, record_of(tx, jobs.get(tx, gate.job)))
        return _for_gate(tx, gate)
    if item.kind == "failed":
        return Choices(str(item.id), "failed", ["retry", "drop"])
    if item.kind == "parked":
        return Choices(str(item.id), "parked", ["resend", "discard"])
    if item.kind == "promote":
        goal = goals.find(tx, str(item.goal))
        return Choices(goal.name, str(goal.checked), ["merge-goal"], into=branch_at(goal.root))
    return None


def for_job(tx: Transaction, job: Job) -> Choices | None:
    if not job.verdict:
        return Choices(job.id, str(len(job.rounds)), ["cancel"])
    if job.cleaned or job.merged or (job.landed and job.verdict == "proven"):
        return None
    row = jobs.get(tx, job.id)
    gate = stored_gates.of_round(tx, row.lease)
    if gate and not gates.waiting_todo(tx, gate):
        gate = None
    if gate and gate.is_agents_question and gate.state == "open":
        return _for_gate(tx, gate)
    spec = spec_of(row)
    can_rule = job.verdict == "review" and (bool(gate) or not spec.lands)
    ruling = job.decision.action if job.decision else None
    has_author = bool(job.agent and not job.members)
    can_merge = bool(job.branch) and not spec.lands
    can_merge = can_merge and (job.verdict == "proven" or ruling == "approved")
    # Work that did not fit the user's branch needs no note to be brought up to date.
    is_finished = job.verdict in ("proven", "review") and not merges.latest(tx, job.id)
    offered = {
        "approve-work": can_rule and ruling != "approved",
        "merge": can_merge,
        "send-back": has_author and is_finished,
        "resume": not is_finished or (bool(job.members) and job.verdict == "review"),
        "reject-work": can_rule and ruling != "rejected",
        "dismiss": summaries.is_waiting(tx, job.id) or (can_merge and waits_for_merge(tx, job.id)),
    }
    actions = [action for action, is_offered in offered.items() if is_offered]
    read = ["send-back", "resume"] if has_author else []
    read += [FOR_WORK[verb] for verb in notes_read_at(tx, gate)] if gate else []
    read = [action for action in actions if action in read]
    into = branch_at(spec.root) if can_merge else None
    return Choices(job.id, str(row.round), actions, read, into) if actions else None


def _for_gate(tx: Transaction, gate: Gate) -> Choices:
    yes = "answer" if gate.is_agents_question else "approve"
    verbs = notes_read_at(tx, gate)
    read = [action for action, verb in ((yes, "approve"), ("reject", "reject")) if verb in verbs]
    return Choices(gate.id, gate.state, [yes, "reject"], read)
