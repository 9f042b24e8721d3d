"""Reading a request in any of the four wire formats, and writing the one that is sent on."""

import json
import re
from collections.abc import Collection
from typing import Any

from msgspec import Struct

from signoff.relay.hosted import hosted_uses, searches_the_web, unknown_fields
from signoff.relay.wire import first

LONGEST_REPLY = 128_000  # tokens, assumed for a request that sets no cap on its output
LONGEST_GEMINI_REPLY = 65_536
SHORTEST_CAP = 16  # OpenAI refuses a lower one
CAPS = ("max_output_tokens", "max_completion_tokens", "max_tokens")
EFFORTS = (
    "reasoning.effort",
    "reasoning_effort",
    "output_config.effort",
    "generationConfig.thinkingConfig.thinkingLevel",
)
# The headers with which Codex, Claude Code and opencode mark a subagent's request.
SUBAGENT_HEADERS = {b"x-openai-subagent", b"x-claude-code-agent-id", b"x-parent-session-id"}


class Call(Struct, frozen=True):
    """What a request asks for."""

    path: str
    body: bytes  # to send on
    model: str | None
    reasoning: str | None
    service: tuple[str, str] | None  # a class of service, which may have its own price
    tools: int  # how many it offers the model
    is_marked_side: bool  # its program shows that it is not of the main conversation
    replies: int  # how many it wants at once
    most_output: int  # the most tokens that all of those replies together could have
    free: bool  # it only asks for a count of tokens, which costs nothing
    hosted: str | None  # something that it asks the server to fetch or run
    left_out: list[str]  # its unknown fields

    def capped(self, tokens: int) -> bytes:
        """The body, changed to ask for at most `tokens` of output where its format allows that."""
        if tokens >= self.most_output:
            return self.body
        asked = json.loads(self.body)
        # Anthropic refuses a cap that is not above the thinking budget.
        budget = first(int, asked, "thinking.budget_tokens") or 0
        cap = max(tokens // self.replies, SHORTEST_CAP, budget + 1)
        for name in CAPS:
            if isinstance(asked.get(name), int):
                asked[name] = min(asked[name], cap)
        # No cap is added to chat completions, whose servers refuse one above the model's own.
        if self.path.endswith("/responses"):
            asked["max_output_tokens"] = asked.get("max_output_tokens") or cap
        elif isinstance(asked.get("generationConfig"), dict):
            config = asked["generationConfig"]
            stated = first(int, config, "maxOutputTokens") or LONGEST_GEMINI_REPLY
            if cap < stated:
                config["maxOutputTokens"] = cap
        return _encode(asked)


def read_call(
    path: str, body: bytes, chosen_model: str | None = None, headers: Collection[bytes] = ()
) -> Call | None:
    """Parse a request, or return None if its body is not a JSON object. `headers` are names.

    The body that is sent on is encoded again from what we parsed. So the server cannot read it
    differently than we did, as it might with a key that is given twice.
    """
    try:
        asked = json.loads(body)
        return _read(path, asked, chosen_model, headers) if isinstance(asked, dict) else None
    except (ValueError, RecursionError):
        return None


def _read(
    path: str, asked: dict[str, Any], chosen_model: str | None, headers: Collection[bytes]
) -> Call:
    # Gemini CLI asks for the same model under a longer name when it has tools of its own.
    in_path = re.search(r"/models/([^:]+?)(-customtools)?:", path)
    model = in_path[1] if in_path else first(str, asked, "model")
    hosted = next(hosted_uses(asked), None)
    for name in (model, first(str, asked, "model")):
        if name and name != chosen_model and searches_the_web(name):
            hosted = f"the search model `{name}`"
    left_out = unknown_fields(asked)
    for name in left_out:
        del asked[name]
    if path.endswith("/chat/completions") and asked.get("stream"):
        options = first(dict, asked, "stream_options") or {}
        asked["stream_options"] = {**options, "include_usage": True}
    reasoning = first(str, asked, *EFFORTS)
    tools = first(list, asked, "tools.0.functionDeclarations", "tools", "input.0.tools")
    replies = max(1, min(first(int, asked, "n", "generationConfig.candidateCount") or 1, 10**3))
    most = first(int, asked, *CAPS, "generationConfig.maxOutputTokens") or 0
    return Call(
        path=path,
        body=_encode(asked),
        model=model and _shown(model, 200),
        reasoning=reasoning and _shown(reasoning, 40).lower(),
        service=_service(asked),
        tools=len(tools or ()),
        is_marked_side=not SUBAGENT_HEADERS.isdisjoint(headers) or _shows_side(asked),
        replies=replies,
        most_output=replies * (most if 0 < most < 10**9 else LONGEST_REPLY),
        free=path.endswith(("/count_tokens", ":countTokens")),
        hosted=hosted and _shown(hosted, 200),
        left_out=[_shown(name, 60) for name in left_out[:20]],
    )


def _shows_side(asked: dict[str, Any]) -> bool:
    """Whether it is Codex's request for a title, or that of a subagent of Gemini CLI."""
    declared = first(list, asked, "tools.0.functionDeclarations") or ()
    is_title = first(str, asked, "text.format.name") == "codex_output_schema"
    return is_title or any(first(str, tool, "name") == "complete_task" for tool in declared)


def _service(asked: dict[str, Any]) -> tuple[str, str] | None:
    if asked.get("speed") == "fast":
        return "speed", "fast"
    tier = first(str, asked, "service_tier", "serviceTier")
    return ("service_tier", _shown(tier, 40).lower()) if tier else None


def _encode(asked: dict[str, Any]) -> bytes:
    text = json.dumps(asked, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # half of a surrogate pair gets its JSON escape


def _shown(text: str, length: int) -> str:
    """Cut and escape text from a request, so that it is safe in a log or a record."""
    return ascii(text[:length])[1:-1][:length]
