"""Path patterns as people write them in signoff.toml."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

PIECE = re.compile(r"\*\*/|\*+|\\[][{}*?]|\[[^]]+]|\{[^{}]*,[^{}]*}|.", re.DOTALL)
WILDCARDS = {"**/": "(?:.*/)?", "?": ".", "\\": r"[/\\]"}


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names this file or a folder above it, from the repository's root."""
    name = unicodedata.normalize("NFC", path)
    return any(_compiled(pattern).fullmatch(name) for pattern in patterns)


@cache
def _compiled(written: str) -> re.Pattern[str]:
    pattern = unicodedata.normalize("NFC", written).removeprefix("./").strip("/")
    if pattern in ("", "."):
        return re.compile(".*", re.DOTALL)
    return re.compile(f"{_translate(pattern)}(?:/.*)?", re.DOTALL)


def _translate(pattern: str) -> str:
    return "".join(_translate_piece(piece) for piece in PIECE.findall(pattern))


def _translate_piece(piece: str) -> str:
    """Brackets and braces also stand for themselves, since folders have names like `[id]`."""
    if piece in WILDCARDS:
        return WILDCARDS[piece]
    if piece.startswith("*"):
        return ".*"
    if len(piece) == 1 or piece.startswith("\\"):
        return re.escape(piece[-1])
    if piece.startswith("["):
        choices = [fnmatch.translate(piece)[:-2]]  # without its anchor
    else:
        choices = [_translate(choice) for choice in piece[1:-1].split(",")]
    return f"(?:{'|'.join([re.escape(piece), *choices])})"
