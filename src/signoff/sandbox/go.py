"""Where the user's Go keeps its modules, and the toolchains that it has downloaded."""

import os
import platform
import sys
from pathlib import Path

from signoff.config.foreign import settings_text

MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}  # as Go names them


def go_setting(name: str) -> str:
    """A variable, or else what `go env -w` has stored under its name."""
    usual = "Library/Application Support" if sys.platform == "darwin" else ".config"
    folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / usual
    lines = settings_text(Path(os.environ.get("GOENV") or Path(folder, "go/env"))).splitlines()
    stored = {key: value for key, _, value in (line.partition("=") for line in lines)}
    return os.environ.get(name) or stored.get(name, "")


def module_cache() -> Path:
    first = go_setting("GOPATH").partition(os.pathsep)[0] or Path.home() / "go"
    return Path(go_setting("GOMODCACHE") or Path(first, "pkg/mod"))


def downloaded_toolchains() -> dict[str, Path]:
    """The `go` program of each toolchain in the module cache, by its name, such as `go1.25.1`."""
    machine = platform.machine()
    suffix = f".{sys.platform}-{MACHINES.get(machine, machine)}"
    folders = sorted(module_cache().glob(f"golang.org/toolchain@v*-go*{suffix}"))
    return {each.name.partition("-")[2].removesuffix(suffix): each / "bin/go" for each in folders}
