"""A model's server as the relay sees it, and keeping its key out of what comes back."""

import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from signoff.config.user import Price

# As a client's `mounts`, these keep a server on this machine away from any proxy.
DIRECT: dict[str, None] = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])
HIDDEN = b"[key]"
LONG_WAIT = 60
LONGEST_WAIT = 35 * 24 * 3600
USED_UP = re.compile(r"(?i)usage.limit|insufficient_quota|credit balance|spend(ing)?.limit|PerDay")
NO_MODEL = re.compile(
    r"(?i)model_not_found|(unknown|invalid|unsupported|no such|not a valid) model|\"model: "
    r"|\bmodels?\b[ /]?\S* (is |was )?(not found|does not exist)|model is not supported"
    r"|reasoning[._ ]effort|output_config\.effort|effort (level|parameter)|thinking.?level"
)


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
    api: Api
    url: str  # a route's path is added to this
    key: str | None
    prices: dict[str, Price] = {}
    max_usd: float | None = None
    model: str | None = None  # what the conversation must ask for
    reasoning: str | None = None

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
    # The server's: a usage limit, or a refused model. The rest are the relay's own refusals.
    kind: Literal["limit", "model", "budget", "unpriced", "replaced"] | None = None
    reset_at: float | None = None


class Refusal(Exception):
    """The relay will not pass a request on."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def read_fault(status: int, detail: str, body: str, retry_after: str | None) -> Fault:
    wait = _wait(body, retry_after)
    if status in (400, 402, 403, 429) and (
        status == 402 or USED_UP.search(body) or (status == 429 and wait > LONG_WAIT)
    ):
        reset_at = time.time() + min(wait, LONGEST_WAIT) if wait > LONG_WAIT else None
        return Fault(status, detail, True, "limit", reset_at)
    if status in (400, 403, 404, 422) and NO_MODEL.search(body):
        return Fault(status, detail, True, "model")
    return Fault(status, detail, final=status < 400 or wait > LONG_WAIT)


def _wait(body: str, retry_after: str | None) -> float:
    from email.utils import parsedate_to_datetime  # late: choosing an agent imports this file

    if found := re.search(r'"(resets_at|resets_in_seconds|retryDelay)": ?"?(\d{1,12})', body):
        return int(found[2]) - (time.time() if found[1] == "resets_at" else 0)
    if found := re.fullmatch(r"(\d{1,12})(\.\d*)?", retry_after or ""):
        return int(found[1])
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after or "").timestamp() - time.time()
    return 0


def price_advice(model: str | None) -> str:
    return (
        f"`max_usd` cannot be held with no price for the model. Give the agent `prices = {{ "
        f'"{model or "MODEL"}" = {{ input = 3, output = 15 }} }}`, with its real dollars for a '
        "million tokens, in your config.toml."
    )
