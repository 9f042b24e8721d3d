"""What a model's server says about itself. Asking is free, and runs no model."""

import json
from contextlib import suppress
from typing import Any

from msgspec import Struct

from signoff.agents.presets.base import Preset
from signoff.errors import SignoffError
from signoff.places import DIRECT
from signoff.relay.upstream import CHAT, Upstream

PATIENCE = 10
MAX_BYTES = 2**23
DEFAULT_WINDOW = 16_384
SELF_HOSTED = ("llamacpp", "vllm", "library")  # as a model's owner; the last is Ollama's
BUILTIN = Preset(CHAT)  # it has no program and no vendor


class Served(Struct, frozen=True):
    names: list[str]
    any_name: bool  # llama.cpp answers with its one model, whichever is asked for
    windows: dict[str, Any]  # by name; only vLLM states them here
    runs_models: bool  # it says that it is llama.cpp, vLLM or Ollama, and so is no gateway

    def has(self, model: str) -> bool:
        return self.any_name or model in self.names or f"{model}:latest" in self.names


def list_models(upstream: Upstream) -> Served | None:
    """None if the server is there, but keeps no list."""
    match _get(upstream, "/v1/models"):
        case {"data": list() | None as models}:  # Ollama's empty list is null
            rows = [row for row in models or () if isinstance(row, dict) and "id" in row]
            owners = [row.get("owned_by") for row in rows]
            windows = {str(row["id"]): row.get("max_model_len") for row in rows}
            runs_models = any(owner in SELF_HOSTED for owner in owners)
            return Served(list(windows), owners == ["llamacpp"], windows, runs_models)
    return None


def only_model(upstream: Upstream) -> str | None:
    """Ollama wants a name, even when it has one model."""
    with suppress(SignoffError):
        if (served := list_models(upstream)) and len(served.names) == 1:
            return served.names[0]
    return None


def stated_window(upstream: Upstream) -> int | None:
    """llama.cpp's or vLLM's context size, for one conversation."""
    with suppress(SignoffError):  # the first real request will tell what is wrong
        match _get(upstream, "/props"):
            case {"default_generation_settings": {"n_ctx": int(size)}} if size > 0:
                return size
        if served := list_models(upstream):
            match served.windows.get(upstream.model or next(iter(served.names), "")):
                case int(size) if size > 0:
                    return size
    return None


def stated_slots(upstream: Upstream) -> int | None:
    """How many conversations llama.cpp serves at once."""
    with suppress(SignoffError):
        match _get(upstream, "/props"):
            case {"total_slots": int(slots)} if slots > 0:
                return slots
    return None


def _get(upstream: Upstream, path: str) -> Any:
    import httpx2  # late: most commands ask no server

    api, body = upstream.api, b""
    headers = {api.key_header: api.key_prefix + upstream.key} if upstream.key else {}
    try:
        with (
            httpx2.Client(timeout=PATIENCE, mounts=DIRECT, headers=headers) as client,
            client.stream("GET", upstream.url + path) as reply,
        ):
            for chunk in reply.iter_bytes():
                if len(body := body + chunk) > MAX_BYTES:
                    break
    except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
        message = f"{upstream.url} did not answer ({type(error).__name__})."
        raise SignoffError("model-unreachable", f"{message} Start it, or fix `base_url`.") from None
    answered = f"{upstream.url} answered {reply.status_code}."
    if reply.status_code in (401, 403):
        raise SignoffError("key-refused", f"{answered} Check `api_key_env`, and the key in it.")
    if reply.is_server_error and reply.status_code != 501:
        raise SignoffError("model-failed", f"{answered} See its log; it may still be loading.")
    with suppress(ValueError, RecursionError):
        return json.loads(upstream.hide_key(body)) if reply.is_success else None
    return None
