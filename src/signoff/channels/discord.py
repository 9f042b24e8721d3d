"""Discord. A thread is `CHANNEL`, `CHANNEL/MESSAGE`, `#name` or `@USER`."""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import islice
from threading import Event
from typing import Any

from signoff.channels import chats
from signoff.channels.base import Gone, NotSent, Post, Refused, Unclear, digest
from signoff.channels.chats import Json
from signoff.channels.sources import Words
from signoff.channels.split import split
from signoff.channels.web import Web, read_token, seconds_in
from signoff.config.channels import ChannelConfig
from signoff.words import headline

PAGE, SHORT_WAIT = 100, 5
DM, ROOMS, THREADS = 1, (0, 5), (10, 11, 12)  # types of channel
SPOKEN = (0, 19)  # types of message: plain, and a reply
NO_EMBEDS = 4
UNKNOWN_CHANNEL, HAS_THREAD, TOO_MANY_DMS = 10003, 160004, 40003
# A link is left whole: Discord reads no markup in one, and a backslash would break it.
MARKUP = re.compile(
    r"(https?://[^\s<]+[^\s<.,:;\"')\]])"
    rf"|[\\*_~|`<>\[#]|{chats.EMOJI}|@(?=everyone|here)|(?<!\S)-(?=[ #])|(?<=\d)\.(?= )"
)


class Discord:
    def __init__(self, config: ChannelConfig) -> None:
        self.config = config
        token = read_token(config.token_env)
        headers = {"authorization": f"Bot {token}", "user-agent": "DiscordBot (signoff, 1)"}
        self.web = Web(config.api_url or "https://discord.com/api/v10", headers, token)
        self.known_channel = lru_cache(1000)(lambda number: self._get(f"/channels/{number}"))
        self.dm_with = cache(self._open_dm)  # Discord blocks a bot that opens them too fast
        self.role_in = cache(self._own_role)

    def parts(self, text: str) -> list[str]:
        return split(text, 2000 - chats.MARK_SIZE, _escape)

    def send(self, post: Post) -> str:
        with chats.in_time():
            parent, number = self._place(post.thread)
            channel = self._existing(parent, number) or self._start_thread(parent, number)
        body = {
            "content": chats.mark(post.key) + post.text,
            "nonce": digest(post.key)[:25],
            "enforce_nonce": True,
            "allowed_mentions": {"parse": []},
            "flags": NO_EMBEDS,
        }
        return _link(channel, self._call("POST", f"/channels/{number}/messages", json=body))

    def find(self, post: Post, since: float) -> str | None:
        channel = self._existing(*self._place(post.thread))
        if not channel:
            return None
        is_readable = False
        mark = chats.mark(post.key)
        since -= chats.SKEW
        for message in self._history(channel["id"], since):
            is_readable = True
            if message["author"]["id"] == self.me["id"] and message["content"].startswith(mark):
                return _link(channel, message)
        if _has_news(channel, since) and not is_readable:
            raise Refused("Discord shows no history there. Let the bot Read Message History.")
        return None

    def backfill(self, since: float, people: Sequence[str], threads: Sequence[str]) -> list[Words]:
        channels = {each["id"]: each for each in self._channels(with_threads=True)}
        for name in {*threads, *(f"@{person}" for person in people if person.isdigit())}:
            with suppress(Gone):
                _, number = self._place(name)
                if number not in channels:  # a DM, or an archived thread
                    channels[number] = self._get(f"/channels/{number}")
        found: list[Words | None] = []
        for number, channel in channels.items():
            if _has_news(channel, since):
                with suppress(Gone):
                    found += [self._words(channel, each) for each in self._history(number, since)]
        return chats.in_order(found, since, threads)

    def listen(self, hear: Callable[[Words], None], ready: Callable[[], None], stop: Event) -> None:
        chats.require_extra("discord", "discord")
        from signoff.channels.discord_gateway import session

        def handle(kind: str, data: Json) -> None:
            with suppress(Gone):
                if kind != "MESSAGE_CREATE":
                    ready()
                elif words := self._words(self.known_channel(data["channel_id"]), data):
                    hear(words)

        async def connect() -> None:
            gateway = await asyncio.to_thread(self._get, "/gateway/bot")
            await session(self.web, gateway, handle)

        chats.stay_connected(connect, stop)

    def before(self, words: Words) -> list[Words]:
        channel, _, number = words.id.partition("/")
        replied_to = self._get(f"/channels/{channel}/messages/{number}").get("referenced_message")
        messages = [replied_to] if replied_to else []
        place = self.known_channel(channel)
        if not messages and place["type"] in THREADS:
            messages = list(islice(self._history(channel, 0), chats.LONGEST_THREAD))
            with suppress(Gone):  # in a forum, the first message is in the thread itself
                messages.append(self._get(f"/channels/{place['parent_id']}/messages/{channel}"))
        theirs = [each for each in messages if each["author"]["id"] != self.me["id"]]
        found = [said for each in theirs if each["type"] in SPOKEN for said in _with_embeds(each)]
        return sorted((each for each in found if each.at < words.at), key=lambda each: each.at)

    def show_work(self, words: Words) -> None:
        channel, _, message = words.id.partition("/")
        with suppress(Gone):
            self._call("PUT", f"/channels/{channel}/messages/{message}/reactions/\U0001f440/@me")

    def close(self) -> None:
        self.web.close()

    @cached_property
    def me(self) -> Any:
        return self._get("/users/@me")

    def _place(self, thread: str | None) -> tuple[str | None, str]:
        """The ids of the parent channel, if it is a thread, and of the channel to post in."""
        name = str(thread or self.config.to or f"#{self.me['username']}")
        if name.startswith("#"):
            rooms = {c["id"]: c["name"] for c in self._channels() if c["type"] in ROOMS}
            return None, chats.only_channel(rooms, name)
        if re.fullmatch(r"@[0-9]+", name):
            return None, self.dm_with(name[1:])
        found = re.fullmatch(r"(?:([0-9]+)/)?([0-9]+)", name)
        if found:
            return found[1], found[2]
        raise Refused(f"`{name}` is no place. Write CHANNEL, CHANNEL/MESSAGE, #name or @USER.")

    def _existing(self, parent: str | None, number: str) -> Any:
        """The channel to post in, or None for a thread that nobody has started yet.

        A thread has the same id as the message that it is under.
        """
        return self._get(f"/channels/{number}", UNKNOWN_CHANNEL if parent else None)

    def _start_thread(self, parent: str | None, number: str) -> Any:
        path = f"/channels/{parent}/messages/{number}"
        name = headline(re.sub(r"<@[!&]?\d+>", "", self._get(path)["content"]), 50)
        started = self._call("POST", f"{path}/threads", HAS_THREAD, json={"name": name or "Reply"})
        return started or self._existing(None, number)

    def _open_dm(self, person: str) -> str:
        return str(self._call("POST", "/users/@me/channels", json={"recipient_id": person})["id"])

    def _channels(self, *, with_threads: bool = False) -> Iterator[Json]:
        for guild in self._get("/users/@me/guilds"):
            with suppress(Gone):
                yield from self._get(f"/guilds/{guild['id']}/channels")
                if with_threads:
                    yield from self._get(f"/guilds/{guild['id']}/threads/active")["threads"]

    def _history(self, channel: str, since: float) -> Iterator[Json]:
        """A channel's messages, newest first, back to `since`.

        The last page may have older ones.
        """
        params = {"limit": PAGE}
        while page := self._get(f"/channels/{channel}/messages", params=params):
            yield from page
            if len(page) < PAGE or _time(page[-1]["id"]) < since:
                return
            params["before"] = page[-1]["id"]

    def _words(self, channel: Json, message: Json) -> Words | None:
        """Read a message, or return None if it neither addresses us nor is in a thread."""
        me = self.me["id"]
        author = message["author"]
        number = message["id"]
        text = re.sub(rf"<@!?{me}>", "", message["content"])
        is_addressed = channel["type"] == DM or any(u["id"] == me for u in message["mentions"])
        guild = channel.get("guild_id")
        role = self.role_in(guild) if guild and message["mention_roles"] else None
        if role and role in text:
            text = text.replace(role, "")
            is_addressed = True
        text = text.lstrip(chats.UNSEEN).strip()
        is_in_thread = channel["type"] in THREADS
        # Without the Message Content intent, a message that is not addressed comes with no text.
        if message["type"] not in SPOKEN or not (is_addressed or (is_in_thread and text)):
            return None
        name = f"{channel['id']}/{number}"
        thread = f"{channel['parent_id']}/{channel['id']}" if is_in_thread else name
        if not (is_in_thread or channel["type"] in ROOMS):  # nowhere else has threads
            thread = channel["id"]
        is_bot = _is_by_bot(message)
        return Words(name, author["id"], text, _time(number), is_bot, is_addressed, thread)

    def _own_role(self, guild: str) -> str | None:
        """The markup that mentions the bot's role in a server.

        That role has the bot's name, so people often pick it when they mean the bot.
        """
        for role in self._get(f"/guilds/{guild}/roles"):
            if role.get("tags", {}).get("bot_id") == self.me["id"]:
                return f"<@&{role['id']}>"
        return None

    def _get(self, path: str, expected: int | None = None, **options: Any) -> Any:
        """GET a path, and wait out one short rate limit.

        Without the wait, a long history could never be read to its end.
        """
        try:
            return self._call("GET", path, expected, **options)
        except NotSent as error:
            if not error.wait or error.wait > SHORT_WAIT:
                raise
            time.sleep(error.wait)
        return self._call("GET", path, expected, **options)

    def _call(self, method: str, path: str, expected: int | None = None, **options: Any) -> Any:
        """Make a request and return its JSON, or None if it gets the error code `expected`."""
        response = self.web.request(method, path, **options)
        try:
            answer = json.loads(response.content or "{}")
        except ValueError:
            self.web.require_success(response)
            raise Unclear(f"{self.web.host} gave an answer that is not Discord's.") from None
        if response.is_success:
            return answer
        answer = answer if isinstance(answer, dict) else {}
        code, said = answer.get("code"), self.web.quoted(answer.get("message") or "Refused")
        if expected and code == expected:
            return None
        if "retry_after" in answer or code == TOO_MANY_DMS:
            raise NotSent(f"Discord: {said}.", seconds_in(str(answer.get("retry_after"))) or 30)
        if response.status_code in (400, 403, 404):
            raise Gone(f"Discord: {said} ({code}). Check the place, and the bot's rights there.")
        return self.web.require_success(response)


def _is_by_bot(message: Json) -> bool:
    author = message["author"]
    return bool(author.get("bot") or author.get("system") or message.get("webhook_id"))


def _with_embeds(message: Json) -> list[Words]:
    parts = [each.get(key) for each in message["embeds"] for key in ("title", "description")]
    name, at = f"{message['channel_id']}/{message['id']}", _time(message["id"])
    said = Words(name, message["author"]["id"], message["content"], at, _is_by_bot(message), False)
    return chats.with_attached(said, parts)


def _escape(text: str) -> str:
    return MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", text)


def _time(snowflake: str) -> float:
    """The Unix time that is encoded in a Discord id."""
    return (int(snowflake) >> 22) / 1000 + 1420070400


def _has_news(channel: Json, since: float) -> bool:
    """Whether anything was posted there since that time, even if it was then deleted."""
    return _time(channel.get("last_message_id") or "0") >= since


def _link(channel: Json, message: Json) -> str:
    guild = channel.get("guild_id", "@me")
    return f"https://discord.com/channels/{guild}/{channel['id']}/{message['id']}"
