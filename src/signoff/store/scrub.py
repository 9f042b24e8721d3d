"""Taking a secret out of the whole store. Like a move, this treats every table alike."""

import json

from signoff.store.db import Transaction
from signoff.store.owner import tables

KEYS = ("id", "key", "name", "term", "scope")  # columns that must stay unique


def replace_everywhere(tx: Transaction, secret: str, stand_in: str) -> None:
    """Replace the secret in every text, also where that is JSON."""
    forms = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    for table in tables():
        for column in (tx.row(f"SELECT * FROM {table} LIMIT 1") or {}).keys() - set(KEYS):
            text = f"CAST({column} AS TEXT)"
            sql = f"SELECT DISTINCT {column} AS text FROM {table} WHERE "
            sql += f"REPLACE({text}, :form, '') <> {text}"
            for form in forms:
                for row in tx.rows(sql, form=form):
                    old = row["text"]
                    if isinstance(old, str):
                        tx.update(table, {column: old}, {column: old.replace(form, stand_in)})
