"""Carrying checks over from nomArmy's file."""

from pathlib import Path
from typing import Any

import yaml

from signoff.config.utf8 import read_text
from signoff.errors import SignoffError
from signoff.files import read_untrusted
from signoff.text import printable

FILE = ".nomarmy.yml"
MAX_BYTES = 100_000
MAX_ALIASES = 16  # each can double the work of reading


def carry_over(root: Path) -> tuple[dict[str, list[str]], list[str]]:
    """Read the file. Return each check's commands, and the keys that could not be carried over."""
    document = _read(root)
    profiles = document.get("verification")
    left = [str(key) for key in document if key != "verification" or not isinstance(profiles, dict)]
    checks = {}
    for name, profile in profiles.items() if isinstance(profiles, dict) else ():
        commands = _commands(profile)
        if commands:
            checks[printable(str(name))] = commands
            rest = (
                key for key, value in profile.items() if (key, value) != ("environment", "none")
            )
            left += [f"verification.{name}.{key}" for key in rest if key != "commands"]
        else:
            left.append(f"verification.{name} (its `commands` must be a list of text)")
    return checks, left


def _commands(profile: object) -> list[str]:
    """All of a profile's commands, or none if one is not text.

    A check that lost a command would pass too easily.
    """
    given = profile.get("commands") if isinstance(profile, dict) else None
    commands = given if isinstance(given, list) else [given]
    if all(isinstance(each, str) and each.strip() for each in commands):
        return [printable(str(each).strip()) for each in commands]
    return []


def _read(root: Path) -> dict[Any, Any]:
    data = read_untrusted(root, root / FILE, MAX_BYTES + 1)
    if data is None or len(data) > MAX_BYTES:
        raise _unreadable(FILE, "it must be a plain file of at most 100 kB")
    text = read_text(data, FILE, "bad-config")
    try:
        tokens = yaml.scan(text, yaml.SafeLoader)
        if sum(isinstance(token, yaml.AliasToken) for token in tokens) > MAX_ALIASES:
            raise ValueError(f"it has more than {MAX_ALIASES} aliases")
        document = yaml.safe_load(text) or {}
        if not isinstance(document, dict):
            raise ValueError("it must hold keys, such as `verification:`")
    # PyYAML lets any kind of error out of a bad tag or date.
    except Exception as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{FILE}:{mark.line + 1}" if mark else FILE
        raise _unreadable(where, getattr(error, "problem", None) or error) from None
    return document


def _unreadable(where: str, problem: object) -> SignoffError:
    message = f"{where} cannot be read: {problem}. Fix it (UTF-8 YAML), or move it away."
    return SignoffError("bad-config", message)
