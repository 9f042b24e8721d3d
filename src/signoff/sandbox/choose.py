"""Picking a sandbox. There is never a silent fallback to none."""

from signoff.config.user import ContainerConfig
from signoff.errors import SignoffError
from signoff.sandbox import apparmor, bubblewrap
from signoff.sandbox.base import Sandbox
from signoff.sandbox.container import NoContainer, find_container
from signoff.sandbox.none import NoSandbox


def choose_sandbox(kind: str, container: ContainerConfig | None = None) -> Sandbox:
    if kind == "none":
        return NoSandbox()
    faults = []
    if kind != "container":
        fault = bubblewrap.fault()
        if not fault:
            return bubblewrap.Bubblewrap()
        faults.append(fault)
    if kind != "bubblewrap":
        try:
            return find_container(container or ContainerConfig())
        except NoContainer as error:
            faults.append(str(error))
    fix = apparmor.advice(faults[0])
    if fix:
        raise SignoffError("no-sandbox", f"There is no sandbox: {', and '.join(faults)}. {fix}")
    raise SignoffError(
        "no-sandbox",
        f"There is no sandbox: {', and '.join(faults)}. On Linux, install bubblewrap (`sudo apt "
        "install bubblewrap` or `sudo dnf install bubblewrap`) and allow unprivileged user "
        "namespaces. Or install podman or docker, and see [container] in your config.toml. To run "
        "with all of your own rights instead, pass `--sandbox none`.",
    )
