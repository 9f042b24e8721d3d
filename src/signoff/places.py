"""Folders and addresses on this machine. `should-run` imports this, so it must load quickly."""

import os
import sys

# Pass this as an HTTP client's `mounts`, so that it reaches local servers without any proxy.
DIRECT: dict[str, None] = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])


def home_folders() -> tuple[str, str]:
    """The folder of the user's config, and the folder of Signoff's state."""
    named = os.environ.get("SIGNOFF_HOME")
    if named:
        folder = os.path.realpath(os.path.expanduser(named))
        return folder, folder
    return _usual("XDG_CONFIG_HOME", "~/.config"), _usual("XDG_STATE_HOME", "~/.local/state")


def _usual(variable: str, default: str) -> str:
    folder = os.environ.get(variable, "")
    if not os.path.isabs(folder):
        folder = "~/Library/Application Support" if sys.platform == "darwin" else default
    return os.path.realpath(os.path.join(os.path.expanduser(folder), "signoff"))
