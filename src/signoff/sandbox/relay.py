"""The relay: a sandbox's only way out. It passes model requests on, and adds the key."""

import asyncio
import json
import re
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any

import httpx2
import uvicorn

from signoff.errors import SignoffError
from signoff.files import temporary
from signoff.sandbox.upstream import Fault, Upstream

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# Headers pass by name, because some (X-Original-URL) would choose another route at a gateway.
REQUEST_HEADERS = re.compile(
    rb"accept|content-(type|length|encoding)|user-agent|originator|(session|thread)[-_]id"
    rb"|openai-beta|x-client-request-id|x-codex-.*"
    rb"|x-openai-(internal-codex|subagent|tool|encrypted).*"
)
REPLY_HEADERS = re.compile(
    rb"content-type|retry-after.*|x-request-id|x-ratelimit-.*"
    rb"|openai-model|x-codex-.*|x-reasoning-included"
)
MAX_CONNECTIONS = 64
MAX_ERROR_BYTES = 2**16
SHORTEST_KEY = 12  # a local server's "ollama" or "x" is a word that a good reply may hold


class Relay:
    """An ASGI application. Only a caller that shows `token`, the placeholder key, is served."""

    def __init__(self, upstream: Upstream, path: Path) -> None:
        self.upstream, self.path = upstream, path
        self.token = f"signoff-{secrets.token_hex(16)}"
        self.fault: Fault | None = None  # of the conversation's latest request
        self.fault_size = 0
        self.reached = False
        self.hides_always = len(upstream.key or "") >= SHORTEST_KEY
        self.client = _client()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        api = self.upstream.api
        target = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1")
        target = target.removesuffix("?")
        shown = dict(scope["headers"]).get(api.key_header.encode(), b"")
        if not secrets.compare_digest(shown, (api.key_prefix + self.token).encode()):
            return await _refuse(send, 401, "Signoff's relay needs this job's placeholder key.")
        if not re.fullmatch(api.routes, f"{scope['method']} {target}"):
            return await _refuse(send, 403, "Signoff's relay passes model requests only.")
        headers = [pair for pair in scope["headers"] if REQUEST_HEADERS.fullmatch(pair[0])]
        headers.append(("accept-encoding", "identity"))
        if self.upstream.key:
            headers.append((api.key_header, api.key_prefix + self.upstream.key))
        caller = _Caller(receive)
        request = self.client.build_request(
            scope["method"], self.upstream.url + target, headers=headers, content=caller.body()
        )
        # A model goes on writing, and charging, until its connection closes.
        async with asyncio.TaskGroup() as group:
            forward = group.create_task(self._forward(request, send))
            gone = group.create_task(caller.gone())
            forward.add_done_callback(lambda _: gone.cancel())
            gone.add_done_callback(lambda _: forward.cancel())
        return None

    async def _forward(self, request: httpx2.Request, send: Send) -> None:
        reply = None
        try:
            async with aclosing(await self.client.send(request, stream=True)) as reply:
                self.reached = True
                await (self._stream if reply.is_success else self._pass_error)(reply, send)
        except httpx2.HTTPError as error:
            detail = self._summary((str(error) or type(error).__name__).encode())
            self._note(request, Fault(None, detail, final=not self.reached))
            if reply is None:  # otherwise the caller's connection breaks, as ours did
                await _refuse(send, 502, f"Signoff's relay cannot reach the model: {detail}")

    async def _stream(self, reply: httpx2.Response, send: Send) -> None:
        self._note(reply.request, None)
        await _start(send, reply.status_code, self._headers(reply))
        chunks: AsyncIterator[bytes] = reply.aiter_bytes()
        if self.hides_always:
            chunks = self.upstream.hide_key_in(chunks)
        async for chunk in chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})

    async def _pass_error(self, reply: httpx2.Response, send: Send) -> None:
        body, status = b"", reply.status_code
        async for chunk in reply.aiter_bytes():
            if len(body := body + chunk) > 2 * MAX_ERROR_BYTES:
                break
        body = self.upstream.hide_key(body)[:MAX_ERROR_BYTES]
        self._note(reply.request, Fault(status, self._summary(body), final=not reply.is_error))
        if not reply.is_error:
            return await _refuse(send, 502, "Signoff's relay follows no redirect.")
        await _start(send, status, self._headers(reply))
        return await send({"type": "http.response.body", "body": body})

    def _note(self, request: httpx2.Request, fault: Fault | None) -> None:
        """A side request, such as for a title, is small, and says nothing of the conversation."""
        size = int(request.headers.get("content-length", 0))
        if self.fault is None or size >= self.fault_size:
            self.fault, self.fault_size = fault, size

    def _headers(self, reply: httpx2.Response) -> list[tuple[bytes, bytes]]:
        return [
            (name, self.upstream.hide_key(value) if self.hides_always else value)
            for name, value in reply.headers.raw
            if REPLY_HEADERS.fullmatch(name.lower())
        ]

    def _summary(self, body: bytes) -> str:
        try:
            body = json.loads(body)["error"]["message"].encode(errors="replace")
        except (ValueError, LookupError, TypeError, AttributeError):
            body = body.strip()
        return " ".join(self.upstream.hide_key(body).decode(errors="replace").split())[:300]


class _Caller:
    """One request's sender: its body first, and then only word that it has hung up."""

    def __init__(self, receive: Receive) -> None:
        self.receive = receive
        self.chunks: asyncio.Queue[Message] = asyncio.Queue(1)

    async def gone(self) -> None:
        while (message := await self.receive())["type"] == "http.request":
            await self.chunks.put(message)

    async def body(self) -> AsyncIterator[bytes]:
        while True:
            message = await self.chunks.get()
            yield message["body"]
            if not message["more_body"]:
                return


async def _start(send: Send, status: int, headers: list[tuple[bytes, bytes]]) -> None:
    await send({"type": "http.response.start", "status": status, "headers": headers})


async def _refuse(send: Send, status: int, message: str) -> None:
    await _start(send, status, [(b"content-type", b"application/json")])
    body = json.dumps({"error": {"message": message}}).encode()
    await send({"type": "http.response.body", "body": body})


def _client() -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=20),  # a model may think until the job's time-out
            mounts=dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"]),  # no proxy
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
    # A socket's path holds 108 bytes, which SIGNOFF_HOME or TMPDIR may pass.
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
