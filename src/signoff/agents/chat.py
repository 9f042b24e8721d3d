"""OpenAI's chat completions: reading a reply, and keeping a history within its window."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from signoff.agents.tools import TOOLS, Call, understand
from signoff.files import printable

Message = dict[str, Any]
FORGOTTEN = "[This result was removed to save room.]"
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
    calls: list[Call]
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


def _joined(parts: list[_Part]) -> list[Call]:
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


def _spoken(text: str) -> list[Call]:
    calls = []
    for found in SPOKEN_CALL.finditer(text):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            said = json.loads(found[1] or found[2], strict=False)
            name = str(said["name"])
            calls.append(understand(_new_id(), name, said.get("arguments", said.get("parameters"))))
    return [call for call in calls if call.name in TOOLS]


def _new_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's template takes no other length


class History:
    """`room` is in bytes of JSON."""

    def __init__(self, system: str, room: int) -> None:
        self.messages: list[Message] = [{"role": "system", "content": system}]
        self.room = room

    def add_prompt(self, text: str) -> None:
        if self.messages[-1]["role"] in ("user", "tool"):  # templates demand that roles alternate
            self.messages.append({"role": "assistant", "content": "(I was stopped.)"})
        self.messages.append({"role": "user", "content": printable(text)})

    def add_answer(self, answer: Answer) -> None:
        """With arguments as they were understood: llama.cpp refuses a history with broken ones."""
        message: Message = {"role": "assistant", "content": answer.text}
        for call in answer.calls:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            entry = {"id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        self.messages.append(message)

    def add_result(self, call: Call, result: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def size(self) -> int:
        return _size(self.messages)

    def fit(self) -> None:
        """Old results go first, and then the oldest calls. No prompt is ever cut. It frees a
        quarter at a time, as each change costs the server its cache of the prompt."""
        if self.size() <= self.room:
            return
        messages, extra = self.messages, self.size() - self.room * 3 // 4
        steps = [number for number, message in enumerate(messages) if "tool_calls" in message]
        for message in messages[: steps[-1] if steps else 0]:
            if extra > 0 and message["role"] == "tool" and len(message["content"]) > len(FORGOTTEN):
                extra -= _size(message["content"]) - _size(FORGOTTEN)
                message["content"] = FORGOTTEN
        dropped: set[int] = set()
        for start in steps:
            # The newest step goes only if nothing else is enough.
            if extra > (self.room // 4 if start == steps[-1] else 0):
                end = start + 1 + len(messages[start]["tool_calls"])
                dropped.update(range(start, end))
                extra -= _size(messages[start:end])
        self.messages = [each for number, each in enumerate(messages) if number not in dropped]


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
