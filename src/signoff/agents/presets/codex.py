"""OpenAI's Codex, through its ACP adapter."""

import json
from typing import Any

from signoff.agents.presets.base import Preset, Wiring
from signoff.config.user import AgentConfig
from signoff.relay.upstream import RESPONSES
from signoff.sandbox.bridge import URL

SETTINGS = {
    "allow_login_shell": False,  # a login shell would reset PATH
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "features": {"plugins": False, "apps": False},
}
# These tools reach the network through the vendor. They are switched off as session settings, which
# a `.codex/config.toml` in the repository cannot override.
NO_HOSTED_TOOLS = {
    "web_search": "disabled",
    "features": {"apps": False, "image_generation": False},
}
WITH_LOGIN = {"cli_auth_credentials_store": "file"}
WITH_RELAY: dict[str, Any] = {
    "model_provider": "signoff",
    "model_providers": {
        "signoff": {
            "name": "Signoff's relay",
            "base_url": f"{URL}/v1",
            "env_key": "SIGNOFF_RELAY_KEY",
            "wire_api": "responses",
        }
    },
}


def _wiring(config: AgentConfig, token: str) -> Wiring:
    import tomlkit  # late: commands that start no agent load this module too

    chosen = {
        "model": config.model,
        "model_reasoning_effort": config.reasoning,
        "model_context_window": config.context_window,
    }
    settings = {
        **{name: value for name, value in chosen.items() if value},
        **SETTINGS,
        **(WITH_LOGIN if config.subscription else WITH_RELAY),
    }
    return Wiring(
        env={
            "SIGNOFF_RELAY_KEY": token,
            "NO_BROWSER": "1",
            "CODEX_CONFIG": json.dumps(NO_HOSTED_TOOLS),
        },
        files={".codex/config.toml": tomlkit.dumps(settings)},
    )


def _shows_failure(meta: dict[str, Any]) -> bool:
    match meta:
        case {"codex": {"threadStatus": {"type": "systemError"}}}:
            return True
    return False


CODEX = Preset(
    command=("codex-acp",),
    install="npm install -g @agentclientprotocol/codex-acp",
    base_url="https://api.openai.com/v1",
    api_key_env="OPENAI_API_KEY",
    api=RESPONSES,
    wiring=_wiring,
    # Signoff's sandbox already confines it, and Codex's own would leave files in the checkout.
    mode="agent-full-access",
    shows_failure=_shows_failure,
    context_window=272_000,
    sample_model="gpt-5.5",
)
