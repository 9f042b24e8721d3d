"""The store: transactions and the time, over either kind of database."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from signoff.errors import SignoffError, Unavailable
from signoff.text import printable

MIGRATIONS = Path(__file__).with_name("migrations")
Row = dict[str, Any]


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> Sequence[Any]: ...


class Database(Protocol):
    """SQLite or PostgreSQL. It takes portable SQL with `:name` parameters.

    It turns its own failures into errors that a user can act on.
    """

    name: str  # for messages, so it holds no password
    is_shared: bool  # whether other machines can use it too

    def transaction(self, write: bool) -> AbstractContextManager[float]:
        """Begin a transaction, and give the database's time.

        Only one writer is in a transaction at a time, so a limit that it has read still holds when
        it writes.
        """

    def execute(self, sql: str, values: Mapping[str, object]) -> Cursor: ...

    def execute_many(self, sql: str, rows: Sequence[Row]) -> None: ...

    def upgrade(self, scripts: Sequence[Path]) -> int:
        """Run the migrations that it lacks, each whole or not at all, and give its version."""

    def rewrite(self) -> None:
        """Write its files anew, so that they hold nothing that was deleted or overwritten."""

    def close(self) -> None: ...


class Transaction:
    """An open transaction. Store functions take one, so that a caller can combine changes."""

    def __init__(self, database: Database, now: float) -> None:
        self.database, self.now = database, now

    def rows(self, sql: str, **values: object) -> list[Row]:
        return [dict(row) for row in self._execute(sql, values).fetchall()]

    def row(self, sql: str, **values: object) -> Row | None:
        return next(iter(self.rows(sql, **values)), None)

    def change(self, sql: str, **values: object) -> int:
        """Run a statement, and return the number of rows that it changed."""
        return self._execute(sql, values).rowcount

    def insert(self, table: str, **values: object) -> None:
        self.change(insertion(table, values), **values)

    def update(self, table: str, key: Mapping[str, object], values: Mapping[str, object]) -> int:
        """Set `values` in the rows that match `key`, and return how many there were."""
        changes = ", ".join(f"{column} = :{column}" for column in values)
        where = " AND ".join(f"{column} = :key_{column}" for column in key)
        keys = {f"key_{column}": value for column, value in key.items()}
        return self.change(f"UPDATE {table} SET {changes} WHERE {where}", **values, **keys)

    def next_number(self, table: str) -> int:
        last = self.rows(f"SELECT MAX(number) AS last FROM {table}")[0]["last"]
        return int(last or 0) + 1

    def _execute(self, sql: str, values: dict[str, object]) -> Cursor:
        """Every statement may use `:now`, the time at which the transaction began."""
        plain = {k: printable(v) if isinstance(v, str) else v for k, v in values.items()}
        return self.database.execute(sql, {"now": self.now, **plain})


class Store:
    """A database with all migrations run. Get one from `open_store`. Threads take turns at it."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._turn = threading.RLock()
        scripts = sorted(MIGRATIONS.glob("*.sql"))
        try:
            if database.upgrade(scripts) > len(scripts):
                message = f"{database.name} was written by a newer Signoff. Upgrade this one."
                raise SignoffError("store-too-new", message)
        except BaseException:
            database.close()
            raise

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    @contextmanager
    def transaction(self, *, write: bool = True, fenced: bool = True) -> Iterator[Transaction]:
        """Begin a transaction. It raises if the data has moved to another store.

        Only the code that moves the data passes `fenced=False`, which skips that check.
        """
        with self._turn, self.database.transaction(write) as now:
            tx = Transaction(self.database, now)
            closed = tx.row("SELECT * FROM owner WHERE state <> 'live'") if fenced else None
            if closed:
                raise moved(self.database.name, closed["moved_to"])
            yield tx

    def rewrite(self) -> None:
        with self._turn:
            self.database.rewrite()

    def reading(self) -> AbstractContextManager[Transaction]:
        return self.transaction(write=False)


def moved(source: str, target: str | None) -> Unavailable:
    where = f"is moving or has moved to {target}" if target else "is still being moved there"
    return Unavailable(
        "store-moved",
        f"The data of {source} {where}. If the move was interrupted, run the same `signoff store "
        "migrate` again. On another machine, set `[store] url` to the new store.",
    )


def insertion(table: str, row: Mapping[str, object]) -> str:
    return f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})"


def numbered(letter: str, given: str) -> int:
    """The number in an id such as t12. Anything else gives 0, which no row has."""
    digits = given.strip().lower().removeprefix(letter)
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 18 else 0
