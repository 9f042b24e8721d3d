"""A round's result as it is stored, and a job's record as users see it."""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from signoff.agents.report import Report
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason, Verdict
from signoff.store import jobs
from signoff.store.db import Transaction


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
    warnings: tuple[str, ...] = ()  # these are saved, and shown, while the round runs


class Round(Struct, frozen=True):
    number: int
    kind: str
    message: str | None
    verdict: Verdict | None
    commit: str | None
    branch: str | None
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
    base: str
    repo: str
    task: str
    agent: str | None
    commands: tuple[str, ...]
    sandbox: str
    warnings: tuple[str, ...]
    pid: int | None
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
    spec, finished = spec_of(row), row.state == "finished"
    result = msgspec.structs.asdict(result_of(row) if finished else Result())
    result["verdict"] = row.verdict
    result["warnings"] = spec.warnings + result_of(row).warnings
    return Job(
        **result,
        id=row.id,
        mode=row.mode,
        state=row.state,
        phase=row.phase,
        activity=row.activity,
        base=spec.base,
        repo=spec.root,
        task=spec.task,
        agent=spec.agent,
        commands=spec.commands,
        sandbox=spec.sandbox,
        pid=row.pid,
        rounds=[_round(each) for each in jobs.rounds(tx, row.id)],
        created_at=_iso(row.created_at),
        finished_at=_iso(row.finished_at),
    )


def _round(row: jobs.RoundRow) -> Round:
    result = result_of(row)
    verdict = result.verdict if row.finished_at else None
    times = _iso(row.started_at), _iso(row.finished_at)
    return Round(row.number, row.kind, row.message, verdict, result.commit, result.branch, *times)


def _iso(time: float | None) -> str | None:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if time else None
