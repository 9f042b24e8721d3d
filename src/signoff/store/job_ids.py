"""Jobs' ids alone, for callers that need none of their specs or results."""

from signoff.store.db import Transaction


def newest(tx: Transaction, most: int) -> list[str]:
    """The ids of the newest jobs, of every repository."""
    rows = tx.rows("SELECT id FROM jobs ORDER BY created_at DESC LIMIT :most", most=most)
    return [row["id"] for row in rows]
