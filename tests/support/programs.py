"""The real agent programs, in a real sandbox."""

import os
import secrets
from contextlib import contextmanager

import pytest

from signoff.agents.base import Workplace
from signoff.agents.drivers import start_agent
from signoff.config.user import AgentConfig
from signoff.sandbox.choose import choose_sandbox
from support.model_server import MODEL
from support.paths import TOOLS

KEY = f"sk-{secrets.token_hex(20)}"
MODELS = {
    "claude": "claude-sonnet-4-6",
    "codex": MODEL,
    "gemini": "gemini-3.1-pro-preview",
    "opencode": "m1",
    "openclaw": "m1",
}


@pytest.fixture(autouse=True)
def programs(clean_environment, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "agents/bin"), prepend=os.pathsep)
    monkeypatch.setenv("MODEL_API_KEY", KEY)


@contextmanager
def running(box, kind, url, supervise=lambda _: None, **settings):
    if url:
        settings |= {"base_url": url, "api_key_env": "MODEL_API_KEY"}
    config, log, seen = AgentConfig(kind, **{"model": MODELS.get(kind), **settings}), [], []

    def watch(status):
        seen.append(status)
        return supervise(status)

    with start_agent(config, Workplace(choose_sandbox("bubblewrap"), box, log.append, watch)) as it:
        try:
            yield it, log, seen
        finally:
            print("".join(log))
