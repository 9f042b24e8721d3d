"""Reading a board's replies, whose keys and shapes differ from one board to the next."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from signoff.channels.chats import Json


def _first(row: Json, *keys: str) -> Any:
    return next((row[key] for key in keys if row.get(key) is not None), None)


def inside(answer: Any, *keys: str) -> Json:
    """The object under the first of these keys that has one, or else the answer itself."""
    outer = answer if isinstance(answer, dict) else {}
    return next((outer[key] for key in keys if isinstance(outer.get(key), dict)), outer)


def id_of(row: Json, *names: str) -> str:
    """An id from the field `NAME_id`, or from `NAME`, which may hold an object. Empty if absent."""
    found = _first(row, *(key for name in names for key in (f"{name}_id", name)))
    found = _first(found, "id", "identifier", "slug") if isinstance(found, dict) else found
    return "" if found is None else str(found)


def is_bot(who: Json) -> bool:
    signs = map(who.get, ("agent_id", "agent", "is_bot", "is_agent"))
    return any(signs) or _first(who, "author_type", "sender_type", "type") in ("agent", "bot")


def text_of(message: Json) -> str:
    return str(_first(message, "content", "text", "body") or "")


def time_of(row: Json) -> float | None:
    value = _first(row, "created_at", "updated_at")
    if isinstance(value, int | float):
        return value / 1000 if value > 1e11 else value
    with suppress(TypeError, ValueError):
        at = datetime.fromisoformat(value)
        return at.replace(tzinfo=at.tzinfo or UTC).timestamp()
    return None


def slug_of(task: Json) -> str:
    return str(task.get("slug") or task.get("title") or "A ticket")
