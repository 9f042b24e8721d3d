"""Slack. A thread is `CHANNEL`, `CHANNEL/TIMESTAMP`, `#name` or `@USER`."""

import asyncio
import html
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from threading import Event
from typing import Any

from signoff.channels import chats
from signoff.channels.base import Gone, NotSent, Post, Refused, Unclear, digest
from signoff.channels.chats import Json
from signoff.channels.sources import Words
from signoff.channels.split import split
from signoff.channels.web import Web, read_token, retry_after
from signoff.config.channels import ChannelConfig

PAGE = 200
# Errors after which a message may still have been posted.
UNSURE = {"fatal_error", "internal_error", "request_timeout", "service_unavailable"}
UNSURE |= {"org_login_required", "team_added_to_org"}  # while a workspace joins an organisation
GONE = {"channel_not_found", "thread_not_found", "user_not_found", "is_archived"}
GONE |= {"not_in_channel", "access_denied", "channel_is_limited_access"}
SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
INERT = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class Slack:
    def __init__(self, config: ChannelConfig) -> None:
        self.config = config
        token = read_token(config.token_env)
        url = config.api_url or "https://slack.com/api"
        self.web = Web(url, {"authorization": f"Bearer {token}"}, token)

    def parts(self, text: str) -> list[str]:
        return split(text, 4000, _escape)

    def send(self, post: Post) -> str:
        with chats.in_time():
            site = self.me["url"]
            channel, parent = self._place(post.thread)
        tag = {"event_type": "signoff_posted", "event_payload": {"key": digest(post.key)}}
        form = {"channel": channel, "thread_ts": parent, "metadata": json.dumps(tag), **INERT}
        return _link(site, channel, self._call("chat.postMessage", text=post.text, **form))

    def find(self, post: Post, since: float) -> str | None:
        channel, parent = self._place(post.thread)
        for message in self._messages(channel, parent, since - chats.SKEW):
            tag = message.get("metadata")
            if tag:
                is_it = tag.get("event_payload") == {"key": digest(post.key)}
            # Slack may drop our metadata with only a warning, so compare the text.
            else:
                is_it = _plain(message.get("text", "")) == _plain(post.text)
            if is_it and message.get("user") == self.me["user_id"]:
                return _link(self.me["url"], channel, message)
        return None

    def backfill(self, since: float, people: Sequence[str], threads: Sequence[str]) -> list[Words]:
        found: list[Words | None] = []
        for channel in self._joined("public_channel,private_channel,im"):
            if not channel.get("is_im") or channel["user"] in people or channel["id"] in threads:
                with suppress(Gone):
                    messages = self._recent(channel["id"], since, threads)
                    found += [self._words(channel["id"], each) for each in messages]
        return chats.in_order(found, since, threads)

    def listen(self, hear: Callable[[Words], None], ready: Callable[[], None], stop: Event) -> None:
        if self.config.app_token_env:
            chats.require_extra("slack", "slack_sdk", "aiohttp")
            try:
                token = read_token(self.config.app_token_env, "app_token_env")
            except NotSent as error:
                raise Refused(str(error)) from None
            chats.stay_connected(lambda: self._session(token, hear, ready), stop)

    def before(self, words: Words) -> list[Words]:
        channel, _, parent = words.thread.partition("/")
        if not parent or words.id == words.thread:
            return []
        found = {}  # each page repeats the thread's first message
        for message in islice(self._messages(channel, parent, 0), chats.LONGEST_THREAD):
            author, stamp = message.get("user") or message.get("bot_id", ""), message["ts"]
            if float(stamp) < words.at and author != self.me["user_id"]:
                text, is_bot = _plain(message.get("text", "")), bool(message.get("bot_id"))
                said = Words(f"{channel}/{stamp}", author, text, float(stamp), is_bot, False)
                found[stamp] = chats.with_attached(said, _attached(message))
        return [each for pair in found.values() for each in pair]

    def show_work(self, words: Words) -> None:
        channel, _, stamp = words.id.partition("/")
        with suppress(Refused):  # it is there already, or the scope was not given
            self._call("reactions.add", channel=channel, timestamp=stamp, name="eyes")

    def close(self) -> None:
        self.web.close()

    @cached_property
    def me(self) -> Json:
        return self._call("auth.test")

    def _place(self, thread: str | None) -> tuple[str, str | None]:
        name = str(thread or self.config.to or f"#{self.me['user']}")
        if name.startswith("#"):
            joined = self._joined("public_channel,private_channel")
            return chats.only_channel({each["id"]: each["name"] for each in joined}, name), None
        if re.fullmatch(r"@\w+|[UW][A-Z0-9]+", name):
            return self._call("conversations.open", users=name.lstrip("@"))["channel"]["id"], None
        found = re.fullmatch(r"([CDG][A-Z0-9]+)(?:/(\d+\.\d+))?", name)
        if found:
            return found[1], found[2]
        raise Refused(f"`{name}` is no place. Write CHANNEL, CHANNEL/TIMESTAMP, #name or @USER.")

    def _joined(self, types: str) -> Iterator[Json]:
        return self._pages("users.conversations", "channels", types=types, exclude_archived=True)

    def _recent(self, channel: str, since: float, threads: Sequence[str]) -> Iterator[Json]:
        """A channel's recent messages, and recent replies in its threads.

        Slack's history leaves replies out. So at least one page of it is read, however old, to find
        the threads with new replies.
        """
        parents = {each.partition("/")[2] for each in threads if each.startswith(f"{channel}/")}
        for count, message in enumerate(self._messages(channel, None, 0), 1):
            yield message
            if float(message.get("latest_reply", -1)) >= since:
                parents.add(message["ts"])
            else:
                parents.discard(message["ts"])
            if count >= PAGE and float(message["ts"]) < since:
                break
        for parent in parents:
            with suppress(Gone):
                yield from self._messages(channel, parent, since - 1)

    def _messages(self, channel: str, parent: str | None, since: float) -> Iterator[Json]:
        method = "conversations.replies" if parent else "conversations.history"
        form = {"channel": channel, "ts": parent, "oldest": f"{since:.6f}" if since > 0 else None}
        return self._pages(method, "messages", include_all_metadata=True, **form)

    def _words(self, channel: str, message: Json) -> Words | None:
        me = self.me["user_id"]
        is_private = channel.startswith("D")
        text, mentions = re.subn(rf"<@{me}(?:\|[^>]*)?>", "", message.get("text", ""))
        is_addressed = is_private or mentions > 0
        stamp = message.get("ts", "")
        parent = message.get("thread_ts", stamp)  # a message with replies is its own parent
        if message.get("subtype") not in SPOKEN or not (is_addressed or parent != stamp):
            return None
        author = message.get("user", "")
        thread = channel if is_private else f"{channel}/{parent}"
        is_bot = bool(message.get("bot_id")) or author in (me, "USLACKBOT")
        return Words(
            f"{channel}/{stamp}", author, _plain(text), float(stamp), is_bot, is_addressed, thread
        )

    async def _session(
        self, token: str, hear: Callable[[Words], None], ready: Callable[[], None]
    ) -> None:
        # The SDK's other client, which needs no aiohttp, uses a whole core once its socket is cut.
        from slack_sdk.socket_mode.aiohttp import SocketModeClient

        def handle(envelope: Json) -> None:
            event = envelope.get("payload", {}).get("event", {})
            is_message = event.get("type") in ("message", "app_mention")
            words = self._words(event["channel"], event) if is_message else None
            if words:
                hear(words)
            elif envelope.get("type") == "hello":
                ready()

        url = (await asyncio.to_thread(self._call, "apps.connections.open", token))["url"]
        client: Any = SocketModeClient(token, auto_reconnect_enabled=False, ping_interval=10)
        client.wss_uri, client.proxy = url, chats.proxy_for(url)
        client.message_processor.cancel()  # it would reorder events, and swallow our errors
        try:
            await asyncio.wait_for(client.connect(), 9)
            while await client.is_connected():
                try:
                    envelope = json.loads(await asyncio.wait_for(client.message_queue.get(), 1))
                except TimeoutError:
                    continue
                if envelope.get("type") == "disconnect":
                    return
                await asyncio.to_thread(handle, envelope)
                if "envelope_id" in envelope:
                    await client.send_socket_mode_response({"envelope_id": envelope["envelope_id"]})
        finally:
            await client.close()

    def _pages(self, method: str, key: str, **form: object) -> Iterator[Json]:
        cursor = None
        while cursor != "":
            page = self._call(method, limit=PAGE, cursor=cursor, **form)
            yield from page[key]
            cursor = page.get("response_metadata", {}).get("next_cursor") or ""

    def _call(self, method: str, token: str | None = None, /, **form: object) -> Json:
        data = {key: value for key, value in form.items() if value is not None}
        headers = {"authorization": f"Bearer {token}"} if token else None
        response = self.web.request("POST", f"/{method}", data=data, headers=headers)
        try:
            answer: Json = self.web.require_success(response).json()
            if answer["ok"]:
                return answer
            error = str(answer["error"])
        except (ValueError, LookupError, TypeError):
            raise Unclear(f"{self.web.host} gave an answer that is not Slack's.") from None
        said = f"Slack answered `{self.web.quoted(error)}` to {method}."
        if error in ("ratelimited", "rate_limited"):
            raise NotSent(said, retry_after(response) or 30)
        if error in UNSURE:
            raise Unclear(said)
        if error in GONE:
            raise Gone(f"{said} Check the place, and invite the bot to it.")
        needed = self.web.quoted(answer.get("needed") or "that it needs")
        raise Refused(f"{said} Check the token, and give the app the scope {needed}.")


def _escape(text: str) -> str:
    return re.sub(chats.EMOJI, ":\u200b", html.escape(text, quote=False))


def _plain(text: str) -> str:
    """A message's text as it was typed, without the markup that Slack puts around links."""
    text = re.sub(r"<[a-z]+:/*([^<>|]*)\|\1>", r"\1", text)
    text = re.sub(r"<([^<>|]*)[^<>]*>", r"\1", text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _attached(message: Json) -> list[str]:
    attachments = message.get("attachments", [])
    return [_plain(each.get(key) or "") for each in attachments for key in ("title", "text")]


def _link(site: str, channel: str, message: Json) -> str:
    return f"{site}archives/{channel}/p{message['ts'].replace('.', '')}"
