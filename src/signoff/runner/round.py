"""What one round works with: its lease, its sandbox, its log and its files."""

import time
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from signoff.code.redaction import Redactor
from signoff.config.home import Home
from signoff.config.user import AgentConfig, UserConfig, load_user_config
from signoff.errors import Unavailable
from signoff.files import remove
from signoff.git.checkout import Checkout
from signoff.git.lfs import store_of
from signoff.git.tree import Tree
from signoff.git.views import config_view, history_view, submodule_views
from signoff.jobs.clones import refresh_clone
from signoff.jobs.folder import job_folder
from signoff.jobs.losses import filters_of
from signoff.jobs.record import Result, Times, encode, result_of
from signoff.jobs.recovery import keep_snapshot
from signoff.jobs.spec import Spec
from signoff.jobs.transfer import share_log
from signoff.proof.execution.executor import CheckExecutor
from signoff.runner.conversation import Conversation
from signoff.runner.live import live_snapshot
from signoff.runner.log import Log
from signoff.sandbox.base import Box, Mount, Sandbox
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.toolchain import (
    FIXED,
    Toolchain,
    configured_mounts,
    dependency_folders,
    find_toolchain,
    with_program,
)
from signoff.store import jobs
from signoff.store.budgets import Allowance, held_by
from signoff.store.db import Store
from signoff.words import HOUR
from signoff.workspace.consent import consent_for, shown_files
from signoff.workspace.setup import Installer

TAKEN_OVER = Unavailable("stale-lease", "This round has been taken over.")
SYSTEM_CONFIG = Path("/etc/gitconfig")
_scanner = cache(Redactor)  # a warm runner loads its rules once


class Bench:
    def __init__(self, home: Home, store: Store, lease: jobs.Lease, spec: Spec) -> None:
        self.home, self.store, self.lease, self.spec = home, store, lease, spec
        self.folder = job_folder(home, spec.repo_id, lease.job, spec.members)
        self.vault = self.folder.vault
        self.scanner = _scanner(home)
        self.log = Log(self.folder.log, self.scanner.redact)
        self.start = Tree(self.vault, spec.snapshot or spec.base)
        self.known = Result(snapshot=spec.snapshot)  # of this round, so far
        self.conversation: Conversation | None = None  # while it rests between rounds
        self.waited, self.began, self.agent_began = 0.0, time.monotonic(), 0.0
        self.log_shared = self.log.size
        self.kind = "first"  # of the round that this runner began with
        self.allowance: tuple[int, Allowance] | None = None  # from a budget, since that round
        self.time_left = spec.timeout  # for the agent, over the rounds of this runner

    def begin(self) -> None:
        with self.store.reading() as tx:
            last = jobs.rounds(tx, self.lease.job)[-1]
            self.kind = last.kind
            self.waited = tx.now - (result_of(last).asked_at or last.started_at)
            self.allowance = held_by(tx, self.lease.job)
        if self.allowance:
            self.time_left = min(self.time_left, self.allowance[1].hours * HOUR)
        self.folder.reserve_room()
        self.learn(worker=self.home.machine if self.spec.origin else None)
        if self.kind == "resume":  # the last verdict has told of them
            self.folder.forget_dropped()
        self._prepare_filters()

    def _prepare_filters(self) -> None:
        spec = self.spec
        if spec.snapshot:  # it is read before any sandbox is made, and never committed
            self._import_lfs()
            return
        filters = filters_of(self.vault, spec)
        filters.require_filtered_edits(spec.head)
        self.folder.set_filter_rules(filters.rules)

    def _import_lfs(self) -> None:
        store = store_of(self.spec.repo)
        for tree in filter(None, (self.spec.base, self.spec.snapshot)):
            self.vault.import_lfs(store, tree)

    def close(self) -> None:
        """Forget all that depends on the base."""
        if executor := self.__dict__.pop("executor", None):
            executor.close()
            remove(executor.builds)
        for name in ("box", "dependencies"):
            self.__dict__.pop(name, None)

    def end_conversation(self) -> None:
        if conversation := self.conversation:
            self.conversation = None
            conversation.close()

    def times(self) -> Times:
        started = self.agent_began or self.began
        spans = self.waited, started - self.began, time.monotonic() - started
        return Times(*(round(max(span, 0), 3) for span in spans))

    def announce(self, phase: str, activity: str) -> None:
        with self.store.transaction() as tx:
            if not jobs.set_phase(tx, self.lease, phase, activity):
                raise TAKEN_OVER
        self.log.heading(activity)
        self.share_log()

    def share_log(self) -> None:
        if self.spec.origin:
            self.log_shared = share_log(self.store, self.folder, self.lease, self.log_shared)

    def copy_snapshot(self) -> str | None:
        return live_snapshot(self.folder, self.sandbox, self.box)

    def keep(self, snapshot: str) -> None:
        changed = keep_snapshot(self.store, self.folder, self.spec, self.lease, snapshot)
        self.learn(snapshot=snapshot, changed_files=changed)

    def learn(self, **facts: Any) -> None:
        """Put facts on the record at once, where they survive a crash."""
        if (known := replace(self.known, **facts)) != self.known:
            self.known, stored = known, encode(self.scanner.redact_record(known))
            with self.store.transaction() as tx:
                if not jobs.save_result(tx, self.lease, stored):
                    raise TAKEN_OVER

    def next_round(self, ended: Result, kind: str) -> None:
        with self.store.transaction() as tx:
            if not (lease := jobs.advance(tx, self.lease, encode(ended), kind)):
                raise TAKEN_OVER
        self.lease, self.known = lease, Result(warnings=ended.warnings, worker=ended.worker)

    def move_onto(self, base: str, snapshot: str, ended: Result) -> None:
        """Begin a round from another base, with the work so far merged into `snapshot`."""
        self.close()
        self.end_conversation()
        if self.folder.checkout.folder.exists():  # its edits are saved, and are of the old base
            self.folder.checkout.release()
        own = self.spec.own or (self.spec.base if self.spec.setup.commands else None)
        spec = replace(self.spec, base=base, head=base, own=own)
        keep_snapshot(self.store, self.folder, spec, self.lease, snapshot, "merged")
        known = Result(
            snapshot=snapshot,
            warnings=ended.warnings,
            members=ended.members,
            worker=self.known.worker,
        )
        with self.store.transaction() as tx:
            if not (lease := jobs.advance(tx, self.lease, encode(ended), "merge")):
                raise TAKEN_OVER
            jobs.set_spec(tx, lease, encode(spec))
            jobs.save_result(tx, lease, encode(known))
        self.lease, self.spec, self.known, self.start = lease, spec, known, Tree(self.vault, base)
        self._prepare_filters()

    @cached_property
    def executor(self) -> CheckExecutor:
        checkout = Checkout(self.vault, self.folder.scratch / "checkout")
        slots, announce = self.home.state / "slots", partial(self.announce, "prove")
        self.folder.scratch.mkdir(exist_ok=True)
        return CheckExecutor(checkout, self.sandbox, self.box, slots, self.log.write, announce)

    @cached_property
    def agent(self) -> AgentConfig:
        return self.spec.agent_in(self.config)

    @cached_property
    def config(self) -> UserConfig:
        return load_user_config(self.home)

    @cached_property
    def sandbox(self) -> Sandbox:
        return choose_sandbox(self.spec.sandbox, self.config.container)

    @cached_property
    def dependencies(self) -> list[Path]:
        """What is shown in the checkout, and is no part of a change."""
        root, tracked = self.spec.repo.root, {".git", *self.start.entries}
        inside = (m.target for m in self.box.mounts if root in m.target.parents)
        shown = (path for path in inside if str(path.relative_to(root)) not in tracked)
        return list(dict.fromkeys([*dependency_folders(root, self.start.entries), *shown]))

    @cached_property
    def box(self) -> Box:
        """What the agent and the checks share. Each puts in a checkout and scratch of its own."""
        spec, box = self.spec, self._bare_box()
        consent = consent_for(self.config, box.root)
        files = shown_files(consent, box.root, self.start.entries)
        if not spec.setup.commands:
            return replace(box, mounts=(*box.mounts, *files))
        self.announce("prepare", "Getting the dependencies")
        own = Tree(self.vault, spec.own or spec.base)
        installer = Installer(spec.setup, own, consent, self.sandbox, box, self.log.write)
        return installer.equip(spec.base, files)

    def _bare_box(self) -> Box:
        root, private = self.spec.repo.root, [self.home.state, self.home.config]
        if image_env := self.sandbox.image_env:
            toolchain = Toolchain((), FIXED | image_env)
        else:
            installed = dependency_folders(root, self.start.entries)
            toolchain = find_toolchain(root, installed, private, self.spec.project)
        self._import_lfs()
        refresh_clone(self.home, self.spec)
        views = [(".git", history_view(self.vault, self.spec.repo, self.spec.base, self.spec.head))]
        views += submodule_views(self.vault, root, self.start.entries)
        mounts = (
            *toolchain.mounts,
            *configured_mounts(self.config.mounts),
            *(Mount(view, root / path) for path, view in views),
        )
        checkout, scratch = self.folder.checkout.tree, self.folder.scratch
        box = Box(checkout, root, scratch, mounts, toolchain.env, self.config.limits)
        box = self._with_git_config(box)
        for program in self.spec.programs:
            box = with_program(self.sandbox, box, Path(program))
        return replace(box, never_root=any(check.services for check in self.spec.checks.values()))

    def _with_git_config(self, box: Box) -> Box:
        """It is the system's config, so whatever a test sets for itself outranks it."""
        file = config_view(self.vault, self.spec.repo)
        moves_paths = self.sandbox.inside(box, box.checkout) != box.checkout
        shown = SYSTEM_CONFIG if moves_paths else file
        env = box.env | {"GIT_CONFIG_SYSTEM": str(shown)}
        return replace(box, mounts=(*box.mounts, Mount(file, shown)), env=env)
