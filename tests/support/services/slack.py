"""Slack's Web API and Socket Mode, as its documentation gives them."""

import html
import json
import re
from contextlib import contextmanager

from aiohttp import web

from support.services._chat import ChatRig, Failure, serving

ME = "UME"


class Slack(ChatRig):
    owner, stranger, bot, home, limit = "UOWNER", "USTRANGER", "UBOT", "CHOME", 4000

    def __init__(self):
        super().__init__()
        self.channels = {"CGENERAL": "general", self.home: "sign-off"}
        self.dms, self.acknowledged = {}, []
        self.errors = {}  # by channel: what every call on it answers
        self.page, self.keeps_metadata = 50, True  # a page may be shorter than was asked
        self.thread = self.say(self.stranger, "Good morning", mention=False)

    def say(self, author, text, mention=True, thread=None, dm=False, times=1):
        channel, _, parent = (self.dm(author) if dm else thread or "CGENERAL").partition("/")
        text = f"<@{ME}> " * (mention and channel not in self.dms) + html.escape(text, quote=False)
        message = self.store(channel, parent, author, text)
        for _ in range(times):
            self.push(self.envelope(message))
        return channel if channel in self.dms else f"{channel}/{parent or message['ts']}"

    def posts(self):
        ours = [each for each in self.messages if each["user"] == ME]
        return [(each["place"], shown(each["text"])) for each in ours]

    def dm(self, user):
        self.dms[f"D{user}"] = user
        return f"D{user}"

    def store(self, channel, parent, user, text, parse=None, **more):
        if parse != "none":
            text = re.sub(r"(?<![<\w])https?://[^\s<>]+", r"<\g<0>>", text)
        more["place"] = f"{channel}/{parent}" if parent else channel
        message = {"type": "message", "channel": channel, "user": user, "text": text, **more}
        message |= {"ts": f"{self.now() / 1000:.3f}000"} | ({"thread_ts": parent} if parent else {})
        message |= {"bot_id": f"B{user}"} if user in (ME, self.bot) else {}
        for each in self.messages:
            if each["ts"] == parent:
                each |= {"thread_ts": parent, "latest_reply": message["ts"]}
        self.messages.append(message)
        return message

    def envelope(self, message):
        event = {key: value for key, value in message.items() if key != "place"}
        return {"type": "events_api", "envelope_id": str(self.now()), "payload": {"event": event}}

    async def respond(self, request):
        if request.path == "/socket":
            return await self.socket(request)
        method, form = request.path.removeprefix("/api/"), await request.post()
        self.requests.append(method)
        fault = self.fault() if method == "chat.postMessage" else None
        if self.limited or fault == "limit":
            answer = {"ok": False, "error": "ratelimited"}
            return web.json_response(answer, status=429, headers={"retry-after": "30"})
        if fault == "before":
            return web.Response(status=502)
        try:
            self.admit(request, method, form, fault)
            answer = getattr(self, method.replace(".", "_").lower())(form)
            if method == "chat.postMessage":
                for socket in self.sockets:
                    await socket.send_json(self.envelope(self.messages[-1]))
            if fault == "after":
                raise Failure("fatal_error")
        except Failure as error:
            return web.json_response({"ok": False, "error": str(error)})
        return web.json_response({"ok": True, **answer})

    def admit(self, request, method, form, fault):
        token = self.app_token if method == "apps.connections.open" else self.token
        if self.revoked or request.headers["authorization"] != f"Bearer {token}":
            raise Failure("token_revoked" if self.revoked else "invalid_auth")
        if fault == "refuse":
            raise Failure("restricted_action")
        if "channel" in form and form["channel"] not in self.channels | self.dms:
            raise Failure("channel_not_found")
        if error := self.errors.get(form.get("channel")):
            raise Failure(error)

    async def socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": 1})
            async for frame in socket:
                self.acknowledged.append(frame.json()["envelope_id"])
        finally:
            self.sockets.remove(socket)
        return socket

    def apps_connections_open(self, form):
        return {"url": f"ws{self.url[4:]}/socket"}

    def auth_test(self, form):
        return {"url": "https://team.slack.example/", "user": "signoff", "user_id": ME}

    def conversations_open(self, form):
        return {"channel": {"id": self.dm(form["users"])}}

    def users_conversations(self, form):
        found = [{"id": key, "name": name} for key, name in self.channels.items()]
        if "im" in form["types"].split(","):
            found += [{"id": key, "is_im": True, "user": user} for key, user in self.dms.items()]
        return self.paged(form, "channels", found)

    def chat_postmessage(self, form):
        text = form["text"]
        if not text or len(text) > self.limit:
            raise Failure("msg_too_long" if text else "no_text")
        self.caused += re.findall(r"<[^>]*>|:(?:100|x|smile):", text)
        if form.get("mrkdwn") != "false":
            self.caused += re.findall(r"[*_~`]", text)
        if form.get("parse") == "full" or form.get("link_names") == "true":
            self.caused += re.findall(r"[@#]\w+", text)
        tag = json.loads(form.get("metadata", "{}"))
        is_kept = self.keeps_metadata and re.fullmatch(r"[a-z]\w*", tag.get("event_type", ""))
        more = {"parse": form.get("parse")} | ({"metadata": tag} if is_kept else {})
        message = self.store(form["channel"], form.get("thread_ts"), ME, text, **more)
        return {"channel": form["channel"], "ts": message["ts"]}

    def conversations_history(self, form):
        top = [each for each in self.since(form) if "/" not in each["place"]]
        return self.paged(form, "messages", top[::-1])

    def conversations_replies(self, form):
        parent = [each for each in self.messages if each["ts"] == form["ts"]]
        if not parent:
            raise Failure("thread_not_found")
        replies = [each for each in self.since(form) if each["place"].endswith(form["ts"])]
        return self.paged(form, "messages", parent + replies)

    def reactions_add(self, form):
        [message] = [each for each in self.messages if each["ts"] == form["timestamp"]]
        if (text := message["text"].removeprefix(f"<@{ME}> ")) in self.worked_on:
            raise Failure("already_reacted")
        self.worked_on.append(text)
        return {}

    def since(self, form):
        here = [each for each in self.messages if each["channel"] == form["channel"]]
        return [each for each in here if float(each["ts"]) > float(form.get("oldest", 0))]

    def paged(self, form, key, items):
        """The first page of a long list is empty, which the documentation allows."""
        hidden = {"channel", "place"} | (
            set() if form.get("include_all_metadata") else {"metadata"}
        )
        items = [{k: v for k, v in each.items() if k not in hidden} for each in items]
        if len(items) > self.page and "cursor" not in form:
            return {key: [], "response_metadata": {"next_cursor": "0"}}
        start = int(form.get("cursor", 0))
        end = start + min(self.page, int(form.get("limit", 100)))
        cursor = str(end) if end < len(items) else ""
        return {key: items[start:end], "response_metadata": {"next_cursor": cursor}}


def shown(text):
    text = re.sub(r"<(http[^>]*)>", r"\1", text).replace("\u200b", "")
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


@contextmanager
def serve(request, monkeypatch):
    with serving(Slack()) as rig:
        monkeypatch.setenv("SLACK_TOKEN", rig.token)
        monkeypatch.setenv("SLACK_APP_TOKEN", rig.app_token)
        rig.settings = f'kind = "slack"\napi_url = "{rig.url}/api"\ntoken_env = "SLACK_TOKEN"\n'
        rig.settings += 'app_token_env = "SLACK_APP_TOKEN"\n'
        yield rig
