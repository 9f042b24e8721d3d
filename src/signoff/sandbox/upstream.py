"""A model's server as the relay sees it, and keeping its key out of what comes back."""

import json
import re
from collections.abc import AsyncIterator
from urllib.parse import quote

from msgspec import Struct

HIDDEN = b"[key]"


class Api(Struct, frozen=True):
    """A vendor's wire format."""

    routes: str  # a regular expression for the whole of "METHOD /path?query"
    key_header: str = "authorization"
    key_prefix: str = "Bearer "


class Upstream(Struct, frozen=True):
    api: Api
    url: str  # a route's path is added to this
    key: str | None

    def __repr__(self) -> str:
        return f"Upstream({self.url})"

    def hide_key(self, data: bytes) -> bytes:
        if not self.key:
            return data
        escaped = json.dumps(self.key)[1:-1]
        forms = (self.key, escaped, escaped.replace("/", "\\/"), quote(self.key, safe=""))
        return re.sub(b"|".join(re.escape(form.encode()) for form in forms), HIDDEN, data)

    async def hide_key_in(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Holds back only an ending that could be the key's start, so no event is delayed."""
        key, held = (self.key or "").encode(), b""
        async for chunk in chunks:
            data = held + chunk
            data = data.replace(key, HIDDEN) if key else data
            size = next((n for n in range(len(key) - 1, 0, -1) if data.endswith(key[:n])), 0)
            held = data[len(data) - size :]
            yield data[: len(data) - size]
        yield held


class Fault(Struct, frozen=True):
    """A request that the model's server refused, or (with no status) did not answer."""

    status: int | None
    detail: str
    final: bool  # trying again cannot help
