"""The snapshots, commits and logs of a fleet's jobs, which any machine can read from here."""

import base64

from msgspec import Struct

from signoff.store import jobs
from signoff.store.db import Transaction


class Pack(Struct, frozen=True):
    object_id: str
    data: bytes


class LogPiece(Struct, frozen=True):
    start: int  # its offset in the log, in bytes
    text: str


def pack_ids(tx: Transaction, job: str) -> dict[str, str]:
    """The git object that each of the job's packs is for, by the pack's name."""
    rows = tx.rows("SELECT name, object FROM packs WHERE job = :job", job=job)
    return {row["name"]: row["object"] for row in rows}


def find_pack(tx: Transaction, job: str, name: str) -> Pack | None:
    row = tx.row("SELECT * FROM packs WHERE job = :job AND name = :name", job=job, name=name)
    return Pack(row["object"], base64.b64decode(row["data"])) if row else None


def save_pack(tx: Transaction, lease: jobs.Lease, name: str, pack: Pack) -> None:
    """Add or replace a pack. Nothing is written under a stale lease."""
    if jobs.is_held(tx, lease):
        text = base64.b64encode(pack.data).decode()
        tx.change("DELETE FROM packs WHERE job = :job AND name = :name", job=lease.job, name=name)
        tx.insert("packs", job=lease.job, name=name, object=pack.object_id, data=text)


def delete_packs(tx: Transaction, job: str) -> None:
    tx.change("DELETE FROM packs WHERE job = :job", job=job)


def save_log(tx: Transaction, lease: jobs.Lease, piece: LogPiece) -> None:
    """Add or replace a piece of the log. Nothing is written under a stale lease."""
    if jobs.is_held(tx, lease):
        key = {"job": lease.job, "start": piece.start}
        tx.change("DELETE FROM logs WHERE job = :job AND start = :start", **key)
        tx.insert("logs", **key, text=piece.text)


def delete_log(tx: Transaction, job: str) -> None:
    tx.change("DELETE FROM logs WHERE job = :job", job=job)


def delete_logs_before(tx: Transaction, ended: float) -> None:
    """Delete the log of each job that had ended by that time, and has not been resumed."""
    sql = """
        DELETE FROM logs WHERE EXISTS (
            SELECT 1 FROM jobs JOIN rounds ON rounds.job = jobs.id AND rounds.number = jobs.round
            WHERE jobs.id = logs.job AND state = 'finished' AND finished_at < :ended
        )
    """
    tx.change(sql, ended=ended)


def log_from(tx: Transaction, job: str, start: int) -> list[LogPiece]:
    """The pieces that begin at or after the byte `start`, in order."""
    sql = "SELECT start, text FROM logs WHERE job = :job AND start >= :start ORDER BY start"
    return [LogPiece(**row) for row in tx.rows(sql, job=job, start=start)]
