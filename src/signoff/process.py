"""Child processes that never outlive their owner."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE

Process = subprocess.Popen[bytes]

# Our end of its pipe closes however we die, `kill -9` included, and it then ends its group.
LIFELINE = ["/bin/sh", "-c", "read _; kill -9 0"]


@contextmanager
def owned(
    argv: Sequence[str], *, env: Mapping[str, str], pass_fds: Sequence[int] = ()
) -> Iterator[Process]:
    """A process with three pipes. Its whole group ends with the block, or with this process."""
    with (
        subprocess.Popen(
            LIFELINE, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0
        ) as lifeline,
        subprocess.Popen(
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
