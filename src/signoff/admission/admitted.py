"""A round that has its limits and its lock, and waits to be launched."""

from typing import IO

from msgspec import Struct

from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store import jobs


class Admitted(Struct, frozen=True):
    """`lock` is taken before the job is stored, and is handed on to its runner.

    So an unfinished job whose lock is free has certainly lost its runner.
    """

    lease: jobs.Lease
    folder: JobFolder
    lock: IO[str]
    spec: Spec
