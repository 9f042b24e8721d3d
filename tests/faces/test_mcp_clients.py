"""Other people's programs as clients of the MCP server."""

import json
import os
import shutil
import subprocess

import pytest

from signoff.agents.drivers import PRESETS
from signoff.config.user import AgentConfig
from signoff.mcp.connect import COMMAND
from signoff.sandbox.bridge import URL
from support.chat_server import chats, say, serve_chat, stream
from support.paths import TOOLS

FOUND = "pager.py:1: def page_count(items, per_page):"


@pytest.fixture
def client(project, tmp_path):
    """Run a program that `make tools` installed, with a clean environment and a temporary home."""
    home = {"HOME": str(tmp_path / "user"), "SIGNOFF_HOME": str(project.home)}
    clean = {**home, "PATH": f"{TOOLS / 'agents/bin'}:{os.defpath}", "PWD": str(project.root)}

    def run(*argv, **env):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(argv, cwd=project.root, env=clean | env, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.slow
def test_a_real_agent_finds_the_server_through_connect_and_calls_a_tool(client):
    client(*COMMAND[:-1], "connect", "opencode")
    arguments = json.dumps({"kind": "definitions", "query": "page_count"})
    call = {"index": 0, "id": "c1", "function": {"name": "signoff_find", "arguments": arguments}}
    steps = [stream([{"tool_calls": [call]}]), say("Found.")]
    with serve_chat({"Where is it": steps}) as server:
        config = AgentConfig("opencode", model="m", base_url=server.url)
        env = PRESETS["opencode"].wiring(config, "dummy").env
        client(
            "opencode",
            "run",
            "Where is it",
            **{k: v.replace(URL, server.url) for k, v in env.items()},
        )
    messages = [message for chat in chats(server) for message in chat["messages"]]
    assert any(FOUND in str(each["content"]) for each in messages if each["role"] == "tool")


def test_codex_is_told_to_pass_on_what_locates_our_config_and_store(client):
    client(*COMMAND[:-1], "connect", "codex")
    listed = client(shutil.which("codex-acp"), "cli", "mcp", "get", "signoff", "--json")
    passed = json.loads(listed)["transport"]["env_vars"]
    assert {"XDG_CONFIG_HOME", "XDG_STATE_HOME", "SIGNOFF_STORE", "HTTPS_PROXY"} <= set(passed)
    assert {"JAVA_HOME", "CONDA_PREFIX", "DOCKER_HOST", "XDG_RUNTIME_DIR"} <= set(passed)


@pytest.mark.slow
def test_the_inspector_lists_and_calls_tools(client, tmp_path):
    server = tmp_path / "server.json"
    server.write_text(
        json.dumps({"mcpServers": {"s": {"command": COMMAND[0], "args": COMMAND[1:]}}})
    )
    inspect = ["mcp-inspector", "--cli", "--config", server, "--server", "s", "--method"]
    assert {"run", "wait"} < {
        tool["name"] for tool in json.loads(client(*inspect, "tools/list"))["tools"]
    }
    arguments = ["--tool-arg", "kind=definitions", "--tool-arg", "query=page_count"]
    assert FOUND in client(*inspect, "tools/call", "--tool-name", "find", *arguments)
