"""A job's log: bounded, and with secrets hidden before they reach the disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from signoff.code.private_keys import KeyFilter

MAX_BYTES = 200 * 2**20
FULL = f"\n[The log has reached its limit of {MAX_BYTES // 2**20} MB. The job goes on.]\n"


class Log:
    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        self.path = path
        self.redact = redact
        self.size = path.stat().st_size if path.exists() else 0
        self._keys = KeyFilter()  # a key may come a line at a time

    def write(self, text: str) -> None:
        """Add whole lines of output."""
        if self.size <= MAX_BYTES:
            self._append(self.redact(self._keys.hide(text)))

    def labelled(self, label: str) -> Callable[[str], None]:
        """Like `write`, for output that may come between another's. Each line gets the label."""
        keys = KeyFilter()

        def write(text: str) -> None:
            if self.size <= MAX_BYTES:
                lines = self.redact(keys.hide(text)).splitlines(keepends=True)
                self._append("".join(f"{label} | {line}" for line in lines))

        return write

    def heading(self, title: str) -> None:
        """Add Signoff's own words. They are not scanned, as the scanner is slow to load."""
        if self.size <= MAX_BYTES:
            self._append(f"== {title}\n")

    def _append(self, text: str) -> None:
        data = text.encode(errors="replace")
        self.size += len(data)
        # A full disk is reported by whichever step cannot do without it.
        with suppress(OSError), self.path.open("ab") as file:
            file.write(data if self.size <= MAX_BYTES else FULL.encode())
