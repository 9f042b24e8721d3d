"""The client's side of ACP: it allows everything, does nothing, and notes what the agent says."""

from collections.abc import Callable
from typing import Any

from acp import schema

from signoff.files import printable
from signoff.sandbox.run import KEPT_BYTES, Write


class Transcript:
    def __init__(self, log: Write, shows_failure: Callable[[dict[str, Any]], bool]) -> None:
        self.log, self.shows_failure = log, shows_failure
        self.begin_turn()

    def begin_turn(self) -> None:
        self.message = ""  # the latest
        self.message_id: str | None = None
        self.unlogged = ""
        self.speaking = self.failed = False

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
                paths = [p.path for p in update.locations or () if p.path not in update.title]
                self._note(f"[{update.kind or 'tool'}] {' '.join([update.title, *paths])}")
            case schema.ToolCallProgress(status="failed"):
                self._note("[failed]")

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        # Once before always, which some agents would save in the checkout.
        for kind in ("allow_once", "allow_always"):
            for option in options:
                if option.kind == kind:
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

    def _note(self, text: str) -> None:
        self.log(printable(" ".join(text[:500].split())) + "\n")
