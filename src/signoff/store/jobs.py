"""Jobs and their rounds. Specs and results are JSON that the store does not read."""

from msgspec import Struct

from signoff.store import summaries
from signoff.store.db import Row, Transaction

CURRENT = """
    SELECT jobs.*, rounds.result, rounds.finished_at
    FROM jobs JOIN rounds ON rounds.job = jobs.id AND rounds.number = jobs.round
"""
AGENTLESS = ("land", "take-in")  # the kinds of round that run no agent, and so take no limits
HELD = "id = :job AND round = :round AND state <> 'finished'"


class Lease(Struct, frozen=True):
    """The right to write to a job. It lapses when the job ends, or begins another round."""

    job: str
    round: int


class JobRow(Struct, frozen=True):
    id: str
    repo: str
    mode: str
    spec: str
    state: str
    round: int
    phase: str | None
    activity: str | None
    pid: int | None
    verdict: str | None
    created_at: float
    cleaned: int
    result: str | None
    finished_at: float | None

    @property
    def lease(self) -> Lease:
        return Lease(self.id, self.round)


class RoundRow(Struct, frozen=True):
    job: str
    number: int
    kind: str
    message: str | None
    result: str | None
    started_at: float
    finished_at: float | None


def add(tx: Transaction, job: str, repo: str, mode: str, spec: str, kind: str = "first") -> Lease:
    tx.change(
        "INSERT INTO jobs (id, repo, mode, spec, state, round, created_at) "
        "VALUES (:job, :repo, :mode, :spec, 'queued', 1, :now)",
        job=job,
        repo=repo,
        mode=mode,
        spec=spec,
    )
    return _add_round(tx, Lease(job, 1), kind, None)


def reopen(tx: Transaction, ended: Lease, kind: str, message: str | None) -> Lease | None:
    """Start the round after a finished one, unless someone else already has."""
    changed = tx.change(
        "UPDATE jobs SET state = 'queued', verdict = NULL, round = round + 1 "
        "WHERE id = :job AND round = :round AND state = 'finished'",
        job=ended.job,
        round=ended.round,
    )
    if not changed:
        return None
    summaries.dismiss(tx, ended.job)
    return _add_round(tx, Lease(ended.job, ended.round + 1), kind, message)


def is_held(tx: Transaction, lease: Lease) -> bool:
    return bool(tx.rows(f"SELECT 1 FROM jobs WHERE {HELD}", job=lease.job, round=lease.round))


def advance(tx: Transaction, lease: Lease, result: str, kind: str) -> Lease | None:
    """End a round and begin the next. The job stays running, and keeps its slots."""
    if not _end_round(tx, lease, result):
        return None
    _update(tx, lease, round=lease.round + 1)
    return _add_round(tx, Lease(lease.job, lease.round + 1), kind, None)


def set_spec(tx: Transaction, lease: Lease, spec: str) -> bool:
    return _update(tx, lease, spec=spec)


def start(tx: Transaction, lease: Lease, pid: int) -> bool:
    return _update(tx, lease, state="running", pid=pid)


def set_phase(tx: Transaction, lease: Lease, phase: str, activity: str) -> bool:
    return _update(tx, lease, phase=phase, activity=activity)


def set_queued_activity(tx: Transaction, job: str, activity: str | None) -> None:
    """Say what a job is waiting for, unless it has started."""
    tx.update("jobs", {"id": job, "state": "queued"}, {"activity": activity})


def save_result(tx: Transaction, lease: Lease, result: str) -> bool:
    sql = "UPDATE rounds SET result = :result WHERE job = :job AND number = :round"
    held = f"{sql} AND EXISTS (SELECT 1 FROM jobs WHERE {HELD})"
    return bool(tx.change(held, result=result, job=lease.job, round=lease.round))


def save_evidence(tx: Transaction, lease: Lease, snapshot: str, details: str) -> None:
    sql = "INSERT INTO evidence VALUES (:job, :snapshot, :details) ON CONFLICT (job, snapshot)"
    if is_held(tx, lease):
        values = {"job": lease.job, "snapshot": snapshot, "details": details}
        tx.change(f"{sql} DO UPDATE SET details = :details", **values)


def evidence(tx: Transaction, job: str, snapshot: str) -> str | None:
    sql = "SELECT details FROM evidence WHERE job = :job AND snapshot = :snapshot"
    return (tx.row(sql, job=job, snapshot=snapshot) or {}).get("details")


def finish(tx: Transaction, lease: Lease, verdict: str, result: str) -> bool:
    if not _end_round(tx, lease, result):
        return False
    release_holds(tx, lease.job)
    cleared = dict.fromkeys(("pid", "phase", "activity"))
    return _update(tx, lease, state="finished", verdict=verdict, **cleared)


def holders(tx: Transaction, scope: str) -> list[str]:
    return [row["job"] for row in tx.rows("SELECT job FROM holds WHERE scope = :s", s=scope)]


def hold(tx: Transaction, scope: str, job: str) -> None:
    tx.change("INSERT INTO holds (scope, job) VALUES (:scope, :job)", scope=scope, job=job)


def release(tx: Transaction, scope: str, job: str) -> None:
    tx.change("DELETE FROM holds WHERE scope = :scope AND job = :job", scope=scope, job=job)


def release_holds(tx: Transaction, job: str, prefix: str = "") -> None:
    """Give up the job's holds: all of them, or those whose scope starts with `prefix`."""
    sql = "DELETE FROM holds WHERE job = :job AND scope LIKE :pattern"
    tx.change(sql, job=job, pattern=f"{prefix}%")


def find(tx: Transaction, job: str | None) -> JobRow | None:
    """None if there is no such job yet: an id may be chosen before its job is admitted."""
    row = tx.row(f"{CURRENT} WHERE id = :job", job=job or "")
    return JobRow(**row) if row else None


def get(tx: Transaction, job: str) -> JobRow:
    return JobRow(**tx.rows(f"{CURRENT} WHERE id = :job", job=job)[0])


def starting_with(tx: Transaction, prefix: str) -> list[JobRow]:
    """At most two, which is enough to tell whether the prefix names one job."""
    sql = f"{CURRENT} WHERE id >= :low AND id < :high LIMIT 2"
    return _jobs(tx.rows(sql, low=prefix, high=f"{prefix}~"))


def unfinished(tx: Transaction) -> list[JobRow]:
    return _jobs(tx.rows(f"{CURRENT} WHERE state <> 'finished'"))


def uncleaned(tx: Transaction) -> list[JobRow]:
    return _jobs(tx.rows(f"{CURRENT} WHERE state = 'finished' AND cleaned = 0"))


def of_repo(tx: Transaction, repo: str) -> list[JobRow]:
    return _jobs(tx.rows(f"{CURRENT} WHERE repo = :repo", repo=repo))


def relocate(tx: Transaction, job: str, repo: str, spec: str) -> None:
    """Record that the job's repository has moved. No runner may be at work on the job."""
    tx.update("jobs", {"id": job}, {"repo": repo, "spec": spec})


def mark_cleaned(tx: Transaction, job: str) -> None:
    tx.change("UPDATE jobs SET cleaned = 1 WHERE id = :job", job=job)
    summaries.dismiss(tx, job)


def newest(tx: Transaction, repo: str, *, checks: bool, limit: int) -> list[JobRow]:
    modes = "" if checks else "AND mode <> 'check'"
    sql = f"{CURRENT} WHERE repo = :repo {modes} ORDER BY created_at DESC LIMIT :limit"
    return _jobs(tx.rows(sql, repo=repo, limit=limit))


def rounds(tx: Transaction, job: str) -> list[RoundRow]:
    sql = "SELECT * FROM rounds WHERE job = :job ORDER BY number"
    return [RoundRow(**row) for row in tx.rows(sql, job=job)]


def _jobs(rows: list[Row]) -> list[JobRow]:
    return [JobRow(**row) for row in rows]


def _update(tx: Transaction, lease: Lease, **columns: object) -> bool:
    """Set columns of the job's row. Return False, and set none, if the lease has lapsed."""
    changes = ", ".join(f"{name} = :new_{name}" for name in columns)
    values = {f"new_{name}": value for name, value in columns.items()}
    sql = f"UPDATE jobs SET {changes} WHERE {HELD}"
    return bool(tx.change(sql, job=lease.job, round=lease.round, **values))


def _end_round(tx: Transaction, lease: Lease, result: str) -> bool:
    sql = "UPDATE rounds SET finished_at = :now WHERE job = :job AND number = :round"
    saved = save_result(tx, lease, result)
    return saved and bool(tx.change(sql, job=lease.job, round=lease.round))


def _add_round(tx: Transaction, lease: Lease, kind: str, message: str | None) -> Lease:
    tx.change(
        "INSERT INTO rounds (job, number, kind, message, started_at) "
        "VALUES (:job, :number, :kind, :message, :now)",
        job=lease.job,
        number=lease.round,
        kind=kind,
        message=message,
    )
    return lease
