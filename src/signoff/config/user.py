"""The user's config.toml: the only place that may choose what runs on the host."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from signoff.config import toml
from signoff.config.home import Home

AgentKind = Literal[
    "claude", "codex", "gemini", "opencode", "openclaw", "acp", "builtin", "command"
]
SandboxKind = Literal["auto", "bubblewrap", "container", "none"]
Count = Annotated[int, Meta(ge=1)]


class AgentConfig(Struct, frozen=True):
    kind: AgentKind
    command: tuple[str, ...] = ()
    mounts: tuple[str, ...] = ()
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    max_concurrent: Count | None = None
    owner: str | None = None
    context_window: Count | None = None

    def __post_init__(self) -> None:
        _require_absolute(self.mounts)
        if self.kind in ("command", "acp") and not self.command:
            raise ValueError(f'kind "{self.kind}" needs a `command`, like ["sh", "/opt/a/go.sh"]')


class Limits(Struct, frozen=True):
    max_jobs: Count = 4
    max_memory_mb: Count = 8192
    max_processes: Count = 1024
    max_output_mb: Count = 100


class UserConfig(Struct, frozen=True):
    default_agent: str | None = None
    sandbox: SandboxKind = "auto"
    mounts: tuple[str, ...] = ()
    limits: Limits = Limits()
    agents: dict[str, AgentConfig] = {}

    def __post_init__(self) -> None:
        _require_absolute(self.mounts)


def _require_absolute(mounts: tuple[str, ...]) -> None:
    for mount in mounts:
        if not Path(mount).expanduser().is_absolute():
            raise ValueError(f"write the mount {mount!r} as a full path")


def load_user_config(home: Home) -> UserConfig:
    misplaced = {"checks": "belongs in the repository's signoff.toml."}
    return toml.load(UserConfig, [toml.read_source(home.config)], misplaced)
