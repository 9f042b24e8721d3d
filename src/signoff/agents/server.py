"""What a model's server says about itself. Asking is free, and runs no model."""

import json
from contextlib import suppress
from typing import Any

from msgspec import Struct

from signoff.agents.presets.base import Preset
from signoff.errors import SignoffError
from signoff.places import DIRECT, is_from_socks
from signoff.relay.address import address_of, root_of
from signoff.relay.upstream import CHAT, Upstream

PATIENCE = 10
MAX_BYTES = 2**23
DEFAULT_WINDOW = 16_384
# What llama.cpp, vLLM and Ollama give as a model's `owned_by`.
SELF_HOSTED = ("llamacpp", "vllm", "library")
BUILTIN = Preset(CHAT)  # it has no program and no vendor


class Served(Struct, frozen=True):
    """The models that a server lists."""

    names: list[str]
    any_name: bool  # llama.cpp answers with its one model, whichever is asked for
    windows: dict[str, Any]  # by name; only vLLM states them here
    runs_models: bool  # it says that it is llama.cpp, vLLM or Ollama, and so is no gateway

    def has(self, model: str) -> bool:
        return self.any_name or model in self.names or f"{model}:latest" in self.names


def list_models(upstream: Upstream) -> Served | None:
    """The server's models, or None if it answers but has no list of them."""
    match _get(upstream, address_of(upstream.url, "/v1/models")):
        case {"data": list() | None as models}:  # Ollama's empty list is null
            rows = [row for row in models or () if isinstance(row, dict) and "id" in row]
            owners = [row.get("owned_by") for row in rows]
            windows = {str(row["id"]): row.get("max_model_len") for row in rows}
            runs_models = any(owner in SELF_HOSTED for owner in owners)
            return Served(list(windows), owners == ["llamacpp"], windows, runs_models)
    return None


def only_model(upstream: Upstream) -> str | None:
    """The name of the server's model, if it has just one. Ollama needs a name even then."""
    with suppress(SignoffError):
        served = list_models(upstream)
        if served and len(served.names) == 1:
            return served.names[0]
    return None


def stated_window(upstream: Upstream) -> int | None:
    """llama.cpp's or vLLM's context size, for one conversation."""
    with suppress(SignoffError):  # the first real request will tell what is wrong
        match _properties(upstream):
            case {"default_generation_settings": {"n_ctx": int(size)}} if size > 0:
                return size
        served = list_models(upstream)
        if served:
            match served.windows.get(upstream.model or next(iter(served.names), "")):
                case int(size) if size > 0:
                    return size
    return None


def stated_slots(upstream: Upstream) -> int | None:
    """How many conversations llama.cpp serves at once."""
    with suppress(SignoffError):
        match _properties(upstream):
            case {"total_slots": int(slots)} if slots > 0:
                return slots
    return None


def _properties(upstream: Upstream) -> Any:
    return _get(upstream, f"{root_of(upstream.url)}/props")


def _get(upstream: Upstream, url: str) -> Any:
    """The server's JSON at an address, or None if it has none.

    Raise if it is down or refuses the key.
    """
    import httpx2  # late: most commands ask no server

    body = b""
    headers = upstream.signed(upstream.api, [])
    try:
        with (
            httpx2.Client(timeout=PATIENCE, mounts=DIRECT, headers=headers) as client,
            client.stream("GET", url) as reply,
        ):
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    break
    except Exception as error:
        usual = (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError)
        if not (isinstance(error, usual) or is_from_socks(error)):
            raise
        message = f"{upstream.url} did not answer ({type(error).__name__})."
        raise SignoffError("model-unreachable", f"{message} Start it, or fix `base_url`.") from None
    answered = f"{upstream.url} answered {reply.status_code}."
    if reply.status_code in (401, 403):
        raise SignoffError("key-refused", f"{answered} Check `api_key_env`, and the key in it.")
    if reply.is_server_error and reply.status_code != 501:
        raise SignoffError("model-failed", f"{answered} See its log; it may still be loading.")
    with suppress(ValueError, RecursionError):
        return json.loads(upstream.hide_secrets(body)) if reply.is_success else None
    return None
