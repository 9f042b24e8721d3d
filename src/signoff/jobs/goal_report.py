"""A goal's report: what was done, dropped, decided and spent, and what needs a person.

The terminal, Markdown and HTML all render this one record. Its text is other people's and comes
back as it is, so each face must escape it in its own way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.goals.status import Attention, Card, read_status
from signoff.goals.todos import Todo
from signoff.jobs.account import dollars
from signoff.jobs.record import Job, accepted_record, agents_words, record_of, spec_of
from signoff.store import budgets, decisions, jobs
from signoff.store import gates as stored_gates
from signoff.store.db import Row, Transaction
from signoff.words import iso

MAX_STEPS = 200
MAX_DECISIONS = 50
STATES = {
    "open": "to do",
    "claimed": "running",
    "review": "in review",
    "failed": "failed",
    "dropped": "dropped",
}


class Step(Struct, frozen=True):
    id: str
    text: str
    state: str  # its todo's
    outcome: str  # the verdict of its work if that has landed, or else its state in words
    after: list[str]
    job: Job | None  # its last; if the step is done, as of the round that was accepted
    summary: str  # an agent's claim
    evidence: str | None  # what Signoff noted as its last turn ended
    turns: int  # that an agent has ended
    cost_usd: float | None  # of all of those, or None if any is unknown

    @property
    def facts(self) -> list[str]:
        """Short phrases, which hold no one else's text."""
        facts = [
            self.after and f"after {', '.join(self.after[:10])}",
            self.turns > 1 and f"{self.turns} turns",
            self.cost_usd is not None and dollars(self.cost_usd),
        ]
        return [fact for fact in facts if isinstance(fact, str)]

    @property
    def grounds(self) -> list[str]:
        """Why it is not proven: the reasons against work that counts, or else how it last ended."""
        if self.job and self.state in ("done", "review"):
            return [reason.text for reason in self.job.reasons]
        return [self.evidence] if self.evidence and self.state != "done" else []


class Ruling(Struct, frozen=True):
    """One thing that a person has decided."""

    action: str
    by: str | None
    at: str | None
    note: str | None
    steps: list[str]  # those that it bore on
    job: str | None
    question: str | None  # of its gate, unless that only asked whether work may land

    @property
    def subject(self) -> str:
        """Such as "t3 (job 4k7tq2mz)"."""
        steps = ", ".join(self.steps[:10]) or "the goal"
        return f"{steps} (job {self.job})" if self.job else steps


class GoalReport(Struct, frozen=True):
    goal: Card
    attention: list[Attention]
    steps: list[Step]  # oldest first, without the dropped ones
    dropped: list[Step]
    unlisted: int  # the oldest closed steps, if there are too many
    decisions: list[Ruling]  # the latest, oldest first

    @property
    def progress(self) -> str:
        """A sentence or two, such as: Steps done: 6 of 8 (5 proven, 1 review). 2 failed."""
        counts = self.goal.progress
        if not counts:
            return "It has no steps yet."
        verdicts = Counter(step.outcome for step in self.steps if step.state == "done")
        tally = ", ".join(f"{count} {outcome}" for outcome, count in verdicts.most_common())
        done = f"Steps done: {counts.get('done', 0)} of {sum(counts.values())}"
        others = [f"{counts[state]} {words}" for state, words in STATES.items() if state in counts]
        sentences = [
            f"{done} ({tally})" if tally else done,
            ", ".join(others),
            self.unlisted and f"The {self.unlisted} oldest are left out here, verdicts and all",
            self.goal.merged and "All of its work is merged",
        ]
        return " ".join(f"{each}." for each in sentences if each)

    @property
    def cost(self) -> str:
        card = self.goal
        spent, limits = card.spent, card.limits
        usd = "unknown" if spent.usd is None else f"{dollars(spent.usd)} of {dollars(limits.usd)}"
        unknown = f" ({card.unpriced_jobs} of unknown cost)" if card.unpriced_jobs else ""
        used = f"{spent.jobs} of {limits.jobs} jobs{'' if spent.usd is None else unknown}"
        return f"Cost: {usd}, in {used} and {spent.hours:.1f} of {limits.hours:g} hours."


def report_of(tx: Transaction, name: str) -> GoalReport:
    status = read_status(tx, name)
    every = todos.in_order(tx, name)
    listed = sorted(every, key=lambda todo: todo.state not in todos.CLOSED)[-MAX_STEPS:]
    charges = _charges_by_todo(tx, name, every)
    steps = [
        _step(tx, todo, charges[todo.number])
        for todo in sorted(listed, key=lambda todo: todo.number)
    ]
    return GoalReport(
        goal=status.goals[0],
        attention=status.attention,
        steps=[step for step in steps if step.state != "dropped"],
        dropped=[step for step in steps if step.state == "dropped"],
        unlisted=len(every) - len(listed),
        decisions=list(_rulings(tx, name, every)),
    )


def _charges_by_todo(tx: Transaction, name: str, every: list[Todo]) -> dict[int | None, list[Row]]:
    """What the budget was charged for each todo, in its earlier jobs as well as its last."""
    last_jobs = {todo.job: todo.number for todo in reversed(every)}
    by_todo = defaultdict(list)
    for row in budgets.spent_by_job(tx, goals.find(tx, name).scope):
        number = last_jobs.get(row["job"]) or spec_of(jobs.get(tx, row["job"])).todo
        by_todo[number].append(row)
    return by_todo


def _step(tx: Transaction, todo: Todo, charges: list[Row]) -> Step:
    job = None
    if todo.job:
        accepted = accepted_record(tx, todo.job) if todo.state == "done" else None
        job = accepted or record_of(tx, jobs.get(tx, todo.job))
    turns = sum(row["turns"] for row in charges)
    is_priced = bool(turns) and turns == sum(row["priced"] for row in charges)
    own_loop = todo.evidence if todo.state == "done" else None  # `todo done --evidence`
    return Step(
        id=todo.id,
        text=todo.text,
        state=todo.state,
        outcome=STATES.get(todo.state) or (job.verdict if job else None) or "not judged",
        after=todos.dependency_ids(tx, todo),
        job=job,
        summary=agents_words(tx, job.id) if job else own_loop or "",
        evidence=todo.evidence,
        turns=turns,
        cost_usd=round(sum(row["usd"] for row in charges), 6) if is_priced else None,
    )


def _rulings(tx: Transaction, name: str, every: list[Todo]) -> Iterator[Ruling]:
    for entry in decisions.in_goal(tx, name, MAX_DECISIONS):
        gate = gates.find(tx, f"g{entry.gate}") if entry.gate else None
        own = [todo.id for todo in every if entry.job and todo.job == entry.job]
        yield Ruling(
            action=entry.action.replace("-", " "),
            by=entry.person,
            at=iso(entry.at),
            note=entry.note,
            steps=stored_gates.blocked_ids(tx, gate) if gate else own,
            job=entry.job,
            question=gate.question if gate and gate.kind != "review" else None,
        )
