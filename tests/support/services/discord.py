"""Discord's REST API and gateway, as its documentation gives them."""

import math
import re
import time
from contextlib import contextmanager

from aiohttp import web

from support.services._chat import ChatRig, Failure, serving

ME, GUILD, GENERAL = "900", "10", "11"
ROLES = [
    {"id": "800", "tags": {"bot_id": ME}},
    {"id": "803", "tags": {"bot_id": "903"}},
    {"id": "8"},
]
CONTENT_INTENT, CONTENT_FLAG = 1 << 15, 1 << 19
LINK = r"https?://[^\s<]+[^<.,:;\"')\]\s]"
ACTIVE = r"[*_~|`]|<[@#:t]|\[.*\]\(|:(?:100|x|smile):|^ *(?:#+|-#?|>+|\d+\.) "


def user(number):
    is_bot = {"bot": True} if number in (ME, Discord.bot) else {}
    name = "Sign Off" if number == ME else f"user{number}"
    return {"id": number, "username": name, "discriminator": "0", "avatar": None, **is_bot}


class Discord(ChatRig):
    owner, stranger, bot, home, limit = "901", "902", "903", "12", 2000

    def __init__(self):
        super().__init__()
        self.rooms, self.deleted = {}, set()
        self.pause, self.free_at = 0, {}  # the seconds from one request to its route's next
        self.channels = {GENERAL: "general", self.home: "sign-off"}
        self.reads_history = self.reads_content = True
        self.identifies, self.remaining, self.close_with, self.nonces = [], 1000, None, {}
        self.thread = self.say(self.stranger, "Good morning", mention=False)

    def say(self, author, text, mention=True, thread=None, dm=False, times=1):
        parent, _, channel = (self.dm(author) if dm else thread or GENERAL).rpartition("/")
        if parent and channel not in self.rooms:
            self.start_thread(parent, channel, {"name": "By a person"})
        kind = self.channel(channel)["type"]
        message = self.store(channel, author, f"<@{ME}> " * (mention and kind != 1) + text)
        for _ in range(times):
            self.push(self.event("MESSAGE_CREATE", self.seen(message)))
        return f"{channel}/{message['id']}" if kind == 0 else self.name(channel)

    def posts(self):
        ours = [each for each in self.messages if each["author"]["id"] == ME]
        return [(self.name(each["channel_id"]), shown(each["content"])) for each in ours]

    def name(self, channel):
        return "/".join(filter(None, [self.rooms.get(channel, {}).get("parent_id"), channel]))

    def dm(self, person):
        self.rooms[f"7{person}"] = {"type": 1, "recipients": [user(person)]}
        return f"7{person}"

    def channel(self, number):
        if number not in self.rooms | self.channels:
            raise Failure(404, 10003, "Unknown Channel")
        room = {"type": 0, "guild_id": GUILD, "name": self.channels.get(number)}
        ids = [None, *(each["id"] for each in self.messages if each["channel_id"] == number)]
        return {"id": number, "last_message_id": ids[-1], **self.rooms.get(number, room)}

    def store(self, channel, author, content):
        message = {"id": str((self.now() - 1420070400000) << 22), "channel_id": channel, "type": 0}
        mentions = [user(ME)] * (content.startswith(f"<@{ME}>"))
        message |= {"author": user(author), "content": content, "mentions": mentions}
        message["mention_roles"] = re.findall(r"(?<!\\)<@&(\d+)>", content)
        self.messages.append(message | {"attachments": [], "embeds": []})
        return self.messages[-1]

    def seen(self, message):
        is_ours = message["mentions"] or message["author"]["id"] == ME
        is_shown = self.reads_content or is_ours or self.channel(message["channel_id"])["type"] == 1
        return message if is_shown else message | {"content": ""}

    def event(self, kind, data):
        return {"op": 0, "t": kind, "s": self.now(), "d": data}

    async def respond(self, request):
        if request.path == "/socket":
            return await self.socket(request)
        line = f"{request.method} {request.path.removeprefix('/api/v10')}"
        body = await request.json() if request.can_read_body else dict(request.query)
        self.requests.append(line)
        is_post = re.fullmatch(r"POST /channels/\d+/messages", line)
        fault = self.fault() if is_post else None
        wait = 30 if self.limited or fault == "limit" else self.free_at.get(line, 0) - time.time()
        if wait > 0:
            wait = math.ceil(wait * 1000) / 1000
            return reply({"message": "You are being rate limited.", "retry_after": wait}, 429)
        self.free_at[line] = time.time() + self.pause
        try:
            if self.revoked or request.headers["authorization"] != f"Bot {self.token}":
                raise Failure(401, 0, "401: Unauthorized")
            if fault == "refuse" or not request.headers["user-agent"].startswith("DiscordBot ("):
                raise Failure(403, 50013, "Missing Permissions")
            answer = None if fault == "before" else self.route(line, body)
        except Failure as error:
            status, code, message = error.args
            return reply({"code": code, "message": message}, status)
        for socket in self.sockets if is_post and answer else []:
            await socket.send_json(self.event("MESSAGE_CREATE", answer))
        if fault:
            return web.Response(status=502, text="<html>Bad gateway</html>")
        return web.Response(status=204) if answer is None else reply(answer)

    def route(self, line, body):
        threads = [key for key, room in self.rooms.items() if room.get("is_active")]
        routes = {
            "GET /users/@me": lambda _: user(ME),
            "GET /users/@me/guilds": lambda _: [{"id": GUILD}],
            "POST /users/@me/channels": lambda _: self.channel(self.dm(body["recipient_id"])),
            "GET /oauth2/applications/@me": self.application,
            "GET /gateway/bot": self.gateway,
            "GET /guilds/10/channels": lambda _: [*map(self.channel, self.channels)],
            "GET /guilds/10/roles": lambda _: ROLES,
            "GET /guilds/10/threads/active": lambda _: {"threads": [*map(self.channel, threads)]},
            "GET /channels/#": lambda number, _: self.channel(number),
            "GET /channels/#/messages": self.history,
            "POST /channels/#/messages": self.post,
            "GET /channels/#/messages/#": self.message,
            "POST /channels/#/messages/#/threads": self.start_thread,
            "PUT /channels/#/messages/#/reactions/./@me": self.react,
        }
        for pattern, answer in routes.items():
            if found := re.fullmatch(pattern.replace("#", r"(\d+)"), line):
                return answer(*found.groups(), body)
        raise Failure(404, 0, "404: Not Found")

    def application(self, _):
        words = dict.fromkeys(["name", "description", "verify_key"], "") | {"icon": None}
        words |= {"bot_public": False, "bot_require_code_grant": False, "owner": user(self.owner)}
        return {"id": ME, "flags": CONTENT_FLAG * self.reads_content, **words}

    def gateway(self, _):
        limit = {"total": 1000, "remaining": self.remaining, "reset_after": 86_400_000}
        return {"url": f"ws{self.url[4:]}/socket", "shards": 1, "session_start_limit": limit}

    def history(self, channel, query):
        if (most := int(query.get("limit", 50))) > 100:
            raise Failure(400, 50035, "Invalid Form Body")
        here = [each for each in self.messages if each["channel_id"] == self.channel(channel)["id"]]
        older = [self.seen(m) for m in here if int(m["id"]) < int(query.get("before", 1 << 63))]
        kept = [each for each in older if each["id"] not in self.deleted]
        return kept[::-1][:most] if self.reads_history else []

    def message(self, channel, number, _=None):
        for each in self.messages:
            if (each["channel_id"], each["id"]) == (channel, number):
                return self.seen(each)
        raise Failure(404, 10008, "Unknown Message")

    def post(self, channel, body):
        content, nonce = body["content"].strip(), body.get("nonce", "")
        if not 0 < len(content) <= self.limit or len(nonce) > 25:
            raise Failure(400, 50035, "Invalid Form Body")
        if not (body.get("enforce_nonce") and nonce in self.nonces):
            live = re.sub(rf"\\[^\w\s]|\\_|{LINK}", "x", content)
            self.caused += re.findall(ACTIVE, live, re.M)
            if body.get("allowed_mentions") != {"parse": []}:
                self.caused += re.findall(r"@everyone|@here|<@&?\d+>", content)
            self.nonces[nonce] = self.store(self.channel(channel)["id"], ME, content)
        return self.nonces[nonce]

    def start_thread(self, channel, number, body):
        if self.message(channel, number)["id"] in self.rooms:
            raise Failure(400, 160004, "A thread has already been created for this message")
        if not 0 < len(body["name"]) <= 100:
            raise Failure(400, 50035, "Invalid Form Body")
        self.rooms[number] = {"type": 11, "guild_id": GUILD, "parent_id": channel, "is_active": 1}
        return self.channel(number)

    def react(self, channel, number, _):
        text = self.message(channel, number)["content"].removeprefix(f"<@{ME}> ")
        self.worked_on += [text] * (text not in self.worked_on)

    async def socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for frame in socket:
                await self.hear(socket, **frame.json())
        finally:
            self.sockets = [each for each in self.sockets if each is not socket]
        return socket

    async def hear(self, socket, op, d):
        if op == 1:
            return await socket.send_json({"op": 11})
        if op == 2:
            self.identifies.append(d["intents"])
            self.remaining -= 1
        code = 4004 if self.revoked or d["token"] != self.token else self.close_with
        if d.get("intents", 0) & CONTENT_INTENT and not self.reads_content:
            code = 4014
        if code:
            return await socket.close(code=code)
        self.sockets.append(socket)
        ready = {"user": user(ME), "guilds": [], "session_id": "one"}
        ready["resume_gateway_url"] = self.gateway(None)["url"]
        return await socket.send_json(self.event(*(("READY", ready), ("RESUMED", {}))[op == 6]))


def reply(answer, status=200):
    response = web.json_response(answer, status=status)
    response.headers["content-type"] = "application/json"  # discord.py takes no charset
    return response


def shown(content):
    content = content.lstrip("\u200b\u200c\u200d\u2060")
    return re.sub(rf"\\([^\w\s]|_)|({LINK})", lambda found: found[1] or found[2], content)


@contextmanager
def serve(request, monkeypatch):
    with serving(Discord()) as rig:
        monkeypatch.setenv("DISCORD_TOKEN", rig.token)
        rig.settings = f'kind = "discord"\napi_url = "{rig.url}/api/v10"\n'
        rig.settings += 'token_env = "DISCORD_TOKEN"\n'
        yield rig
