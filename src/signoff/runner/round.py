"""The round that a runner is at, and the parts that its steps work with."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from signoff.config.home import Home
from signoff.config.user import AgentConfig
from signoff.git.checkout import Checkout
from signoff.jobs.folder import job_folder
from signoff.jobs.losses import filters_of
from signoff.jobs.patch import last_snapshot
from signoff.jobs.record import Part, Result, Times, result_of
from signoff.jobs.recovery import keep_snapshot
from signoff.jobs.restore import restore, work_lost
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.runner.environment import Environment, Machine
from signoff.runner.purse import Purse
from signoff.runner.recorder import Recorder
from signoff.runner.session import AgentSession
from signoff.store import jobs
from signoff.store.budgets import Allowance, held_by
from signoff.store.db import Store
from signoff.words import HOUR


class Round:
    """It begins as the round that was admitted, and moves on to that round's repairs and merges.

    `recorder` writes to the store and the log, `environment` has all that depends on the base, and
    `purse` holds the job's agents to its spending limit.
    """

    def __init__(self, home: Home, store: Store, lease: jobs.Lease, spec: Spec) -> None:
        self.home = home
        self.store = store
        self.spec = spec
        self.site = choose_site(spec)
        self.folder = job_folder(home, spec.repo_id, lease.job, spec.members)
        self.vault = self.folder.vault
        self.machine = Machine(home, spec.sandbox)
        self.recorder = Recorder(
            store, lease, self.folder, self.site, Result(snapshot=spec.snapshot)
        )
        self.environment = self._new_environment()
        self.author = AgentSession(  # it stays unused in a check or a batch
            name=str(spec.agent),
            checkout=self.folder.checkout,
            ignore_rules=self.folder.ignore_rules,
            scratch=self.folder.conversation,
            timeout=spec.timeout,
            recorder=self.recorder,
        )
        self.admitted_as = "first"  # the kind of the round that this runner began with
        self.why_no_exam: str | None = None  # if the examiner failed for this runner
        self.assessors_seconds: dict[Part, float] = {}  # how long each has worked so far
        self.is_closing = False  # set to stop an examiner that is still at work
        self.works_in_pair = False  # the author and the examiner are at work side by side
        self.handing_over = threading.Lock()
        self.retired: set[tuple[Part, str]] = set()  # the agents that this runner has replaced
        self._allowance: tuple[int, Allowance] | None = None
        self._seconds_queued = 0.0
        self._began_at = time.monotonic()

    @property
    def author_config(self) -> AgentConfig:
        return self.spec.agent_in(self.machine.config)

    @cached_property
    def purse(self) -> Purse:
        limit = self.spec.limit_in(self.machine.config) if self.spec.agent else None
        return Purse(self.recorder, limit, self._allowance)

    @property
    def has_own_assessors(self) -> bool:
        """Whether it was admitted with its examiner and reviewer, and so may start them."""
        return bool(self.spec.assessors) and self.admitted_as not in jobs.AGENTLESS

    @property
    def may_run_author(self) -> bool:
        return bool(self.spec.agent) and self.admitted_as not in jobs.AGENTLESS

    def seconds_allowed(self, part: Part = "author") -> float:
        """How long an agent that starts now may work: the rest of its time, within the budget."""
        own = max(0, self.spec.timeout - self.assessors_seconds.get(part, 0))
        if not self._allowance:
            return own
        used = time.monotonic() - self._began_at
        return max(0, min(own, self._allowance[1].hours * HOUR - used))

    @contextmanager
    def borrowed_checkout(self, tree: str) -> Iterator[Checkout]:
        """A checkout for an assessor. Nothing that is done in it is kept."""
        checkout = Checkout(self.vault, self.folder.scratch / "borrowed")
        checkout.create(tree)
        try:
            yield checkout
        finally:
            checkout.release()

    def begin(self) -> None:
        """Read what admission granted, and get the job's folder ready."""
        job = self.recorder.lease.job
        with self.store.reading() as tx:
            admitted = jobs.rounds(tx, job)[-1]
            self.admitted_as = admitted.kind
            self._seconds_queued = tx.now - (result_of(admitted).asked_at or admitted.started_at)
            self._allowance = held_by(tx, job)
        self.author.time_left = self.seconds_allowed()
        self.folder.reserve_room()
        self.recorder.save(worker=self.site.worker_name(self.home))
        if self.admitted_as == "resume":  # the last verdict has already named the dropped edits
            self.folder.forget_dropped()
        self._take_up_work()
        self._prepare_filters()

    def adopt(self, spec: Spec, allowance: tuple[int, Allowance] | None) -> None:
        """Go on with a spec in which a fallback has taken over, once that is stored."""
        self.spec = spec  # `_allowance` stays, since its hours count from when the round began
        self.purse.renew(spec.limit_in(self.machine.config), allowance)

    def keep(self, snapshot: str) -> None:
        """Make a tree the round's work so far."""
        changed = keep_snapshot(self.store, self.folder, self.spec, self.recorder.lease, snapshot)
        self.recorder.save(snapshot=snapshot, changed_files=changed)

    def advance(self, ended: Result, kind: str) -> None:
        """End this round with its result, and go on to another from the same base."""
        self.recorder.next_round(ended, kind)
        self.author.forget_usage()

    def fetch(self, commit: str) -> None:
        """Get a commit of the user's repository into the vault."""
        self.site.fetch_commit(self.spec, commit)
        self.vault.import_commit(self.spec.repo, commit)

    def move_onto(self, spec: Spec, snapshot: str, ended: Result | None) -> None:
        """Go on from the base of a new spec. `snapshot` is the work merged with that base.

        If this round has a result, `ended`, it ends with that and another begins.
        """
        self.environment.close()
        self.author.end_conversation()
        keep_snapshot(self.store, self.folder, spec, self.recorder.lease, snapshot, "merged")
        if self.folder.checkout.folder.exists():  # its edits are saved, and are of the old base
            self.folder.checkout.release()
        self.recorder.move(spec, snapshot, ended)
        self.author.forget_usage()
        self.spec = spec
        self.environment = self._new_environment()
        self._prepare_filters()

    def close(self) -> None:
        """Give up the checks' checkout and builds. A resting conversation lives on."""
        self.environment.close()

    def times(self) -> Times:
        prompted_at = self.author.first_prompted_at or self._began_at
        spans = self._seconds_queued, prompted_at - self._began_at, time.monotonic() - prompted_at
        return Times(*(round(max(span, 0), 3) for span in spans))

    def _take_up_work(self) -> None:
        """Bring back a shelved checkout, and the job's objects if the vault has lost them."""
        folder, spec = self.folder, self.spec
        if self.recorder.lease.round == 1:  # its planner has only just filled the vault
            self.vault.use_for(spec.repo)
            return
        results = [result_of(row) for row in self.recorder.rounds()]
        shelved = folder.shelf.read()
        if shelved:
            tree = shelved.tree
        else:
            tree = spec.base if folder.has_edits else last_snapshot(spec, results)
        remains = restore(folder, spec, results, tree)
        if remains:
            if self.admitted_as != "resume" or spec.snapshot:
                raise work_lost(folder, spec, remains)
            self.keep(remains.tree)
            warning = f"Damage to Signoff's vault has undone {remains.lost}. Make them again."
            self.recorder.save(warnings=(warning,))
        folder.shelf.take(remains.tree if remains else None)

    def _new_environment(self) -> Environment:
        recorder = self.recorder
        return Environment(self.machine, self.spec, self.folder, recorder.log, recorder.announce)

    def _prepare_filters(self) -> None:
        if self.spec.snapshot:  # a check reads it before making a sandbox, and never commits it
            self.environment.import_lfs()
            return
        filters = filters_of(self.vault, self.spec)
        filters.require_filtered_edits(self.spec.head)
        self.folder.set_filter_rules(filters.rules)
