"""Having mise's shims choose, in a sandbox, the versions that they choose in the user's shell.

A shim that finds no settings runs the system's program, and says nothing.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from signoff.config.foreign import settings_table, settings_text

# A folder's settings files. A later one outranks an earlier one.
FILES = (
    *(".config/mise/conf.d/*.toml", ".config/mise/config.toml", ".config/mise.toml"),
    *(".mise/config.toml", "mise/config.toml", "mise.toml", ".mise.toml"),
    *(".config/mise/config.local.toml", "mise.local.toml", ".mise.local.toml"),
)
FOR_ENVIRONMENT = ("mise.{}.toml", ".mise.{}.toml", "mise.{}.local.toml", ".mise.{}.local.toml")
ALIASES = {"nodejs": "node", "golang": "go"}
# What decides a version. The rest of a file, such as its `[env]`, may hold keys.
TOOL_OPTIONS = ("version", "path", "prefix", "ref", "os", "bin", "bin_path", "exe", "filter_bins")
SETTINGS = ("idiomatic_version_file", "legacy_version_file", "disable_tools", "enable_tools")
IN_SANDBOX = {
    "MISE_TRUSTED_CONFIG_PATHS": "/",
    # With these two, a missing version is an error, and never the system's program.
    "MISE_NOT_FOUND_AUTO_INSTALL": "true",
    "MISE_OFFLINE": "true",
}


def data_folder() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return Path(os.environ.get("MISE_DATA_DIR") or shared / "mise")


def with_shims(path: list[Path]) -> list[Path]:
    """`mise activate` lists the versions for the folder that Signoff was started in.

    The shims go before those, since they choose by the folder that each command runs in.
    """
    data = data_folder()
    chosen = [index for index, folder in enumerate(path) if data / "installs" in folder.parents]
    if not (chosen and (data / "shims").is_dir()):
        return path
    return [*path[: chosen[0]], data / "shims", *path[chosen[0] :]]


def programs_in(installs: Path) -> set[str]:
    """The names of the programs in the installed versions of one tool."""
    files = (*installs.glob("*/*"), *installs.glob("*/bin/*"))
    return {file.name for file in files if file.is_file() and os.access(file, os.X_OK)}


def files_in(folder: Path) -> Iterator[Path]:
    environments = filter(None, os.environ.get("MISE_ENV", "").split(","))
    named = (form.format(name) for name in environments for form in FOR_ENVIRONMENT)
    for pattern in (*FILES, *named):
        yield from sorted(folder.glob(pattern)) if "*" in pattern else [folder / pattern]


def outer_files(root: Path) -> list[Path]:
    """The settings files that apply to a repository from outside it, the weakest first."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "mise"
    own = Path(os.environ.get("MISE_CONFIG_DIR") or usual)
    named = os.environ.get("MISE_GLOBAL_CONFIG_FILE")
    files = [Path("/etc/mise/config.toml")]
    files += [*sorted(own.glob("conf.d/*.toml")), own / "config.toml", own / "config.local.toml"]
    files += [Path(named)] if named else []
    for folder in reversed(root.parents):
        files += [folder / ".tool-versions", *files_in(folder)]
    return files


def versions_only(files: list[Path]) -> str:
    """One settings file with the versions that these give, and nothing else of theirs."""
    import tomlkit  # late: commands that start no sandbox load this module too

    merged: dict[str, dict[str, Any]] = {"tools": {}, "tool_alias": {}, "settings": {}}
    for file in files:
        table = _read(file)
        for name, wanted in _part(table, "tools").items():
            merged["tools"][ALIASES.get(name, name)] = _without_other_options(wanted)
        merged["tool_alias"] |= _part(table, "alias") | _part(table, "tool_alias")
        settings = _part(table, "settings")
        merged["settings"] |= {key: settings[key] for key in settings if key.startswith(SETTINGS)}
    return tomlkit.dumps({name: part for name, part in merged.items() if part})


def tool_versions(file: Path) -> dict[str, list[str]]:
    """What a `.tool-versions` file says."""
    lines = (line.partition("#")[0].split() for line in settings_text(file).splitlines())
    return {words[0]: words[1:] for words in lines if len(words) > 1}


def _read(file: Path) -> dict[str, Any]:
    return {"tools": tool_versions(file)} if file.name == ".tool-versions" else settings_table(file)


def _part(table: dict[str, Any], name: str) -> dict[str, Any]:
    return dict(table[name]) if isinstance(table.get(name), dict) else {}


def _without_other_options(wanted: Any) -> Any:
    if isinstance(wanted, list):
        return list(map(_without_other_options, wanted))
    if isinstance(wanted, dict):
        return {key: wanted[key] for key in TOOL_OPTIONS if key in wanted}
    return wanted
