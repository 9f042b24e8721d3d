"""Finding secrets by their shape, offline."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from signoff.errors import SignoffError
from signoff.files import locked

if TYPE_CHECKING:
    import kingfisher_sdk

TIMEOUT = 120
HIDDEN = "[secret]"


class ScannerDown(SignoffError):
    pass


class Secret(msgspec.Struct, frozen=True):
    kind: str
    value: str
    line: int
    start: int
    end: int


class SecretScanner:
    def __init__(self, cache: Path) -> None:
        self.cache = Path(os.environ.get("KF_RULE_CACHE_DIR") or cache / "secret-rules")

    def find(self, data: bytes) -> list[Secret]:
        try:
            findings = _load_rules(self.cache).scan(data, timeout=TIMEOUT) if data else []
        except Exception as error:
            message = f"The secret scanner did not run ({error}). Reinstall Signoff."
            raise ScannerDown("scanner-down", message) from error
        found = [
            Secret(
                finding.rule_id.rpartition(".")[2],
                finding.secret,
                *(finding.location[key] for key in ("line", "start_offset", "end_offset")),
            )
            for finding in findings
            if finding.visible
        ]
        return sorted(found, key=lambda secret: secret.start)


@cache
def _load_rules(folder: Path) -> "kingfisher_sdk.Scanner":
    """Load the scanner's rules. That takes about half a second, so a process does it once."""
    import kingfisher_sdk

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder / "lock"):  # compiling takes seconds, so only one job does it
        return kingfisher_sdk.Scanner(kingfisher_sdk.Rules(cache_dir=folder))
