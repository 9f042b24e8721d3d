"""The SQLite store: transactions, the time, and numbered migrations."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from signoff.errors import SignoffError, Unavailable, disk_full
from signoff.files import is_full, locked

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_SECONDS = 60


class Transaction:
    """Store functions take one, so that a caller can make several changes as one."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.now = time.time()

    def rows(self, sql: str, **values: object) -> list[dict[str, Any]]:
        return [dict(row) for row in self._connection.execute(sql, values)]

    def change(self, sql: str, **values: object) -> int:
        """The number of rows that it changed."""
        return self._connection.execute(sql, values).rowcount


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "signoff.db"
        if not self.path.exists():
            self.path.touch(0o600)  # tasks are private, even in a folder that is not
        with self._explained():
            self._connection = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._migrate()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Transaction]:
        """Writers take turns from their first read, so a limit that one checks still holds."""
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Transaction(self._connection)

    def _migrate(self) -> None:
        scripts = sorted(MIGRATIONS.glob("*.sql"))
        if self._version() > len(scripts):
            message = f"{self.path} was written by a newer Signoff. Upgrade this one."
            raise SignoffError("store-too-new", message)
        if self._version() == len(scripts):
            return
        with locked(self.path.with_suffix(".lock")), self._connection:  # a failure rolls back
            self._connection.execute("PRAGMA journal_mode = WAL")
            for number in range(self._version() + 1, len(scripts) + 1):
                sql = scripts[number - 1].read_text()
                self._connection.executescript(
                    f"BEGIN IMMEDIATE; {sql}\n; PRAGMA user_version = {number}; COMMIT;"
                )

    def _version(self) -> int:
        return int(self._connection.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            if is_full(self.path.parent):
                raise disk_full(self.path.parent) from None
            raise Unavailable(
                "store-unavailable",
                f"Cannot use {self.path}: {error}. Check its permissions and try again. If it is "
                "damaged, restore a backup or move it away to start afresh.",
            ) from error
