"""The built-in agent, with a real sandbox and relay, and a scripted model."""

import json
import secrets
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents import drivers
from signoff.agents.base import Failure, Workplace
from signoff.agents.builtin import agent as builtin
from signoff.agents.builtin.chat import Answer, read_answer
from signoff.agents.builtin.history import History
from signoff.agents.builtin.toolbox import Toolbox
from signoff.agents.builtin.tools import ToolCall, understand
from signoff.agents.server import list_models
from signoff.config.user import AgentConfig, Price
from signoff.errors import SignoffError
from signoff.relay.usage import Usage
from signoff.sandbox.choose import choose_sandbox
from support.boxes import make_box
from support.chat_server import (
    ANSWERED_BY,
    call,
    chats,
    hang,
    say,
    serve_chat,
    shell,
    stream,
    whole,
)
from support.model_server import refuse
from support.projects import DONE, eventually


@pytest.fixture
def box(tmp_path):
    files = {"a.py": "x = 1\nx = 1\ny = 2\n", "dos.txt": b"caf\xe9\r\nb\r\n", "bin": b"\0"}
    return make_box(tmp_path, files)


@pytest.fixture
def start(box, monkeypatch):
    monkeypatch.setattr(builtin, "RETRY_SECONDS", (0, 0))

    def start(script, pages=None, halt=lambda _: None, **settings):
        seen = SimpleNamespace(log=[], statuses=[])
        seen.server = stack.enter_context(serve_chat(script, pages))
        config = AgentConfig("builtin", base_url=f"{seen.server.url}/v1", **settings)

        def supervise(status):
            seen.statuses.append(status)
            return halt(status)

        place = Workplace(choose_sandbox("bubblewrap"), box, seen.log.append, supervise)
        seen.ask = stack.enter_context(drivers.start_agent(config, place)).ask
        return seen

    with ExitStack() as stack:
        yield start


@pytest.fixture
def use(box):
    toolbox = Toolbox(Workplace(choose_sandbox("bubblewrap"), box, print), lambda _: False, 400)
    return lambda name, given: toolbox.use(understand("id", name, given))


def results(chat):
    return [message["content"] for message in chat["messages"] if message["role"] == "tool"]


def test_it_works_with_tools_and_says_what_really_answered(start, box, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", key := secrets.token_hex(16))
    function = {"name": "shell", "arguments": {"command": "env; cat a.py; exit 3"}}
    steps = [call("edit", path="a.py", old="y = 2", new="y = 3")]
    steps += [whole(content=None, tool_calls=[{"function": function}]), say(DONE)]
    agent = start({"Go": steps}, api_key_env="MODEL_KEY", model="m", reasoning="low")
    reply = agent.ask("Go", 60)
    assert (reply.text, reply.failure) == (DONE.strip(), None)
    last = chats(agent.server)[-1]
    assert results(last)[1].endswith("y = 3\n\n[exit status 3]") and key not in str(last)
    assert agent.server.requests[-1].headers["authorization"] == f"Bearer {key}"
    status = agent.statuses[-1]
    assert (status.tool_calls, status.model, status.reasoning) == (2, ANSWERED_BY, "low")
    assert agent.log[0] == "[edit] a.py\n"


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("functions.Bash", '{"cmd": "echo hi"}', "hi\n"),
        ("run_shell_command", {"command": ["bash", "-lc", "echo hi"]}, "hi\n"),
        ("exec", {"command": ["echo", "a;b"]}, "a;b\n"),
        ("shell", "echo hi", "hi\n"),
        ("shell", "{'command': 'echo hi'}", "hi\n"),
        ("shell", json.dumps('{"command": "echo hi"}'), "hi\n"),
        ("shell", '{"command": "echo', 'Send valid JSON, like {"command": "<string>"}'),
        ("shell", {"command": "seq 1000"}, "characters cut]"),
        ("read_file", {"filePath": "a.py", "offset": "3"}, "y = 2\n"),
        ("read", {"path": "."}, "a folder, which holds: a.py"),
        ("read", {"path": "-n"}, "no such file"),
        ("read", {"path": "bin"}, "is binary"),
        ("browse", {}, "Use one of: shell, read, edit"),
        ("str_replace", {"file": "a.py", "old_str": "x = 1", "new_str": ""}, "occurs 2 times"),
        ("edit", {"path": "a.py", "old": "z", "new": ""}, "`old` is not in a.py"),
        ("edit", {"path": "a.py", "old": "", "new": "z"}, "a.py exists"),
        ("edit", {"path": "a.py", "old": "y"}, "needs `new`"),
    ],
)
def test_what_small_models_send_is_understood_or_explained(use, box, name, given, expected):
    assert expected in use(name, given)
    assert (box.checkout / "a.py").read_text() == "x = 1\nx = 1\ny = 2\n"


def test_an_edit_keeps_other_bytes_and_a_long_file_is_read_in_parts(use, box):
    use("edit", {"path": "dos.txt", "old": "b\n", "new": "c\nd\n"})
    assert (box.checkout / "dos.txt").read_bytes() == b"caf\xe9\r\nc\r\nd\r\n"
    use("write_file", {"path": "new $(x)/b", "content": "123456789\n" * 100})
    assert use("read", {"path": "new $(x)/b"}).endswith("100 lines. Read on with start=33.]")


def test_a_link_leads_to_no_file_of_the_host(use, box, tmp_path):
    (private := tmp_path / "private").write_text("mine")
    (box.checkout / "link").symlink_to(private)
    assert "no such file" in use("read", {"path": "link"})
    use("edit", {"path": "link", "new": "theirs"})
    assert private.read_text() == "mine"


@pytest.mark.parametrize(
    "text",
    [
        '<think>Hm.</think><tool_call>{"name": "bash", "arguments": {"cmd": "ls"}}</tool_call>',
        '```json\n{"name": "shell", "parameters": {"command": "ls"}}\n```',
    ],
)
def test_a_call_that_arrives_as_words_is_a_call(text):
    answer = read_answer(json.dumps({"choices": [{"message": {"content": text}}]}).encode())
    assert (answer.text, [str(each) for each in answer.calls]) == ("", ["[shell] ls"])


@pytest.mark.parametrize("step", [hang, shell("sleep 100")])
def test_a_time_out_keeps_the_conversation_and_the_supervisor_informed(start, step):
    agent = start({"Go": [step], "Report": [say(DONE)]})
    assert agent.ask("Go", 1.5).failure.code == "agent-timed-out"
    assert len(agent.statuses) >= 4
    assert agent.ask("Report", 60).text == DONE.strip()
    roles = [message["role"] for message in chats(agent.server)[-1]["messages"]]
    tool = [] if step is hang else ["assistant", "tool"]
    assert roles == ["system", "user", *tool, "assistant", "user"]
    if step is hang:
        eventually(lambda: any(hasattr(each, "hung_up") for each in agent.server.requests))


def test_a_halt_runs_no_further_call(start, box):
    wanted = {"shell": "sleep 100", "edit": {"path": "late", "new": ""}}
    calls = [{"function": {"name": name, "arguments": given}} for name, given in wanted.items()]
    halt = Failure("agent-idle", "Idle.")
    agent = start({"Go": [whole(tool_calls=calls)]}, halt=lambda now: now.tool_calls and halt)
    assert agent.ask("Go", 60).failure == halt
    assert not (box.checkout / "late").exists()


@pytest.mark.parametrize(
    ("step", "code", "requests"),
    [
        (refuse(401, "No."), "key-refused", 1),
        (refuse(404, "model 'm' not found"), "model-refused", 1),
        (refuse(429, "Usage limit reached"), "model-limit", 1),
        (refuse(400, "It exceeds the available context size"), "model-failed", 1),
        (refuse(503, "Loading"), "model-failed", 3),
        (stream([{"content": "STATUS: do"}], end=False), "model-unreachable", 3),
        (lambda request: request.answer(200, [b"<html>"]), "model-unreachable", 3),
    ],
)
def test_a_fault_is_named_and_only_a_passing_one_is_tried_again(start, step, code, requests):
    agent = start({"Go": [step]})
    failure = agent.ask("Go", 60).failure
    assert (failure.code, failure.transient) == (code, requests > 1)
    assert len(chats(agent.server)) == requests


def test_it_is_cut_off_at_its_spending_limit(start):
    prices = {"m": Price(0, 100_000)}
    agent = start({"Go": [shell("true")]}, model="m", prices=prices, max_usd=1.9)
    assert agent.ask("Go", 60).failure.code == "over-budget"
    assert agent.statuses[-1].usage == Usage(200, 0, 20, 2.0)


def overflow(request):
    """As llama.cpp says it, once it has begun to answer."""
    error = {"code": 500, "message": "Context size has been exceeded."}
    request.answer(200, [f"data: {json.dumps({'error': error})}\n\n".encode()])


@pytest.mark.parametrize("refusal", [refuse(400, "The maximum context length is 3000"), overflow])
def test_a_history_that_the_server_finds_too_long_is_cut(start, refusal):
    def limited(request):
        if len(request.body) > 9000:
            return refusal(request)
        return (say(DONE) if "removed" in str(request.chat) else shell("seq 700"))(request)

    agent = start({"Go": [limited]})
    assert agent.ask("Go", 60).text == DONE.strip()


@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 1000), st.integers(1, 3))))
def test_a_history_stays_within_its_room_with_every_call_answered(steps):
    history = History("System", 4000)
    history.add_prompt("The task")
    for written, read, count in steps:
        calls = [ToolCall(str(n), "edit", {"new": "é" * written}) for n in range(count)]
        history.add_answer(Answer("", calls, None))
        for each in calls:
            history.add_result(each, "r" * read)
        history.fit()
        messages = history.messages
        assert history.size() <= 4000 and messages[1]["content"] == "The task"
        asked = [each["id"] for message in messages for each in message.get("tool_calls", ())]
        assert asked == [each["tool_call_id"] for each in messages if each["role"] == "tool"]
        assert written > 100 or read > 500 or messages[-1]["content"] == "r" * read


def test_the_window_is_the_configured_one_else_the_servers_else_the_default():
    pages = {"/props": {"default_generation_settings": {"n_ctx": 4096}}}
    with serve_chat({}, pages) as llama, serve_chat({}) as other:
        windows = [
            drivers.context_window(AgentConfig("builtin", base_url=url, context_window=size))
            for url, size in ((llama.url, 9000), (f"{llama.url}/v1", None), (other.url, None))
        ]
    assert windows == [9000, 4096, 16_384]


def test_vllm_states_its_window_in_its_list_of_models():
    pages = {"/v1/models": {"data": [{"id": "m", "max_model_len": 8192}]}}
    with serve_chat({}, pages) as vllm:
        configs = (AgentConfig("builtin", base_url=vllm.url, model=m) for m in ("m", None, "other"))
        assert list(map(drivers.context_window, configs)) == [8192, 8192, 16_384]


def test_an_ollama_with_no_models_has_an_empty_list():
    with serve_chat({}, {"/v1/models": {"object": "list", "data": None}}) as ollama:
        served = list_models(drivers.upstream_of(AgentConfig("builtin", base_url=ollama.url)))
    assert served.names == []


def test_with_no_model_named_a_servers_only_one_is_asked_for(start):
    agent = start({}, {"/v1/models": {"data": [{"id": "qwen:7b"}]}})
    agent.ask("Go", 60)
    assert chats(agent.server)[0]["model"] == "qwen:7b"


def test_it_is_refused_without_a_server():
    with pytest.raises(SignoffError, match="base_url"):
        drivers.require_ready(AgentConfig("builtin"))
