"""Reading goals for display: what needs a person, and a card for each goal."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from signoff.goals import goal as goals
from signoff.goals import todos, updates, watches
from signoff.goals.answers import Verb, notes_read_at
from signoff.goals.claims import WHY_NOT
from signoff.goals.decision import OVERDUE
from signoff.goals.gates import next_step
from signoff.goals.goal import Goal
from signoff.store import budgets, decisions, fleet, outbox
from signoff.store import gates as stored_gates
from signoff.store.db import Row, Transaction
from signoff.store.gates import Gate
from signoff.words import few, headline, iso

# Hides the secrets in text before it is cut. Text for the user's own screen is left as it is.
Redact = Callable[[str], str]
LISTED = 50
URGENCY = (
    "watch",
    "stranded",
    "stalled",
    "gate",
    "problem",
    "exhausted",
    "parked",
    "ticket",
    "failed",
    "stopped",
    "unproven",
    "promote",
)


class Attention(Struct, frozen=True):
    """One thing that needs a person."""

    kind: str
    id: str | None
    goal: str | None
    text: str
    next: str | None  # the command that deals with it
    job: str | None = None
    holds_back: str | None = None  # these two are a gate's: what waits for it, in words,
    agent_reads: list[Verb] = []  # and the answers whose note an agent will read


class Spend(Struct, frozen=True):
    jobs: int
    usd: float | None  # None if no job's cost is known
    hours: float


class Card(Struct, frozen=True, kw_only=True):
    """A goal's state, progress and spending."""

    name: str
    objective: str
    state: str
    run: bool  # these five are the decision
    reason: str
    todo: dict[str, str] | None
    wake_at: str | None
    warnings: list[str] = []
    progress: dict[str, int]  # todos, by state
    turns: int
    max_turns: int | None
    limits: budgets.Limits
    spent: Spend
    unpriced_jobs: int
    by_agent: dict[str, Spend]
    leases: list[Row]
    last_evidence: str | None
    problem: str | None
    branch: str | None
    ready_to_promote: bool  # every todo is closed, and its work is proven on the target
    target: str | None  # the branch that it is for
    behind: bool  # the target has commits that its work lacks
    updating: str | None  # the job that is taking those in
    merged: bool  # the target has all of its work


class Status(Struct, frozen=True):
    attention: list[Attention]
    goals: list[Card]
    watches: list[Row]
    workers: list[fleet.Worker]
    running: int = 0  # jobs; of a batch, its members


def read_status(tx: Transaction, name: str | None = None, *, finished: bool = False) -> Status:
    """The status of one goal, or of everything. `finished` adds the goals that have ended."""
    if name:
        shown = [goals.find(tx, name)]
    elif finished:
        shown = goals.every(tx)
    else:
        shown = goals.unfinished(tx)
    cards = [_card(tx, goal) for goal in shown]
    items = [item for pair in zip(shown, cards, strict=True) for item in _attention(tx, *pair)]
    watching = [] if name else watches.read_watches(tx)
    if not name:
        items += _parked(outbox.undelivered(tx, LISTED, "parked"))
        items += _watch_troubles(watching, watches.troubled(tx))
    return Status(sorted(items, key=_urgency), cards, watching, fleet.workers(tx))


def attention_for_watch(tx: Transaction, watch: str, redact: Redact) -> list[Attention]:
    """What needs a person among one watch's goals, replies and threads, with secrets hidden."""
    own = [goal for goal in goals.unfinished(tx) if watches.owns(watch, goal)]
    items = [item for goal in own for item in _attention(tx, goal, _card(tx, goal), redact)]
    parked = outbox.undelivered(tx, LISTED, "parked")
    items += _parked([each for each in parked if each.key.startswith(f"{watch}:{each.thread}:")])
    watching = [row for row in watches.read_watches(tx) if row["name"] == watch]
    items += _watch_troubles(watching, watches.troubled(tx, watch), redact)
    return [replace(item, text=redact(item.text)) for item in sorted(items, key=_urgency)]


def read_details(tx: Transaction, name: str, most: int = 1000) -> Row:
    """A goal's todos, gates and notes, with at most `most` of each. Closed todos come last."""
    notes = goals.latest_notes(tx, name, min(most, LISTED))
    return {
        "todos": [todo_view(tx, todo) for todo in todos.listing(tx, name, most)],
        "gates": [gate_view(tx, gate) for gate in stored_gates.newest(tx, name, most)],
        "notes": [note | {"at": iso(note["at"])} for note in notes],
    }


def todo_view(tx: Transaction, todo: todos.Todo) -> Row:
    """A todo as `--json` shows it."""
    plain = ("id", "goal", "text", "state", "priority", "job", "evidence", "watch")
    return {name: getattr(todo, name) for name in plain} | {
        "after": todos.dependency_ids(tx, todo),
        "scopes": todo.paths,
        "waits_until": iso(todo.poll_at or todo.not_before),
    }


def gate_view(tx: Transaction, gate: Gate) -> Row:
    """A gate as `--json` shows it."""
    plain = ("id", "goal", "kind", "question", "state", "answer", "job")
    blocks = None if gate.whole else stored_gates.blocked_ids(tx, gate)
    history = [
        {"action": each.action, "by": each.person, "at": iso(each.at), "note": each.note}
        for each in decisions.at_gate(tx, gate.number)
    ]
    last = history[-1] if history and gate.state in ("approved", "rejected") else {}
    return {name: getattr(gate, name) for name in plain} | {
        "blocks": blocks,
        "answered_by": last.get("by"),
        "answered_at": last.get("at"),
        "history": history,
        "holds_back": _holds_back(tx, gate) if gate.state == "open" else None,
        "agent_reads": notes_read_at(tx, gate) if gate.state == "open" else [],
    }


def _holds_back(tx: Transaction, gate: Gate) -> str | None:
    """What waits for an open gate, in words."""
    if gate.kind == "publish":
        return "its pull request"
    if gate.whole:
        return "the whole goal"
    return ", ".join(few(stored_gates.held_back(tx, gate), 10)) or None


def _card(tx: Transaction, goal: Goal) -> Card:
    decision = goals.decision(tx, goal.name)
    budget = budgets.find(tx, goal.scope)
    by_agent = _by_agent(tx, goal)
    known = [spend.usd for spend in by_agent.values() if spend.usd is not None]
    usd = round(sum(known), 6) if known or not by_agent else None
    is_checked = goal.is_proven and goal.standing.seen.branch == goal.checked
    return Card(
        **decision,
        name=goal.name,
        objective=goal.objective,
        state=goal.state,
        progress=todos.count_by_state(tx, goal.name),
        turns=goal.turns,
        max_turns=goal.max_turns,
        limits=budgets.Limits(budget["max_jobs"], budget["max_usd"], budget["max_hours"]),
        spent=Spend(budget["jobs"], usd, round(budget["hours"] - budget["held_hours"], 4)),
        unpriced_jobs=budget["unpriced"],
        by_agent=by_agent,
        leases=[
            {"todo": todo.id, "job": todo.job, "expires_at": iso(todo.expires)}
            for todo in todos.claimed(tx, goal.name)
        ],
        last_evidence=todos.last_evidence(tx, goal.name),
        problem=goal.problem,
        branch=goal.branch if goal.tip or goal.checked else None,
        ready_to_promote=decision["reason"] == "done" and is_checked and not goal.terms.watch,
        target=None if goal.terms.watch else goal.target_name,
        behind=goal.standing.is_behind,
        updating=goal.last_update.job
        if goal.last_update and updates.is_running(tx, goal)
        else None,
        merged=goal.standing.is_merged,
    )


def _by_agent(tx: Transaction, goal: Goal) -> dict[str, Spend]:
    rows = budgets.spent_by_agent(tx, goal.scope)
    return {row["agent"]: Spend(row["jobs"], row["usd"], round(row["hours"], 4)) for row in rows}


def _urgency(item: Attention) -> int:
    return URGENCY.index(item.kind)


def _attention(tx: Transaction, goal: Goal, card: Card, redact: Redact = str) -> list[Attention]:
    """What the goal needs of a person. One that cannot go on always needs something."""
    items = [*_waiting_for_you(tx, card, redact), *_about_target(goal, card)]
    if goal.terms.watch or goal.state == "finished":  # a watcher reports on its own threads
        return items
    items += _stopped(tx, card)
    if not items and card.reason in ("blocked", "stalled", "gated"):
        text = f"It {WHY_NOT[card.reason].partition('. ')[0]}."
        return [Attention("stopped", None, goal.name, text, f"signoff goal show {goal.name}")]
    return items


def _about_target(goal: Goal, card: Card) -> Iterator[Attention]:
    name, standing = goal.name, goal.standing
    if goal.state == "finished":
        return
    if standing.trouble:
        yield Attention("stranded", None, name, standing.trouble, standing.mend)
    elif card.problem and (card.reason != "done" or card.behind):
        yield Attention("problem", None, name, f"No job can start. {card.problem}", None)
    elif goal.terms.watch:  # its work is offered where it was asked for
        return
    elif card.reason == "done" and goal.is_proven:
        text = f"Every todo is closed, and its work is proven on {card.target}."
        yield Attention("promote", None, name, text, f"signoff merge {name}")
    elif card.reason == "done" and standing.tip and not card.updating:
        text = f"Every todo is closed, but its work is not proven on {card.target} as that is now."
        can_update = goal.takes_in and card.behind and not updates.was_given_up(goal, same_tip=True)
        step = f"signoff goal {'run' if can_update else 'check'} {name}"
        yield Attention("unproven", None, name, text, step)


def _stopped(tx: Transaction, card: Card) -> Iterator[Attention]:
    """What keeps a goal's work from going on, though nothing has failed and no gate is open."""
    name = card.name
    if not (card.branch or card.progress.keys() - set(todos.CLOSED)):
        return
    if card.reason == "paused":
        yield Attention("stopped", None, name, "It is paused.", f"signoff goal resume {name}")
    if OVERDUE in card.warnings:
        yield Attention("stopped", None, name, OVERDUE, f"signoff goal poll {name}")
    for gate in stored_gates.refused(tx, name, LISTED) if card.reason != "done" else ():
        held = _holds_back(tx, gate)
        if held:
            text = f"This was rejected, and holds back {held}: {gate.question}"
            yield Attention("stopped", gate.id, name, text, f"signoff gate reopen {gate.id}")


def _waiting_for_you(tx: Transaction, card: Card, redact: Redact) -> Iterator[Attention]:
    name = card.name
    for gate in stored_gates.unanswered(tx, name, LISTED):
        kind = "stalled" if gate.kind == "stall" else "gate"
        item = Attention(kind, gate.id, name, gate.question, next_step(gate), gate.job)
        yield replace(item, holds_back=_holds_back(tx, gate), agent_reads=notes_read_at(tx, gate))
    if card.reason == "exhausted" and not card.leases:
        text = " ".join(["Its budget is used up.", *card.warnings])
        yield Attention("exhausted", None, name, text, f"signoff goal set {name} --help")
    if "failed" in card.progress:
        for todo in todos.failed(tx, name, LISTED):
            text = f"{headline(redact(todo.text))}. {todo.evidence}"
            step = f"signoff todo retry {todo.id}"
            yield Attention("failed", todo.id, name, text, step, todo.job)


def _parked(messages: list[outbox.Message]) -> Iterator[Attention]:
    for each in messages:
        text = f'"{headline(each.text)}" has not reached {each.channel}. {each.error}'
        yield Attention("parked", each.id, None, text, f"signoff outbox retry {each.id}")


def _watch_troubles(
    watching: list[Row], threads: list[watches.Thread], redact: Redact = str
) -> Iterator[Attention]:
    for watch in (watch for watch in watching if watch["error"]):
        yield Attention("watch", watch["name"], None, watch["error"], None)
    for thread in threads:
        text = f"{headline(redact(thread.task)) or thread.thread}: {thread.problem}"
        yield Attention("ticket", f"{thread.watch} {thread.slug}", None, text, None)
