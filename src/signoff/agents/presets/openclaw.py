"""OpenClaw, run once for each prompt. Its ACP mode is not used, since that needs a gateway."""

import json

from signoff.agents.presets.base import Preset, Wiring, window_of
from signoff.config.user import AgentConfig
from signoff.relay.upstream import OPENAI
from signoff.sandbox.bridge import URL

WINDOW = 128_000


def _wiring(config: AgentConfig, token: str) -> Wiring:
    model = {
        "id": config.model,
        "name": config.model,
        "contextWindow": window_of(OPENCLAW, config),
        "reasoning": bool(config.reasoning),
        "compat": {"supportsReasoningEffort": True},
    }
    api = "openai-completions" if config.base_url else "openai-responses"
    provider = {"baseUrl": f"{URL}/v1", "apiKey": token, "api": api, "models": [model]}
    settings = {"models": {"providers": {"signoff": provider}}}
    chosen = [f"--model=signoff/{config.model}"]
    if config.reasoning:
        chosen.append(f"--thinking={config.reasoning}")
    return Wiring(
        {},
        {".openclaw/openclaw.json": json.dumps(settings)},
        ("agent", "exec", "--message-file=-", "--timeout=0", *chosen),
    )


OPENCLAW: Preset = Preset(
    command=("openclaw",),
    install="npm install -g openclaw",
    base_url="https://api.openai.com/v1",
    api_key_env="OPENAI_API_KEY",
    api=OPENAI,
    wiring=_wiring,
    context_window=WINDOW,
    needs_model=True,
)
