"""Whether a request plainly contradicts the model or the reasoning that the user chose.

Programs turn a choice into the name that their vendor's server knows, so the two often differ.
"""

import re

# With one of these names, the user leaves the model to the program.
OPEN_CHOICE = re.compile(r"auto(-gemini-.+)?|default|best|opusplan")
LINES = re.compile(r"\b(sonnet|opus|haiku|fable|pro|flash-lite|flash)\b")
# What may be added to a name and leave the model the same: a route, a date or a window's size.
TRIMMINGS = re.compile(r"^.*/|\[\w+]$|(-20\d\d-?\d\d-?\d\d|-latest|-customtools)(?=\[|$)")
# A program lowers the first levels to the highest that the model has, which is one of the second.
TOP_LEVELS = ("xhigh", "max", "ultra")
HIGH_LEVELS = ("high", "xhigh", "max")


def is_alias(model: str) -> bool:
    """Whether the name stands for a model that the program picks, as `sonnet[1m]` does."""
    name = _plain(model)
    return bool(OPEN_CHOICE.fullmatch(name) or LINES.fullmatch(name))


def is_same_model(one: str, other: str) -> bool:
    return _plain(one) == _plain(other)


def is_promotion(chosen: str, asked: str) -> bool:
    """Whether `asked` is a later model of the same line, as gemini-3.8-flash is of 3.5."""
    old, new = _plain(chosen), _plain(asked)
    is_same_line = _line(old) and _line(old) == _line(new) and old[:4] == new[:4]
    return bool(is_same_line) and _version(new) > _version(old)


def contradicts_model(chosen: str | None, asked: str | None) -> bool:
    if not chosen or OPEN_CHOICE.fullmatch(_plain(chosen)):
        return False
    if not asked:
        return True
    name = _plain(chosen)
    if LINES.fullmatch(name):  # the user may have pointed the alias at a model of no such line
        return _line(_plain(asked)) not in (None, name)
    is_short_form = name in re.findall(r"[a-z]+", asked.lower())
    return not (is_short_form or is_same_model(chosen, asked) or is_promotion(chosen, asked))


def contradicts_reasoning(chosen: str | None, asked: str | None) -> bool:
    if not chosen or chosen.lower() == asked:
        return False
    return not (chosen.lower() in TOP_LEVELS and asked in HIGH_LEVELS)


def _plain(model: str) -> str:
    return TRIMMINGS.sub("", model.strip().lower())


def _line(name: str) -> str | None:
    found = LINES.search(name)
    return found[1] if found else None


def _version(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,4}", name)[:2]]
