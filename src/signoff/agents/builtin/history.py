"""A conversation in chat completions, kept within its window."""

import json
from typing import Any

from signoff.agents.builtin.chat import Answer
from signoff.agents.builtin.tools import ToolCall
from signoff.text import printable

Message = dict[str, Any]
FORGOTTEN = "[This result was removed to save room.]"


class History:
    """The messages so far. `room` is the most that they may take, in bytes of JSON."""

    def __init__(self, system: str, room: int) -> None:
        self.messages: list[Message] = [{"role": "system", "content": system}]
        self.room = room

    def add_prompt(self, text: str) -> None:
        # Many chat templates refuse a prompt that does not follow an assistant's message.
        if self.messages[-1]["role"] in ("user", "tool"):
            self.messages.append({"role": "assistant", "content": "(I was stopped.)"})
        self.messages.append({"role": "user", "content": printable(text)})

    def add_answer(self, answer: Answer) -> None:
        """Add the model's answer, with its calls' arguments as we understood them. llama.cpp
        refuses a history that holds malformed arguments.
        """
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
        """Shorten the history if it is over its room.

        Old tool results are blanked first, and then the oldest calls are dropped. No prompt is ever
        cut. It shrinks to three quarters of the room, so that this is rare: each change makes the
        server lose its cache of the prompt.
        """
        if self.size() <= self.room:
            return
        messages = self.messages
        extra = self.size() - self.room * 3 // 4
        steps = [number for number, message in enumerate(messages) if "tool_calls" in message]
        for message in messages[: steps[-1] if steps else 0]:
            if extra > 0 and message["role"] == "tool" and len(message["content"]) > len(FORGOTTEN):
                extra -= _size(message["content"]) - _size(FORGOTTEN)
                message["content"] = FORGOTTEN
        dropped: set[int] = set()
        for start in steps:
            # The newest call is dropped only if the history would still be over its room.
            if extra > (self.room // 4 if start == steps[-1] else 0):
                end = start + 1 + len(messages[start]["tool_calls"])
                dropped.update(range(start, end))
                extra -= _size(messages[start:end])
        self.messages = [each for number, each in enumerate(messages) if number not in dropped]


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
