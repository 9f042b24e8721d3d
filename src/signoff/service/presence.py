"""Whether `signoff serve` runs on this machine. It holds a lock, so its death shows at once."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from signoff.config.home import Home
from signoff.files import try_lock

LOCK = "serve.lock"


@contextmanager
def serving(home: Home) -> Iterator[None]:
    """Count this process as a server for the block. There may be several."""
    home.create()
    with (home.state / LOCK).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_served(home: Home) -> bool:
    with (home.state / LOCK).open("a") as file:
        return not try_lock(file)
