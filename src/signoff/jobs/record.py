"""A round's result as it is stored, and a job's record as users see it."""

import msgspec
from msgspec import Struct

from signoff.agents.report import Report
from signoff.code.citations import Finding
from signoff.config.batch import BatchJob
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason, Verdict
from signoff.relay.usage import Usage, total
from signoff.store import fleet, jobs
from signoff.store.db import Transaction
from signoff.words import iso


class Member(Struct, frozen=True):
    """One job of a batch, or one attempt."""

    id: str
    task: str
    agent: str | None
    verdict: Verdict | None
    branch: str | None
    left_out: str | None = None  # why it is not in the result


class Times(Struct, frozen=True):
    """Seconds: from the request to the runner, from there to the agent, and from there on."""

    queue: float
    preflight: float
    run: float


class Result(Struct, frozen=True):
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
    findings: list[Finding] = []
    unsupported: list[Finding] = []
    context_saved: int | None = None
    subtasks: list[BatchJob] = []
    base: str | None = None  # of its commit
    landed: str | None = None  # the goal's tip, with this work in it
    times: Times | None = None
    # The rest, and the changed files, are saved and shown while the round runs.
    warnings: tuple[str, ...] = ()
    members: list[Member] = []
    usage: Usage = Usage()
    model: str | None = None
    reasoning: str | None = None
    last_tool: str | None = None
    worker: str | None = None
    asked_at: float | None = None  # if that was before its admission
    deadline: float | None = None  # the agent's
    max_usd: float | None = None  # what the round was allowed

    @property
    def charge(self) -> float:
        """Its dollars, for a limit. One that was cut off, or was not counted, has spent it all."""
        uncounted = self.usage.cost_usd is None and self.usage != Usage()
        is_spent = uncounted or any(reason.code == "over-budget" for reason in self.reasons)
        return max(self.usage.cost_usd or 0, (self.max_usd or 0) * is_spent)


class Round(Struct, frozen=True):
    number: int
    kind: str
    message: str | None
    verdict: Verdict | None
    commit: str | None
    branch: str | None
    usage: Usage
    started_at: str | None
    finished_at: str | None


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
    snapshot: str | None
    changed_files: list[str]
    report: Report | None  # the agent's claim
    false_claim: bool  # it said that the tests pass, and they do not
    commit: str | None
    branch: str | None
    tests_passed: int
    summary: str | None  # the agent's words, too
    findings: list[Finding]  # a scout's or a split's, with the cited lines
    unsupported: list[Finding]
    context_saved: int | None  # an estimate in tokens; below zero, a loss
    subtasks: list[BatchJob]
    members: list[Member]
    goal: str | None
    landed: str | None
    cleaned: bool  # its work and branch are gone
    usage: Usage  # of all rounds
    model: str | None  # what was really applied
    reasoning: str | None
    last_tool: str | None
    seconds_left: int | None  # while the agent works
    base: str
    repo: str
    task: str
    agent: str | None
    commands: tuple[str, ...]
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


def record_of(tx: Transaction, row: jobs.JobRow) -> Job:
    spec, result = spec_of(row), msgspec.structs.asdict(result_of(row))
    rounds, deadline = list(map(_round, jobs.rounds(tx, row.id))), result.pop("deadline")
    used = [each for each in rounds if each.usage != Usage()]
    counted = used[-1:] if spec.members else used  # each round of a batch adds up its members
    result["verdict"], result["usage"] = row.verdict, total(each.usage for each in counted)
    del result["base"], result["max_usd"], result["asked_at"]
    result["warnings"] = spec.warnings + result["warnings"]
    activity = row.activity
    if spec.origin and row.state != "finished":
        activity = fleet.activity(tx, row, spec.origin, spec.agent)
    return Job(
        **result,
        id=row.id,
        cleaned=bool(row.cleaned),
        mode=row.mode,
        state=row.state,
        phase=row.phase,
        activity=activity,
        base=spec.base,
        repo=spec.origin or spec.root,
        goal=spec.goal,
        task=spec.task,
        agent=spec.agent,
        commands=spec.commands,
        sandbox=spec.sandbox,
        pid=row.pid,
        seconds_left=max(0, round(deadline - tx.now)) if deadline and row.pid else None,
        rounds=rounds,
        created_at=iso(row.created_at),
        finished_at=iso(row.finished_at),
    )


def _round(row: jobs.RoundRow) -> Round:
    result = result_of(row)
    verdict = result.verdict if row.finished_at else None
    times = iso(row.started_at), iso(row.finished_at)
    return Round(
        row.number,
        row.kind,
        row.message,
        verdict,
        result.commit,
        result.branch,
        result.usage,
        *times,
    )
