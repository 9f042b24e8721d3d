"""Listed prices, the user's own on top, and the dollar limits that rest on them."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from signoff.admission.preflight import is_priced
from signoff.config.home import find_home
from signoff.config.user import AgentConfig, Price
from signoff.doctor.agents import look_at_model
from signoff.relay.prices import PriceList
from signoff.relay.server import open_relay
from signoff.relay.upstream import CHAT, Upstream
from signoff.store.owner import open_store
from support.model_server import MODEL, serve, serve_model
from support.relay_client import fetch

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com"
ELSEWHERE = "http://127.0.0.1:4000"
GATEWAY = {"base_url": ELSEWHERE, "api_key_env": "GATEWAY_KEY"}


def input_price(url, model, own=None, key=True, alias=None, service=None):
    tariff = PriceList(own or {}, url, key, alias).find(model, service)
    return tariff and tariff.base.input


def test_a_model_is_priced_by_its_server_and_its_name():
    assert input_price(ANTHROPIC, "claude-haiku-4-5-20251001") == 1
    assert input_price(OPENAI, "gpt-5.5-2026-04-23") == 5
    assert input_price("https://openrouter.ai/api", "anthropic/claude-sonnet-4.6") == 3
    assert input_price(ELSEWHERE, "anthropic/claude-sonnet-4-6") == 3


def test_unknown_stays_null():
    assert input_price(OPENAI, "gpt-99") is None
    assert input_price(OPENAI, "claude-sonnet-4-6") is None
    assert input_price(OPENAI, "text-embedding-3-small") is None
    assert input_price(ELSEWHERE, "gpt-5.5", key=False) is None
    assert input_price(ELSEWHERE, "gpt-oss-120b") is None
    assert input_price("https://gpu.example", "deepseek-chat") is None


def test_the_users_own_price_comes_first():
    own = dict.fromkeys(("claude-haiku-4-5", "opus"), Price(77, 1))
    assert input_price(ANTHROPIC, "claude-haiku-4-5-20251001", own) == 77
    assert input_price(ANTHROPIC, "claude-opus-5", own, alias="opus") == 77
    assert input_price(ANTHROPIC, "claude-sonnet-4-6", own, alias="opus") == 3


def test_a_faster_service_has_its_own_price_or_none():
    assert input_price(ANTHROPIC, "claude-opus-5", service=("speed", "fast")) == 10
    assert input_price(OPENAI, MODEL, service=("service_tier", "auto")) == 5
    assert input_price(OPENAI, MODEL, service=("service_tier", "unheard-of")) is None


@pytest.mark.parametrize("prompt", [10_000, 200_000, 200_001, 900_000])
def test_costs_agree_with_the_packages_own_for_caches_and_long_prompts(prompt):
    urls = {"anthropic": ANTHROPIC, "openai": OPENAI, "google": "https://a.googleapis.com"}
    compared = 0
    for provider in (each for each in providers if each.id in urls):
        for model in provider.models:
            tariff = PriceList({}, urls[provider.id], True).find(model.id)
            if not tariff or provider.find_model(model.id) is not model:
                continue
            listed = model.get_prices(datetime.now(UTC))
            hour = 500 if listed.cache_write_1h_mtok else 0
            written = 2000 if listed.cache_write_mtok else 0
            usage = genai_prices.Usage(
                input_tokens=prompt,
                output_tokens=700,
                cache_read_tokens=3000,
                cache_write_tokens=written + hour,
                cache_write_1h_tokens=hour,
            )
            expected = float(listed.calc_price(usage)["total_price"])
            assert tariff.cost(prompt, 700, 3000, written, hour) == pytest.approx(expected), model
            compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("settings", "priced"),
    [
        ({"kind": "claude"}, True),
        ({"kind": "codex"}, True),
        ({"kind": "gemini"}, True),
        ({"kind": "claude", "model": "sonnet"}, True),
        ({"kind": "claude", "model": "claude-sonnet-4-6[1m]"}, True),
        ({"kind": "opencode", "model": MODEL}, True),
        ({"kind": "claude", **GATEWAY}, True),
        ({"kind": "claude", "model": "kimi", **GATEWAY}, False),
        ({"kind": "claude", **GATEWAY, "base_url": "https://api.deepseek.com/anthropic"}, False),
        ({"kind": "codex", "model": "gpt-99"}, False),
        ({"kind": "codex", "model": MODEL, "subscription": True}, False),
        ({"kind": "codex", "base_url": ELSEWHERE}, False),
        ({"kind": "builtin", "model": MODEL, "base_url": ELSEWHERE}, False),
        ({"kind": "acp", "command": ("a",), **GATEWAY}, False),
        ({"kind": "command", "command": ("a",), "model": MODEL}, False),
    ],
)
def test_which_agents_a_dollar_limit_can_hold(settings, priced):
    assert is_priced(AgentConfig(**settings)) == priced


@pytest.mark.parametrize(
    ("key", "more", "cost"),
    [("dummy", {}, 0.0008), ("dummy", {"service_tier": "flex"}, 0.0004), (None, {}, None)],
)
def test_the_relay_counts_at_the_listed_price_unless_the_server_takes_no_key(key, more, cost):
    request = {"model": MODEL, "messages": [], "stream": True, **more}
    with serve_model({}) as model, open_relay(Upstream(CHAT, model.url, key)) as relay:
        fetch(relay, "/v1/chat/completions", body=json.dumps(request))
    assert (relay.meter.usage.input_tokens, relay.meter.usage.cost_usd) == (100, cost)


def test_the_table_is_read_offline_and_only_when_a_price_is_wanted():
    code = """
import sys, threading
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
import signoff.api, signoff.cli.status, signoff.cli.goal, signoff.cli.capacity
from signoff.config.user import AgentConfig
from signoff.admission.preflight import is_priced
is_priced(AgentConfig("builtin", base_url="http://127.0.0.1", model="gpt-5.5"))
print("genai_prices" in sys.modules, is_priced(AgentConfig("codex")), threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False True 1\n"


def spend(request):
    """A reply that is $0.50 of the model's input, and asks for another."""
    request.read()
    call = {"index": 0, "id": "a", "function": {"name": "shell", "arguments": '{"command":"true"}'}}
    choice = {"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0}
    request.answer(200, [json.dumps({"choices": [choice], "usage": usage}).encode()])


def keyed_agent(project, monkeypatch, settings):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("DUMMY_KEY", "dummy")
    project.configure(f'[agents.paid]\napi_key_env = "DUMMY_KEY"\n{settings}\n')


@pytest.mark.parametrize(("owner", "warned"), [("vllm", True), ("openai", False)])
def test_doctor_tells_of_a_server_of_your_own_that_is_taken_for_a_gateway(
    monkeypatch, owner, warned
):
    monkeypatch.setenv("DUMMY_KEY", "dummy")
    listing = json.dumps({"data": [{"id": MODEL, "owned_by": owner}]}).encode()
    find_home().create()
    with serve(lambda r: r.answer(200, [listing])) as server, open_store(find_home()) as store:
        agent = AgentConfig("builtin", model=MODEL, base_url=server.url, api_key_env="DUMMY_KEY")
        findings = list(look_at_model(store, "a", agent))
    assert any("vendor's price" in finding.message for finding in findings) == warned


@pytest.mark.slow
def test_a_goals_default_dollars_bind_with_no_prices_typed_in(project, monkeypatch):
    with serve(lambda r: spend(r) if r.command == "POST" else r.answer(404, [])) as server:
        agent = f'kind = "builtin"\nbase_url = "{server.url}"\nmodel = "{MODEL}"'
        keyed_agent(project, monkeypatch, agent)
        project.json("goal", "new", "g", "--test", "true")
        for _ in range(5):
            project.json("todo", "add", "g", "Spend")
        card = project.json("goal", "run", "g", exits=1)
    assert (card["reason"], card["spent"]["usd"]) == ("exhausted", 10)
    assert sum(request.command == "POST" for request in server.requests) == 20


def test_a_chosen_limit_takes_an_agent_with_its_own_default_model(project, monkeypatch):
    with serve_model({}) as model:
        keyed_agent(project, monkeypatch, f'kind = "codex"\nbase_url = "{model.url}"')
        project.json("goal", "new", "g", "--max-usd", "5", "--test", "true")
        job = project.json("run", "Anything", "--goal", "g", exits=1)  # the model changes nothing
    assert job["usage"]["cost_usd"] > 0
    assert project.json("goal", "show", "g")["spent"]["usd"] == pytest.approx(
        job["usage"]["cost_usd"], abs=0.005
    )


ASKS_FOR_A_NEW_MODEL = """
import json, os, sys, urllib.request
for message in map(json.loads, sys.stdin):
    if message["method"] == "session/prompt":
        body = json.dumps(dict(model="gpt-99", tools=[{}])).encode()
        key = dict(authorization="Bearer " + os.environ["SIGNOFF_RELAY_KEY"])
        try:
            urllib.request.urlopen(urllib.request.Request(sys.argv[1], body, key))
        except OSError:
            pass
    result = dict(protocolVersion=1, sessionId="s", stopReason="end_turn")
    if "id" in message:
        print(json.dumps(dict(jsonrpc="2.0", id=message["id"], result=result)), flush=True)
"""


def test_a_model_that_turns_out_unpriced_ends_the_job_and_costs_the_goal_nothing(
    project, monkeypatch
):
    command = [sys.executable, "-c", ASKS_FOR_A_NEW_MODEL, "@SIGNOFF_RELAY_URL@/v1/responses"]
    with serve_model({}) as model:
        agent = f'kind = "codex"\nbase_url = "{model.url}"\ncommand = {json.dumps(command)}'
        keyed_agent(project, monkeypatch, agent)
        project.json("goal", "new", "g", "--test", "true")
        job = project.json("run", "Anything", "--goal", "g", exits=1)
    messages = {reason["code"]: reason["message"] for reason in job["reasons"]}
    assert '"gpt-99" = { input' in messages["over-budget"]
    assert (model.requests, project.json("goal", "show", "g")["spent"]["usd"]) == ([], 0)
