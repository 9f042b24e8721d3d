"""Moving all data to another store. At no step are two stores live, and any step can be repeated.

1. The fence notes the move.
2. The source closes.
3. The target is filled, in one transaction.
4. The fence names the target.
5. The target opens.
"""

from contextlib import suppress

from signoff.config.home import Home
from signoff.errors import SignoffError, Unavailable
from signoff.store.db import Store, Transaction, insertion, moved
from signoff.store.fence import SQLITE, SQLITE_FILE, Fence, read_fence, write_fence
from signoff.store.owner import (
    Owner,
    connect,
    fence_lock,
    holds_data,
    label,
    mark_filled,
    mark_live,
    mark_moved,
    owner_of,
    setting,
    tables,
    take,
)

# Work that is under way, and so forbids a move.
LEASES = {
    "a job is running": "SELECT 1 FROM jobs WHERE state <> 'finished'",
    "a todo is claimed": "SELECT 1 FROM todos WHERE state = 'claimed' AND expires > :now",
    "a message is being sent": "SELECT 1 FROM messages WHERE state = 'sending' AND due > :now",
}


def move_store(home: Home, url: str) -> int:
    """Move the data to the store at `url`, and return the number of rows moved.

    If `url` is the source of an unfinished move, that move is called off.
    """
    home.create()
    with fence_lock(home), connect(home, url) as target:
        fence = _known_fence(home, url, target)
        count = 0
        owner = _owner(target)
        is_there = not fence.moving_to and (owner.id, owner.epoch) == (fence.id, fence.epoch)
        if url != fence.store and not is_there:
            with connect(home, fence.store) as source:
                count = _move(home, fence, source, target, url)
        elif owner.state == "moved" and not fence.moving_to:  # by another machine
            raise moved(label(url), owner.moved_to)
        with target.transaction(fenced=False) as tx:
            mark_live(tx)
        take(home, target, url)
    return count


def _move(home: Home, fence: Fence, source: Store, target: Store, url: str) -> int:
    with target.transaction(write=False, fenced=False) as tx:
        _require_vacant(tx, fence.id, url)
    with source.transaction(fenced=not fence.moving_to) as tx:
        for what, sql in LEASES.items():
            if tx.row(f"{sql} LIMIT 1"):
                message = f"The store cannot move while {what}. Stop `serve`, and let that end."
                raise Unavailable("lease-live", message)
        write_fence(str(home.state), Fence(fence.store, fence.id, fence.epoch, url))
        mark_moved(tx, url)
    count = _copy(source, target, fence, url)
    write_fence(str(home.state), Fence(url, fence.id, fence.epoch + 1))
    return count


def _copy(source: Store, target: Store, fence: Fence, url: str) -> int:
    count = 0
    with target.transaction(fenced=False) as new:
        _require_vacant(new, fence.id, url)
        for table in reversed(tables()):
            new.change(f"DELETE FROM {table}")
        for table in tables():
            with source.transaction(write=False, fenced=False) as old:
                rows = old.rows(f"SELECT * FROM {table}")
            if rows:
                new.database.execute_many(insertion(table, rows[0]), rows)
            count += len(rows)
        mark_filled(new, fence.id, fence.epoch + 1)
    return count


def _require_vacant(tx: Transaction, data_id: str, url: str) -> None:
    """Refuse a target that holds data, unless that is a closed copy of the same data."""
    owner = owner_of(tx)
    if holds_data(tx) and (owner.state == "live" or owner.id != data_id):
        message = f"{label(url)} already holds other data. Move to an empty database."
        raise SignoffError("store-occupied", message)


def _known_fence(home: Home, url: str, target: Store) -> Fence:
    """The fence. If it is missing or damaged, ask the stores which of them had the data last."""
    with suppress(Unavailable):
        fence = read_fence(str(home.state))
        if fence:
            return fence
    urls = [SQLITE] if (home.state / SQLITE_FILE).exists() else []
    with suppress(SignoffError):
        urls += [each for each in setting(home)[:1] if each != SQLITE]
    owners = {}
    for each in dict.fromkeys([*urls, url]):
        with connect(home, each) as store:
            owners[each] = _owner(store)
    data_id = next((owner.id for owner in owners.values() if owner.id), "")
    last = max(
        (each for each in owners if owners[each].id == data_id), key=lambda u: owners[u].epoch
    )
    owner = owners[last]
    if owner.state == "moved" and owner.moved_to != label(url):
        raise moved(label(last), owner.moved_to)
    if not data_id:
        with connect(home, last) as store:
            return take(home, store, last)
    return Fence(last, owner.id, owner.epoch, url if owner.state != "live" else None)


def _owner(store: Store) -> Owner:
    with store.transaction(write=False, fenced=False) as tx:
        return owner_of(tx)
