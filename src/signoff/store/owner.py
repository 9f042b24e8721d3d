"""The one place that chooses the store. The fence outranks the setting."""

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
    """What a store says of itself. Its id is blank until a home takes it."""

    id: str
    epoch: int
    state: str
    moved_to: str | None


class Choice(Struct, frozen=True):
    backend: str
    location: str
    epoch: int
    why: str
    warning: str | None


def open_store(home: Home, *, patience: float = 0) -> Store:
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
    why, warning = "The setting names it, and the fence agrees.", None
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
    """The store that the user asks for, and where they ask."""
    if url := os.environ.get("SIGNOFF_STORE", "").strip():
        return checked_url(url, "SIGNOFF_STORE"), "SIGNOFF_STORE"
    origin = "`[store] url` in your config.toml"
    return checked_url(load_store_url(home), origin), origin


def checked_url(url: str, origin: str) -> str:
    if url.strip().lower() == SQLITE:
        return SQLITE
    if re.fullmatch(r"postgres(ql)?://[!-~]*", url := url.strip()):
        return url
    message = f'{origin} must be "sqlite", or a URL like postgresql://user@host:5432/database.'
    raise SignoffError("bad-store", message)


def label(url: str) -> str:
    return re.sub(r"(?i)(password=)[^&]*", r"\1***", re.sub(r"(://[^:/]*:).*@", r"\1***@", url))


def connect(home: Home, url: str, patience: float = 0) -> Store:
    """Whoever owns it."""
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


def tables() -> list[str]:
    """Those that hold data, each after those that it refers to."""
    schema = "".join(script.read_text() for script in sorted(db.MIGRATIONS.glob("*.sql")))
    return [name for name in re.findall(r"CREATE TABLE (\w+)", schema) if name != "owner"]


def holds_data(tx: Transaction) -> bool:
    return any(tx.row(f"SELECT 1 FROM {table} LIMIT 1") for table in tables())


def take(home: Home, store: Store, url: str) -> Fence:
    """Record that a live store owns this home's data. Hold the fence's lock."""
    with store.transaction() as tx:
        tx.change("UPDATE owner SET id = :id, epoch = 1 WHERE id = ''", id=secrets.token_hex(8))
        owner = owner_of(tx)
    write_fence(str(home.state), fence := Fence(url, owner.id, owner.epoch))
    return fence


def _first_fence(home: Home) -> Fence:
    """A file that has been used, or has moved, shows that this is no fresh start."""
    with fence_lock(home):
        if fence := read_fence(str(home.state)):
            return fence
        url = SQLITE if (home.state / SQLITE_FILE).exists() else setting(home)[0]
        with connect(home, url) as store:
            return take(home, store, url)


def _follow(home: Home, fence: Fence, url: str, origin: str) -> Fence:
    """Obey a setting that differs from the fence, where that leaves no data behind."""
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
            old.change("UPDATE owner SET state = 'moved', moved_to = :to", to=label(url))
        else:  # the same data, under a new password or after another machine moved it
            with new.reading() as tx:
                if (owner := owner_of(tx)).id != fence.id or owner.epoch < fence.epoch:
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
