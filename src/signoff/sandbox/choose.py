"""Picking a sandbox. There is never a silent fallback to none."""

import sys

from signoff.config.user import ContainerConfig
from signoff.errors import SignoffError
from signoff.sandbox import apparmor, bubblewrap
from signoff.sandbox.base import Sandbox
from signoff.sandbox.container import NoContainer, find_container
from signoff.sandbox.none import NoSandbox

ON_MAC = sys.platform == "darwin"
LINUX_FIX = (
    "On Linux, install bubblewrap (`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`) "
    "and allow unprivileged user namespaces. Or install"
)
MAC_FIX = "On a Mac, install srt. Or install"


def choose_sandbox(kind: str, container: ContainerConfig | None = None) -> Sandbox:
    if kind == "none":
        return NoSandbox()
    container = container or ContainerConfig()
    faults = []
    for each in _candidates(container) if kind == "auto" else [kind]:
        found = _find(each, container)
        if not isinstance(found, str):
            return found
        faults.append(found)
    fix = apparmor.advice(faults[0]) or (
        f"{MAC_FIX if ON_MAC else LINUX_FIX} podman or docker, and see [container] in your "
        "config.toml. To run with all of your own rights instead, pass `--sandbox none`."
    )
    raise SignoffError("no-sandbox", f"There is no sandbox: {', and '.join(faults)}. {fix}")


def _candidates(container: ContainerConfig) -> list[str]:
    """On Linux, srt needs bubblewrap. And it would run other programs than a named image's."""
    if not ON_MAC:
        return ["bubblewrap", "container"]
    return ["container"] if container.image else ["srt", "container"]


def _find(kind: str, container: ContainerConfig) -> Sandbox | str:
    """The sandbox of that kind, or why it cannot be used here."""
    if kind == "bubblewrap":
        return bubblewrap.fault() or bubblewrap.Bubblewrap()
    if kind == "srt":
        from signoff.sandbox.srt.runtime import NoSrt  # late: few use it on Linux
        from signoff.sandbox.srt.sandbox import find_srt

        try:
            return find_srt()
        except NoSrt as error:
            return error.fault
    try:
        return find_container(container)
    except NoContainer as error:
        return str(error)
