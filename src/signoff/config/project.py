"""A repository's signoff.toml: how its changes are judged."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from signoff.config import toml
from signoff.config.durations import Seconds
from signoff.config.user import UserConfig

SHARED_FILE = "signoff.toml"
LOCAL_FILE = "signoff.local.toml"


class Check(Struct, frozen=True):
    commands: Annotated[tuple[str, ...], Meta(min_length=1)]
    timeout: Seconds = 600.0
    known_failures: tuple[str, ...] = ()


class ProjectConfig(Struct, frozen=True):
    checks: dict[str, Check] = {}


def load_project_config(sources: Iterable[toml.Source | None]) -> ProjectConfig:
    why = (
        "is legal only in your own config.toml: a repository may not choose what runs on the host."
    )
    return toml.load(ProjectConfig, sources, dict.fromkeys(UserConfig.__struct_fields__, why))
