"""A board, on the official SDK's MCP server. `variant` picks the other shapes that boards use."""

import json
import re
import socket
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.requests import Request
from starlette.responses import JSONResponse

from support.services._chat import ChatRig, Failure, wait_for

ME = {"id": 7, "identifier": "signoff-1", "name": "Sign Off"}
OTHER = {"id": 8, "identifier": "other", "name": "Other"}
COLUMNS = ["Backlog", "In Progress", "QA", "Code_Review", "Done", "Cancelled"]
NAMES = {"1": "Shop", "2": "Payments"}
TOOLS = {  # an argument that ends in ? may be left out
    "list_agents": "",
    "list_projects": "",
    "list_channels": "",
    "list_tasks": "project_id cursor?",
    "list_task_types": "project_id",
    "list_activity": "project_id cursor?",
    "list_message_thread": "channel_id message_id cursor?",
    "get_ticket": "project_id ticket_id",
    "comment_ticket": "project_id ticket_id text",
    "post_message": "channel_id content parent_id?",
    "update_ticket": "project_id ticket_id type_id? title?",
    "create_ticket": "project_id title description?",
}
VARIANTS = {
    "post_message": "projectId channelId body threadId?",
    "update_ticket": "taskId columnId?",
    "create_ticket": "projectId name body columnId",
}


class Board(ChatRig):
    owner, stranger, bot, home, limit = "101", "102", "8", "12", 4000

    def __init__(self):
        super().__init__()
        self.channels, self.projects = {"11": "general", self.home: "sign-off"}, ["1", "2", "3"]
        self.tools, self.columns, self.tickets = dict(TOOLS), list(COLUMNS), {}
        self.failing, self.silent = set(), set()  # projects that fail; tools that answer nothing
        self.variant, self.gives_authors, self.gives_comments = False, True, True
        self.summary = None  # if set, it is the text, and the JSON comes as structured content
        self.page, self.moves, self.sessions, self.expired = 100, [], set(), set()
        self.thread = self.say(self.stranger, "Good morning", mention=False)

    def say(self, author, text, mention=True, thread=None, dm=False, times=1):
        """In a ticket's thread it is a comment. Channel 11 is in project 1, and the rest in 2."""
        assert not dm, "a board has no direct messages"
        return self.store(thread or "11", author, "@Sign Off " * mention + text)["top"]

    def posts(self):
        ours = [each for each in self.messages if each["by"] == str(ME["id"])]
        return [(m["thread"], re.sub("[\u200b-\u200d\u2060]", "", m["content"])) for m in ours]

    def add_ticket(self, title, body="", project="1", author=None, assigned=True, **fields):
        """It gives the ticket's thread. `fields` may set `priority`."""
        number = self.now()
        thread, slug = f"ticket:{project}/{number}", f"APP-{len(self.tickets) + 1}"
        self.tickets[thread] = {"id": number, "slug": slug, "title": title, "description": body}
        self.tickets[thread] |= {"created_at": self.date(), "by": author or self.owner}
        self.edit_ticket(thread, **{"priority": "medium", "type_id": 0} | fields)
        self.assign_ticket(thread, assigned)
        return thread

    def edit_ticket(self, thread, **fields):
        """Such as `title`, `description` or `priority`."""
        self.tickets[thread] |= fields | {"updated_at": self.date()}

    def assign_ticket(self, thread, to_us):
        self.edit_ticket(thread, agent=ME if to_us else OTHER)

    def move_ticket(self, thread, column):
        self.edit_ticket(thread, type_id=self.columns.index(column))

    def delete_ticket(self, thread):
        self.tickets[thread] = None

    def column(self, thread):
        return self.columns[self.tickets[thread]["type_id"]]

    def date(self):
        return datetime.fromtimestamp(self.now() / 1000, UTC).isoformat()

    def store(self, thread, author, content):
        message = {"id": self.now(), "content": content, "created_at": self.date(), "by": author}
        top = thread if "/" in thread else f"{thread}/{message['id']}"
        self.messages.append(message | {"thread": thread, "top": top})
        return self.messages[-1]

    def public(self, row):
        shown = {key: value for key, value in row.items() if key not in ("by", "thread", "top")}
        if "agent" in row:
            agent = shown.pop("agent")
            shown |= {"assigned_agent": agent} if self.variant else {"agent_id": agent["id"]}
        elif "/" in row["thread"]:
            shown["parent_id"] = int(row["thread"].partition("/")[2])
        kind = "agent" if row["by"] in (str(ME["id"]), self.bot) else "user"
        author = {"author": {"id": row["by"], "type": kind}}
        if self.variant and "agent" not in row:
            author = {f"{kind}_id": row["by"]}
        return shown | (author if self.gives_authors else {})

    def paged(self, key, rows, cursor):
        end = (start := int(cursor or 0)) + self.page
        return {key: rows[start:end], "next_cursor": str(end) if end < len(rows) else None}

    def project(self, number):
        if str(number) in self.failing:
            raise Failure("Something went wrong")
        return str(number)

    def existing(self, project, number):
        if not self.tickets.get(thread := f"ticket:{self.project(project)}/{number}"):
            raise Failure("Ticket not found")
        return thread

    def list_agents(self):
        key = "slug" if self.variant else "identifier"
        rows = [{"id": a["id"], "name": a["name"], key: a["identifier"]} for a in (OTHER, ME)]
        return {"agents": rows}

    def list_projects(self):
        return {"projects": [{"id": int(each), "name": NAMES.get(each)} for each in self.projects]}

    def list_channels(self):
        rows = [{"id": int(key), "name": name} for key, name in self.channels.items()]
        placed = [row | {"project_id": 1 if row["id"] == 11 else 2} for row in rows]
        return {"data": {"channels": placed}} if self.variant else {"channels": rows}

    def list_tasks(self, project, cursor):
        start = f"ticket:{self.project(project)}/"
        rows = [self.public(t) for key, t in self.tickets.items() if t and key.startswith(start)]
        return self.paged("tasks", [row | {"description": None} for row in rows], cursor)

    def list_task_types(self, project):
        rows = [{"id": number, "name": name} for number, name in enumerate(self.columns)]
        return {"task_types" if self.variant else "types": rows}

    def list_activity(self, project, cursor):
        project, rows = self.project(project), [{"type": "ticket_moved"}]
        for each in reversed(self.messages):
            channel = each["thread"].partition("/")[0]
            if channel in self.channels and project == ("1" if channel == "11" else "2"):
                rows.append({"channel_id": int(channel), "message": self.public(each)})
        return self.paged("activities", rows, cursor)

    def list_message_thread(self, channel, number, cursor):
        rows = [self.public(m) for m in self.messages if m["top"] == f"{channel}/{number}"]
        if not rows:
            raise Failure("Message not found")
        return self.paged("messages", rows, cursor)

    def get_ticket(self, project, number):
        ticket = self.public(self.tickets[thread := self.existing(project, number)])
        if self.gives_comments:
            ticket["comments"] = [self.public(m) for m in self.messages if m["thread"] == thread]
        return ticket if self.variant else {"ticket": ticket}

    def comment_ticket(self, project, number, text):
        return {"comment": self.post(self.existing(project, number), text)}

    def post_message(self, *arguments):
        channel, text, parent = arguments[-3:]
        if str(channel) not in self.channels:
            raise Failure("Channel not found")
        return {"message": self.post(f"{channel}/{parent}" if parent else str(channel), text)}

    def post(self, thread, text):
        if len(text) > self.limit:
            raise Failure("Invalid arguments: the text is too long")
        self.caused += re.findall(r"@\w+", text)
        return self.public(self.store(thread, str(ME["id"]), text))

    def create_ticket(self, project, title, body, column=0):
        self.caused += re.findall(r"@\w+", f"{title} {body}")
        thread = self.add_ticket(title, body, self.project(project), str(ME["id"]), assigned=False)
        return {"ticket": self.public(self.tickets[thread])}

    def update_ticket(self, *arguments):
        number, column = arguments if self.variant else arguments[1:3]
        [thread] = [key for key in self.tickets if key.endswith(f"/{number}")]
        self.move_ticket(thread, self.columns[int(column)])
        self.moves.append((thread, self.column(thread)))
        return {"ok": True}

    def schema(self, tool):
        is_variant = self.variant and tool in VARIANTS
        words = (VARIANTS if is_variant else self.tools)[tool].split()
        kinds = {w.rstrip("?"): "integer" if "_id" in w else "string" for w in words}
        return {
            "type": "object",
            "properties": {name: {"type": kind} for name, kind in kinds.items()},
            "required": [word for word in words if not word.endswith("?")],
        }

    async def list_tools(self, context, params):
        tools = [types.Tool(name=name, input_schema=self.schema(name)) for name in self.tools]
        return types.ListToolsResult(tools=tools)

    async def call_tool(self, context, params):
        self.requests.append(params.name)
        try:
            text, is_error = self.run(params.name, dict(params.arguments)), False
        except Failure as error:
            text, is_error = str(error), True
        if self.summary is not None and not is_error:
            summary = [types.TextContent(text=self.summary)]
            return types.CallToolResult(content=summary, structured_content=json.loads(text))
        content = [types.TextContent(text=text)] * (params.name not in self.silent)
        return types.CallToolResult(content=content, is_error=is_error)

    def run(self, tool, given):
        identity = given.pop("agent_api_key", None), given.pop("agent_identifier", None)
        if identity != (self.token, ME["identifier"]) or self.revoked:
            raise Failure(f"Unauthorized: {identity[0]}")
        schema = self.schema(tool)
        kinds = {n: {"integer": int}.get(p["type"], str) for n, p in schema["properties"].items()}
        if set(schema["required"]) - set(given) or any(
            type(value) is not kinds.get(name) for name, value in given.items()
        ):
            raise Failure(f"Invalid arguments: {given}")
        fault = (
            self.fault() if tool in ("post_message", "comment_ticket", "create_ticket") else None
        )
        if said := {"before": "Oops", "limit": "Rate limited", "refuse": "Forbidden"}.get(fault):
            raise Failure(said)
        text = json.dumps(getattr(self, tool)(*map(given.get, kinds)))
        if fault == "after":
            raise Failure("Oops")
        camel = lambda found: re.sub("_(.)", lambda c: c[1].upper(), found[0])  # noqa: E731
        return re.sub(r'"\w+":', camel, text) if self.variant else text

    def turned_away(self, headers):
        """Only the variant speaks the newest protocol, which has no sessions."""
        identity = headers.get("x-agent-api-key"), headers.get("x-agent-identifier")
        if identity != (self.token, ME["identifier"]) or (self.revoked and not self.variant):
            return 401
        if headers.get("mcp-method") == "server/discover" and not self.variant:
            return 400
        self.sessions |= {headers.get("mcp-session-id")} - {None}
        return 429 if self.limited else 404 * (headers.get("mcp-session-id") in self.expired)


@contextmanager
def serve(request, monkeypatch):
    rig = Board()
    mcp = Server("board", on_list_tools=rig.list_tools, on_call_tool=rig.call_tool)
    inner = mcp.streamable_http_app(json_response=True)

    async def app(scope, receive, send):
        status = scope["type"] == "http" and rig.turned_away(Request(scope).headers)
        answer = JSONResponse({"error": "No"}, status, {"retry-after": "30"}) if status else inner
        await answer(scope, receive, send)

    config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
    rig.server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        rig.running = threading.Thread(target=rig.server.run, args=[[listener]], daemon=True)
        rig.running.start()
        wait_for(lambda: rig.server.started)
        monkeypatch.setenv("BOARD_TOKEN", rig.token)
        rig.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        rig.settings = f'kind = "board"\nurl = "{rig.url}"\ntoken_env = "BOARD_TOKEN"\n'
        rig.settings += f'identifier = "{ME["identifier"]}"\n'
        try:
            yield rig
        finally:
            rig.server.should_exit = True
            rig.running.join()
