"""Any other program that speaks ACP. It has a relay only if it is given a `base_url`."""

from signoff.agents.presets.base import Preset, Wiring
from signoff.config.user import AgentConfig
from signoff.relay.upstream import ANY
from signoff.sandbox.bridge import URL

ADDRESSES = ("SIGNOFF_RELAY_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL")
KEYS = ("SIGNOFF_RELAY_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")


def _wiring(config: AgentConfig, token: str) -> Wiring:
    chosen = {"SIGNOFF_MODEL": config.model, "SIGNOFF_REASONING": config.reasoning}
    env = {name: value for name, value in chosen.items() if value}
    if config.base_url:
        env |= dict.fromkeys(ADDRESSES, URL) | dict.fromkeys(KEYS, token)
        env["OPENAI_BASE_URL"] = f"{URL}/v1"
    return Wiring(env)


GENERIC = Preset(api=ANY, wiring=_wiring)
