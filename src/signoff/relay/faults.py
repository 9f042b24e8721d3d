"""What a model server's errors mean, whichever vendor's they are."""

import json
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from msgspec import Struct

from signoff.relay.upstream import Upstream
from signoff.words import cut

LONG_WAIT = 60
USED_UP = re.compile(
    r"(?i)usage.limit|insufficient_quota|credit.balance|spend(ing)?.(limit|cap\b)|PerDay"
)
NO_QUOTA = re.compile(r"\blimit: ?0(?!\.?\d)")  # Gemini's, for a model that the plan does not have
NO_MODEL = re.compile(
    r"(?i)model_not_found|(unknown|invalid|unsupported|no such|not a valid) model|\"model: "
    r"|\bmodels?\b[ /]?\S* (is |was )?(not found|does not exist)|model is not supported"
    r"|does not support tools|DeploymentNotFound|model identifier is invalid"
)
NO_REASONING = re.compile(
    r"(?i)reasoning[._ ](effort|value)|output_config\.effort|effort (level|parameter)"
    r"|thinking.?level|does not support thinking"
)
WORKSPACE_HEADER = "anthropic-workspace-id"
# The first four say what the server refused. The last four say why the relay itself refused.
Kind = Literal["limit", "model", "key", "request", "budget", "unpriced", "replaced", "hosted"]


class Fault(Struct, frozen=True):
    """Why a request failed.

    `status` is None if the server did not answer. A fault with no `kind` may be temporary.
    """

    status: int | None
    detail: str
    final: bool = False  # stop the agent at once, rather than let it try again
    kind: Kind | None = None
    wait: float = 0  # the seconds that the server asked us to wait
    fix: str | None = None  # where the usual one for its kind would not help


class Refusal(Exception):
    """The relay will not pass a request on."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def read_fault(upstream: Upstream, status: int, body: bytes, retry_after: str = "") -> Fault:
    """Classify a server's error.

    `body` is the body of the reply. If `status` is 200, it is the error event that ended the
    stream.
    """
    text = upstream.hide_secrets(body).decode(errors="replace")
    error = _error_in(text)
    meant = status
    detail = summary(upstream, error["message"] if error else text)
    if status < 300:
        text = json.dumps(error)  # the rest of the event may echo the prompt
        meant = _status_meant(error)
    if meant in (429, 503) and NO_QUOTA.search(text):  # it asks for a wait too, which cannot help
        fix = "The key's plan has no quota for this model. Enable billing, or choose another model."
        return Fault(status, detail, True, "model", fix=fix)
    if meant == 400 and WORKSPACE_HEADER in text:
        fix = f'Give the agent `headers = {{ {WORKSPACE_HEADER} = "..." }}`, with its workspace.'
        return Fault(status, detail, True, "key", fix=fix)
    wait = _wait(text, retry_after)
    kind = _kind(meant, text, wait)
    if kind == "request" and NO_REASONING.search(text):
        if upstream.reasoning:
            return Fault(status, detail, True, "model")
        # The program chose it, and may well try again without.
        return Fault(status, detail, False, kind, fix="Give the agent a `reasoning` that it takes.")
    final = kind in ("limit", "model") or meant < 400 or wait > LONG_WAIT
    return Fault(status, detail, final, kind, wait)


def summary(upstream: Upstream, words: str) -> str:
    """An error's words on one short line, with the secrets hidden."""
    hidden = upstream.hide_secrets(words.encode(errors="replace")).decode()
    return cut(" ".join(hidden.split()), 300)


def _error_in(text: str) -> dict[str, Any]:
    """The JSON object that holds the error's message: under `error`, or else the outermost one."""
    start = re.search(r'"error"\s*:\s*(?=\{)', text) or re.search(r"(?=\{)", text)
    if start:
        with suppress(ValueError, RecursionError):
            error: dict[str, Any] = json.JSONDecoder().raw_decode(text, start.end())[0]
            if isinstance(error.get("message"), str):
                return error
    return {}


def _status_meant(error: dict[str, Any]) -> int:
    """The HTTP status that an error would have had, if it had come before the stream began."""
    match error.get("code"):
        case int(status) if 400 <= status < 600:
            return status
        case "context_length_exceeded" | "invalid_prompt":
            return 400
    return 429 if USED_UP.search(str(error)) else 500


def _kind(status: int, text: str, wait: float) -> Kind | None:
    used_up = status in (400, 403, 429) and USED_UP.search(text)
    if used_up or status == 402 or (status == 429 and wait > LONG_WAIT):
        return "limit"
    if status in (400, 403, 404, 422) and NO_MODEL.search(text):
        return "model"
    if status in (401, 403) or "API_KEY_INVALID" in text:  # Gemini says it with a 400
        return "key"
    return "request" if 400 <= status < 500 and status not in (408, 429) else None


def _wait(text: str, retry_after: str) -> float:
    """The seconds that the server asks us to wait, from the error's text or its Retry-After."""
    found = re.search(r'"(resets_at|resets_in_seconds|retryDelay)": ?"?(\d{1,12})', text)
    if found:
        return int(found[2]) - (time.time() if found[1] == "resets_at" else 0)
    found = re.fullmatch(r"(\d{1,12})(\.\d*)?", retry_after)
    if found:
        return int(found[1])
    with suppress(ValueError, OverflowError):
        found = re.search(r"regain access on ([\d-]+) at ([\d:]+) UTC", text)  # Anthropic
        if found:
            reset = datetime.fromisoformat(f"{found[1]}T{found[2]}").replace(tzinfo=UTC)
        else:
            reset = parsedate_to_datetime(retry_after)
        return reset.timestamp() - time.time()
    return 0
