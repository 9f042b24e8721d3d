"""Google's Gemini CLI."""

import json
from typing import Any

from signoff.agents.presets.base import Preset, Wiring
from signoff.config.user import AgentConfig
from signoff.relay.upstream import GEMINI as API
from signoff.sandbox.bridge import URL

SETTINGS: dict[str, Any] = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {
        "enableAutoUpdate": False,
        "enableAutoUpdateNotification": False,
        "plan": {"modelRouting": False},  # which would change the model
        "maxAttempts": 4,  # ten take minutes
    },
    "tools": {"exclude": ["google_web_search", "web_fetch"]},
}


def _wiring(config: AgentConfig, token: str) -> Wiring:
    settings = dict(SETTINGS)
    if config.subscription:
        settings["security"] = SETTINGS["security"] | {"auth": {"selectedType": "oauth-personal"}}
    if config.reasoning:
        thinking = {"thinkingConfig": {"thinkingLevel": config.reasoning.upper()}}
        match = {"isChatModel": True}  # not by name, since the program may pick another
        override = {"match": match, "modelConfig": {"generateContentConfig": thinking}}
        settings["modelConfigs"] = {"customOverrides": [override]}
    return Wiring(
        {"GEMINI_API_KEY": token, "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_NO_RELAUNCH": "true"},
        {".gemini/settings.json": json.dumps(settings)},
        (f"--model={config.model}",) if config.model else (),
    )


GEMINI = Preset(
    command=("gemini", "--acp"),
    install="npm install -g @google/gemini-cli",
    base_url="https://generativelanguage.googleapis.com",
    api_key_env="GEMINI_API_KEY",
    api=API,
    wiring=_wiring,
    counts_thoughts_apart=True,
    context_window=1_000_000,
    sample_model="gemini-3.1-pro-preview",
)
