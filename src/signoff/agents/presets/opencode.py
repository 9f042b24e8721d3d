"""opencode, with the relay as its one provider."""

import json

from signoff.agents.presets.base import Preset, Wiring, window_of
from signoff.config.user import AgentConfig
from signoff.relay.upstream import OPENAI
from signoff.sandbox.bridge import URL

WINDOW = 128_000
OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "SHARE")


def _wiring(config: AgentConfig, token: str) -> Wiring:
    window = window_of(OPENCODE, config) or WINDOW
    model = {
        "tool_call": True,
        "limit": {"context": window, "output": min(window // 4, 32_000)},
        "options": {"reasoningEffort": config.reasoning} if config.reasoning else {},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible" if config.base_url else "@ai-sdk/openai",
        "options": {"baseURL": f"{URL}/v1", "apiKey": token},
        "models": {config.model: model},
    }
    settings = {
        "provider": {"signoff": provider},
        "enabled_providers": ["signoff"],
        **dict.fromkeys(("model", "small_model"), f"signoff/{config.model}"),
        **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
    }
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "npm_config_offline": "true"}
    return Wiring(env | {f"OPENCODE_DISABLE_{name}": "1" for name in OFF})


OPENCODE: Preset = Preset(
    command=("opencode", "acp"),
    install="npm install -g opencode-ai",
    base_url="https://api.openai.com/v1",
    api_key_env="OPENAI_API_KEY",
    api=OPENAI,
    wiring=_wiring,
    context_window=WINDOW,
    needs_model=True,
)
