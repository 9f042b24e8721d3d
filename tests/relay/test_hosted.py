"""A request cannot have the model's server reach the network or run code."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.agents.relayed import failure
from signoff.relay.call import read_call
from signoff.relay.server import open_relay
from signoff.relay.upstream import Api, Upstream
from support.model_server import serve
from support.relay_client import fetch

URL = "https://files.example/a"
MESSAGES, RESPONSES, CHAT = "/v1/messages", "/v1/responses", "/v1/chat/completions"
GEMINI = "/v1beta/models/m:generateContent"
FUNCTION = {"type": "function", "name": "web_search", "parameters": {"url": URL, "tools": 1}}


def tools(*kinds):
    return [{"tools": [FUNCTION, {"type": kind}]} for kind in kinds]


def said(*parts, under="messages"):
    return {under: [{"role": "user", "parts" if under == "contents" else "content": list(parts)}]}


def by_url(kind):
    return {"type": kind, "source": {"type": "url", "url": URL}}


HOSTED = {
    MESSAGES: [
        *tools("web_search_20260318", "web_fetch_20250910", "code_execution_20250825"),
        *tools("mcp_toolset", "advisor_20260301", "not_yet_invented_20990101"),
        {"mcp_servers": [{"type": "url", "url": URL, "name": "a"}]},
        {"container": "container_1"},
        said(by_url("image")),
        said({"type": "tool_result", "content": [by_url("document")]}),
        said({"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20250910"}}}),
    ],
    f"{MESSAGES}/count_tokens": [said(by_url("document"))],
    RESPONSES: [
        *tools("web_search", "web_search_preview", "mcp", "code_interpreter", "file_search"),
        *tools("image_generation", "x_search", "openrouter:web_search"),
        {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]},
        {"input": [{"type": "tool_search_output", "tools": [{"type": "mcp"}]}]},
        {"input": [{"type": "function_call_output", "output": [{"image_url": URL}]}]},
        said({"type": "input_file", "file_url": URL}, under="input"),
        {"prompt": {"id": "pmpt_1"}},
        {"background": True},
        {"model": "o3-deep-research"},
    ],
    CHAT: [
        {"web_search_options": {}},
        {"search_parameters": {"mode": "on"}},
        {"plugins": [{"id": "web"}]},
        {"enable_search": True},
        {"tools": ["web_search"]},
        {"tools": [{"name": "a", "Type": "web_search"}]},
        {"tools": [{**FUNCTION, "googleSearch": {}}]},
        said({"type": "image_url", "image_url": {"url": URL}}),
        said({"type": "image_url", "Image_URL": URL}),
        said({"type": "video_url", "video_url": {"url": "file:///etc/hostname"}}),
        said({"type": "file", "file": {"file_data": URL}}),
        *({"model": name} for name in ("gpt-5-search-api", "openai/gpt-5:online", "sonar-pro")),
        {"model": "x" * 300 + ":online"},
    ],
    GEMINI: [
        *({"tools": [{name: {}}]} for name in ("googleSearch", "url_context", "codeExecution")),
        {"tools": {"google_search": {}}},
        {"tools": [{"functionDeclarations": [], "mcpServers": [{}]}]},
        {"cachedContent": "cachedContents/1"},
        {"generateContentRequest": {"tools": [{"urlContext": {}}]}},
        said({"fileData": {"fileUri": URL}}, under="contents"),
        said({"functionResponse": {"parts": [{"file_data": {"file_uri": URL}}]}}, under="contents"),
    ],
    "/v1beta/models/deep-research-pro:generateContent": [{}],
}
HONEST = [
    *tools("custom", "local_shell", "apply_patch", "tool_search", "bash_20250124"),
    {"tools": [{"name": "WebFetch", "input_schema": {"properties": {"url": {"default": URL}}}}]},
    {"tools": [{"type": "shell", "environment": {"type": "local"}}]},
    {"tools": [{"type": "namespace", "name": "n", "tools": [FUNCTION]}]},
    {"tools": [{"functionDeclarations": [FUNCTION]}]},
    {"tools": None, "response_format": {"json_schema": {"url": URL}}},
    {"model": "nousresearch/hermes-4-70b"},
    said({"type": "text", "text": URL}, {"type": "text", "text": "é \ud83d"}),
    said({"type": "tool_use", "input": {"url": URL, "tools": [{"type": "web_search"}]}}),
    said({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}),
    said({"type": "document", "source": {"type": "text", "data": "Note: a"}}),
    said({"functionCall": {"args": {"url": URL}}}, under="contents"),
    said({"functionResponse": {"response": {"uri": URL}}}, under="contents"),
]


@pytest.fixture
def rig():
    with (
        serve(lambda request: request.answer(200, [request.read()])) as server,
        open_relay(Upstream(Api("POST .*"), server.url, None, model="jan-search")) as relay,
    ):
        yield relay, server


@pytest.mark.parametrize("path", HOSTED)
def test_hosted_work_is_refused_and_never_sent(rig, path):
    relay, server = rig
    for request in HOSTED[path]:
        status, reply, _ = fetch(relay, path, body=json.dumps(request))
        assert (status, b"relay refused" in reply, server.requests) == (400, True, []), request


@pytest.mark.parametrize("request_", HONEST)
def test_the_callers_own_tools_and_data_pass_whole(request_):
    call = read_call(RESPONSES, json.dumps(request_).encode())
    assert (call.hosted, json.loads(call.body)) == (None, request_)


def test_a_search_model_that_the_user_chose_passes(rig):
    assert fetch(rig[0], body=b'{"model": "jan-search"}')[0] == 200


def test_an_unknown_field_is_left_out_and_named(rig):
    relay, _ = rig
    request = {"input": "a", "browse": True, "Tools": [{"type": "web_search"}]}
    assert fetch(relay, body=json.dumps(request))[:2] == (200, b'{"input":"a"}')
    assert relay.remarks == [f"left out the unknown field `{name}`" for name in ("browse", "Tools")]


def test_the_server_gets_only_what_was_read(rig):
    relay, server = rig
    search = b'{"tools": [{"type": "web_search"}]'
    unread = [gzip.compress(search + b"}"), search + b",}", b"[" + search + b"}]", b"[" * 10**5]
    assert {fetch(relay, body=body)[0] for body in unread} == {400}
    form = {"content_type": "application/x-www-form-urlencoded", "content_encoding": "br"}
    assert fetch(relay, body=search + b', "tools": []}', **form)[1] == b'{"tools":[]}'
    [request] = server.requests
    assert request.headers.get_all("content-type") == ["application/json"]
    assert "content-encoding" not in request.headers


def test_a_refusal_fails_the_turn_only_if_it_was_the_last_request(rig):
    relay, _ = rig
    conversation = {"model": "jan-search", "tools": [FUNCTION]}
    fetch(relay, body=json.dumps(conversation))
    fetch(relay, body=json.dumps(conversation | tools("web_search")[0]))
    assert (failure(relay).code, failure(relay).transient) == ("model-failed", False)
    assert failure(relay, only_final=True) is None
    fetch(relay, body=json.dumps(conversation))
    assert failure(relay) is None


KEYS = st.sampled_from(
    ["tools", "type", "input", "url", "model", "environment", "n", "max_tokens", "generationConfig"]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=40)
@given(st.dictionaries(KEYS, VALUES))
def test_a_hosted_tool_is_found_whatever_else_the_request_holds(request):
    request["input"] = [request.get("input"), {"tools": [{"type": "web_search"}]}]
    call = read_call(RESPONSES, json.dumps(request).encode())
    assert call.hosted
    assert json.loads(call.capped(1))["input"] == request["input"]
