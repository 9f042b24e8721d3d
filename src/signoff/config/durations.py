"""Durations as people write them: 90s, 10m, 1h30m, or a bare number of seconds."""

import re
from typing import Annotated

from signoff.errors import SignoffError
from signoff.words import DAY, HOUR

Seconds = Annotated[float, "a duration in a config file"]

UNITS = {"d": DAY, "h": HOUR, "m": 60, "s": 1}
NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
PART = re.compile(rf"({NUMBER}) ?([dhms]?)")
WHOLE = re.compile(rf"{NUMBER}|(?:{NUMBER} ?[dhms] ?){{1,4}}")  # not 1h30, which could mean 1h30m
LONGEST = 3650 * DAY


def parse_duration(value: object) -> float:
    text = str(value).strip().lower()
    seconds = sum(float(number) * UNITS[unit or "s"] for number, unit in PART.findall(text))
    if not WHOLE.fullmatch(text) or not 0 < seconds <= LONGEST:
        raise SignoffError(
            "bad-duration",
            f"{value!r} is not a duration. Write one above zero, like 90s, 10m or 24h.",
        )
    return seconds


def format_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    left = round(seconds)
    parts = []
    for unit, size in UNITS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts)
