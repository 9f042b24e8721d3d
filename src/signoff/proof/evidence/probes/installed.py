"""Runs inside the project's own test process, so it uses only what Python 3.8 has."""

from __future__ import annotations

import json
import os
import platform
import re
import sys
from importlib import metadata
from pathlib import Path


def report(names: list[str], file: str) -> None:
    """Write down which of these packages are installed, and what markers are evaluated against."""
    packages = {"python": {"versions": [platform.python_version()]}}
    for package in metadata.distributions():
        name = re.sub(r"[-_.]+", "-", package.metadata["Name"] or "").lower()
        if name in names and name not in packages:  # the first on the path is the one imported
            packages[name] = {
                "versions": [package.version],
                "modules": (package.read_text("top_level.txt") or name.replace("-", "_")).split(),
                "origins": [package.read_text("direct_url.json") or ""],
            }
    environment = {
        "implementation_name": sys.implementation.name,
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "platform_system": platform.system(),
        "python_full_version": platform.python_version(),
        "python_version": ".".join(platform.python_version_tuple()[:2]),
        "sys_platform": sys.platform,
    }
    Path(file).write_text(json.dumps({"packages": packages, "environment": environment}))
