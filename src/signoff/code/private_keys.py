"""Hiding a private key that the scanner's rules miss: one that comes in pieces, or is cut short."""

import re

from signoff.code.secrets import HIDDEN

MARKER = re.compile(r"(-{4,5} ?(?:BEGIN|END) [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)? ?-{4,5})")
BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}")
LAST_WORD = re.compile(r"[A-Za-z0-9+/]+=*(?=\W{0,20}$)")
PATIENCE = 50  # after this many lines with no part of a key, take its BEGIN line as a mere mention


class KeyFilter:
    """Hides what stands between a key's BEGIN and END lines, over any number of calls.

    Other lines may come between those of the key, and each may have a prefix, such as a time.
    """

    def __init__(self) -> None:
        self._lines_left = 0  # above zero inside a key
        self._follows_key_line = False

    def hide(self, text: str) -> str:
        pieces = MARKER.split(text)
        for number, piece in enumerate(pieces):
            if number % 2:  # every second piece is a BEGIN or END marker
                self._lines_left = PATIENCE if "BEGIN" in piece else 0
                self._follows_key_line = False
            elif self._lines_left:
                pieces[number] = "".join(map(self._hide_line, piece.splitlines(keepends=True)))
        return "".join(pieces)

    def _hide_line(self, line: str) -> str:
        if not self._lines_left:
            return line
        words = line.rstrip()
        start = _start_of_key(words)
        is_key_line = start is not None
        if self._follows_key_line and not is_key_line:
            start = _start_of_last_word(words)  # a key's last line may be very short
        self._follows_key_line = is_key_line
        self._lines_left = PATIENCE if is_key_line else self._lines_left - 1
        return line if start is None else line[:start] + HIDDEN + line[len(words) :]


def _start_of_key(line: str) -> int | None:
    """Where its first long run of base64 begins. A path has such runs too, but no capitals."""
    runs = (run for run in BASE64.finditer(line) if run[0] != run[0].lower())
    return next((run.start() for run in runs), None)


def _start_of_last_word(line: str) -> int | None:
    word = LAST_WORD.search(line, max(0, len(line) - 40))
    return word.start() if word and len(word[0]) % 4 == 0 else None  # as base64 always is
