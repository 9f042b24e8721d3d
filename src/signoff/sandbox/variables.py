"""Keeping a box's variables out of command lines, which every user of the machine can read.

Nor may they be set on the host, where a check's LD_PRELOAD would run its code. So a shell sets them
inside the sandbox.
"""

import re
from collections.abc import Mapping

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
READ_ONLY_IN_BASH = ("UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS", "BASH_VERSINFO")


def for_a_shell(env: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The variables that a shell can set, and the rest as `NAME=value` for a command line."""
    settable = {n: env[n] for n in env if NAME.fullmatch(n) and n not in READ_ONLY_IN_BASH}
    return settable, [f"{name}={value}" for name, value in env.items() if name not in settable]
