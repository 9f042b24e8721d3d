"""Workers, and where each of a fleet's jobs is placed."""

import json
from collections.abc import Collection
from urllib.parse import quote

from msgspec import Struct

from signoff.store.db import Transaction
from signoff.store.jobs import JobRow, Lease
from signoff.words import DAY, iso

SILENT_SECONDS = 20  # a worker that has not been heard for this long is not live
FORGOTTEN_SECONDS = DAY
RESUBMITTERS = 3
LIVE = f"SELECT name FROM workers WHERE seen_at >= :now - {SILENT_SECONDS}"


class Placement(Struct, frozen=True):
    job: str
    round: int  # the one that was admitted; its repairs and takeovers keep this number
    queue: str
    fence: float  # when Temporal began the attempt that has the job
    worker: str | None


class Worker(Struct, frozen=True):
    name: str
    state: str  # working, draining or silent
    agents: list[str]
    origins: list[str]
    max_jobs: int
    jobs: list[str]
    seen_at: str | None


def queue_name(
    tx: Transaction, origin: str, agent: str | None, lane: str | None, others: Collection[str] = ()
) -> str:
    """Temporal's task queue for such a job.

    It names the origin, the author and any other agents, so that a worker polls only for
    jobs that it can run. It names the store too, so that two teams can share one Temporal.
    """
    team = tx.rows("SELECT id FROM owner")[0]["id"]
    name = f"signoff/{team}/{origin}/{agent or '-'}"
    if others:
        name += "/with/" + ",".join(quote(other, safe="") for other in sorted(others))
    return f"{name}/reply" if lane == "reply" else name


def queues_in_use(tx: Transaction) -> dict[str, str]:
    """Each queue that has unfinished jobs, with the id of one of them."""
    sql = "SELECT queue, MIN(job) AS job FROM jobs JOIN placements ON job = id"
    rows = tx.rows(f"{sql} WHERE state <> 'finished' GROUP BY queue")
    return {row["queue"]: row["job"] for row in rows}


def place(tx: Transaction, lease: Lease, queue: str) -> None:
    tx.change(
        "INSERT INTO placements VALUES (:job, :round, :queue, 0, NULL) "
        "ON CONFLICT (job) DO UPDATE SET round = :round, queue = :queue, fence = 0",
        job=lease.job,
        round=lease.round,
        queue=queue,
    )


def assign(tx: Transaction, job: str, worker: str, fence: float) -> None:
    """Give the job to the attempt that began at `fence`, on this worker."""
    tx.update("placements", {"job": job}, {"fence": fence, "worker": worker})


def placement(tx: Transaction, job: str) -> Placement:
    return Placement(**tx.rows("SELECT * FROM placements WHERE job = :job", job=job)[0])


def to_resubmit(tx: Transaction, worker: str) -> list[Placement]:
    """The unfinished rounds that this worker should make sure that Temporal knows of.

    Only the first few live workers get any, so that the cost does not grow with the fleet.
    """
    sql = "SELECT placements.* FROM jobs JOIN placements ON job = id WHERE state <> 'finished'"
    sql += f" AND :worker IN ({LIVE} ORDER BY name LIMIT {RESUBMITTERS}) ORDER BY created_at"
    return [Placement(**row) for row in tx.rows(sql, worker=worker)]


def announce(
    tx: Transaction, name: str, offers: dict[str, list[str]], max_jobs: int, draining: bool
) -> None:
    leave(tx, name)
    state = {"max_jobs": max_jobs, "is_draining": int(draining), "seen_at": tx.now}
    tx.insert("workers", name=name, offers=json.dumps(offers), **state)


def leave(tx: Transaction, name: str) -> None:
    tx.change(
        f"DELETE FROM workers WHERE name = :name OR seen_at < :now - {FORGOTTEN_SECONDS}", name=name
    )


def workers(tx: Transaction) -> list[Worker]:
    holds = tx.rows("SELECT * FROM holds ORDER BY job")
    found = []
    for row in tx.rows("SELECT * FROM workers ORDER BY name"):
        state = "draining" if row["is_draining"] else "working"
        found.append(
            Worker(
                row["name"],
                "silent" if row["seen_at"] < tx.now - SILENT_SECONDS else state,
                **json.loads(row["offers"]),
                max_jobs=row["max_jobs"],
                jobs=[each["job"] for each in holds if each["scope"].endswith(f":{row['name']}")],
                seen_at=iso(row["seen_at"]),
            )
        )
    return found


def silent_landers(tx: Transaction, asker: str) -> list[str]:
    """Jobs that have a goal's turn to land, and whose worker has gone silent.

    The list is empty unless `asker` is a live worker itself.
    """
    sql = "SELECT job FROM holds JOIN placements USING (job) WHERE scope LIKE 'landing:%'"
    sql += f" AND worker NOT IN ({LIVE}) AND :asker IN ({LIVE})"
    return [row["job"] for row in tx.rows(sql, asker=asker)]


def silent_exam_writers(tx: Transaction) -> list[str]:
    """Jobs that have the turn to write an exam, and whose worker has gone silent."""
    sql = "SELECT DISTINCT job FROM holds JOIN placements USING (job) WHERE scope LIKE 'exam:%'"
    return [row["job"] for row in tx.rows(f"{sql} AND worker NOT IN ({LIVE})")]


def activity(tx: Transaction, job: JobRow, origin: str, agents: list[str]) -> str | None:
    """What an unfinished job is doing, or what it waits for."""
    live = tx.rows(f"SELECT * FROM workers WHERE name IN ({LIVE})")
    if job.state == "running" and placement(tx, job.id).worker in [row["name"] for row in live]:
        return job.activity
    offers = (json.loads(row["offers"]) for row in live if not row["is_draining"])
    offered = [set(each["agents"]) for each in offers if origin in each["origins"]]
    if any(each.issuperset(agents) for each in offered):
        return (job.state == "queued" and job.activity) or "Waiting for a worker with room"
    missing = [agent for agent in agents if not any(agent in each for each in offered)]
    if agents and not missing:
        return f"Waiting: no worker offers {' and '.join(agents)} together for {origin}"
    return f"Waiting: no worker offers {' or '.join(missing) or 'to work'} for {origin}"
