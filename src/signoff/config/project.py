"""A repository's signoff.toml: how its changes are judged."""

import re
from collections.abc import Iterable
from posixpath import normpath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from signoff.config import toml
from signoff.config.durations import Seconds
from signoff.config.user import Role, UserConfig

SHARED_FILE = "signoff.toml"
LOCAL_FILE = "signoff.local.toml"
# Changes that no test can witness.
Expect = Literal["refactor", "docs", "tests", "deps", "version"]


class Setup(Struct, frozen=True):
    commands: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # paths, beside the usual manifests and lock files
    outputs: tuple[str, ...] = ()  # folders; by default each project's .venv and node_modules
    timeout: Seconds = 1200.0

    def __post_init__(self) -> None:
        for path in self.outputs:
            if normpath(path).split("/")[0] in ("", ".", "..", ".git"):
                raise ValueError(f'write {path!r} as a folder in the repository, like ".venv"')


class Service(Struct, frozen=True):
    """Started in the sandbox by `command`, or else reached at `address`."""

    command: str = ""
    ready: str = ""
    timeout: Seconds = 60.0
    address: str = ""
    port: Annotated[int, Meta(ge=1024, le=65535)] | None = None  # on the sandbox's loopback

    def __post_init__(self) -> None:
        is_local = self.command and self.ready and not self.address
        is_remote = self.address and not self.command and not self.ready
        if not (is_local or is_remote):
            raise ValueError("give either `command` and `ready`, or an `address`")
        if self.address:
            has_port = re.fullmatch(r"[][\w.:-]+:[0-9]{1,5}", self.address)
            if not has_port or self.endpoint[1] > 65535:
                raise ValueError('write its `address` like "db.example:5432"')
            if self.local_port < 1024:
                raise ValueError("give a `port` from 1024 up, where the tests will find it")

    @property
    def endpoint(self) -> tuple[str, int]:
        host, _, port = self.address.rpartition(":")
        return host.strip("[]"), int(port)

    @property
    def local_port(self) -> int:
        return self.port or self.endpoint[1]

    @property
    def is_on_loopback(self) -> bool:
        return self.address in (f"localhost:{self.local_port}", f"127.0.0.1:{self.local_port}")


class Check(Struct, frozen=True):
    commands: Annotated[tuple[str, ...], Meta(min_length=1)]
    timeout: Seconds = 600.0
    known_failures: tuple[str, ...] = ()
    cwd: str = "."
    env: dict[str, str] = {}
    paths: tuple[str, ...] = ()
    junit: tuple[str, ...] = ()  # globs, from `cwd`
    services: dict[str, Service] = {}
    coverage: tuple[str, ...] = ()  # globs of LCOV or Cobertura reports, from `cwd`

    def __post_init__(self) -> None:
        reports = (*self.junit, *self.coverage)
        for path in (self.cwd, *reports):
            if path.startswith("/") or "\0" in path or not path:
                raise ValueError(f"write {path!r} as a relative path")
        for path in (self.cwd, *(f"{self.cwd}/{glob}" for glob in reports)):
            if normpath(path).split("/")[0] == "..":
                raise ValueError(f"{path!r} leaves the repository; name a path inside it")
        for glob in reports:
            parts = normpath(f"{self.cwd}/{glob}").split("/")
            if parts == ["."] or any("**" in part and part != "**" for part in parts):
                raise ValueError(f'{glob!r} cannot match a report; write it like "out/**/*.xml"')
        for name, value in self.env.items():
            if not name or "=" in name or "\0" in name + value:
                raise ValueError(f"{name!r} in `env` cannot be an environment variable")


class Policy(Struct, frozen=True):
    protected: tuple[str, ...] = ()  # paths
    block: tuple[str, ...] = ()  # reason codes
    off: tuple[str, ...] = ()
    max_knockouts: Annotated[int, Meta(ge=1)] = 12
    max_mutants: Annotated[int, Meta(ge=0)] = 20
    strict: bool = False  # a changed line that is not held objects


class ProjectConfig(Struct, frozen=True):
    checks: dict[str, Check] = {}
    policy: Policy = Policy()
    setup: Setup = Setup()
    roles: dict[str, Role] = {}


def load_project_config(sources: Iterable[toml.Source | None]) -> ProjectConfig:
    why = (
        "is legal only in your own config.toml: a repository may not choose what runs on the host."
    )
    users_own = {*UserConfig.__struct_fields__, "hosts"} - {"roles"}
    return toml.load(ProjectConfig, sources, dict.fromkeys(users_own, why))
