"""Text that users write. What is not valid is refused, since a guess could change its meaning."""

from signoff.errors import SignoffError
from signoff.text import decode


def read_text(data: bytes, name: str, code: str = "not-text") -> str:
    """Decode a file or a stream. If that fails, raise an error with `code`, `name` and the line."""
    try:
        return decode(data, "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"{name}:{line}: this is not UTF-8 text. Save the file as UTF-8."
        raise SignoffError(code, message) from None


def require_utf8(text: str, name: str) -> str:
    """Refuse a string with surrogates, which is how Python passes on an argument's bad bytes."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        message = f"{name} is not UTF-8 text, at character {error.start + 1}. Give it as UTF-8."
        raise SignoffError("not-text", message) from None
    return text
