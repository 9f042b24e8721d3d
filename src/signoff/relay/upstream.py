"""A model's server as the relay sees it, and keeping its key out of what comes back."""

import json
import re
from collections.abc import AsyncIterator
from urllib.parse import quote

from msgspec import Struct

from signoff.config.user import Price
from signoff.relay.prices import PriceList

HIDDEN = b"[key]"


class Api(Struct, frozen=True):
    """A vendor's wire format."""

    routes: str  # a regular expression for the whole of "METHOD /path?query"
    key_header: str = "authorization"
    key_prefix: str = "Bearer "
    others: tuple["Api", ...] = ()  # for a program that may speak any of several


RESPONSES = Api("POST /v1/responses(/compact)?")
CHAT = Api("POST /v1/chat/completions")
MESSAGES = Api(r"POST /v1/messages(/count_tokens)?(\?beta=true)?", "x-api-key", "")
GEMINI = Api(
    r"POST /v1beta/models/\w[\w.-]*:((streamG|g)enerateContent|countTokens)(\?alt=sse)?",
    "x-goog-api-key",
    "",
)
OPENAI = Api(CHAT.routes, others=(RESPONSES,))
ANY = Api(CHAT.routes, others=(RESPONSES, MESSAGES, GEMINI))


class Upstream(Struct, frozen=True):
    """A model's server, with its key and what a job may ask of it."""

    api: Api
    url: str  # a route's path is added to this
    key: str | None
    prices: dict[str, Price] = {}  # the user's own
    max_usd: float | None = None
    model: str | None = None  # what the conversation must ask for
    reasoning: str | None = None
    key_variable: str | None = None

    def __repr__(self) -> str:
        return f"Upstream({self.url})"

    @property
    def price_list(self) -> PriceList:
        alias = self.model and self.model.removesuffix("[1m]")
        return PriceList(self.prices, self.url, bool(self.key), alias)

    def hide_key(self, data: bytes) -> bytes:
        """Replace the key with a marker, also where it is escaped for JSON or a URL."""
        if not self.key:
            return data
        escaped = json.dumps(self.key)[1:-1]
        forms = (self.key, escaped, escaped.replace("/", "\\/"), quote(self.key, safe=""))
        return re.sub(b"|".join(re.escape(form.encode()) for form in forms), HIDDEN, data)

    async def hide_key_in(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Replace the key in a stream, even where it is split between chunks.

        Only the end of a chunk that could be the start of the key is held back, so no event is
        delayed.
        """
        assert self.key
        key, held = self.key.encode(), b""
        async for chunk in chunks:
            data = (held + chunk).replace(key, HIDDEN)
            size = next((n for n in range(len(key) - 1, 0, -1) if data.endswith(key[:n])), 0)
            held = data[len(data) - size :]
            yield data[: len(data) - size]
        yield held
