"""Text from outside Signoff: decoding it, and making it safe to store or to show."""

import json
import re

COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def decode(data: bytes, errors: str = "replace") -> str:
    """UTF-8, UTF-16 or UTF-32 text, with or without a byte order mark, with plain newlines."""
    return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n")


def printable(text: str) -> str:
    """Escape what a JSON reader or a database would refuse: NULs, and bytes that were not UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def visible(text: str) -> str:
    """Spell out control characters, such as `\\x1b`, so that a terminal does not act on them."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], printable(text))


def for_display(text: str) -> str:
    """A program's output, fit for a terminal or a page."""
    return visible(COLOURS.sub("", text).replace("\r\n", "\n"))
