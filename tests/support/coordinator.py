"""The MCP server as a real process, under the SDK's client."""

import os
import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters


@asynccontextmanager
async def connected(project):
    command = ["-P", "-m", "signoff", "mcp"]
    server = StdioServerParameters(
        command=sys.executable, args=command, cwd=project.root, env=dict(os.environ)
    )
    async with Client(server) as client:

        async def call(tool, fails=False, progress=None, **arguments):
            result = await client.call_tool(tool, arguments, progress_callback=progress)
            assert result.is_error == fails, result
            return result.content[0].text

        yield client, call
