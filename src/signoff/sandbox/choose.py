"""Picking a sandbox. There is never a silent fallback to none."""

from signoff.errors import SignoffError
from signoff.sandbox import bubblewrap
from signoff.sandbox.base import Sandbox
from signoff.sandbox.none import NoSandbox


def choose_sandbox(kind: str) -> Sandbox:
    if kind == "none":
        return NoSandbox()
    if kind == "container":
        raise SignoffError(
            "no-sandbox", "This version has no container sandbox. Use `--sandbox bubblewrap`."
        )
    if fault := bubblewrap.fault():
        raise SignoffError(
            "no-sandbox",
            f"There is no sandbox: {fault}. On Linux, install it (`sudo apt install bubblewrap` or "
            "`sudo dnf install bubblewrap`) and allow unprivileged user namespaces. To run with "
            "all of your own rights instead, pass `--sandbox none`.",
        )
    return bubblewrap.Bubblewrap()
