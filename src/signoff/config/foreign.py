"""Other programs' settings files. One that is absent or broken counts as empty."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from signoff.text import decode


def settings_text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return decode(path.read_bytes())
    return ""


def settings_table(path: Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(settings_text(path))
    return {}
