"""Small turns of phrase that every layer needs. It imports nothing that is slow to load."""

import time

HOUR, DAY = 3600, 86400
IN_A_WORD = "".join(map(chr, range(ord("!"), ord("~") + 1)))  # some scripts have no spaces


def few(items: list[str], most: int) -> list[str]:
    return items[:most] + [f"and {len(items) - most} more"] * (len(items) > most)


def flat(text: str) -> str:
    """On one line, with no control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def cut(text: str, most: int) -> str:
    """At most that many characters. It never ends inside a word, which could be a secret."""
    if len(text) <= most:
        return text
    kept = text[: most - 3]
    if text[most - 3] in IN_A_WORD:
        kept = kept.rstrip(IN_A_WORD)
    return f"{kept.rstrip()}..."


def first_line(text: str) -> str:
    return text.lstrip().partition("\n")[0]


def last_line(output: str) -> str:
    """The last thing that a program said, cut to fit in a message."""
    return cut(output.strip().rpartition("\n")[2].strip(), 300)


def last_words(output: str, most: int) -> str:
    """The end of a program's output on one line. Like `cut`, it splits no word."""
    return cut(" ".join(output.split())[::-1], most)[::-1]


def headline(text: str, most: int = 60) -> str:
    """The first line, cut to fit."""
    return cut(flat(cut(first_line(text), 4 * most)), most)


def iso(seconds: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
