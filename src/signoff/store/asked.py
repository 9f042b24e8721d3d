"""Exams, and the user's frozen files. Both are JSON that the store does not read."""

import hashlib

from signoff.store.db import Transaction


def add_file_set(tx: Transaction, data: str) -> str:
    """Store a set of files once, however many jobs use it, and return its id."""
    set_id = hashlib.sha256(data.encode()).hexdigest()
    sql = "INSERT INTO file_sets VALUES (:id, :data) ON CONFLICT (id) DO NOTHING"
    tx.change(sql, id=set_id, data=data)
    return set_id


def file_set(tx: Transaction, set_id: str) -> str:
    return str(tx.rows("SELECT data FROM file_sets WHERE id = :id", id=set_id)[0]["data"])


def save_exam(tx: Transaction, exam_id: str, data: str) -> None:
    sql = "INSERT INTO exams VALUES (:id, :data) ON CONFLICT (id) DO UPDATE SET data = :data"
    tx.change(sql, id=exam_id, data=data)


def exam_ids(tx: Transaction, prefix: str) -> list[str]:
    sql = "SELECT id FROM exams WHERE id >= :low AND id < :high"
    return [row["id"] for row in tx.rows(sql, low=prefix, high=f"{prefix}~")]


def find_exam(tx: Transaction, exam_id: str) -> str | None:
    return (tx.row("SELECT data FROM exams WHERE id = :id", id=exam_id) or {}).get("data")
