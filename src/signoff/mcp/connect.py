"""Registering the server in a client's own config file."""

import json
import os
import sys
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct

from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.files import write_private
from signoff.mcp.variables import other_variables, secret_variables
from signoff.text import decode, printable

COMMAND = [sys.executable, "-P", "-m", "signoff", "mcp"]  # a client's PATH may not have ours
PROGRAM = {"command": COMMAND[0], "args": COMMAND[1:]}
TOOL_SECONDS = 130  # longer than any of our tools waits
Env = dict[str, str]


class Client(Struct, frozen=True):
    """Where a client keeps its MCP servers, and how an entry for one looks."""

    variable: str  # the environment variable that overrides `folder`
    folder: str
    file: str
    table: str  # the key in that file under which servers are listed
    # Makes our entry from the variables to set, and the names of the API keys to pass on.
    entry: Callable[[Env, list[str]], dict[str, Any]]


def _codex(env: Env, keys: list[str]) -> dict[str, Any]:
    """Codex passes a server few variables besides PATH and HOME, unless its config names them."""
    names = [*keys, *other_variables()]
    return {**PROGRAM, "env": env, "env_vars": names, "tool_timeout_sec": TOOL_SECONDS}


def _by_reference(form: str) -> Callable[[Env, list[str]], dict[str, Any]]:
    """An entry for a client that hides API keys from a server unless its config names them.

    `form` is how that client refers to a variable, so that no key's value is written down.
    """
    return lambda env, keys: {**PROGRAM, "env": env | {key: form % key for key in keys}}


def _opencode(env: Env, _: list[str]) -> dict[str, Any]:
    return {"type": "local", "command": COMMAND, "environment": env}


CLIENTS = {
    "claude": Client(
        "CLAUDE_CONFIG_DIR",
        "~",
        ".claude.json",
        "mcpServers",
        lambda env, _: {**PROGRAM, "env": env},
    ),
    "codex": Client("CODEX_HOME", "~/.codex", "config.toml", "mcp_servers", _codex),
    "gemini": Client(
        "GEMINI_CLI_HOME", "~", ".gemini/settings.json", "mcpServers", _by_reference("$%s")
    ),
    "opencode": Client("XDG_CONFIG_HOME", "~/.config", "opencode/opencode.json", "mcp", _opencode),
    "cursor": Client("", "~/.cursor", "mcp.json", "mcpServers", _by_reference("${env:%s}")),
}


def connect(name: str) -> Path:
    """Add the server to the named client's config, and return the path of that file."""
    client = CLIENTS[name]
    folder = Path(os.environ.get(client.variable) or client.folder).expanduser()
    path = (folder / client.file).resolve()
    entry = client.entry(variables_to_set(), secret_variables(load_user_config(find_home())))
    place = f"as `signoff` under `{client.table}`"
    is_toml = client.file.endswith(".toml")
    rewrite(path, lambda config: _register(config, client.table, entry), place, entry, is_toml)
    return path


def variables_to_set() -> Env:
    """What a Signoff that a client starts needs, to find the same state as this one."""
    return {"SIGNOFF_HOME": str(find_home().state)} if os.environ.get("SIGNOFF_HOME") else {}


def rewrite(
    path: Path, edit: Callable[[Any], None], place: str, entry: object, is_toml: bool = False
) -> None:
    """Edit another program's settings. If that fails, the error says to put `entry` in `place`."""
    try:
        text = decode(path.read_bytes(), "strict") if path.exists() else ""
        config = tomlkit.parse(text) if is_toml else json.loads(text.strip() or "{}")
        edit(config)
    except (ValueError, TypeError) as error:
        raise SignoffError(
            "bad-config",
            f"{path} was left as it is, since it could not be rewritten whole ({error}). It may "
            f"have comments. Add this {place}: {json.dumps(entry)}",
        ) from None
    text = tomlkit.dumps(config) if is_toml else json.dumps(config, indent=2, ensure_ascii=False)
    mode = path.stat().st_mode if path.exists() else 0o600
    write_private(path, printable(text).removesuffix("\n") + "\n")
    path.chmod(mode)


def _register(config: Any, table: str, entry: dict[str, Any]) -> None:
    """Put `entry` into the config. If there is one already, keep what the user added to it."""
    for key in (table, "signoff"):
        if not isinstance(config, MutableMapping):
            raise TypeError(f"there is no table to hold `{key}`")
        if key not in config:
            config[key] = {}
        config = config[key]
    for key, value in entry.items():
        if key == "env_vars":  # beside names, the user's list may have tables
            theirs = list(config.get(key, []))
            config[key] = theirs + [name for name in dict.fromkeys(value) if name not in theirs]
        elif key in config and isinstance(value, dict):
            config[key] = {**config[key], **value}
        else:
            config[key] = value
