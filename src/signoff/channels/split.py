"""Cutting text into parts that fit once they are escaped."""

from collections.abc import Callable


def split(text: str, limit: int, escape: Callable[[str], str]) -> list[str]:
    """Cut text into parts of at most `limit` units once escaped, at a line end or space if
    possible. Each part is escaped by itself, so no cut falls inside an escape. Blank parts are left
    out.
    """
    parts = []
    while text:
        end = min(len(text), limit)
        while (size := units(escape(text[:end]))) > limit:
            end = end * limit // size
        if end < len(text):
            breaks = (text.rfind(gap, end // 2, end) + 1 for gap in "\n ")
            end = next(filter(None, breaks), end)
        if text[:end].strip():
            parts.append(escape(text[:end]))
        text = text[end:]
    return parts


def units(text: str) -> int:
    """A text's length in UTF-16 units, the strictest way that services count. An emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
