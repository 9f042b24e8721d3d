"""What is frozen when a job is admitted. It is stored as JSON, and holds no key."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from signoff.config.project import Check, Expect, Policy
from signoff.git.repo import Repo


class Spec(Struct, frozen=True, kw_only=True):
    mode: Literal["implement", "check"]
    repo_id: str
    root: str
    git_dir: str
    base: str
    head: str  # the newest commit that the user's repository has: the base, unless that is dirty
    snapshot: str | None = None  # what a check is to judge
    task: str = ""
    accept: tuple[str, ...] = ()
    expect: Expect | None = None
    subject: str | None = None
    agent: str | None = None
    timeout: float = 0
    sandbox: str
    checks: dict[str, Check]
    policy: Policy = Policy()
    warnings: tuple[str, ...] = ()

    @property
    def repo(self) -> Repo:
        return Repo(Path(self.root), Path(self.git_dir))

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(command for check in self.checks.values() for command in check.commands)
