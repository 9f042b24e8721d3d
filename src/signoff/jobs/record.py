"""A round's result as it is stored, and a job's record as users see it."""

import msgspec
from msgspec import Struct

from signoff.agents.report import Report
from signoff.code.citations import Finding
from signoff.config.batch import BatchJob
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason, Verdict
from signoff.relay.usage import Usage, total
from signoff.store import jobs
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
    asked_at: float | None = None  # when a person asked for it, if that was before its admission
    deadline: float | None = None  # when the agent's time is up
    max_usd: float | None = None  # what the round was allowed to spend

    @property
    def charge(self) -> float:
        """The dollars that count against a limit.

        A round that hit its limit, or whose cost is unknown, is charged all that it was allowed.
        """
        uncounted = self.usage.cost_usd is None and self.usage != Usage()
        is_spent = uncounted or any(reason.code == "over-budget" for reason in self.reasons)
        cost = self.usage.cost_usd or 0
        return max(cost, self.max_usd or 0) if is_spent else cost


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
    spec = spec_of(row)
    site = choose_site(spec)
    result = msgspec.structs.asdict(result_of(row))
    deadline = result.pop("deadline")
    rounds = [_round(each) for each in jobs.rounds(tx, row.id)]
    used = [each for each in rounds if each.usage != Usage()]
    counted = used[-1:] if spec.members else used  # each round of a batch adds up its members
    result["verdict"] = row.verdict
    result["usage"] = total(each.usage for each in counted)
    del result["base"], result["max_usd"], result["asked_at"]
    result["warnings"] = spec.warnings + result["warnings"]
    return Job(
        **result,
        id=row.id,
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
    return Round(
        number=row.number,
        kind=row.kind,
        message=row.message,
        verdict=result.verdict if row.finished_at else None,
        commit=result.commit,
        branch=result.branch,
        usage=result.usage,
        started_at=iso(row.started_at),
        finished_at=iso(row.finished_at),
    )
