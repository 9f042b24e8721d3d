"""The public Python API. Nothing outside this module is promised to stay as it is."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, Unpack

from signoff.admission import start
from signoff.admission.cancel import cancel_job
from signoff.admission.group import plan_attempts, plan_batch
from signoff.admission.options import Options, Place
from signoff.admission.request import require_offered
from signoff.config.batch import MAX_JOBS, jobs_in
from signoff.config.home import find_home, home_at
from signoff.errors import SignoffError, Unavailable, require_count
from signoff.files import absolute
from signoff.git.repo import find_repo
from signoff.jobs.apply import apply_job
from signoff.jobs.clean import Removal, clean_job
from signoff.jobs.clones import ids_of
from signoff.jobs.comments import LineComment
from signoff.jobs.patch import exam_patch, latest_tree, require_at_hand
from signoff.jobs.record import Job, record_of, spec_of
from signoff.jobs.recovery import find_job, open_job, read_job, recover_all
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import AgentMode, Spec
from signoff.proof.verdict import Reason
from signoff.service import decisions
from signoff.service.decided import Decided
from signoff.service.decisions import UNSEEN, Ruling, Seen
from signoff.service.goal_loop import take_target_in
from signoff.service.merging import Merged, merge_work
from signoff.store.db import Store
from signoff.store.jobs import newest
from signoff.store.owner import open_store
from signoff.text import printable

__all__ = [
    "Decided",
    "Job",
    "LineComment",
    "Merged",
    "Options",
    "Reason",
    "Removal",
    "Signoff",
    "SignoffError",
]

LOG_POLL_SECONDS = 0.05
STORE_PATIENCE = 120
T = TypeVar("T")


class Signoff:
    """Jobs in the repository around `folder`. `home` stands in for SIGNOFF_HOME."""

    def __init__(self, folder: Path | str = ".", *, home: Path | str | None = None) -> None:
        self._folder = absolute(folder)
        self._home = home_at(Path(home)) if home else find_home()

    def start(self, task: str, *, attempts: int = 1, **options: Unpack[Options]) -> Job:
        """Give a task to an agent, and return at once. With `attempts`, the best one is kept."""
        given = {"task": task, **options}
        if require_count(attempts, "attempts", MAX_JOBS) == 1:
            return self._launch(self._plan(given))
        return self._launch(plan_attempts(self._plan, given, attempts, attempts))

    def scout(self, question: str, **options: Unpack[Options]) -> Job:
        """Have an agent answer from the code, with citations that are checked."""
        return self._launch(self._plan({"task": question, **options}, "scout"))

    def split(self, objective: str, **options: Unpack[Options]) -> Job:
        """Have an agent propose subtasks, which may wait for each other. None is started."""
        return self._launch(self._plan({"task": objective, **options}, "split"))

    def batch(
        self,
        jobs: Sequence[str | Mapping[str, Any]],
        *,
        union: bool = False,
        parallel: int = 4,
        **options: Unpack[Options],
    ) -> Job:
        """Start jobs, each a task or a table as in a batch file, as one job that waits for them."""
        listed = jobs_in(jobs, "The batch")
        most = require_count(parallel, "parallel", MAX_JOBS)
        return self._launch(plan_batch(self._plan, listed, dict(options), most, union))

    def check(self, *, head: str | None = None, task: str = "", **options: Unpack[Options]) -> Job:
        """Start to judge `head`, or else the working tree, against `base`, and return at once.

        It takes those options that the command `check` has.
        """
        require_offered(options, Place.CHECK, "a check")
        return self._launch(self._plan_check(task, head, options))

    def resume(
        self,
        job: str,
        *,
        message: str | None = None,
        comments: Sequence[LineComment] = (),
        by: str | None = None,
        update: bool = False,
    ) -> Job:
        """Start another round from the edits of the last, and return at once.

        This sends work in review back, gated or not, and answers an agent's question. If a goal can
        start no job now, the error says why, and the message waits with the job's todo.

        `update` first merges the work with the commit that is checked out.
        """
        onto = find_repo(self._folder) if update else None
        with open_job(self._home, job) as (store, row, _):
            spec = spec_of(row)
            if spec.goal and spec.lands and not spec.is_update and row.state == "finished":
                with suppress(Unavailable):  # the message then waits with its todo
                    take_target_in(self._home, store, spec.goal)
            sent = decisions.send_back(
                self._home, store, row.id, by, message, UNSEEN, comments, onto
            )
            if not sent.has_started:
                raise Unavailable("held-back", sent.text)
            return read_job(self._home, store, row.id)

    def approve(
        self, job: str, *, note: str = "", by: str | None = None, snapshot: str | None = None
    ) -> Decided:
        """Approve work in review. A goal's work starts to land, and any other can now be merged.

        `by` is who decides, or else the local user. With `snapshot`, any other work is refused.
        """
        return self._decide(job, "approved", note, by, snapshot)

    def reject(
        self, job: str, *, note: str = "", by: str | None = None, snapshot: str | None = None
    ) -> Decided:
        """Like `approve`, but say no. In a goal, a note sends the work back to its agent."""
        return self._decide(job, "rejected", note, by, snapshot)

    def wait(
        self, job: str, *, timeout: float | None = None, watch: Callable[[Job], None] | None = None
    ) -> Job:
        """The record once the job has finished or the time is up. `watch` sees each change."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with open_store(self._home) as store:
            seen = None
            while True:
                # A store that has answered once is probably only restarting if it then fails.
                patience = STORE_PATIENCE if seen and timeout is None else 0
                row = _patiently(partial(find_job, self._home, store, job), patience)
                if row != seen:
                    record = _patiently(partial(read_job, self._home, store, row.id), patience)
                    seen = row
                    spec = spec_of(row)
                    if watch:
                        watch(record)
                if record.state == "finished" and timeout != 0:
                    self._bring_home(store, spec, record)
                if record.state == "finished" or time.monotonic() >= deadline:
                    return record
                time.sleep(choose_site(spec).poll_seconds)

    def show(self, job: str) -> Job:
        """The record of a job, named by its id, the start of its id, or its branch."""
        return self.wait(job, timeout=0)

    def jobs(self, *, limit: int = 1000, checks: bool = False) -> list[Job]:
        """This repository's jobs, newest first. `checks` adds the runs of `check`."""
        ids = ids_of(find_repo(self._folder))
        with open_store(self._home) as store:
            recover_all(self._home, store)
            with store.reading() as tx:
                rows = [row for each in ids for row in newest(tx, each, checks=checks, limit=limit)]
                rows.sort(key=lambda row: -row.created_at)
                return [record_of(tx, row) for row in rows[:limit]]

    def cancel(self, job: str) -> Job:
        """Stop a job, and keep its edits."""
        with open_store(self._home) as store:
            cancel_job(self._home, store, job)
            return read_job(self._home, store, job)

    def diff(self, job: str, *, exam: bool = False) -> bytes:
        """The job's work as a patch for `git apply`, whatever its verdict.

        With `exam`, the examiner's tests in place of the work.
        """
        with open_job(self._home, job) as (store, row, folder):
            if exam:
                return exam_patch(store, folder, row)
            return folder.vault.patch(spec_of(row).base, latest_tree(store, folder, row))

    def logs(self, job: str, *, follow: bool = False) -> Iterator[str]:
        """The log in pieces; with `follow`, until the job has finished."""
        with open_job(self._home, job) as (store, row, folder):
            require_at_hand(self._home, row)
            folder.path.mkdir(exist_ok=True)
            folder.log.touch()
            site = choose_site(spec_of(row))
            with folder.log.open(encoding="utf-8", errors="replace", newline="") as log:
                while True:
                    last = not follow or find_job(self._home, store, row.id).state == "finished"
                    site.fetch_log(store, folder)
                    yield from iter(lambda: log.read(2**16), "")
                    if last:
                        return
                    time.sleep(LOG_POLL_SECONDS)

    def apply(
        self, job: str, *, force: bool = False, watch: Callable[[Job], None] | None = None
    ) -> list[str]:
        """Write the job's work into the working tree, and name the files.

        If your files are no longer those that the job started from, the combination is judged
        first, and `watch` sees that check. `force` takes work that was not accepted, and judges
        nothing. Nothing overwrites an uncommitted edit.
        """
        judge = partial(self._judge, watch=watch)
        with open_job(self._home, job) as (store, row, folder):
            paths = apply_job(store, folder, row, find_repo(self._folder), judge, force=force)
            return [printable(path) for path in paths]

    def merge(self, work: str, *, watch: Callable[[Job], None] | None = None) -> Merged:
        """Merge a goal's or a job's work into the branch that is checked out.

        The work must be proven or approved. If that branch has moved, the merge is judged first,
        and `watch` sees that check. If this raises, the branch and the files are as they were.
        """
        repo = find_repo(self._folder)
        with open_store(self._home) as store:
            return merge_work(self._home, store, repo, work, partial(self._judge, watch=watch))

    def clean(self, job: str, *, force: bool = False) -> list[Removal]:
        """Remove a job's work and branch. Without `force`, only if you have that work elsewhere."""
        with open_job(self._home, job) as (store, row, _):
            return clean_job(self._home, store, row, force=force)

    def _decide(
        self, job: str, ruling: Ruling, note: str, by: str | None, snapshot: str | None
    ) -> Decided:
        with open_store(self._home) as store:
            seen = Seen(snapshot=snapshot)
            return decisions.decide(self._home, store, job, ruling, by, note, seen)

    def _plan(self, given: dict[str, Any], mode: AgentMode = "implement") -> Spec:
        if given.get("goal") and mode == "implement":
            with open_store(self._home) as store:
                take_target_in(self._home, store, str(given["goal"]))
        return start.plan(self._home, self._folder, mode, given)

    def _plan_check(self, task: str, head: str | None, options: Mapping[str, Any]) -> Spec:
        given = {"task": task, "head": head, **options}
        return start.planner(self._home, self._folder, given).check()

    def _judge(self, spec: Spec, watch: Callable[[Job], None] | None) -> Job:
        check = self._launch(spec)
        try:
            return self.wait(check.id, watch=watch)
        finally:
            self.cancel(check.id)  # if we were interrupted

    def _launch(self, spec: Spec) -> Job:
        with open_store(self._home) as store:
            return read_job(self._home, store, start.start(self._home, store, spec))

    def _bring_home(self, store: Store, spec: Spec, job: Job) -> None:
        """Make the job's branch here and send its news, if its runner could not."""
        branch = None if job.cleaned else job.branch
        commits = [each.commit for each in job.rounds if each.commit]
        choose_site(spec).bring_home(self._home, store, spec, self._folder, branch, commits)


def _patiently(read: Callable[[], T], patience: float) -> T:
    """Outlast a restart of the store's server, even one in the middle of the read."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return read()
        except SignoffError as error:
            if error.code != "store-unavailable" or time.monotonic() >= deadline:
                raise
            time.sleep(0.5)
