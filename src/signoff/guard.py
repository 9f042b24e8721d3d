"""A quick `signoff should-run`, which answers before the CLI has loaded.

It handles only the usual case: a known goal in an up-to-date SQLite store.
"""

import json
import os
import sqlite3
import time

from signoff.errors import SignoffError
from signoff.goals.decision import fitted, read_decision
from signoff.places import home_folders
from signoff.store.fence import SQLITE, SQLITE_FILE, read_fence

MIGRATIONS = os.path.join(os.path.dirname(__file__), "store", "migrations")


def should_run(arguments: list[str]) -> int | None:
    """Print the decision and return the exit code, or return None to leave it all to the CLI."""
    names = [each for each in arguments if each != "--json"]
    if len(names) != 1 or os.environ.get("SIGNOFF_STORE", SQLITE) != SQLITE:
        return None
    try:
        decision = _decision(home_folders()[1], names[0])
        if decision is None:
            return None
        os.write(1, f"{json.dumps(fitted(decision))}\n".encode())
    except (SignoffError, OSError, sqlite3.Error, UnicodeError):
        return None
    return 0 if decision["run"] else 1


def _decision(state: str, name: str) -> "dict[str, object] | None":
    fence = read_fence(state)
    path = os.path.join(state, SQLITE_FILE)
    if not fence or fence.store != SQLITE or fence.moving_to or not os.path.exists(path):
        return None
    connection = sqlite3.connect(path, timeout=60, isolation_level=None)
    connection.row_factory = sqlite3.Row

    def rows(sql: str, **values: object) -> "list[dict[str, object]]":
        return [dict(row) for row in connection.execute(sql, values)]

    try:
        rows("BEGIN")
        is_current = rows("PRAGMA user_version") == [{"user_version": len(os.listdir(MIGRATIONS))}]
        if is_current and rows("SELECT 1 FROM owner WHERE state = 'live'"):
            return read_decision(rows, name, time.time())
        return None
    finally:
        connection.close()
