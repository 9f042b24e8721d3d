"""What a runner writes about its round as it goes: the phase, the result so far, and the log."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from msgspec.structs import replace

from signoff.code.redaction import Redactor
from signoff.errors import Unavailable
from signoff.jobs.folder import JobFolder
from signoff.jobs.record import AgentUse, Result, encode
from signoff.jobs.sites.base import Site
from signoff.jobs.spec import Spec
from signoff.runner.log import Log
from signoff.store import jobs
from signoff.store.db import Store, Transaction

TAKEN_OVER = Unavailable("stale-lease", "This round has been taken over.")
_redactor_for = cache(Redactor)  # a warm runner loads the scanner's rules once


class Recorder:
    """It holds the job's lease. Once that has lapsed, a write to the record raises TAKEN_OVER."""

    def __init__(
        self, store: Store, lease: jobs.Lease, folder: JobFolder, site: Site, known: Result
    ) -> None:
        self.store = store
        self.lease = lease
        self.known = known  # this round's result so far
        self.redactor = _redactor_for(folder.home)
        self.log = Log(folder.log, self.redactor.redact)
        self._folder = folder
        self._site = site
        self._log_shared = self.log.size
        self._turn = threading.RLock()  # the examiner works in a thread of its own

    def rounds(self) -> list[jobs.RoundRow]:
        """The job's rounds as they are stored. The last is this one."""
        with self.store.reading() as tx:
            return jobs.rounds(tx, self.lease.job)

    def announce(self, phase: str, activity: str) -> None:
        """Say what the job is doing now, in its record and in its log."""
        with self.store.transaction() as tx:
            if not jobs.set_phase(tx, self.lease, phase, activity):
                raise TAKEN_OVER
        self.log.heading(activity)
        self.share_log()

    def share_log(self) -> None:
        with self._turn:
            self._log_shared = self._site.share_log(
                self.store, self._folder, self.lease, self._log_shared
            )

    def save(self, **fields: Any) -> None:
        """Set fields of the result so far, and store it at once, so that it survives a crash."""
        with self._turn:
            known = replace(self.known, **fields)
            if known == self.known:
                return
            self.known = known
            stored = encode(self.redactor.redact_record(known))
            with self.store.transaction() as tx:
                if not jobs.save_result(tx, self.lease, stored):
                    raise TAKEN_OVER

    def save_use(self, use: AgentUse) -> None:
        """Set what an agent other than the latest author has used in this round."""
        with self._turn:
            others = [
                each
                for each in self.known.assessors
                if (each.part, each.agent) != (use.part, use.agent)
            ]
            self.save(assessors=[*others, use])

    @contextmanager
    def storing_handover(self, spec: Spec, former_author: str | None) -> Iterator[Transaction]:
        """Store a spec in which a fallback has taken over, in one transaction with the block.

        What `former_author` has used in this round is kept apart from what its fallback will use.
        """
        with self._turn:
            known = self.known.after_author(former_author) if former_author else self.known
            stored = encode(self.redactor.redact_record(known))
            with self.store.transaction() as tx:
                if not jobs.set_spec(tx, self.lease, encode(spec)):
                    raise TAKEN_OVER
                jobs.save_result(tx, self.lease, stored)
                yield tx
            self.known = known

    def next_round(self, ended: Result, kind: str) -> None:
        """End this round with its result, and begin another under a new lease."""
        with self.store.transaction() as tx:
            lease = self._advance(tx, ended, kind)
        self.lease = lease
        self.known = Result(warnings=ended.warnings, worker=ended.worker, members=ended.members)

    def move(self, spec: Spec, snapshot: str, ended: Result | None) -> None:
        """Go on with a new spec, and with `snapshot` as the work. `ended` ends this round first."""
        before = ended or self.known
        known = Result(
            snapshot=snapshot,
            warnings=before.warnings,
            members=before.members,
            claims=before.claims,
            worker=self.known.worker,
        )
        with self.store.transaction() as tx:
            lease = self._advance(tx, ended, "merge") if ended else self.lease
            if not jobs.set_spec(tx, lease, encode(spec)):
                raise TAKEN_OVER
            jobs.save_result(tx, lease, encode(known))
        self.lease = lease
        self.known = known

    def _advance(self, tx: Transaction, ended: Result, kind: str) -> jobs.Lease:
        lease = jobs.advance(tx, self.lease, encode(ended), kind)
        if not lease:
            raise TAKEN_OVER
        return lease
