"""Choosing and opening the store.

The user's setting asks for a store, and the fence says which one has their data. Where the two
differ, the fence wins. Only this module writes the table `owner`.
"""

import os
import re
import secrets
import sys
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache

from msgspec import Struct

from signoff.config.home import Home
from signoff.config.user import load_store_url
from signoff.errors import SignoffError, Unavailable, needs_extra
from signoff.files import locked
from signoff.store import db
from signoff.store.db import Store, Transaction
from signoff.store.fence import FENCE_FILE, SQLITE, SQLITE_FILE, Fence, read_fence, write_fence
from signoff.store.sqlite import SQLite


class Owner(Struct, frozen=True):
    """A store's record of whose data it holds. The id is blank until the store is first used."""

    id: str
    epoch: int
    state: str  # live; moved, once the data has left; or filled, until a move into it ends
    moved_to: str | None


class Choice(Struct, frozen=True):
    """Which store is in use and why, as `signoff store status` shows it."""

    backend: str
    location: str
    epoch: int
    why: str
    warning: str | None


def open_store(home: Home, *, patience: float = 0) -> Store:
    """The store that has the user's data. `patience` is how long to wait for a server."""
    store, choice = choose_store(home, patience)
    warn_of(choice)
    return store


def warn_of(choice: Choice) -> None:
    if choice.warning:
        _warn_once(choice.warning)


def choose_store(home: Home, patience: float = 0) -> tuple[Store, Choice]:
    home.create()
    fence = read_fence(str(home.state)) or _first_fence(home)
    if fence.moving_to:
        raise db.moved(label(fence.store), label(fence.moving_to))
    why = "The setting names it, and the fence agrees."
    warning = None
    try:
        url, origin = setting(home)
        if url != fence.store:
            fence = _follow(home, fence, url, origin)
    except SignoffError as error:
        why = "The fence says that it owns your data."
        warning = f"{error.message} Signoff is using {label(fence.store)}, which owns your data."
    store = _open_owner(home, fence, patience)
    backend = SQLITE if fence.store == SQLITE else "postgresql"
    return store, Choice(backend, store.database.name, fence.epoch, why, warning)


def setting(home: Home) -> tuple[str, str]:
    """The URL of the store that the user asks for, and the name of the setting that does."""
    url = os.environ.get("SIGNOFF_STORE", "").strip()
    if url:
        return checked_url(url, "SIGNOFF_STORE"), "SIGNOFF_STORE"
    origin = "`[store] url` in your config.toml"
    return checked_url(load_store_url(home), origin), origin


def checked_url(url: str, origin: str) -> str:
    url = url.strip()
    if url.lower() == SQLITE:
        return SQLITE
    if re.fullmatch(r"postgres(ql)?://[!-~]*", url):
        return url
    message = f'{origin} must be "sqlite", or a URL like postgresql://user@host:5432/database.'
    raise SignoffError("bad-store", message)


def label(url: str) -> str:
    """The URL with its password hidden."""
    return re.sub(r"(?i)(password=)[^&]*", r"\1***", re.sub(r"(://[^:/]*:).*@", r"\1***@", url))


def connect(home: Home, url: str, patience: float = 0) -> Store:
    """Open the store at this URL, without checking whose data it holds."""
    if url == SQLITE:
        return Store(SQLite(home.state / SQLITE_FILE))
    try:
        from signoff.store.postgres import Postgres
    except ImportError:
        raise Unavailable("store-unavailable", needs_extra("PostgreSQL", "postgres")) from None
    return Store(Postgres(url, label(url), patience))


def fence_lock(home: Home) -> AbstractContextManager[None]:
    return locked(home.state / "fence.lock")


def owner_of(tx: Transaction) -> Owner:
    return Owner(**tx.rows("SELECT * FROM owner")[0])


def mark_moved(tx: Transaction, url: str) -> None:
    """Close this store, because its data is going to the one at `url`."""
    tx.change("UPDATE owner SET state = 'moved', moved_to = :to", to=label(url))


def mark_filled(tx: Transaction, data_id: str, epoch: int) -> None:
    """Record that this store holds a whole copy of the data, though it is not open yet."""
    sql = "UPDATE owner SET id = :id, epoch = :epoch, state = 'filled', moved_to = NULL"
    tx.change(sql, id=data_id, epoch=epoch)


def mark_live(tx: Transaction) -> None:
    tx.change("UPDATE owner SET state = 'live', moved_to = NULL")


def tables() -> list[str]:
    """The tables that hold the user's data, each after the tables that it refers to."""
    schema = "".join(script.read_text() for script in sorted(db.MIGRATIONS.glob("*.sql")))
    return [name for name in re.findall(r"CREATE TABLE (\w+)", schema) if name != "owner"]


def holds_data(tx: Transaction) -> bool:
    return any(tx.row(f"SELECT 1 FROM {table} LIMIT 1") for table in tables())


def take(home: Home, store: Store, url: str) -> Fence:
    """Make this store the owner of the user's data. The caller must hold the fence's lock."""
    with store.transaction() as tx:
        tx.change("UPDATE owner SET id = :id, epoch = 1 WHERE id = ''", id=secrets.token_hex(8))
        owner = owner_of(tx)
    fence = Fence(url, owner.id, owner.epoch)
    write_fence(str(home.state), fence)
    return fence


def _first_fence(home: Home) -> Fence:
    """Write the fence of a home that has none.

    If a SQLite file exists, it is chosen over the setting, since it may hold data or say where the
    data went.
    """
    with fence_lock(home):
        fence = read_fence(str(home.state))
        if fence:
            return fence
        url = SQLITE if (home.state / SQLITE_FILE).exists() else setting(home)[0]
        with connect(home, url) as store:
            return take(home, store, url)


def _follow(home: Home, fence: Fence, url: str, origin: str) -> Fence:
    """Switch to the store that the setting names. It raises if that would leave data behind."""
    refusal = SignoffError(
        "store-differs",
        f"{origin} asks for {label(url)}. Change it, or move the data there with `signoff store "
        "migrate --to`.",
    )
    with fence_lock(home), ExitStack() as stack:
        if url == SQLITE or vars(read_fence(str(home.state))) != vars(fence):
            raise refusal
        if fence.store == SQLITE:
            old = stack.enter_context(stack.enter_context(connect(home, SQLITE)).transaction())
            if holds_data(old):
                raise refusal
        new = stack.enter_context(connect(home, url))
        if fence.store == SQLITE:
            mark_moved(old, url)
        else:  # the same data, under a new password or after another machine moved it
            with new.reading() as tx:
                owner = owner_of(tx)
                if owner.id != fence.id or owner.epoch < fence.epoch:
                    raise refusal
        return take(home, new, url)


def _open_owner(home: Home, fence: Fence, patience: float) -> Store:
    with ExitStack() as stack:
        store = stack.enter_context(connect(home, fence.store, patience))
        with store.reading() as tx:
            is_ours = owner_of(tx).id == fence.id
        if not is_ours and fence.store != SQLITE:
            raise Unavailable(
                "store-replaced",
                f"{store.database.name} no longer holds your data. Restore its backup, or delete "
                f"{home.state / FENCE_FILE} and {SQLITE_FILE} to start afresh.",
            )
        if not is_ours:
            _warn_once(f"{store.database.name} was removed or replaced. Signoff uses it as it is.")
            with fence_lock(home):
                take(home, store, SQLITE)
        stack.pop_all()
    return store


@cache
def _warn_once(warning: str) -> None:
    with suppress(OSError):
        print(f"WARNING: {warning}", file=sys.stderr, flush=True)
