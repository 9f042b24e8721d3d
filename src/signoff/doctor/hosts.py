"""Suggesting the `hosts` for a repository, and looking at those that it has."""

from collections.abc import Collection, Iterator
from pathlib import Path
from posixpath import basename

import tomlkit

from signoff.config.hosts import LOOPBACK, parse_hosts
from signoff.config.project import SHARED_FILE, Setup
from signoff.config.user import Consent
from signoff.doctor.findings import Diagnosis
from signoff.workspace.consent import how_to_allow
from signoff.workspace.registries import MAIN, USUAL_HOSTS, Tool, users_registries

# For each language, its tools by the file that shows each. The first that is found counts.
SIGNS: tuple[dict[str, Tool], ...] = (
    {"uv.lock": "uv", "pyproject.toml": "pip", "requirements.txt": "pip", "setup.py": "pip"},
    {"yarn.lock": "yarn", "package.json": "npm"},
    {"go.mod": "go"},
    {"Cargo.toml": "cargo"},
)


def suggested_hosts(paths: Collection[str]) -> list[str]:
    """The user's own registries, and the usual ones of the project's tools that have none."""
    registries = users_registries()
    endpoints = (each.address.endpoint for each in registries)
    hosts = [e.as_entry for e in endpoints if e.host not in LOOPBACK or e.port >= 1024]
    names = set(map(basename, paths))
    for signs in SIGNS:
        tool = next((tool for name, tool in signs.items() if name in names), None)
        if tool and not any(each.tool == tool and each.role == MAIN for each in registries):
            hosts += USUAL_HOSTS[tool]
    # A registry's index and its files may be on two hosts.
    hosts += (more for first, *others in USUAL_HOSTS.values() if first in hosts for more in others)
    return list(dict.fromkeys(hosts))


def how_to_allow_hosts(root: Path, hosts: list[str]) -> str:
    lines = how_to_allow(root, tomlkit.dumps({"hosts": hosts}).strip())
    return f"To let an agent add packages, put [setup] in {SHARED_FILE}, and {lines}"


def look_at_hosts(consent: Consent, setup: Setup) -> Iterator[Diagnosis]:
    listed = parse_hosts(consent.hosts).endpoints
    hidden = (each.address for each in users_registries() if not each.address.url)
    for endpoint in sorted({each.endpoint for each in hidden} & listed):
        why = f"Your address for {endpoint.as_entry} may hold a token, so no sandbox is given it."
        yield Diagnosis("hosts", "warning", f"{why} Name the registry in the project's settings.")
    if setup.commands:
        yield Diagnosis("hosts", "ok", f"`setup` and the agent reach {', '.join(consent.hosts)}.")
    else:
        why = "An agent can install packages, but checks run without them."
        yield Diagnosis("hosts", "warning", f"{why} Add [setup] to {SHARED_FILE}.")
