"""HTTP for channels.

No request is repeated, and each failure says whether it may have been sent.
"""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2

from signoff.channels.base import NotSent, Refused, Unclear
from signoff.places import BAD_PROXY, DIRECT, is_from_socks
from signoff.words import flat

TIMEOUT = httpx2.Timeout(10, connect=5)

BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


class Web:
    def __init__(self, url: str, headers: Mapping[str, str], token: str = "") -> None:
        try:
            parts = urlsplit(url)
            is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_web = False
        if not is_web:
            raise Refused("Its address must start with https:// or http://. Fix your config.toml.")
        self.url, self.host, self.token = url, parts.hostname, token
        try:
            self.client = httpx2.Client(
                timeout=TIMEOUT,
                mounts=DIRECT,
                verify=parts.scheme == "https",  # loading the certificates takes a while
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL):
            raise Refused(BAD_PROXY) from None  # the error's own words may hold a password
        self.client.headers.update({"user-agent": "signoff", **headers})

    def request(self, method: str, path: str = "", **options: Any) -> httpx2.Response:
        """Make one request, and return the response whatever its status."""
        url = self.url.rstrip("/") + path if path else self.url
        try:
            return self.client.request(method, url, **options)
        except httpx2.InvalidURL:
            raise Refused("Its address is not valid. Fix your config.toml.") from None
        except BEFORE_SENDING as error:
            raise NotSent(f"{self.host} cannot be reached: {self.quoted(error)}.") from None
        except httpx2.HTTPError as error:
            raise Unclear(f"{self.host} gave no answer: {self.quoted(error)}.") from None
        except Exception as error:
            if not is_from_socks(error):
                raise
            raise NotSent(f"{self.host} cannot be reached: your SOCKS proxy failed.") from None

    def require_success(self, response: httpx2.Response) -> httpx2.Response:
        status = response.status_code
        if response.is_success:
            return response
        if 300 <= status < 400:  # to follow it could lead the token to another host
            fix = "Put its new name or address in your config.toml."
            raise Refused(f"{self.host} answered {status}. It has moved. {fix}")
        said = f"{self.host} answered {status}: {self.quoted(response.text)}."
        if status == 429:
            raise NotSent(said, retry_after(response) or 30)
        if status >= 500 or status == 408:
            raise Unclear(said)
        fix = "Check the token and its rights." if status in (401, 403) else "Check its settings."
        raise Refused(f"{said} {fix}")

    def quoted(self, words: object) -> str:
        """A service's words, made fit for a message: on one short line, with the token hidden."""
        text = str(words) or type(words).__name__
        return flat((text.replace(self.token, "[token]") if self.token else text)[:300]).rstrip(".")

    def close(self) -> None:
        self.client.close()


def read_token(variable: str | None, setting: str = "token_env") -> str:
    """Read a token from the environment.

    A missing one raises `NotSent` and not `Refused`, so that the message is not parked: the
    variable may well be set where another sender runs.
    """
    token = os.environ.get(variable or "", "").strip()
    if re.fullmatch(r"[!-~]+", token):
        return token
    name = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable or "") else "That variable"
    raise NotSent(f"{name} (`{setting}`) is not set to a token. Export it, and try again.")


def retry_after(response: httpx2.Response) -> float | None:
    """The seconds to wait by the Retry-After header, which holds either seconds or a date."""
    header = response.headers.get("retry-after", "")
    date = _date(header)
    return seconds_until(date, response) if date else seconds_in(header)


def seconds_in(text: str) -> float | None:
    return min(float(text), 86400) if re.fullmatch(r"\d{1,12}(\.\d+)?", text) else None


def seconds_until(moment: float, response: httpx2.Response) -> float:
    """The seconds until a moment, up to an hour, by the service's own clock rather than ours."""
    now = _date(response.headers.get("date", "")) or time.time()
    return min(max(moment - now, 0) + 1, 3600)


def _date(header: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).timestamp()
    return None
