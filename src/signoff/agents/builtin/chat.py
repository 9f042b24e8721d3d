"""Reading a reply in OpenAI's chat completions, as local servers write it."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from signoff.agents.builtin.tools import TOOLS, ToolCall, understand
from signoff.text import printable

# A tool call that arrives as plain text, because the server's template did not parse it.
CALL_IN_TEXT = re.compile(
    r"(?s)<tool_call>(.*?)(?:</tool_call>|\Z)|\A\s*(?:```\w*\s*)?(\{.*\})[`\s]*\Z"
)
THOUGHT = re.compile(r"(?s)\A\s*<think>.*?</think>")


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _Part(Struct):
    function: _Function | None = None
    index: int | None = None
    id: str | None = None


class _Delta(Struct):
    content: str | None = None
    tool_calls: list[_Part] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None


class _PartialCall(Struct):
    id: str
    name: str = ""
    arguments: str = ""


class Answer(Struct, frozen=True):
    text: str
    calls: list[ToolCall]
    model: str | None


def read_answer(body: bytes) -> Answer:
    """Parse a reply, streamed or not. Raise ValueError if it is malformed, or broke off."""
    whole = body.lstrip().startswith(b"{")
    events = [body] if whole else re.findall(rb"(?m)^data: *(\{.*)", body)
    try:
        chunks = [msgspec.convert(json.loads(e.decode(errors="replace")), _Chunk) for e in events]
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(error) from None
    choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
    if not choices or not (
        whole or b"[DONE]" in body[-100:] or any(c.finish_reason for c in choices)
    ):
        raise ValueError("it has no whole answer")
    deltas = [choice.delta or choice.message or _Delta() for choice in choices]
    text = THOUGHT.sub("", printable("".join(delta.content or "" for delta in deltas))).strip()
    calls = _joined([part for delta in deltas for part in delta.tool_calls or ()])
    if not calls:
        calls = _calls_in_text(text)
        if calls:
            text = CALL_IN_TEXT.sub("", text).strip()
    model = next((printable(chunk.model)[:200] for chunk in chunks if chunk.model), None)
    return Answer(text, calls, model)


def _joined(parts: list[_Part]) -> list[ToolCall]:
    """Put the streamed pieces of tool calls together.

    A piece's index should say which call it belongs to, but some servers number every call 0, or
    not at all. So a piece that brings a second name, under another id, also starts a new call.
    """
    calls: list[_PartialCall] = []
    latest: dict[int | None, _PartialCall] = {}
    for part in parts:
        function = part.function or _Function()
        call = latest.get(part.index)
        if call is None or (function.name and call.name and part.id != call.id):
            call = _PartialCall(part.id or _new_id())
            calls.append(call)
            latest[part.index] = call
        piece = function.arguments or ""
        call.name = call.name or function.name or ""
        call.arguments += piece if isinstance(piece, str) else json.dumps(piece)
    return [understand(call.id, call.name, call.arguments) for call in calls]


def _calls_in_text(text: str) -> list[ToolCall]:
    """The tool calls that a model wrote out in its text."""
    calls = []
    for found in CALL_IN_TEXT.finditer(text):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            said = json.loads(found[1] or found[2], strict=False)
            name = str(said["name"])
            calls.append(understand(_new_id(), name, said.get("arguments", said.get("parameters"))))
    return [call for call in calls if call.name in TOOLS]


def _new_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's template takes no other length
