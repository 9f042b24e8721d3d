"""Merging work from outside its repository, as the dashboard must."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.app.session import up_to_date_store
from signoff.config.home import Home
from signoff.errors import Declined
from signoff.git.repo import find_repo, short_name
from signoff.git.run import Git
from signoff.jobs.record import Job
from signoff.jobs.recovery import read_job
from signoff.jobs.spec import Spec
from signoff.store.db import Store

if TYPE_CHECKING:
    from signoff.service.merging import Merged

POLL_SECONDS = 0.3


def branch_at(root: str) -> str | None:
    """The branch that is checked out in this folder, which is where a merge there goes."""
    ref = Git(Path(root)).maybe("symbolic-ref", "-q", "HEAD") if Path(root).is_dir() else None
    return short_name(ref) if ref else None


def merge(home: Home, root: str, work: str, into: str | None) -> "Merged":
    """`signoff merge` in the folder `root`, if that is on the branch `into`. It can be slow."""
    from signoff.service.merging import merge_work  # late: `stats` has no use for the planner

    if not Path(root).is_dir():
        raise Declined("no-folder", f"Nothing was merged: {root} is not on this machine.")
    branch = branch_at(root)
    if branch and branch != into:
        message = f"Nothing was merged: {root} has been switched to {branch} since you looked."
        raise Declined("branch-moved", message)
    with up_to_date_store(home) as store:
        return merge_work(home, store, find_repo(Path(root)), work, partial(_judge, home, store))


def _judge(home: Home, store: Store, spec: Spec) -> Job:
    from signoff.admission import start

    check = read_job(home, store, start.start(home, store, spec))
    while not check.verdict:
        time.sleep(POLL_SECONDS)
        check = read_job(home, store, check.id)
    return check
