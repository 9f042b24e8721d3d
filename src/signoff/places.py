"""Folders and addresses on this machine. `should-run` imports this, so it must load quickly."""

import os
import sys

# Pass this as an HTTP client's `mounts`, so that it reaches local servers without any proxy.
DIRECT: dict[str, None] = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])
BAD_PROXY = (
    "One of the variables HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE cannot be used. "
    "Write a proxy as http://HOST:PORT or socks5://HOST:PORT."
)


def is_from_socks(error: Exception) -> bool:
    """Whether a SOCKS proxy failed to greet us. The HTTP client lets that error through as is."""
    return type(error).__module__.startswith("socksio.")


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
