"""Registering the server in a client's own config file."""

import json
import os
import sys
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct

from signoff.agents.drivers import key_variables
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.files import write_private
from signoff.text import decode, printable

COMMAND = [sys.executable, "-P", "-m", "signoff", "mcp"]  # a client's PATH may not have ours
PROGRAM = {"command": COMMAND[0], "args": COMMAND[1:]}
TOOL_SECONDS = 130  # longer than any of our tools waits
# Codex passes a server few variables besides PATH and HOME, unless its config names them.
NEEDED = [
    *("XDG_CONFIG_HOME", "XDG_STATE_HOME", "SIGNOFF_STORE", "VIRTUAL_ENV"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"),
]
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
    return {**PROGRAM, "env": env, "env_vars": keys + NEEDED, "tool_timeout_sec": TOOL_SECONDS}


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
    home = find_home()
    folder = Path(os.environ.get(client.variable) or client.folder).expanduser()
    path = (folder / client.file).resolve()
    env = {"SIGNOFF_HOME": str(home.state)} if os.environ.get("SIGNOFF_HOME") else {}
    entry = client.entry(env, key_variables(load_user_config(home)))
    is_toml = client.file.endswith(".toml")
    try:
        text = decode(path.read_bytes(), "strict") if path.exists() else ""
        config = tomlkit.parse(text) if is_toml else json.loads(text.strip() or "{}")
        _register(config, client.table, entry)
    except (ValueError, TypeError) as error:
        raise SignoffError(
            "bad-config",
            f"{path} was left as it is, since it could not be rewritten whole ({error}). It may "
            f"have comments. Add this as `signoff` under `{client.table}`: {json.dumps(entry)}",
        ) from None
    text = tomlkit.dumps(config) if is_toml else json.dumps(config, indent=2, ensure_ascii=False)
    mode = path.stat().st_mode if path.exists() else 0o600
    write_private(path, printable(text).removesuffix("\n") + "\n")
    path.chmod(mode)
    return path


def _register(config: Any, table: str, entry: dict[str, Any]) -> None:
    """Put `entry` into the config. If there is one already, keep what the user added to it."""
    for key in (table, "signoff"):
        if not isinstance(config, MutableMapping):
            raise TypeError(f"there is no table to hold `{key}`")
        if key not in config:
            config[key] = {}
        config = config[key]
    for key, value in entry.items():
        config[key] = (
            {**config[key], **value} if key in config and isinstance(value, dict) else value
        )
