"""Installing the hook that judges Claude Code's work as it ends its turn."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from signoff.mcp.connect import rewrite, variables_to_set

SECONDS = 900  # several runs of the user's tests
ARGUMENTS = " -P -m signoff check --stop-hook"
WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""  # as `shlex.quote` writes one
AS_INSTALLED = re.compile(rf"(?P<home>SIGNOFF_HOME={WORD} )?{WORD}{ARGUMENTS}")
BY_HAND = ("signoff check --stop-hook", "signoff-stop.sh")  # the user's own ways to the same end


def install_stop_hook() -> Path:
    """Add the hook to Claude Code's user-wide settings, and return the path of that file."""
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    path = (folder / "settings.json").resolve()
    variables = "".join(
        f"{name}={shlex.quote(value)} " for name, value in variables_to_set().items()
    )
    command = variables + shlex.quote(sys.executable) + ARGUMENTS
    hook = {"type": "command", "command": command, "timeout": SECONDS}
    rewrite(path, lambda settings: _add(settings, hook), "in `hooks.Stop`", {"hooks": [hook]})
    return path


def _add(settings: Any, hook: dict[str, Any]) -> None:
    """Add the hook, unless it is there. If so, renew only the paths that we wrote in it."""
    events = settings.setdefault("hooks", {}) if isinstance(settings, dict) else None
    groups = events.setdefault("Stop", []) if isinstance(events, dict) else None
    if not isinstance(groups, list):
        raise TypeError("there is no list to hold a `Stop` hook")
    present = [
        each for group in groups if isinstance(group, dict) for each in group.get("hooks", [])
    ]
    for each in present:
        command = str(each.get("command")) if isinstance(each, dict) else ""
        found = AS_INSTALLED.match(command)
        if found:
            home = "" if variables_to_set() else found["home"] or ""
            each["command"] = home + hook["command"] + command[found.end() :]
        if any(sign in command for sign in BY_HAND):
            return
    groups.append({"hooks": [hook]})
