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

# Where a server's template does not parse a model's calls, they arrive as its words.
SPOKEN_CALL = re.compile(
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


class Answer(Struct, frozen=True):
    text: str
    calls: list[ToolCall]
    model: str | None


def read_answer(body: bytes) -> Answer:
    """Streamed or whole. Raises ValueError for anything else, or for a stream that broke off."""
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
    if not calls and (calls := _spoken(text)):
        text = SPOKEN_CALL.sub("", text).strip()
    model = next((printable(chunk.model)[:200] for chunk in chunks if chunk.model), None)
    return Answer(text, calls, model)


def _joined(parts: list[_Part]) -> list[ToolCall]:
    """A name starts a call, since some servers number every call 0, or none at all."""
    calls: list[list[str]] = []
    latest: dict[int | None, list[str]] = {}
    for part in parts:
        function, call = part.function or _Function(), latest.get(part.index)
        if call is None or (function.name and call[1] and part.id != call[0]):
            calls.append(call := [part.id or _new_id(), "", ""])
            latest[part.index] = call
        piece = function.arguments or ""
        call[1] = call[1] or function.name or ""
        call[2] += piece if isinstance(piece, str) else json.dumps(piece)
    return [understand(*call) for call in calls]


def _spoken(text: str) -> list[ToolCall]:
    calls = []
    for found in SPOKEN_CALL.finditer(text):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            said = json.loads(found[1] or found[2], strict=False)
            name = str(said["name"])
            calls.append(understand(_new_id(), name, said.get("arguments", said.get("parameters"))))
    return [call for call in calls if call.name in TOOLS]


def _new_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's template takes no other length
