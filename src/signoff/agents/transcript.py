"""Our side of an ACP conversation: it grants every permission, and logs what the agent does."""

from collections.abc import Callable
from typing import Any

from acp import schema

from signoff.sandbox.run import KEPT_BYTES, Write
from signoff.text import printable
from signoff.words import cut


class Transcript:
    def __init__(self, log: Write, shows_failure: Callable[[dict[str, Any]], bool]) -> None:
        self.log, self.shows_failure = log, shows_failure
        self.tool_calls = 0
        self.last_tool: str | None = None
        self.tool: dict[str, Any] = {}  # what the agent has told us so far of its latest tool call
        self.begin_turn()

    def begin_turn(self) -> None:
        self.message = ""  # the agent's latest message
        self.message_id: str | None = None
        self.unlogged = ""
        self.speaking = self.failed = self.cancelled = False

    def end_message(self) -> None:
        if self.unlogged.strip():
            self.log(self.unlogged + "\n")
        self.unlogged, self.speaking = "", False

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self.failed |= self.shows_failure(update.field_meta or {})
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._say(printable(text), update.message_id)
            case schema.ToolCallStart():
                self.end_message()
                self._tool(update)
            case schema.ToolCallProgress():
                self._tool(update)

    async def request_permission(
        self, options: list[schema.PermissionOption], tool_call: schema.ToolCallUpdate, **_: Any
    ) -> schema.RequestPermissionResponse:
        self.end_message()
        self._tool(tool_call)  # this is the only way in which Gemini CLI announces a call
        # Prefer "once": some agents would save an "always" in a file in the checkout.
        for kind in ("allow_once", "allow_always"):
            for option in options:
                if option.kind == kind and not self.cancelled:
                    allow = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                    return schema.RequestPermissionResponse(outcome=allow)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _say(self, text: str, message_id: str | None) -> None:
        if not self.speaking or message_id != self.message_id:
            self.end_message()
            self.message, self.message_id, self.speaking = "", message_id, True
        self.message = (self.message + text)[-KEPT_BYTES:]
        lines, newline, self.unlogged = (self.unlogged + text).rpartition("\n")
        if newline:
            self.log(lines + newline)
        if len(self.unlogged) > KEPT_BYTES:
            self.log(self.unlogged + "\n")
            self.unlogged = ""

    def _tool(self, update: Any) -> None:
        """Note an update about a tool call.

        The details arrive over several updates, so the call is counted and logged once, as soon as
        its command or file is known.
        """
        is_latest = update.tool_call_id == self.tool.get("tool_call_id")
        if is_latest or not isinstance(update, schema.ToolCallProgress):
            told = {name: value for name, value in update if value is not None}
            self.tool = (self.tool if is_latest else {}) | told
            name = None if self.tool.get("named") else _name(self.tool)
            if name:
                self.last_tool = name
                self.tool["named"] = True
                self.tool_calls += 1
                self.log(f"[{self.tool.get('kind', 'tool')}] {name}\n")
        if update.status == "failed":
            self.log("[failed]\n")


def _name(tool: dict[str, Any]) -> str | None:
    """Describe a tool call for the log, or return None if its details have not arrived yet."""
    match tool:
        case {"raw_input": {"command": str(command)}}:
            words = [command]
        case {"raw_input": dict(given), "status": "pending"} if given.keys() <= {"cwd"}:
            return None
        case _:
            title = tool.get("title", "")
            parts = (*tool.get("locations", ()), *tool.get("content", ()))
            paths = dict.fromkeys(part.path for part in parts if hasattr(part, "path"))
            words = [title, *(path for path in paths if path.rpartition("/")[2] not in title)]
    return printable(" ".join(cut(" ".join(words), 500).split()))
