"""From a request to a spec. Everything that can be refused is refused here, before work starts."""

import glob
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.structs import asdict, replace

from signoff.agents.drivers import choose_agent, require_ready
from signoff.code.secrets import SecretScanner
from signoff.config.durations import LONGEST
from signoff.config.home import Home
from signoff.config.project import LOCAL_FILE, Expect
from signoff.config.user import SandboxKind, UserConfig
from signoff.errors import SignoffError
from signoff.files import printable
from signoff.git.repo import Repo
from signoff.git.snapshot import edited_paths, ignore_rules, snapshot_working_tree
from signoff.git.vault import SUBMODULE, Vault
from signoff.git.views import available_submodules
from signoff.jobs.checks import Tree, choose_checks, project_config
from signoff.jobs.spec import Spec
from signoff.proof.change import load_change
from signoff.proof.leaks import leaks_in_change
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.toolchain import configured_mounts, dependency_folders

MAX_TASK_BYTES = 1_000_000
DEFAULT_TIMEOUT = 30 * 60


class Request(Struct, frozen=True, kw_only=True):
    task: str = ""
    base: str = "HEAD"
    test: str | None = None
    check: str | None = None
    expect: Expect | None = None
    sandbox: SandboxKind | None = None
    head: str | None = None  # only for a check; the rest only for an agent's job
    agent: str | None = None
    accept: tuple[str, ...] = ()
    subject: str | None = None
    timeout: Annotated[float, Meta(gt=0, le=LONGEST)] = DEFAULT_TIMEOUT
    include_dirty: bool = False


def require_short(text: str, what: str) -> None:
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise SignoffError(
            "task-too-large",
            f"The {what} is over the limit of 1 MB. Put the long part in a file in the repository, "
            "and name that file.",
        )


def require_outside(home: Home, repo: Repo) -> None:
    if repo.sees(home.repo(repo.id)):
        raise SignoffError(
            "home-in-repository",
            f"Signoff's own folder, {home.state}, would be part of every change here. "
            "Set SIGNOFF_HOME to a folder outside the repository, or have git ignore that one.",
        )


def require_startable(config: UserConfig, spec: Spec) -> None:
    """What a round needs from the machine, which may have changed since the last one."""
    configured_mounts(config.mounts)
    choose_sandbox(spec.sandbox)
    if spec.agent:
        settings = choose_agent(config, spec.agent)[1]
        require_ready(settings)
        configured_mounts(settings.mounts)
        spec.repo.require_room(spec.head)
        if settings.kind == "command":
            _require_program(settings.command[0], spec.repo.root)


def _require_program(name: str, root: Path) -> None:
    in_checkout = "/" in name and (root / name).is_relative_to(root)
    if not (in_checkout or shutil.which(name) or any(root.glob(f"*/bin/{glob.escape(name)}"))):
        message = f"The agent's program `{name}` was not found. Fix `command` in your config.toml."
        raise SignoffError("no-agent", message)


class Planner:
    def __init__(self, home: Home, config: UserConfig, repo: Repo, request: Request) -> None:
        self.home, self.config, self.repo = home, config, repo
        try:  # a program can pass anything, and a spec that is stored must be readable
            self.request = convert(asdict(request), Request)
        except ValidationError as error:
            raise SignoffError("usage", f"An argument is not valid: {error}.") from None
        self.vault = Vault(home.repo(repo.id))
        self.warnings: list[str | None] = []

    def implement(self) -> Spec:
        request = self.request
        if not request.task.strip():
            raise SignoffError("usage", "The task is empty. Say what the agent should do.")
        spec = self._spec(choose_agent(self.config, request.agent)[0])
        head = self.repo.find_commit("HEAD")
        # With a job's branch checked out, the working tree is an agent's, not the user's.
        own = head and self.repo.users_own(head)
        trusted = self._tree(own) if own and own != head else None
        spec = self._with_checks(spec, trusted, local=True)
        if request.include_dirty:
            spec = replace(spec, base=self._commit_edits(spec.base, head))
        elif spec.base == head and (edited := edited_paths(self.vault, self.repo)):
            self.warnings.append(
                f"Your uncommitted edits ({_some(edited)}) are not in this job, which starts from "
                f"{spec.base[:12]}. Pass `--include-dirty` to start from them."
            )
        return self._finished(spec)

    def check(self) -> Spec:
        spec = self._spec(None)
        if self.request.head is None:
            snapshot = self._working_tree(self.repo.commit("HEAD"))
        else:
            snapshot = self.vault.tree(self._tree(self.repo.commit(self.request.head)).commit)
        brings_local = (
            self.vault.git.maybe("cat-file", "-e", f"{snapshot}:{LOCAL_FILE}") is not None
        )
        if brings_local:
            self.warnings.append(
                f"{LOCAL_FILE} is part of the change, so it is not used. Have git ignore it."
            )
        trusted = self._tree(self.repo.users_own(spec.base))
        spec = self._with_checks(spec, trusted, local=not brings_local)
        return self._finished(replace(spec, snapshot=snapshot))

    def _spec(self, agent: str | None) -> Spec:
        request = self.request
        require_short("".join([request.task, *request.accept, request.subject or ""]), "task")
        base = self.repo.commit(request.base)
        spec = Spec(
            mode="implement" if agent else "check",
            agent=agent,
            repo_id=self.repo.id,
            root=str(self.repo.root),
            git_dir=str(self.repo.shared),
            base=base,
            head=base,
            task=printable(request.task.strip()),
            accept=tuple(map(printable, request.accept)),
            expect=request.expect,
            subject=request.subject and printable(request.subject),
            timeout=request.timeout,
            sandbox=choose_sandbox(request.sandbox or self.config.sandbox).name,
            checks={},
        )
        require_startable(self.config, spec)
        return spec

    def _with_checks(self, spec: Spec, trusted: Tree | None, *, local: bool) -> Spec:
        config = project_config(self.repo, trusted, local=local)
        base = trusted if trusted and trusted.commit == spec.base else self._tree(spec.base)
        test = self.request.test and printable(self.request.test)
        checks, remark = choose_checks(config, test, self.request.check, base)
        self.warnings += [remark, *self._gaps(base)]
        return replace(spec, checks=checks, policy=config.policy)

    def _finished(self, spec: Spec) -> Spec:
        if spec.sandbox == "none":
            self.warnings.append("There is no sandbox: everything runs with all of your rights.")
        return replace(spec, warnings=tuple(printable(text) for text in self.warnings if text))

    def _tree(self, commit: str) -> Tree:
        self.vault.import_commit(self.repo, commit)
        return Tree(self.vault, commit)

    def _working_tree(self, head: str) -> str:
        dependencies = dependency_folders(self.repo.root, self._tree(head).entries)
        rules = ignore_rules(self.repo, dependencies)
        snapshot = snapshot_working_tree(self.vault, self.repo, head, rules)
        if snapshot.nested:
            self.warnings.append(
                f"Left out, as a repository of its own: {_some(snapshot.nested)}. To include it, "
                "make it a submodule or remove its .git."
            )
        return snapshot.tree

    def _commit_edits(self, base: str, head: str | None) -> str:
        if base != head:
            message = "`--include-dirty` starts from your working tree, so leave out `--base`."
            raise SignoffError("usage", message)
        change = load_change(self.vault, base, self._working_tree(base), [])
        if not change.files:
            return base
        for leak in leaks_in_change(change, SecretScanner(self.home.cache)):
            message = f"{leak.place} holds a secret, which a job would commit. Have git ignore it."
            raise SignoffError("secret", message)
        message = "Save the uncommitted edits that a job started from\n"
        return self.vault.commit(change.snapshot, base, message, self.repo.author())

    def _gaps(self, base: Tree) -> Iterator[str]:
        """What a checkout of the base will lack."""
        submodules = {path for path, entry in base.entries.items() if entry.mode == SUBMODULE}
        if absent := submodules - available_submodules(self.repo.root, base.entries).keys():
            yield (
                f"These submodules will be empty: {_some(sorted(absent))}. If the tests need them, "
                "run `git submodule update --init --recursive`."
            )
        if "filter=lfs" in base.text(".gitattributes"):
            yield "Git LFS files will be pointers. Leave tests that read them out of the check."


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
