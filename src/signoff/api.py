"""The public Python API. Nothing outside this module is promised to stay as it is."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from signoff.agents.budget import ReportLength
from signoff.agents.login import require_login
from signoff.config.home import find_home, home_at
from signoff.config.project import Expect
from signoff.config.user import SandboxKind, UserConfig, load_user_config
from signoff.errors import SignoffError
from signoff.files import printable
from signoff.git.repo import find_repo
from signoff.jobs.admit import admit, readmit
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.launch import LocalLauncher
from signoff.jobs.patch import apply_job, latest_tree
from signoff.jobs.plan import Planner
from signoff.jobs.ready import require_outside, require_startable
from signoff.jobs.record import Job, record_of, spec_of
from signoff.jobs.recover import cancel_job, find_job, settle_all
from signoff.jobs.request import DEFAULT_TIMEOUT, Request, require_short
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.store.db import Store
from signoff.store.jobs import JobRow, newest

__all__ = ["Job", "Reason", "Signoff", "SignoffError"]

POLL_SECONDS = 0.05
Watcher = Callable[[Job], None]


class Signoff:
    """Jobs in the repository around `folder`. `home` stands in for SIGNOFF_HOME."""

    def __init__(self, folder: Path | str = ".", *, home: Path | str | None = None) -> None:
        try:
            self._folder = Path(folder).absolute()
        except FileNotFoundError:
            raise SignoffError(
                "no-folder", "This folder has been deleted. Go to another."
            ) from None
        self._home = home_at(Path(home)) if home else find_home()

    def start(
        self,
        task: str,
        *,
        agent: str | None = None,
        test: str | None = None,
        check: str | None = None,
        base: str = "HEAD",
        accept: Sequence[str] = (),
        expect: Expect | None = None,
        subject: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        include_dirty: bool = False,
        model: str | None = None,
        reasoning: str | None = None,
        max_usd: float | None = None,
        repair_rounds: int | None = None,
        report: ReportLength | None = None,
        evidence: Sequence[str] = (),
        on_behalf_of: str | None = None,
        sandbox: SandboxKind | None = None,
    ) -> Job:
        """Give a task to an agent, and return at once."""
        request = Request(
            task=task,
            agent=agent,
            test=test,
            check=check,
            base=base,
            accept=_texts(accept),
            expect=expect,
            subject=subject,
            timeout=timeout,
            include_dirty=include_dirty,
            model=model,
            reasoning=reasoning,
            max_usd=max_usd,
            repair_rounds=repair_rounds,
            report=report,
            evidence=_texts(evidence),
            on_behalf_of=on_behalf_of,
            sandbox=sandbox,
        )
        return self._launch(request, Planner.implement)

    def check(
        self,
        *,
        base: str = "HEAD",
        head: str | None = None,
        test: str | None = None,
        check: str | None = None,
        task: str = "",
        expect: Expect | None = None,
        sandbox: SandboxKind | None = None,
    ) -> Job:
        """Start to judge `head`, or else the working tree, against `base`, and return at once."""
        request = Request(
            base=base, head=head, test=test, check=check, task=task, expect=expect, sandbox=sandbox
        )
        return self._launch(request, Planner.check)

    def resume(self, job: str, *, message: str | None = None) -> Job:
        """Start another round from the edits of the last, and return at once."""
        require_short(message or "", "message")
        config = load_user_config(self._home)
        with self._open(job) as (store, row, _):
            require_startable(config, spec_of(row))
            self._require_login(config, spec_of(row))
            with readmit(
                self._home, store, config, row, message and printable(message)
            ) as admitted:
                LocalLauncher(self._home, store).launch(admitted)
            return self._record(store, row.id)

    def wait(self, job: str, *, timeout: float | None = None, watch: Watcher | None = None) -> Job:
        """The record once the job has finished or the time is up. `watch` sees each change."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with self._store() as store:
            seen = None
            while True:
                row = find_job(self._home, store, job)
                if row != seen:
                    seen, record = row, self._record(store, row.id)
                    if watch:
                        watch(record)
                if record.state == "finished" or time.monotonic() >= deadline:
                    return record
                time.sleep(POLL_SECONDS)

    def show(self, job: str) -> Job:
        return self.wait(job, timeout=0)

    def jobs(self, *, limit: int = 1000, checks: bool = False) -> list[Job]:
        """This repository's, newest first. `checks` adds the runs of `check`."""
        repo = find_repo(self._folder)
        with self._store() as store:
            settle_all(self._home, store)
            with store.transaction(write=False) as tx:
                rows = newest(tx, repo.id, checks=checks, limit=limit)
                return [record_of(tx, row) for row in rows]

    def cancel(self, job: str) -> Job:
        with self._store() as store:
            cancel_job(self._home, store, job)
            return self._record(store, job)

    def diff(self, job: str) -> bytes:
        """The job's work as a patch for `git apply`, whatever its verdict."""
        with self._open(job) as (store, row, folder):
            return folder.vault.patch(spec_of(row).base, latest_tree(store, folder, row))

    def logs(self, job: str, *, follow: bool = False) -> Iterator[str]:
        """The log in pieces; with `follow`, until the job has finished."""
        with self._open(job) as (store, row, folder):
            folder.path.mkdir(exist_ok=True)
            folder.log.touch()
            with folder.log.open(encoding="utf-8", errors="replace", newline="") as log:
                while True:
                    last = not follow or find_job(self._home, store, row.id).state == "finished"
                    yield from iter(lambda: log.read(2**16), "")
                    if last:
                        return
                    time.sleep(POLL_SECONDS)

    def apply(self, job: str, *, force: bool = False) -> list[str]:
        """Write the job's work into the working tree, and name the files. `force` takes work
        that was not accepted. Nothing overwrites an uncommitted edit."""
        with self._open(job) as (store, row, folder):
            paths = apply_job(store, folder, row, find_repo(self._folder), force=force)
            return [printable(path) for path in paths]

    def _launch(self, request: Request, plan: Callable[[Planner], Spec]) -> Job:
        repo, config = find_repo(self._folder), load_user_config(self._home)
        require_outside(self._home, repo)
        with self._store() as store:
            spec = plan(Planner(self._home, config, repo, request))
            self._require_login(config, spec)
            with admit(self._home, store, config, spec) as admitted:
                LocalLauncher(self._home, store).launch(admitted)
            return self._record(store, admitted.lease.job)

    def _require_login(self, config: UserConfig, spec: Spec) -> None:
        if spec.agent:
            require_login(self._home, spec.agent, spec.agent_in(config))

    def _store(self) -> Store:
        self._home.create()
        return Store(self._home.state)

    @contextmanager
    def _open(self, job: str) -> Iterator[tuple[Store, JobRow, JobFolder]]:
        with self._store() as store:
            row = find_job(self._home, store, job)
            yield store, row, job_folder(self._home, row.repo, row.id)

    def _record(self, store: Store, job: str) -> Job:
        row = find_job(self._home, store, job)
        with store.transaction(write=False) as tx:
            return record_of(tx, row)


def _texts(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
