"""`find definitions` through the MCP server, beside `git grep` for the same name."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import anyio
from mcp import Client, StdioServerParameters

from benchmarks._measure import Figure
from benchmarks._repository import environment, make_repository

RUNS = 7


def run(folder):
    """BENCH_REPOSITORY names a real clone, and BENCH_NAMES some names that it defines."""
    env, real = environment(folder), os.environ.get("BENCH_REPOSITORY")
    root = Path(real) if real else folder / "repo"
    if not real:
        make_repository(root, env, 5000)
        (root / "wanted.py").write_text("def wanted():\n    return 1\n")
    names = os.environ.get("BENCH_NAMES", "wanted").split()
    for name, (found, grep) in anyio.run(_time, root, env, names).items():
        detail = f"{found * 1000:.0f} ms against {grep * 1000:.0f} ms."
        yield Figure(f"Definitions of `{name}` over `git grep`", found / grep, 5, "x", detail)


async def _time(root, env, names):
    arguments = ["-P", "-m", "signoff", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=root, env=env)
    medians = {}
    async with Client(server) as client:
        for name in names:
            finds, greps = [], []
            for _ in range(RUNS):
                started = time.monotonic()
                result = await client.call_tool("find", {"kind": "definitions", "query": name})
                finds.append(time.monotonic() - started)
                assert not result.is_error and name in result.content[0].text, result
                grep = ["git", "grep", "-nw", name]
                started = time.monotonic()
                subprocess.run(grep, cwd=root, env=env, capture_output=True)
                greps.append(time.monotonic() - started)
            medians[name] = median(finds), median(greps)
    return medians
