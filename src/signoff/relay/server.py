"""The relay: a sandbox's only way out. It passes model requests on, and adds the key."""

import asyncio
import json
import re
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any

import httpx2
import uvicorn

from signoff.errors import SignoffError
from signoff.files import temporary
from signoff.places import DIRECT
from signoff.relay.address import address_of
from signoff.relay.call import Call, read_call
from signoff.relay.choice import is_alias, is_promotion
from signoff.relay.faults import Fault, Refusal, read_fault, summary
from signoff.relay.mainline import Mainline
from signoff.relay.meter import OVER_LIMIT, Meter
from signoff.relay.upstream import Headers, Upstream, hide, hide_in
from signoff.relay.wire import MAX_ERROR_BYTES, Tally

Message = dict[str, Any]
Receive = Callable[[], Coroutine[None, None, Message]]
Send = Callable[[Message], Awaitable[None]]

# Only known headers pass, because some, such as X-Original-URL, would make a gateway take another
# route than the one that we checked.
REQUEST_HEADERS = re.compile(
    rb"accept|user-agent|originator|(session|thread)[-_]id"
    rb"|openai-beta|x-client-request-id|x-codex-.*|anthropic-(version|beta)|x-app"
    rb"|x-openai-(internal-codex|subagent|tool|encrypted).*"
)
REPLY_HEADERS = re.compile(
    rb"content-type|retry-after.*|x-request-id|x-ratelimit-.*"
    rb"|openai-model|x-codex-.*|x-reasoning-included|x-should-retry|request-id"
)
MAX_CONNECTIONS = 64
MAX_REQUESTS = 8  # at once, since each is held in memory; the others wait
MAX_REQUEST_MB = 32
MAX_REMARKS = 20


class Relay:
    """An ASGI application that serves only callers who send `token`, the placeholder key."""

    def __init__(self, upstream: Upstream, path: Path) -> None:
        self.upstream, self.path = upstream, path
        self.token = f"signoff-{secrets.token_hex(16)}"
        self.mainline = Mainline(upstream.model, upstream.reasoning)
        self.meter = Meter(upstream.price_list, upstream.max_usd)
        self.remarks: list[str] = []  # for the log, each once: what was refused or left out
        self.remarks_logged = 0
        self.events = 0  # grows as the model answers
        self.slots = asyncio.Semaphore(MAX_REQUESTS)
        self.reached = False  # the server has answered at least once
        self.client = _client()

    @property
    def fault(self) -> Fault | None:
        """Why the main conversation's latest request failed, if it did."""
        return self.mainline.fault

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        target = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1")
        target = target.removesuffix("?")
        route = f"{scope['method']} {target}"
        api = self.upstream.api
        api = next((other for other in api.others if re.fullmatch(other.routes, route)), api)
        shown = dict(scope["headers"]).get(api.key_header.encode(), b"")
        if not secrets.compare_digest(shown, (api.key_prefix + self.token).encode()):
            return await _refuse(send, 401, "Signoff's relay needs this job's placeholder key.")
        if not re.fullmatch(api.routes, route):
            return await _refuse(send, 403, "Signoff's relay passes model requests only.")
        headers = [pair for pair in scope["headers"] if REQUEST_HEADERS.fullmatch(pair[0])]
        headers += [(b"accept-encoding", b"identity"), (b"content-type", b"application/json")]
        headers = self.upstream.signed(api, headers)
        url = address_of(self.upstream.url, target)
        async with self.slots:
            body = await _read(receive)
            if body is None:
                return await _refuse(send, 413, f"A request may hold {MAX_REQUEST_MB} MB at most.")
            call = read_call(scope["path"], body, self.upstream.model, dict(scope["headers"]))
            if not call:
                return await _refuse(send, 400, "Signoff's relay passes plain JSON objects only.")
            # If the caller hangs up, stop forwarding. A model goes on writing, and charging, until
            # its connection closes.
            async with asyncio.TaskGroup() as group:
                forward = group.create_task(self._admit(call, url, headers, send))
                gone = group.create_task(receive())  # after the body, only a hang-up comes
                forward.add_done_callback(lambda _: gone.cancel())
                gone.add_done_callback(lambda _: forward.cancel())
        return None

    async def _admit(self, call: Call, url: str, headers: Headers, send: Send) -> None:
        """Check a request against the rules and the spending limit, and forward it or refuse it."""
        try:
            self._screen(call)
            self.mainline.admit(call)
            self._remark_on_promotion()
            async with self.meter.charge(call) as tally:
                body = call.capped(self.meter.affordable_output(call))
                request = self.client.build_request("POST", url, headers=headers, content=body)
                await self._forward(call, request, send, tally)
            # End the reply only after it is charged, so that the usage is up to date by the time
            # the caller has all of it.
            if tally.outcome == "whole":
                await send({"type": "http.response.body"})
        except Refusal as refusal:
            self.mainline.note(call, refusal.fault)
            await _refuse(send, 400, refusal.fault.detail)  # a status that no agent retries

    def _screen(self, call: Call) -> None:
        """Refuse a request for a hosted tool.

        That does not stop the agent, since the request may have come from a command that it ran,
        and the conversation can go on.
        """
        if call.hosted:
            self._remark(f"refused {call.hosted}")
            message = (
                f"Signoff's relay refused {call.hosted}, as a job may not have the model's server "
                "reach the network or run code. Switch that off in the agent's settings, which "
                "may be in the repository."
            )
            raise Refusal(Fault(400, message, kind="hosted"))
        for name in call.left_out:
            self._remark(f"left out the unknown field `{name}`")

    def _remark(self, text: str) -> None:
        if text not in self.remarks and len(self.remarks) < MAX_REMARKS:
            self.remarks.append(text)

    def _remark_on_promotion(self) -> None:
        chosen, asked = self.upstream.model, self.mainline.model
        if chosen and asked and not is_alias(chosen) and is_promotion(chosen, asked):
            self._remark(f"the agent asks for `{asked}` in place of `{chosen}`")

    async def _forward(self, call: Call, request: httpx2.Request, send: Send, tally: Tally) -> None:
        reply = None
        try:
            async with aclosing(await self.client.send(request, stream=True)) as reply:
                self.reached = True
                if reply.is_success:
                    await self._stream(call, reply, send, tally)
                else:
                    tally.outcome = "refused"
                    await self._pass_error(call, reply, send)
        except httpx2.HTTPError as error:
            if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                tally.outcome = "refused"
            detail = summary(self.upstream, str(error) or type(error).__name__)
            if not tally.ended:
                absent = tally.outcome == "refused" and not self.reached
                self.mainline.note(call, Fault(None, detail, final=absent))
            # Once a reply has begun, the caller's connection just breaks, as ours did.
            if reply is None:
                await _refuse(send, 502, f"Signoff's relay cannot reach the model: {detail}")

    async def _stream(self, call: Call, reply: httpx2.Response, send: Send, tally: Tally) -> None:
        self.mainline.note(call, None)
        hidden = self.upstream.secrets_in_reply_to(call.body)
        await _start(send, reply.status_code, _reply_headers(reply, hidden))
        async for chunk in hide_in(reply.aiter_bytes(), hidden):
            if chunk and self.meter.is_over(call, tally):
                self.mainline.note(call, OVER_LIMIT)
                return  # which hangs up on both sides
            self.events += 1
            tally.feed(chunk)
            if tally.error:
                chunk = self.upstream.hide_secrets(chunk)
                self.mainline.note(call, read_fault(self.upstream, reply.status_code, tally.error))
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        tally.outcome = "whole"

    async def _pass_error(self, call: Call, reply: httpx2.Response, send: Send) -> None:
        status = reply.status_code
        body = b""
        async for chunk in reply.aiter_bytes():
            body += chunk
            if len(body) > 2 * MAX_ERROR_BYTES:
                break
        body = self.upstream.hide_secrets(body)[:MAX_ERROR_BYTES]
        wait = reply.headers.get("retry-after", "")
        self.mainline.note(call, read_fault(self.upstream, status, body, wait))
        if not reply.is_error:
            return await _refuse(send, 502, "Signoff's relay follows no redirect.")
        hidden = self.upstream.secrets_in_reply_to(call.body)
        await _start(send, status, _reply_headers(reply, hidden))
        return await send({"type": "http.response.body", "body": body})


def _reply_headers(reply: httpx2.Response, secrets: list[bytes]) -> Headers:
    passed = (pair for pair in reply.headers.raw if REPLY_HEADERS.fullmatch(pair[0].lower()))
    return [(name, hide(value, secrets)) for name, value in passed]


async def _read(receive: Receive) -> bytes | None:
    """The request's body, or None if it is too large or the caller hung up."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message["body"]
        if len(body) > MAX_REQUEST_MB * 2**20:
            break
        if not message["more_body"]:
            return bytes(body)
    return None


async def _start(send: Send, status: int, headers: Headers) -> None:
    await send({"type": "http.response.start", "status": status, "headers": headers})


async def _refuse(send: Send, status: int, message: str) -> None:
    await _start(send, status, [(b"content-type", b"application/json")])
    body = json.dumps({"error": {"message": message}}).encode()
    await send({"type": "http.response.body", "body": body})


def _client() -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=20),  # a model may think until the job's time-out
            mounts=DIRECT,
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise SignoffError(
            "bad-config",
            f"The relay cannot start ({type(error).__name__}). Check the variables HTTPS_PROXY, "
            "ALL_PROXY and SSL_CERT_FILE.",
        ) from None


@contextmanager
def open_relay(upstream: Upstream) -> Iterator[Relay]:
    """Serve on a unix socket, alone in a private folder, until the block ends."""
    # The socket is in /tmp because its path may have only 108 bytes, and SIGNOFF_HOME or TMPDIR may
    # be longer.
    with temporary(Path("/tmp")) as folder, socket.socket(socket.AF_UNIX) as listener:
        relay = Relay(upstream, folder / "relay.sock")
        listener.bind(str(relay.path))
        listener.listen()
        config = uvicorn.Config(
            relay,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=0,
        )
        server = uvicorn.Server(config)

        async def serve() -> None:
            async with relay.client:
                await server.serve([listener])

        thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        thread.start()
        try:
            yield relay
        finally:
            server.should_exit = True
            thread.join()
