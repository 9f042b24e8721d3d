"""Requests to a forge: typed replies, pages and rate limits."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import Any, TypeVar

import msgspec
from httpx2 import HTTPError, Response

from signoff.channels.base import NotSent, Refused, Unclear
from signoff.channels.web import Web, retry_after, seconds_until

T = TypeVar("T")
PAGE = 100
LOG_KEPT, LOG_READ = 2**18, 2**26  # bytes


class ForgeApi(Web):
    def __init__(self, url: str, token: str) -> None:
        super().__init__(url, {"authorization": f"Bearer {token}"}, token)

    def call(self, shape: type[T], method: str, path: str, **fields: Any) -> T:
        # As ASCII: Gitea garbles a character whose bytes straddle the end of its buffer.
        body = {"content": json.dumps(fields), "headers": {"content-type": "application/json"}}
        return self.read(shape, self.request(method, path, **(body if fields else {})))

    def pages(self, shape: type[T], path: str, inside: str = "", **query: Any) -> Iterator[T]:
        """Yield every item of a list, which is under the key `inside` if that is given.

        Pages are asked for by number, since following a `Link` header could send the token to
        another host.
        """
        seen: set[int] = set()
        items: Any = list[shape] | None  # type: ignore[valid-type]
        holder: Any = msgspec.defstruct("Page", [(inside, items)]) if inside else items
        for page in count(1):
            # GitHub reads `per_page`, and Gitea `limit`.
            paging = {"page": page, "per_page": PAGE, "limit": PAGE}
            response = self.request("GET", path, params=query | paging)
            found = self.read(holder, response)
            found = getattr(found, inside) if inside else found
            new = [each for each in found or [] if each.id not in seen]
            yield from new
            seen.update(each.id for each in new)
            if not self.has_more(response, len(new)):
                return

    def log(self, path: str) -> str:
        """The end of a CI job's log, or "" if it cannot be had.

        GitHub redirects to a signed address on another host, which is asked without the token.
        """
        try:
            with self.client.stream("GET", self.url.rstrip("/") + path) as response:
                if not response.next_request:
                    return _end_of(response)
                request = response.next_request
            request.headers.pop("authorization", None)
            if request.url.scheme not in ("https", response.url.scheme):
                return ""
            with closing(self.client.send(request, stream=True)) as response:
                return _end_of(response)
        except HTTPError:
            return ""

    def has_more(self, response: Response, new_items: int) -> bool:
        """Whether to ask for another page: yes, until one brings nothing new.

        Gitea's headers cannot be trusted for this: some lists have no `Link`, some a wrong total,
        and some no pages at all.
        """
        return new_items > 0

    def read(self, shape: type[T], response: Response) -> T:
        try:
            return msgspec.json.decode(self.require_success(response).content, type=shape)
        except (msgspec.DecodeError, UnicodeError) as error:
            said = f"{self.host} gave an answer that cannot be read: {self.quoted(error)}."
            raise Unclear(f"{said} Check its `api_url`.") from None

    def require_success(self, response: Response) -> Response:
        wait = _rate_limit(response)
        if wait:
            raise NotSent(f"{self.host} is at its rate limit for {wait:.0f} s.", wait)
        if response.status_code == 404:  # which is also how a private repository refuses
            where = f"{self.host} answered 404 for {response.url.path}."
            raise Refused(f"{where} Check that it exists, and that the token may see it.")
        return super().require_success(response)


def _end_of(response: Response) -> str:
    """The last whole lines of a long response. A cut line could hold part of a secret."""
    if not response.is_success:
        return ""
    kept, size = b"", 0
    for piece in response.iter_bytes(LOG_KEPT):
        kept, size = (kept + piece)[-LOG_KEPT:], size + len(piece)
        if size > LOG_READ:
            return ""
    return (kept.partition(b"\n")[2] if size > LOG_KEPT else kept).decode(errors="replace")


def _rate_limit(response: Response) -> float | None:
    """The seconds to wait if the response is a rate limit, or else None.

    That is what the forge asks for, or else the time until its hourly quota resets, or else a
    minute.
    """
    headers = response.headers
    if response.status_code == 422:
        return 60 if re.search(r'submitted too quickly|"code": *"abuse"', response.text) else None
    if response.status_code not in (403, 429):
        return None
    wait = retry_after(response)
    if wait:
        return wait
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and re.fullmatch(r"[0-9]{1,12}", reset):
        return seconds_until(int(reset), response)
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None
