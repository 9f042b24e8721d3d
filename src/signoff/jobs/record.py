"""A round's result as it is stored, and a job's record as users see it."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.agents.report import Report
from signoff.code.citations import Finding
from signoff.config.batch import BatchJob
from signoff.errors import SignoffError
from signoff.git.repo import short_name
from signoff.jobs.decisions import (
    Decision,
    PastDecision,
    history_of,
    needs_review,
    standing_decision,
)
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Handover, Spec
from signoff.jobs.spec import Part as Part
from signoff.proof.lines.status import FileLines
from signoff.proof.verdict import Checker, Criterion, Reason, Verdict
from signoff.relay.usage import ByModel, Usage, total, total_by_model
from signoff.store import decisions, jobs, merges
from signoff.store.db import Transaction
from signoff.words import iso


class AgentUse(Struct, frozen=True):
    """What one of a job's agents has used."""

    part: Part
    agent: str
    model: str | None = None
    usage: Usage = Usage()
    charge: float = 0  # the dollars that count against a limit
    models: ByModel = {}


class Member(Struct, frozen=True):
    """One job of a batch, or one attempt."""

    id: str
    task: str
    agent: str | None
    verdict: Verdict | None
    branch: str | None
    left_out: str | None = None  # why it is not in the result


class Times(Struct, frozen=True):
    """How a round's time was spent, in seconds."""

    queue: float  # from the request until the runner began
    preflight: float  # from then until the agent was first prompted
    run: float  # from then until the end


class Result(Struct, frozen=True):
    """What is stored of one round. A field may be added, with a default, but never renamed."""

    verdict: Verdict = "incomplete"
    reasons: list[Reason] = []
    notes: list[Reason] = []
    witnesses: list[str] = []
    snapshot: str | None = None
    changed_files: list[str] = []
    report: Report | None = None
    false_claim: bool = False
    commit: str | None = None
    branch: str | None = None
    tests_passed: int = 0
    summary: str | None = None
    question: str | None = None  # all that the author said, if it reported `blocked`
    findings: list[Finding] = []
    unsupported: list[Finding] = []
    context_saved: int | None = None
    subtasks: list[BatchJob] = []
    base: str | None = None  # of its commit
    landed: str | None = None  # the goal's tip, with this work in it
    times: Times | None = None
    criteria: list[Criterion] = []
    lines: list[FileLines] = []
    task_checked_by: list[Checker] = []
    uncommitted_tests: list[str] = []
    claims: dict[int, list[str]] = {}  # the tests that the author names for each criterion
    shown_tests: dict[str, str] = {}  # by id: the failed tests of the exam that the author may see
    # The rest, and the changed files, are saved and shown while the round runs.
    warnings: tuple[str, ...] = ()
    members: list[Member] = []
    usage: Usage = Usage()  # the author's, or that of all of a batch's members
    models: ByModel = {}  # the same, for each model that answered
    assessors: list[AgentUse] = []  # and each author that a fallback took over from in the round
    model: str | None = None
    reasoning: str | None = None
    last_tool: str | None = None
    worker: str | None = None
    asked_at: float | None = None  # when a person asked for it, if that was before its admission
    deadline: float | None = None  # when the agent's time is up
    max_usd: float | None = None  # what the author was allowed to spend in the round

    @property
    def charge(self) -> float:
        """The dollars that count against a limit."""
        return self.authors_charge + sum(each.charge for each in self.assessors)

    @property
    def total_usage(self) -> Usage:
        return total([self.usage, *(each.usage for each in self.assessors)])

    @property
    def authors_charge(self) -> float:
        """An author that hit its limit, or whose cost is unknown, is charged all that it had."""
        uncounted = self.usage.cost_usd is None and self.usage != Usage()
        is_spent = uncounted or any(reason.code == "over-budget" for reason in self.reasons)
        cost = self.usage.cost_usd or 0
        return max(cost, self.max_usd or 0) if is_spent else cost

    def authors_use(self, agent: str) -> AgentUse:
        return AgentUse("author", agent, self.model, self.usage, self.authors_charge, self.models)

    def after_author(self, agent: str) -> "Result":
        """The result so far, as a fallback takes over from this author."""
        uses = [*self.assessors, self.authors_use(agent)]
        blank = dict.fromkeys(("model", "reasoning", "last_tool", "max_usd"))
        return replace(self, assessors=uses, usage=Usage(), models={}, **blank)


class Round(Struct, frozen=True):
    number: int
    kind: str
    message: str | None
    verdict: Verdict | None
    reasons: list[Reason]
    false_claim: bool
    commit: str | None
    branch: str | None
    usage: Usage
    started_at: str | None
    finished_at: str | None


class Merge(Struct, frozen=True):
    """Where a job's work went."""

    into: str  # one of the user's branches
    commit: str  # the first of its commits that was seen to hold the work
    at: str | None


class Job(Struct, frozen=True, kw_only=True):
    """The fields from `verdict` to `branch` describe the latest round, once it has finished."""

    id: str
    mode: str
    state: str
    phase: str | None
    activity: str | None
    verdict: Verdict | None
    reasons: list[Reason]
    notes: list[Reason]
    witnesses: list[str]
    lines: list[FileLines]  # what is known of each changed statement
    criteria: list[Criterion]
    task_checked_by: list[Checker]  # empty if only the author's own tests speak for the task
    uncommitted_tests: list[str]  # of those named above, the exam's and the hidden ones
    snapshot: str | None
    changed_files: list[str]
    report: Report | None  # the agent's claim
    false_claim: bool  # it said that the tests pass, and they do not
    commit: str | None
    branch: str | None
    tests_passed: int
    summary: str | None  # the agent's words, too
    question: str | None  # what the agent asks, if it reported `blocked`
    findings: list[Finding]  # a scout's or a split's, with the cited lines
    unsupported: list[Finding]
    context_saved: int | None  # an estimate in tokens; below zero, a loss
    subtasks: list[BatchJob]
    members: list[Member]
    decision: Decision | None  # a person's, about this snapshot
    decisions: list[PastDecision]  # all that people have decided about the job, oldest first
    needs_review: bool  # its verdict is `review`, and nobody has dealt with it
    goal: str | None
    landed: str | None
    merged: Merge | None  # by `signoff merge`, or as a step of a goal that was merged in any way
    cleaned: bool  # its work and branch are gone
    usage: Usage  # of all rounds and all agents
    agents: list[AgentUse]  # the same, for each agent
    models: ByModel  # the same, for each model that answered, in subagents and side requests too
    model: str | None  # what was really applied
    reasoning: str | None
    last_tool: str | None
    seconds_left: int | None  # while the agent works
    base: str
    repo: str
    task: str
    agent: str | None  # the latest author
    handovers: tuple[Handover, ...]  # each time that a fallback took over, oldest first
    commands: tuple[str, ...]
    must: tuple[str, ...]
    sandbox: str
    warnings: tuple[str, ...]
    pid: int | None
    worker: str | None  # the machine, in a fleet
    times: Times | None
    rounds: list[Round]
    created_at: str | None
    finished_at: str | None


def encode(record: Spec | Result) -> str:
    return msgspec.json.encode(record).decode()


def spec_of(row: jobs.JobRow) -> Spec:
    return msgspec.json.decode(row.spec, type=Spec)


def result_of(row: jobs.JobRow | jobs.RoundRow) -> Result:
    return msgspec.json.decode(row.result or "{}", type=Result)


def row_after(tx: Transaction, row: jobs.JobRow, number: int) -> jobs.JobRow:
    """The job's row as if it had ended with this round."""
    ended = {each.number: each for each in jobs.rounds(tx, row.id) if each.finished_at}
    if number not in ended:
        raise SignoffError("unknown-round", f"Job {row.id} has not finished a round {number}.")
    last = ended[number]
    verdict = result_of(last).verdict
    return replace(
        row, round=number, verdict=verdict, result=last.result, finished_at=last.finished_at
    )


def record_of(tx: Transaction, row: jobs.JobRow) -> Job:
    spec = spec_of(row)
    site = choose_site(spec)
    latest = result_of(row)
    result = msgspec.structs.asdict(latest)
    deadline = result.pop("deadline")
    rows = jobs.rounds(tx, row.id)
    rounds = [_round(each, before) for each, before in zip(rows, [None, *rows], strict=False)]
    used = [each for each in rounds if each.usage != Usage()]
    counted = used[-1:] if spec.members else used  # each round of a batch adds up its members
    result["verdict"] = row.verdict
    result["usage"] = total(each.usage for each in counted)
    for private in ("base", "max_usd", "asked_at", "claims", "shown_tests", "assessors"):
        del result[private]
    result["criteria"] = result["criteria"] or [Criterion(text) for text in spec.accept]
    result["warnings"] = (*spec.warnings, *spec.handover_remarks, *result["warnings"])
    results = {each.number: result_of(each) for each in rows}
    agents = _agents(spec, results)
    if not spec.members:
        result["models"] = total_by_model(each.models for each in agents)
    snapshots = {number: each.snapshot for number, each in results.items()}
    history = history_of(decisions.of_job(tx, row.id), snapshots)
    is_in_review = row.verdict == "review"
    return Job(
        **result,
        decision=standing_decision(history, rows, latest.snapshot) if is_in_review else None,
        decisions=history,
        needs_review=needs_review(tx, row, spec, history),
        id=row.id,
        merged=_merge(merges.latest(tx, row.id)),
        cleaned=bool(row.cleaned),
        mode=row.mode,
        state=row.state,
        phase=row.phase,
        activity=site.activity(tx, row, spec),
        base=spec.base,
        repo=site.repo_name(spec),
        goal=spec.goal,
        task=spec.task,
        agent=spec.agent,
        agents=agents,
        handovers=spec.handovers,
        commands=spec.commands,
        must=must_of(spec, latest),
        sandbox=spec.sandbox,
        pid=row.pid,
        seconds_left=max(0, round(deadline - tx.now)) if deadline and row.pid else None,
        rounds=rounds,
        created_at=iso(row.created_at),
        finished_at=iso(row.finished_at),
    )


def accepted_record(tx: Transaction, job: str) -> Job | None:
    """The job's record as of its last round that made a commit, or None if no round did."""
    for each in reversed(jobs.rounds(tx, job)):
        result = result_of(each)
        if result.branch or result.landed:
            row = jobs.get(tx, job)
            return record_of(tx, replace(row, result=each.result, verdict=result.verdict))
    return None


def agents_words(tx: Transaction, job: str) -> str:
    """What the job's author said of its work in all rounds, since a repair tells only a part."""
    results = map(result_of, jobs.rounds(tx, job))
    said = (each.summary or (each.report.note if each.report else None) for each in results)
    return "\n".join(dict.fromkeys(filter(None, said)))


def must_of(spec: Spec, result: Result) -> tuple[str, ...]:
    """The job's `--must` commands. A union has those of each member that is not left out."""
    if not spec.union:
        return spec.must
    left_out = {member.id for member in result.members if member.left_out}
    specs = [each for job, each in spec.members.items() if job not in left_out]
    return tuple(dict.fromkeys(command for each in specs for command in each.must))


def _agents(spec: Spec, results: dict[int, Result]) -> list[AgentUse]:
    """Each of the job's own agents, with what it has used in all rounds. The author is first."""
    parts: dict[tuple[Part, str], list[AgentUse]] = (
        {("author", spec.agent): []} if spec.agent else {}
    )
    for number, result in results.items():
        author = spec.author_of(number)
        for use in [*result.assessors, *([result.authors_use(author)] if author else [])]:
            parts.setdefault((use.part, use.agent), []).append(use)
    return [
        replace(
            uses[-1],
            model=next((use.model for use in reversed(uses) if use.model), None),
            usage=total(use.usage for use in uses),
            charge=round(sum(use.charge for use in uses), 8),
            models=total_by_model(use.models for use in uses),
        )
        for uses in parts.values()
        if uses
    ]


def _merge(attempt: merges.Attempt | None) -> Merge | None:
    if not (attempt and attempt.merged_as):
        return None
    return Merge(short_name(attempt.branch), attempt.merged_as, iso(attempt.at))


def _round(row: jobs.RoundRow, before: jobs.RoundRow | None) -> Round:
    result = result_of(row)
    # A repair that changes nothing ends with the result before it, whose claim is not its own.
    is_copy = row.kind == "repair" and before and result_of(before).snapshot == result.snapshot
    return Round(
        number=row.number,
        kind=row.kind,
        message=row.message,
        verdict=result.verdict if row.finished_at else None,
        reasons=result.reasons,
        false_claim=result.false_claim and not is_copy,
        commit=result.commit,
        branch=result.branch,
        usage=result.total_usage,
        started_at=iso(row.started_at),
        finished_at=iso(row.finished_at),
    )
