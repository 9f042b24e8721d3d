"""A round that has its limits and its lock, and waits to be launched."""

from typing import IO

from msgspec import Struct

from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store import jobs


class Admitted(Struct, frozen=True):
    """The lock is taken before the row exists, so an unfinished job with a free lock is dead."""

    lease: jobs.Lease
    folder: JobFolder
    lock: IO[str]
    spec: Spec
