"""What sets one ACP agent apart from another, and finding its program, server and key."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from signoff.config.credentials import carries_credential
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError
from signoff.relay.choice import is_alias
from signoff.relay.prices import PriceList, price_advice
from signoff.relay.upstream import Api, Upstream


class Wiring(Struct, frozen=True):
    """The variables, files and arguments that point a program at the relay.

    The text `bridge.URL` in any of them is replaced with the relay's address when the program
    starts.
    """

    env: dict[str, str]
    files: dict[str, str] = {}  # by path under the private home
    arguments: tuple[str, ...] = ()


class Preset(Struct, frozen=True):
    """What Signoff knows about one agent program: how to start it, and its vendor's defaults."""

    api: Api
    # Called with the agent's settings and the job's placeholder key.
    wiring: Callable[[AgentConfig, str], Wiring] = lambda *_: Wiring({})
    command: tuple[str, ...] = ()
    install: str = ""  # the command that installs it
    base_url: str = ""
    api_key_env: str = ""
    mode: str | None = None  # the ACP session mode to switch to
    # Whether the `_meta` of an ACP update shows that the turn failed. Some programs say so only
    # there, and then end the turn normally.
    shows_failure: Callable[[dict[str, Any]], bool] = lambda _: False
    counts_thoughts_apart: bool = False  # the output tokens that it reports leave its thinking out
    context_window: int | None = None  # assumed for a model that has no listed one
    # With no `model`, or with an alias, the program picks one of its vendor's models. We cannot
    # know which in advance. If the server has a listed price for `sample_model`, we assume that it
    # has one for the program's pick too.
    sample_model: str | None = None
    needs_model: bool = False  # it has no default model
    way_out: Path | None = None  # a socket to connect the sandbox to, in place of the relay's


def find_command(preset: Preset, config: AgentConfig) -> list[str]:
    """The agent's command, with the full path of its program."""
    name, *arguments = config.command or preset.command
    program = shutil.which(os.path.expanduser(name))  # noqa: PTH111 (never raises)
    if not program:
        how = f" (`{preset.install}`)" if preset.install else ""
        raise SignoffError(
            "no-agent",
            f"The program `{name}` was not found. Install it{how}, or give its "
            "full path as the agent's `command` in your config.toml.",
        )
    return [str(Path(program).absolute()), *arguments]


def key_variable(preset: Preset, config: AgentConfig) -> str | None:
    """The variable that holds the agent's key, if it has one.

    The vendor's usual variable is not used with a `base_url`, so that its key is never sent to
    another server by accident.
    """
    return config.api_key_env or (None if config.base_url else preset.api_key_env)


def lists_vendors_prices(preset: Preset, config: AgentConfig) -> bool:
    """Whether the models that the program picks for itself should have listed prices."""
    return bool(preset.sample_model and _price_list(preset, config).listed(preset.sample_model))


def has_price(preset: Preset, config: AgentConfig) -> bool:
    """Whether the agent's model has a price, as far as is known before it makes a request."""
    model = config.model and config.model.removesuffix("[1m]")
    if _price_list(preset, config).find(model):
        return True
    return (not model or is_alias(model)) and lists_vendors_prices(preset, config)


def window_of(preset: Preset, config: AgentConfig) -> int | None:
    """The model's context window: the user's figure, or the listed one, or the preset's."""
    return config.context_window or listed_window(preset, config) or preset.context_window


def listed_window(preset: Preset, config: AgentConfig) -> int | None:
    if not config.model or is_alias(config.model):
        return None
    return _price_list(preset, config).context_window(config.model.removesuffix("[1m]"))


def _price_list(preset: Preset, config: AgentConfig) -> PriceList:
    takes_key = bool(key_variable(preset, config)) or carries_credential(config.headers)
    return PriceList(config.prices, _base_url(preset, config), takes_key)


def _base_url(preset: Preset, config: AgentConfig) -> str:
    return (config.base_url or preset.base_url).strip().rstrip("/")


def find_upstream(preset: Preset, config: AgentConfig) -> Upstream:
    """The server, key and limits for the agent's relay. Raise if its settings cannot work."""
    url = _base_url(preset, config)
    if config.subscription or (config.kind == "acp" and not url):
        if config.max_usd is None and not (config.api_key_env or config.headers):
            return Upstream(Api(routes=""), "", None)  # a relay that passes nothing
        message = "`max_usd`, `api_key_env` and `headers` work through Signoff's relay, which needs"
        raise SignoffError("bad-config", f"{message} the agent's `base_url` in your config.toml.")
    if preset.needs_model and not config.model:
        message = "This agent has no model of its own. Pass `--model`, or set its `model`"
        raise SignoffError("bad-config", f"{message} in your config.toml.")
    if not _is_plain_url(url):
        raise SignoffError(  # not quoted, as it may hold a password
            "bad-config",
            "The agent's `base_url` must be an http or https address with no user, password or "
            'query, like "http://127.0.0.1:8080/v1". Fix it in your config.toml.',
        )
    variable = key_variable(preset, config)
    key = _read_key(variable) if variable else None
    if key and preset.api.key_header in map(str.lower, config.headers):
        message = f"The header `{preset.api.key_header}` already carries the key in {variable}."
        raise SignoffError("bad-config", f"{message} Take it out of the agent's `headers`.")
    if config.max_usd is not None and not has_price(preset, config):
        choose = "" if config.model else " Also name its `model`."
        raise SignoffError("bad-config", price_advice(config.model) + choose)
    return Upstream(
        preset.api,
        url,
        key,
        prices=config.prices,
        max_usd=config.max_usd,
        model=config.model,
        reasoning=config.reasoning,
        key_variable=variable,
        headers=config.headers,
    )


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return whole and "@" not in parts.netloc and not re.search(r"[^!-~]|[?#]", url)


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if re.fullmatch(r"[!-~]+", key):
        return key
    if key:
        problem = f"{variable} holds a space or a character that no key has. Set it again."
    elif re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", variable):
        problem = f"{variable} is not set. Export it, or name another variable as `api_key_env`."
    else:  # not quoted, as it may be the key itself
        problem = "`api_key_env` must be the name of a variable that is set, not the key itself."
    raise SignoffError("no-key", f"The agent has no usable key: {problem}")
