"""What one round works with: its lease, its sandbox, its log and its files."""

from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from signoff.agents.login import LoginScanner
from signoff.config.home import Home
from signoff.config.user import AgentConfig, UserConfig, load_user_config
from signoff.errors import Unavailable
from signoff.git.views import history_view, submodule_views
from signoff.jobs.checks import Tree
from signoff.jobs.consent import consent_for, shown_files
from signoff.jobs.folder import job_folder
from signoff.jobs.log import Log
from signoff.jobs.record import Result, encode
from signoff.jobs.setup import Installer
from signoff.jobs.spec import Spec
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
from signoff.store.db import Store

TAKEN_OVER = Unavailable("stale-lease", "This round has been taken over.")


class Bench:
    def __init__(self, home: Home, store: Store, lease: jobs.Lease, spec: Spec) -> None:
        self.home, self.store, self.lease, self.spec = home, store, lease, spec
        self.folder = job_folder(home, spec.repo_id, lease.job)
        self.vault = self.folder.vault
        self.scanner = LoginScanner(home)
        self.log = Log(self.folder.log, self.scanner.redact)
        self.start = Tree(self.vault, spec.snapshot or spec.base)
        self.known = Result(snapshot=spec.snapshot)  # of this round, so far
        self.time_left = spec.timeout  # for the agent, over the rounds of this runner

    def announce(self, phase: str, activity: str) -> None:
        with self.store.transaction() as tx:
            if not jobs.set_phase(tx, self.lease, phase, activity):
                raise TAKEN_OVER
        self.log.heading(activity)

    def learn(self, **facts: Any) -> None:
        """Put facts on the record at once, where they survive a crash."""
        if (known := replace(self.known, **facts)) != self.known:
            self.known, stored = known, encode(self.scanner.redact_record(known))
            with self.store.transaction() as tx:
                jobs.save_result(tx, self.lease, stored)

    def next_round(self, ended: Result, kind: str) -> None:
        with self.store.transaction() as tx:
            if not (lease := jobs.advance(tx, self.lease, encode(ended), kind)):
                raise TAKEN_OVER
        self.lease, self.known = lease, Result(warnings=ended.warnings)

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
            toolchain = find_toolchain(root, dependency_folders(root, self.start.entries), private)
        views = [(".git", history_view(self.vault, self.spec.base))]
        views += submodule_views(self.vault, root, self.start.entries)
        mounts = (
            *toolchain.mounts,
            *configured_mounts(self.config.mounts),
            *(Mount(view, root / path) for path, view in views),
        )
        checkout, scratch = self.folder.checkout.tree, self.folder.scratch
        box = Box(checkout, root, scratch, mounts, toolchain.env, self.config.limits)
        for program in self.spec.programs:
            box = with_program(self.sandbox, box, Path(program))
        return replace(box, never_root=any(check.services for check in self.spec.checks.values()))
