"""The pool of warm runners. An idle one listens on a socket that is named for its job.

A runner removes its socket as it takes a round, so a busy one cannot be evicted.
"""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from signoff.config.home import Home
from signoff.files import temporary
from signoff.store.jobs import Lease

IDLE_SECONDS = 1800
ANSWER_SECONDS = 3


def await_round(
    home: Home, lane: str, job: str, size: int, let_go: Callable[[], None]
) -> tuple[Lease, int] | None:
    """Wait for the job's next round. Return its lease and lock, or None when it is time to end.

    `let_go` releases the job's lock. It is called once the socket listens, so whoever takes the
    lock next is sure to find this runner.
    """
    path = home.state / "warm" / lane / job
    with suppress(OSError, ValueError, IndexError), socket.socket(socket.AF_UNIX) as listener:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with _short(path) as address:
            listener.bind(address)
        listener.listen()
        listener.settimeout(IDLE_SECONDS)
        evict(home, lane, keep=size)
        try:
            let_go()
            caller = listener.accept()[0]
        finally:
            path.unlink(missing_ok=True)
        with caller:
            caller.settimeout(ANSWER_SECONDS)
            caller.sendall(b"?")
            number, descriptors, *_ = socket.recv_fds(caller, 32, 1)
            return Lease(job, int(number)), descriptors[0]
    return None


def hand_over(home: Home, lane: str, lease: Lease, lock: int) -> bool:
    """Give a round to the job's warm runner. Return False if there is none.

    The lock is sent only to a runner that has just answered, so no round is run twice.
    """
    with suppress(OSError), _call(home.state / "warm" / lane / lease.job) as runner:
        if runner.recv(1):
            return bool(socket.send_fds(runner, [b"%d" % lease.round], [lock]))
    return False


def evict(home: Home, lane: str = "*", *, keep: int = 0) -> None:
    """End all idle runners but the `keep` newest. One ends when a caller sends it nothing."""
    ages = {}
    for path in (home.state / "warm").glob(f"{lane}/*"):
        with suppress(OSError):
            ages[path] = -path.lstat().st_mtime_ns
    for path in sorted(ages, key=ages.__getitem__)[keep:]:
        with suppress(OSError), _call(path):
            pass
        path.unlink(missing_ok=True)


@contextmanager
def _call(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as runner, _short(path) as address:
        runner.settimeout(ANSWER_SECONDS)
        runner.connect(address)
        yield runner


@contextmanager
def _short(path: Path) -> Iterator[str]:
    """A short name for a path, since a socket's address holds only about 100 bytes."""
    with temporary(Path("/tmp")) as folder:
        (folder / "in").symlink_to(path.parent)
        yield str(folder / "in" / path.name)
