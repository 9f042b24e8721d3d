"""An agent's pipes as a transport for the ACP SDK.

The SDK's own transport reads lines of any length, so an agent could use it to exhaust our memory.
"""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import IO, Any

from signoff.process import Process
from signoff.sandbox.run import Write
from signoff.words import cut

MAX_LINE_MB = 4


class Pipes:
    def __init__(self, process: Process, log: Write) -> None:
        self.process, self.log = process, log
        self.bytes_read = 0
        self.stray: deque[str] = deque(maxlen=20)  # the last lines that were not ACP
        self.last_result: Any = None  # as sent, with the fields that the SDK leaves out
        self.opened: list[asyncio.BaseTransport] = []

    async def open(self) -> None:
        loop = asyncio.get_running_loop()
        self.stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, self.process.stdin)
        self.opened.append(self.stdin)
        self.stdout = self._lines(await self._reader(self.process.stdout))
        self.stderr = loop.create_task(self._log_all(await self._reader(self.process.stderr)))

    async def send(self, message: dict[str, Any]) -> None:
        if not self.stdin.is_closing():
            self.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        async for line in self.stdout:
            with suppress(ValueError, RecursionError):
                message = json.loads(line)
                if isinstance(message, dict) and "jsonrpc" in message:
                    self.last_result = message.get("result", self.last_result)
                    return message
            self._log(line)
        return None

    async def close(self) -> None:
        for transport in self.opened:
            transport.close()

    async def _reader(self, pipe: IO[bytes] | None) -> asyncio.StreamReader:
        reader = asyncio.StreamReader(limit=MAX_LINE_MB * 2**20)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), pipe
        )
        self.opened.append(transport)
        return reader

    async def _lines(self, reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
        while not reader.at_eof():
            try:
                line = await reader.readline()
            except ValueError:  # most likely an update that quotes a huge file
                self.bytes_read += MAX_LINE_MB * 2**20
                self.log(f"[skipped {MAX_LINE_MB} MB of a long line]\n")
            else:
                self.bytes_read += len(line)
                yield line

    async def _log_all(self, reader: asyncio.StreamReader) -> None:
        async for line in self._lines(reader):
            self._log(line)

    def _log(self, line: bytes) -> None:
        text = cut(line.decode(errors="replace").rstrip(), 2000)
        if text:
            self.stray.append(text)
            self.log(text + "\n")
