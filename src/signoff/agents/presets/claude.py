"""Anthropic's Claude Code, through its ACP adapter."""

import json

from signoff.agents.presets.base import Preset, Wiring, lists_vendors_prices
from signoff.config.user import AgentConfig
from signoff.relay.upstream import MESSAGES
from signoff.sandbox.bridge import URL

OFF = ("TELEMETRY", "AUTOUPDATER", "ERROR_REPORTING")
SETTINGS = {"permissions": {"deny": ["WebSearch", "WebFetch"]}}


def _wiring(config: AgentConfig, token: str) -> Wiring:
    # Claude Code uses smaller models for side requests and subagents. Under a dollar limit the
    # relay refuses a model with no price, so if those have none, use the main model for everything.
    one_model = config.max_usd is not None and not lists_vendors_prices(CLAUDE, config)
    side = config.model if one_model else None
    env = {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": token,
        "ANTHROPIC_MODEL": config.model,
        "ANTHROPIC_SMALL_FAST_MODEL": side,
        "CLAUDE_CODE_SUBAGENT_MODEL": side,
        "CLAUDE_CODE_EFFORT_LEVEL": config.reasoning,
        "CLAUDE_CODE_MAX_RETRIES": "6",  # ten take minutes, and Signoff tries again too
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",  # it is hosted, so the relay would refuse it
        **{f"DISABLE_{name}": "1" for name in OFF},
    }
    files = {".claude/settings.json": json.dumps(SETTINGS)}
    return Wiring({name: value for name, value in env.items() if value}, files)


CLAUDE: Preset = Preset(
    command=("claude-agent-acp",),
    install="npm install -g @agentclientprotocol/claude-agent-acp",
    base_url="https://api.anthropic.com",
    api_key_env="ANTHROPIC_API_KEY",
    api=MESSAGES,
    wiring=_wiring,
    mode="default",  # it starts in `auto`, which pays a model to review each action
    context_window=200_000,
    sample_model="claude-sonnet-4-6",
)
