"""The database that several machines can share."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from signoff.errors import SignoffError, Unavailable
from signoff.store.db import Row
from signoff.words import flat

# A server that has vanished is noticed within half a minute.
DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
CLOCK = "SELECT extract(epoch FROM clock_timestamp())::float8 AS now"
READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {CLOCK}"
# One lock for all writers, as in SQLite. A writer that is frozen loses it, and its transaction.
WRITE = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    {CLOCK} FROM pg_advisory_xact_lock(hashtext('signoff ' || current_schema()))"""
TYPES = {"INTEGER": "BIGINT", "TEXT": 'TEXT COLLATE "C"'}  # what SQLite means by them


class Postgres:
    is_shared = True

    def __init__(self, url: str, name: str, patience: float) -> None:
        """`patience` is how long a transaction waits for a server that is away."""
        self.name, self._patience = name, patience
        try:
            self._settings = DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:  # its words may quote the password
            message = f"{name} is not valid. Write it like postgresql://user@host:5432/database."
            raise SignoffError("bad-store", message) from None
        self._connection: psycopg.Connection[Row] | None = None

    @contextmanager
    def transaction(self, write: bool) -> Iterator[float]:
        try:
            yield self._begin(WRITE if write else READ)
            self.execute("COMMIT", {})
        except BaseException as error:
            if self._connection:
                with suppress(psycopg.Error):
                    self._connection.execute("ROLLBACK")
            if isinstance(error, psycopg.Error) and not isinstance(error, psycopg.IntegrityError):
                cause = flat(str(error))[:300].rstrip(".?")
                raise Unavailable(
                    "store-unavailable",
                    f"Cannot use {self.name}: {cause}. Check that the server is up, and that this "
                    "user may create tables in a database of its own.",
                ) from error
            raise

    def execute(self, sql: str, values: Mapping[str, object]) -> psycopg.Cursor[Row]:
        assert self._connection
        return self._connection.execute(_translated(sql), values)

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        assert self._connection
        self._connection.cursor().executemany(_translated(sql), rows)

    def upgrade(self, scripts: Sequence[Path]) -> int:
        with self.transaction(write=False):
            version = self._version()
            if version >= len(scripts):
                return version
        with self.transaction(write=True):
            assert self._connection
            self.execute("CREATE TABLE IF NOT EXISTS versions (number BIGINT)", {})
            for number in range(self._version() + 1, len(scripts) + 1):
                sql = scripts[number - 1].read_text()
                sql = re.sub(r"\b(INTEGER|TEXT)\b", lambda found: TYPES[found[0]], sql)
                self._connection.execute(f"{sql}\n; INSERT INTO versions VALUES ({number})")
            return self._version()

    def rewrite(self) -> None:
        """The server's files, its log of changes and its backups are its owner's to look after."""

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _version(self) -> int:
        found = self.execute("SELECT to_regclass('versions') AS versions", {}).fetchall()
        if not found[0]["versions"]:
            return 0
        return self.execute("SELECT MAX(number) FROM versions", {}).fetchall()[0]["max"] or 0

    def _begin(self, sql: str) -> float:
        """Begin a transaction and return the time, reconnecting first if the connection dropped."""
        deadline = time.monotonic() + self._patience
        while True:
            is_new = not self._connection or self._connection.closed
            try:
                if is_new or not self._connection:
                    self._connection = self._connect()
                cursor = self._connection.execute(sql, prepare=False)
                while cursor.nextset():
                    pass
                return float(cursor.fetchall()[0]["now"])
            except psycopg.Error:
                self.close()
                if is_new and time.monotonic() >= deadline:
                    raise
                if is_new:
                    time.sleep(0.5)

    def _connect(self) -> psycopg.Connection[Row]:
        settings = psycopg.conninfo.make_conninfo(**self._settings)  # type: ignore[arg-type]
        return psycopg.connect(settings, autocommit=True, row_factory=dict_row)


@lru_cache(512)
def _translated(sql: str) -> str:
    return re.sub(r"(?<![:\w]):([a-z_]\w*)", r"%(\1)s", sql.replace("%", "%%"))
