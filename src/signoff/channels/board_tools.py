"""Calling a board's MCP tools, from any thread.

Boards name their arguments differently, so ours are matched to each board's own schemas.
"""

import json
import logging
import re
from contextlib import ExitStack, suppress
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError
from mcp.types import TextContent

from signoff.channels.base import ChannelError, Gone, NotSent, Refused, Unclear
from signoff.channels.chats import Json
from signoff.channels.web import Web, read_token
from signoff.config.channels import ChannelConfig
from signoff.places import DIRECT

# These tools have no published argument names, so we use only names that the board's schema has.
UNPUBLISHED = ("post_message", "update_ticket", "create_ticket", "create_task")
# Other names that a board may have for each of our arguments.
SYNONYMS = {
    "text": ("content", "message", "body"),
    "parent_id": ("parent_message_id", "thread_id", "reply_to", "reply_to_id", "message_id"),
    "ticket_id": ("task_id", "id"),
    "type_id": ("task_type_id", "column_id", "status_id"),
    "first_type_id": ("type_id", "task_type_id", "column_id", "status_id"),
    "title": ("name", "summary"),
    "description": ("body", "content", "text"),
}
OPTIONAL = ("project_id", "first_type_id")  # left out where an unpublished tool does not take them
logging.getLogger("mcp.client").addHandler(logging.NullHandler())  # we report failures ourselves


class Session:
    """One MCP connection to a board.

    The SDK hides HTTP statuses, so `answer` keeps the last HTTP response. Only one thread uses a
    session at a time, so after a failure that is the failed call's.
    """

    def __init__(self, web: Web) -> None:
        self.web, self.stack = web, ExitStack()
        self.answer: httpx2.Response | None = None
        self.portal = self.stack.enter_context(start_blocking_portal())
        http = httpx2.AsyncClient(
            headers=web.client.headers,
            timeout=httpx2.Timeout(300, connect=5),  # a stream may idle; each call has its own
            mounts=DIRECT,
            verify=web.url.lower().startswith("https"),
            event_hooks={"request": [self._forget], "response": [self._note]},
        )
        transport = streamable_http_client(web.url, http_client=http)
        self.client = Client(transport, read_timeout_seconds=10, validate_tool_results=False)
        self.schemas: dict[str, Json] = {}
        try:
            for each in (http, self.client):
                self.stack.enter_context(self.portal.wrap_async_context_manager(each))
            self.portal.call(self._list_tools)
        except Exception as error:
            failure = self.end(error)
            raise NotSent(str(failure)) if isinstance(failure, Unclear) else failure from None

    async def _forget(self, request: httpx2.Request) -> None:
        if request.method == "POST":
            self.answer = None

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.answer = response
            if not response.is_success:
                await response.aread()

    async def _list_tools(self, cursor: str | None = None) -> None:
        page = await self.client.list_tools(cursor=cursor)
        self.schemas |= {tool.name: tool.input_schema for tool in page.tools}
        if page.next_cursor:
            await self._list_tools(page.next_cursor)

    def end(self, error: BaseException) -> ChannelError:
        """Close the session after an error, and return what that error means for the message."""
        answer = self.answer
        self.close()
        try:
            if answer:
                self.web.require_success(answer)
        except ChannelError as known:
            return known
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        return _meaning(f"{self.web.host} failed", self.web.quoted(error))

    def close(self) -> None:
        with suppress(Exception):
            self.stack.close()


class Tools:
    """A board's tools, called through a pool of sessions."""

    def __init__(self, config: ChannelConfig) -> None:
        token, name = read_token(config.token_env), str(config.identifier)
        if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", name):
            raise Refused("Its `identifier` must be plain ASCII. Copy it from the board.")
        headers = {"x-agent-api-key": token, "x-agent-identifier": name}
        self.web = Web(str(config.url), headers, token)
        self.identity = {"agent_api_key": token, "agent_identifier": name}
        self.idle: list[Session] = []
        self.schemas: dict[str, Json] = {}

    def has(self, tool: str) -> bool:
        if not self.schemas:
            self.idle.append(self._session())
        return tool in self.schemas

    def call(self, tool: str, **values: str | None) -> Any:
        """Call a tool, and return its JSON with every key in snake case."""
        bound = self._bind(tool, values | self.identity)
        for is_last in (False, True):
            session = self._session(fresh=is_last)
            try:
                result = session.portal.call(session.client.call_tool, tool, bound)
                break
            except Exception as error:
                failure = session.end(error)
                # Retry only if the session had expired, since the tool then did not run.
                if is_last or not isinstance(error, SessionNotFoundError):
                    raise failure from None
        self.idle.append(session)
        text = "".join(part.text for part in result.content if isinstance(part, TextContent))
        try:
            answer = _parse(text)
        except ValueError:
            answer = _parse(json.dumps(result.structured_content))
        if result.is_error or (isinstance(answer, dict) and answer.get("error")):
            raise _meaning(f"The board's `{tool}` failed", self.web.quoted(text))
        return answer

    def rows(self, tool: str, *keys: str, **values: str | None) -> list[Json]:
        """Call a tool that returns a list, and join its pages.

        The list may be under any of `keys`. An answer with no list is an error, and is not taken
        for an empty one.
        """
        found: list[Json] = []
        cursors: list[str | None] = [None]
        while True:
            page = inner = self.call(tool, cursor=cursors[-1], **values)
            while isinstance(inner, dict):
                inner = next((inner[k] or [] for k in (*keys, "data", "items") if k in inner), None)
            if not isinstance(inner, list):
                raise Unclear(f"The board's `{tool}` gave no list.")
            found += [row for row in inner if isinstance(row, dict)]
            cursor = page.get("next_cursor") if isinstance(page, dict) else None
            if not cursor or str(cursor) in cursors:
                return found
            cursors.append(str(cursor))

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()
        self.web.close()

    def _session(self, *, fresh: bool = False) -> Session:
        with suppress(IndexError):
            if not fresh:
                return self.idle.pop()
        session = Session(self.web)
        self.schemas = session.schemas
        return session

    def _bind(self, tool: str, values: dict[str, Any]) -> Json:
        """Give our arguments the names and types that the tool's schema asks for."""
        if not self.has(tool):
            raise Refused(f"The board has no tool `{tool}`. Check `url` and the agent's rights.")
        schema, bound = self.schemas[tool], {}
        names = {_snake(name): name for name in schema.get("properties", {})}
        for role, value in values.items():
            name = next((names[n] for n in (role, *SYNONYMS.get(role, ())) if n in names), None)
            is_lacking = not name and tool in UNPUBLISHED and role not in self.identity
            if value is None or (is_lacking and role in OPTIONAL):
                continue
            if is_lacking:
                raise Refused(f"The board's `{tool}` has no argument that we know for `{role}`.")
            kind = json.dumps(schema["properties"][name]) if name else '"integer"'
            is_number = role.endswith("_id") and re.search('"integer"|"number"', kind)
            bound[name or role] = int(value) if is_number and value.isdecimal() else value
        missing = set(schema.get("required", ())) - set(bound)
        if missing:
            raise Refused(f"The board's `{tool}` needs `{min(missing)}`, which we cannot give.")
        return bound


def _meaning(what: str, why: str) -> ChannelError:
    """Classify a tool's error by its text, which is all that it has.

    An unknown error is `Unclear`, since it may have come after the tool did its work.
    """
    if re.search(r"rate.?limit|too many requests", why, re.I):
        return NotSent(f"{what}: {why}.", 30)
    if re.search(r"not found|no such|not exist", why, re.I):
        return Gone(f"{what}: {why}. Check that it is still there.")
    if re.search(r"unauthori|forbidden|api.?key|denied|invalid (arg|param)", why, re.I):
        return Refused(f"{what}: {why}. Check the token and its rights.")
    return Unclear(f"{what}: {why}.")


def _parse(text: str) -> Any:
    return json.loads(text, object_hook=lambda row: {_snake(k): v for k, v in row.items()})


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
