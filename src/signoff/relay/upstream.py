"""A model's server as the relay sees it, and keeping its secrets out of what comes back."""

import json
from collections.abc import AsyncIterator, Sequence
from urllib.parse import quote

from msgspec import Struct

from signoff.config.credentials import carries_credential, header_secrets
from signoff.config.user import Price
from signoff.relay.prices import PriceList

HIDDEN = b"[key]"
# A shorter secret, like a local server's key "ollama" or "x", could be a word of an ordinary reply.
# So it is hidden only in errors.
SHORTEST_IN_REPLIES = 12
LIST_HEADERS = (b"anthropic-beta", b"openai-beta")  # the user's values add to the program's
Headers = list[tuple[bytes, bytes]]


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
    url: str  # the agent's `base_url`
    key: str | None
    prices: dict[str, Price] = {}  # the user's own
    max_usd: float | None = None
    model: str | None = None  # what the conversation must ask for
    reasoning: str | None = None
    key_variable: str | None = None
    headers: dict[str, str] = {}  # the user's own, any of which may be a secret

    def __repr__(self) -> str:
        return f"Upstream({self.url})"

    @property
    def price_list(self) -> PriceList:
        alias = self.model and self.model.removesuffix("[1m]")
        takes_key = bool(self.key) or carries_credential(self.headers)
        return PriceList(self.prices, self.url, takes_key, alias)

    def signed(self, api: Api, given: Headers) -> Headers:
        """A request's headers, with the user's own and the key."""
        own = {name.lower().encode(): value.encode() for name, value in self.headers.items()}
        if self.key:
            own[api.key_header.encode()] = (api.key_prefix + self.key).encode()
        for name, value in given:
            if name in own and name in LIST_HEADERS:
                own[name] = value + b"," + own[name]
        return [*(pair for pair in given if pair[0] not in own), *own.items()]

    def hide_secrets(self, data: bytes) -> bytes:
        """Hide the key and the headers' values in an error, also if escaped for JSON or a URL."""
        forms = []
        for secret in filter(None, [self.key, *header_secrets(self.headers)]):
            escaped = json.dumps(secret)[1:-1]
            forms += [secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe="")]
        return hide(data, [form.encode() for form in forms])

    def secrets_in_reply_to(self, request: bytes) -> list[bytes]:
        """What to hide in a model's answer.

        A header may hold an ordinary word, such as the project's name. If the agent has written
        that itself, it is no secret, and hiding it would change the model's edits.
        """
        values = (value.encode() for value in header_secrets(self.headers))
        secrets = [(self.key or "").encode(), *(each for each in values if each not in request)]
        return [secret for secret in secrets if len(secret) >= SHORTEST_IN_REPLIES]


def hide(data: bytes, secrets: Sequence[bytes]) -> bytes:
    for secret in sorted(secrets, key=len, reverse=True):  # one may be a part of another
        data = data.replace(secret, HIDDEN)
    return data


async def hide_in(chunks: AsyncIterator[bytes], secrets: Sequence[bytes]) -> AsyncIterator[bytes]:
    """Hide secrets in a stream, even where one is split between chunks.

    Only the end of a chunk that could be the start of a secret is held back, so no event is
    delayed.
    """
    held = b""
    async for chunk in chunks:
        data = hide(held + chunk, secrets)
        end = min((_start_of_part(data, secret) for secret in secrets), default=len(data))
        held = data[end:]
        yield data[:end]
    yield held


def _start_of_part(data: bytes, secret: bytes) -> int:
    """Where the data's end could be the start of the secret, or else the data's length."""
    start = data.find(secret[0], max(0, len(data) - len(secret) + 1))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[0], start + 1)
    return len(data) if start < 0 else start
