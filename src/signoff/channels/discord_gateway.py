"""One session on Discord's gateway. It needs the extra `discord`."""

import asyncio
import json
from collections.abc import Callable

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket

from signoff.channels.base import NotSent, Refused
from signoff.channels.chats import Json, proxy_for
from signoff.channels.web import Web

INVALID_SESSION = 9
FATAL = (4004, 4010, 4011, 4012, 4013, 4014)  # close codes that forbid another try
PLENTY, RESERVE = 950, 100  # of the day's 1,000 Identifies


def pause_before_identify(limit: Json) -> float:
    """The seconds to wait before opening a session, which Discord calls an Identify.

    Discord resets a token that uses up the day's allowance. We pace ourselves by Discord's own
    count, since one of ours would be lost in a crash.
    """
    if limit["remaining"] >= PLENTY:
        return 0
    return float(limit["reset_after"] / 1000 / max(limit["remaining"] - RESERVE, 1))


async def session(web: Web, gateway: Json, handle: Callable[[str, Json], None]) -> None:
    """Open one session, and pass its events to `handle`.

    The library resumes a dropped connection by itself, for as long as Discord lets it.
    """
    await asyncio.sleep(pause_before_identify(gateway["session_start_limit"]))
    intents = discord.Intents(guilds=True, guild_messages=True, dm_messages=True)
    proxy, events = proxy_for(gateway["url"]), asyncio.Queue[Json]()
    client = discord.Client(
        intents=intents, max_messages=None, enable_debug_events=True, proxy=proxy
    )

    @client.event
    async def on_socket_raw_receive(text: str) -> None:  # the same JSON as in history
        event = json.loads(text)
        if event["op"] == INVALID_SESSION and not event["d"]:
            await client.close()
        elif event.get("t") in ("READY", "RESUMED", "MESSAGE_CREATE"):
            events.put_nowait(event)

    async def handle_events() -> None:
        while event := await events.get():
            await asyncio.to_thread(handle, event["t"], event["d"])

    async def connect() -> None:
        discord.http.Route.BASE = web.url.rstrip("/")  # the library has no setting for these
        try:
            await client.login(web.token)
            # Asking for an intent that was not granted makes Discord close the connection for good.
            flags = client.application_flags
            may_read = flags.gateway_message_content or flags.gateway_message_content_limited
            client._connection._intents.message_content = may_read
            DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway["url"])
            await client.connect(reconnect=False)
        except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
            if isinstance(error, discord.ConnectionClosed) and error.code in FATAL:
                fix = "Check the bot's token and intents."
                raise Refused(f"Discord closed the gateway with {error.code}. {fix}") from None
            raise NotSent(f"Discord's gateway failed: {web.quoted(error)}.") from None

    async with client:
        tasks = [asyncio.create_task(handle_events()), asyncio.create_task(connect())]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
