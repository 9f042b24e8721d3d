"""Keeping a request from having the model's server reach the network, or run code, for its caller.

One set of rules covers all four formats, since a gateway may take one format's fields in another.
"""

import re
from collections.abc import Iterator
from typing import Any


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Fields that hold the conversation and its tools. We search these for hosted tools and addresses.
CONTENT = _names(
    """
    messages input contents system instructions systemInstruction system_instruction prediction
    tools tool_choice generateContentRequest
    """
)
# Fields that only shape the reply, and pass unread.
SETTINGS = _names(
    """
    model stream stream_options store metadata client_metadata labels user safety_identifier
    max_tokens max_output_tokens max_completion_tokens n stop stop_sequences seed
    temperature top_p top_k min_p frequency_penalty presence_penalty repetition_penalty
    repeat_penalty logit_bias logprobs top_logprobs chat_template_kwargs
    reasoning reasoning_effort thinking enable_thinking verbosity include include_reasoning usage
    text response_format output_config output_format modalities generationConfig generation_config
    functions function_call parallel_tool_calls max_tool_calls toolConfig tool_config
    cache_control cache_prompt prompt_cache_key prompt_cache_options prompt_cache_retention
    context_management compaction truncation previous_response_id thread diagnostics
    service_tier serviceTier speed inference_geo provider safetySettings safety_settings
    """
)
# Fields that ask for hosted work, or for something stored at the vendor that can hold hosted tools.
# A request with one of these is refused. Safety does not depend on this list being complete, since
# any field that is in neither list above is left out of the request anyway.
HOSTED = _names(
    """
    mcp_servers container web_search_options search_parameters enable_search plugins data_sources
    prompt preset conversation cachedContent cached_content background
    """
)

# The kinds of tool that the caller runs itself. A tool search looks only among the caller's own.
CLIENT_TOOL = re.compile(
    r"function|custom|namespace|apply_patch|(local_)?shell|computer(_use_preview)?|tool_search"
    r"|(bash|text_editor|computer|memory|wait)_\d{8}|tool_search_tool_(regex|bm25)(_\d{8})?"
)
# The keys under which such a tool may have an object or a list. Any other key of that shape is
# taken for a hosted tool, because Gemini names those by a key, as in {"googleSearch": {}}.
TOOL_PARTS = _names(
    """
    function custom parameters inputschema outputschema inputexamples format cachecontrol
    allowedcallers environment tools functiondeclarations
    """
)
SEARCH_MODEL = re.compile(r"(?i)\b(search|deep-research|online|sonar|compound)\b|@preset/")

MEDIA = _names("data filedata image images audio video")  # some servers also take an address here
ADDRESS = re.compile(r"(?i)[\x00- ]*(https?:|[a-z][a-z0-9+.-]{0,30}://)")
# Where the arguments and results of the caller's own tools are. They may hold anything, addresses
# included, so they are not searched. Each pair is an object's key or type, and a key inside it.
TOOL_DATA = {
    ("tool_use", "input"),
    ("tool_search_call", "arguments"),
    ("function", "arguments"),
    ("functioncall", "args"),
    ("functionresponse", "response"),
}


def unknown_fields(request: dict[str, Any]) -> list[str]:
    """The fields that are not known to be harmless, and so must not be sent on."""
    return [name for name in request if name not in CONTENT and name not in SETTINGS]


def searches_the_web(model: str) -> bool:
    """Whether the name is that of a model that searches with no tool, like `gpt-5-search-api`."""
    return bool(SEARCH_MODEL.search(model))


def hosted_uses(request: dict[str, Any]) -> Iterator[str]:
    """Name each thing in a request that the server would fetch or run."""
    for name, value in request.items():
        if name in HOSTED and value not in (None, False, []):  # but {} switches search on
            yield f"the field `{name}`"
        elif name == "generateContentRequest" and isinstance(value, dict):
            yield from hosted_uses(value)
        elif name in CONTENT:
            yield from _in_value(name, value)


def _in_value(key: str, value: Any) -> Iterator[str]:
    name = _plain(key)
    if isinstance(value, list):
        for item in value:
            yield from _in_value(key, item)
    elif name in ("tools", "definition") and value is not None:  # a message can add tools too
        yield from _in_tool(value)
    elif isinstance(value, dict):
        owners = (name, str(value.get("type")))
        for inner_key, inner in value.items():
            if not any((owner, _plain(inner_key)) in TOOL_DATA for owner in owners):
                yield from _in_value(inner_key, inner)
    elif isinstance(value, str) and _is_address(name, value):
        yield f"a file by its address (`{key}`)"


def _is_address(name: str, value: str) -> bool:
    if name.endswith(("url", "uri")):
        return not value.startswith("data:")
    return name in MEDIA and bool(ADDRESS.match(value))


def _in_tool(tool: Any) -> Iterator[str]:
    if not isinstance(tool, dict):
        yield "a tool that is not described by an object"
        return
    is_described = "type" in tool or "name" in tool
    for key, value in tool.items():
        name = _plain(key)
        if value is None and is_described:
            continue
        if name == "type":
            if not CLIENT_TOOL.fullmatch(str(value)):
                yield f"the tool `{value}`"
        elif name == "tools":
            yield from _in_value(key, value)
        elif name == "environment" and not _is_local(value):
            yield "a shell on the server"
        elif name not in TOOL_PARTS and (isinstance(value, dict | list) or not is_described):
            yield f"the tool `{key}`"


def _is_local(environment: Any) -> bool:
    """Whether a tool's `environment` is the caller's own machine.

    A shell tool says there where it runs, and a computer-use tool names an operating system.
    """
    if isinstance(environment, dict):
        return [value for key, value in environment.items() if _plain(key) == "type"] == ["local"]
    return environment in ("windows", "mac", "linux", "ubuntu", "browser")


def _plain(key: str) -> str:
    """A key in lower case, without underscores.

    Gemini takes both `fileUri` and `file_uri`, and a server that is written in Go ignores case.
    """
    return key.casefold().replace("_", "")
