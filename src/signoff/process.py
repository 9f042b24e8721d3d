"""Child processes that never outlive their owner, and one way to start one that does."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any

Process = subprocess.Popen[bytes]

# A "lifeline" is a shell that waits on a pipe from us. The pipe closes however we die, `kill -9`
# included, and the shell then kills its whole process group.
LIFELINE = ["/bin/sh", "-c", "read _; kill -9 0"]
# A container is not our child, so a lifeline cannot kill it. This script waits in the same way, and
# then runs its arguments, which remove the container. It gives the engine's client five seconds to
# end by itself, because killing that half-way may leave a container that the engine does not know
# of.
REMOVER = """read client; read _
for _ in $(seq 50); do
    gone=; [ -z "$client" ] || kill -0 "$client" || gone=yes
    "$@"; [ -z "$gone" ] || exit; sleep 0.1
done
kill -9 "$client"; "$@"
"""


class Owned(Process):
    """A process in a group that ends with us."""

    # Lists the ids of those that it started, where they may no longer be its descendants.
    strays: Callable[[], list[int]] | None = None


class ContainerClient(Process):
    """The `podman run` or `docker run` process that stands in for a container."""

    first: list[str]
    delivery: threading.Thread | None = None  # passes its output on, if that is not direct

    def poll(self) -> int | None:
        """It has not ended while some of its output is still on the way."""
        return None if self.delivery and self.delivery.is_alive() else super().poll()


@contextmanager
def owned(
    argv: Sequence[str], *, env: Mapping[str, str], pass_fds: Sequence[int] = ()
) -> Iterator[Owned]:
    """Start a process with pipes for its three streams.

    Its whole process group is killed when the block ends, or when this process dies.
    """
    with (
        subprocess.Popen(
            LIFELINE, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0
        ) as lifeline,
        Owned(
            argv,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            bufsize=0,
            env=env,
            pass_fds=pass_fds,
            process_group=lifeline.pid,
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(lifeline.pid, signal.SIGKILL)
            process.kill()


@contextmanager
def followed_by(argv: Sequence[str]) -> Iterator[None]:
    """Run a command when the block ends, and wait for it. It also runs if this process dies."""
    waiting = ["/bin/sh", "-c", 'read _; exec "$@"', "sh", *argv]
    with subprocess.Popen(
        waiting, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
    ):
        yield


def freeze_children() -> Callable[[], None]:
    """Pause all of our descendants, and return the function that resumes them.

    Lifelines keep running, so that the paused processes still die if we do.
    """
    import psutil

    frozen = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "".join(child.cmdline()[2:3]).startswith("read _;"):
                continue
            frozen += [child, *child.children(recursive=True)]

    def send(number: int) -> None:
        for process in frozen:
            with suppress(psutil.Error):
                process.send_signal(number)

    send(signal.SIGSTOP)
    return lambda: send(signal.SIGCONT)


@contextmanager
def contained(
    argv: Sequence[str], remove: Sequence[str], first: list[str], env: Mapping[str, str]
) -> Iterator[ContainerClient]:
    """Start a container's client, with pipes for its three streams.

    The command `remove` is run when the block ends, or when this process dies. `first` is how the
    command line of the container's first process starts, by which the watchdog finds it.
    """
    pipes: dict[str, Any] = {"stdin": PIPE, "bufsize": 0, "env": env, "start_new_session": True}
    removal = ["/bin/sh", "-c", REMOVER, "remover", *remove]
    with (
        subprocess.Popen(removal, stdout=DEVNULL, stderr=DEVNULL, **pipes) as remover,
        ContainerClient(argv, stdout=PIPE, stderr=PIPE, **pipes) as client,
    ):
        assert remover.stdin
        client.first = first
        with remover.stdin:
            os.write(remover.stdin.fileno(), b"%d\n" % client.pid)
            yield client


def start_detached(module: str, *arguments: object) -> None:
    """Run one of Signoff's modules in a process that nobody waits for."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # leave no zombie
