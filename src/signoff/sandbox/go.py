"""Where the user's Go keeps its modules, and the toolchains that it has downloaded."""

import os
import sys
from pathlib import Path

from signoff.config.foreign import settings_text


def go_setting(name: str) -> str:
    """A variable, or else what `go env -w` has stored under its name."""
    usual = "Library/Application Support" if sys.platform == "darwin" else ".config"
    folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / usual
    lines = settings_text(Path(os.environ.get("GOENV") or Path(folder, "go/env"))).splitlines()
    stored = {key: value for key, _, value in (line.partition("=") for line in lines)}
    return os.environ.get(name) or stored.get(name, "")
