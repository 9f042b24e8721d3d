"""The default database: one file in Signoff's own folder."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from signoff.errors import Unavailable, disk_full
from signoff.files import is_full, locked
from signoff.store.db import Row

BUSY_SECONDS = 60


class SQLite:
    is_shared = False

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        if not path.exists():
            path.touch(0o600)  # tasks are private, even in a folder that is not
        with self._explained():
            self._connection = sqlite3.connect(
                path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA fullfsync = ON")  # a Mac's fsync stops at the cache
            # A long queue dirties many index pages again and again, so copy them back less often.
            self._connection.execute("PRAGMA wal_autocheckpoint = 8000")

    @contextmanager
    def transaction(self, write: bool) -> Iterator[float]:
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield time.time()

    def execute(self, sql: str, values: Mapping[str, object]) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        self._connection.executemany(sql, rows)

    def upgrade(self, scripts: Sequence[Path]) -> int:
        with self._explained():
            if self._version() < len(scripts):
                with locked(self.path.with_suffix(".lock")), self._connection:
                    self._connection.execute("PRAGMA journal_mode = WAL")
                    for number in range(self._version() + 1, len(scripts) + 1):
                        sql = scripts[number - 1].read_text()
                        self._connection.executescript(
                            f"BEGIN IMMEDIATE; {sql}\n; PRAGMA user_version = {number}; COMMIT;"
                        )
            return self._version()

    def rewrite(self) -> None:
        with self._explained():
            self._connection.execute("VACUUM")
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()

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
