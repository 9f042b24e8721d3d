"""A conversation in chat completions, kept within its window."""

import json
from typing import Any

from signoff.agents.builtin.chat import Answer
from signoff.agents.builtin.tools import ToolCall
from signoff.text import printable

Message = dict[str, Any]
FORGOTTEN = "[This result was removed to save room.]"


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

    def add_result(self, call: ToolCall, result: str) -> None:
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
