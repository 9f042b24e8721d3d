"""The latest events, kept for `serve` to log whichever process they happened in.

News cannot serve for that: whoever sends it first removes it, and some jobs send none.
"""

from signoff.store.db import Row, Transaction

KEPT = 1000


def add(tx: Transaction, text: str) -> None:
    """Its first line says what happened. Give users' words uncut, as for news."""
    number = tx.next_number("journal")
    tx.insert("journal", number=number, text=text)
    tx.change("DELETE FROM journal WHERE number <= :oldest", oldest=number - KEPT)


def newest_number(tx: Transaction) -> int:
    return tx.rows("SELECT MAX(number) AS number FROM journal")[0]["number"] or 0


def after(tx: Transaction, number: int) -> list[Row]:
    """The `number` and `text` of each later event, oldest first."""
    return tx.rows("SELECT * FROM journal WHERE number > :seen ORDER BY number", seen=number)
