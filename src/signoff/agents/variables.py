"""The user's variables that an agent gets through its `env`. None may hold a key."""

import os
import re

from signoff.agents.drivers import choose_agent
from signoff.config.credentials import header_secrets, names_credential
from signoff.config.user import UserConfig
from signoff.errors import SignoffError

# The variables from which the agents' programs read a key or a login.
VENDORS_KEYS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"),
    *("ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    *("OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "AZURE_OPENAI_API_KEY"),
    *("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", "OPENROUTER_API_KEY"),
)
STORE = "SIGNOFF_STORE"  # its address may hold a password
RANDOM_ENOUGH = re.compile(r"(?=.*[^a-z_-]).{12,}")  # unlike `not-needed`, for a local server


def passed_variables(config: UserConfig, name: str) -> dict[str, str]:
    """The variables of the agent's `env` that are set. Raise if one would hand it a key."""
    wanted = choose_agent(config, name)[1].env
    kept = _kept_on_the_host(config) if wanted else {}
    for variable in wanted:
        value = os.environ.get(variable, "")
        for source, secret in kept.items():
            if source == variable:
                problem = "holds a key or a token that stays on the host"
            elif RANDOM_ENOUGH.fullmatch(secret) and secret in value:
                problem = f"holds the same secret as {source}, which stays on the host"
            else:
                continue
            fix = f"Take it out of `agents.{name}.env`."
            raise SignoffError("bad-config", f"{variable} {problem}. {fix}")
    return {variable: os.environ[variable] for variable in wanted if variable in os.environ}


def _kept_on_the_host(config: UserConfig) -> dict[str, str]:
    """Each secret of Signoff's or of an agent's, by the variable or the header that holds it."""
    names = [*VENDORS_KEYS, STORE, config.fleet.api_key_env]
    names += (agent.api_key_env for agent in config.agents.values())
    for channel in config.channels.values():
        names += (channel.token_env, channel.app_token_env)
    kept = {name: os.environ.get(name, "").strip() for name in names if name}
    if isinstance(config.store, dict):
        kept["`store.url`"] = str(config.store.get("url", ""))
    for name, agent in config.agents.items():
        for header in filter(names_credential, agent.headers):
            for secret in header_secrets({header: agent.headers[header]}):
                kept[f"the header `{header}` of `{name}`"] = secret
    return kept
