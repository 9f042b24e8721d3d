"""The store, for asynchronous code. It has a thread of its own, so no heartbeat waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from signoff.config.home import Home
from signoff.store.db import Store, Transaction
from signoff.store.owner import open_store

T = TypeVar("T")


class StoreThread:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._thread = ThreadPoolExecutor(1)

    @cached_property
    def store(self) -> Store:
        """Use this only inside a query, since its connection belongs to the thread."""
        return open_store(self._home)

    async def ask(self, query: Callable[[Transaction], T], *, write: bool = False) -> T:
        def ask() -> T:
            with self.store.transaction(write=write) as tx:
                return query(tx)

        return await asyncio.get_running_loop().run_in_executor(self._thread, ask)
