"""What the relay and its bridge add to a streamed reply, with counting and a spending limit on."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks._measure import Figure
from signoff.config.user import Price
from signoff.relay.server import open_relay
from signoff.relay.upstream import CHAT, Upstream
from signoff.sandbox import bridge

RUNS = 5
EVENTS, PER_SECOND = 400, 200  # a fast model
SMALL_MB, LARGE_MB = 4, 256
SERVER = r"""
import json, time
from http.server import BaseHTTPRequestHandler, HTTPServer

class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))["metadata"]
        event = b'data: {"choices":[{"delta":{"content":"%b"}}]}\n\n' % (b"x" * asked["size"])
        self.send_response(200)
        self.end_headers()
        started = time.monotonic()
        for number in range(asked["events"]):
            time.sleep(max(0, started + number * asked["pause"] - time.monotonic()))
            self.wfile.write(event)
        self.wfile.write(b'data: {"usage":{"prompt_tokens":1,"completion_tokens":1}}\n\n')

server = HTTPServer(("127.0.0.1", 0), Model)
print(server.server_port, flush=True)
server.serve_forever()
"""
CLIENT = """
import http.client, json, sys, time
url, key, asked = sys.argv[1:]
body = json.dumps({**json.loads(asked), "messages": "x" * 200_000})
started, connection = time.monotonic(), http.client.HTTPConnection(url.removeprefix("http://"))
connection.request("POST", "/v1/chat/completions", body, {"authorization": f"Bearer {key}"})
reply = connection.getresponse()
size = sum(map(len, iter(lambda: reply.read1(2**16), b"")))
print(json.dumps([time.monotonic() - started, size]))
"""


def run(folder):
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", SERVER], **quiet) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            upstream = Upstream(CHAT, url, secrets.token_hex(25), {"m": Price(1, 1)}, 100)
            with open_relay(upstream) as relay:
                yield from _figures(relay)
        finally:
            server.kill()


def _figures(relay):
    paced = {"events": EVENTS, "size": 4, "pause": 1 / PER_SECOND}
    pairs = [[_ask(relay, through, **paced) for through in (False, True)] for _ in range(RUNS)]
    direct, relayed = map(median, zip(*pairs, strict=True))
    detail = f"{relayed * 1000:.0f} ms against {direct * 1000:.0f} ms."
    yield Figure("Time added to a streamed reply", (relayed / direct - 1) * 100, 5, "%", detail)
    small, large = (_peak_mb(relay, size) for size in (SMALL_MB, LARGE_MB))
    detail = f"{large:.1f} MB for a {LARGE_MB} MB reply, {small:.1f} MB for {SMALL_MB} MB."
    yield Figure("Peak memory, large reply over small", large / small, 1.1, "x", detail)
    assert relay.meter.usage.output_tokens == RUNS + 2


def _ask(relay, through, **asked):
    url = bridge.URL if through else relay.upstream.url
    body = json.dumps({"model": "m", "stream": True, "metadata": asked})
    argv = [sys.executable, "-c", CLIENT, url, relay.token, body]
    bridged = [sys.executable, "-I", bridge.__file__, relay.path, "0", bridge.URL, "{}"]
    start = bridged if through else []
    with subprocess.Popen([*start, *argv], stdout=subprocess.PIPE, process_group=0) as client:
        printed = client.stdout.read()
        os.killpg(client.pid, signal.SIGKILL)  # the bridge, which a sandbox would end
    seconds, size = json.loads(printed)
    assert size > asked["events"] * asked["size"]
    return seconds


def _peak_mb(relay, reply_mb):
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    _ask(relay, True, events=reply_mb * 64, size=2**14, pause=0)
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
