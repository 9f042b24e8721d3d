"""Whether the user's pnpm switches to the version in `packageManager`, and where it keeps that."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from signoff.config.foreign import settings_text
from signoff.sandbox.copies.node import read_manifest

# pnpm blanks the first of these for scripts.
SWITCHING = (
    "npm_config_manage_package_manager_versions",
    "NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS",
)
SETTINGS_FILES = (".npmrc", "pnpm-workspace.yaml")
SETTING = re.compile(r"(?im)^[ \t]*manage-?package-?manager-?versions[ \t]*[=:][ \t]*(true|false)")
FIRST_TO_SWITCH = 10  # the major version from which it does so unasked


def pinned_version(manifest: str) -> str | None:
    wanted = str(read_manifest(manifest).get("packageManager"))
    found = re.match(r"pnpm@(\d+\.\d+\.\d[\w.-]*)", wanted)
    return found[1] if found else None


def is_set_to_switch(project_settings: Iterable[str]) -> bool | None:
    """What the user's files, the project's and the variables say, or None if they are silent."""
    usual = "Library/Preferences" if sys.platform == "darwin" else ".config"
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / usual)
    texts = [*map(settings_text, (folder / "pnpm/rc", Path.home() / ".npmrc")), *project_settings]
    values = [value for text in texts for value in SETTING.findall(text)]
    values += filter(None, map(os.environ.get, SWITCHING))
    return values[-1].lower() == "true" if values else None


def downloaded(version: str) -> Path | None:
    """The folder of that version's program."""
    usual = "Library" if sys.platform == "darwin" else ".local/share"
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / usual)
    home = Path(os.environ.get("PNPM_HOME") or shared / "pnpm")
    return next((folder.resolve() for folder in home.glob(f".tools/*/{version}/bin")), None)
