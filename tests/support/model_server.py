"""A scripted model on loopback, in the wire format that each request's path names.

A script maps a marker to steps. The newest user message that holds a marker picks the steps, and
the number of tool results after it picks the step. Side requests get plain text.

    with serve_model({"Fix the pager": [shell("make"), say(REPORT)]}) as model:
        AgentConfig(kind="codex", base_url=model.url, model=MODEL)

A step is a function of the request, so a test may also write any answer of its own.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import model_formats

MODEL = "gpt-5.5"  # the shape of Codex's tools depends on this name
REPORT = "STATUS: done\nTESTS: pass\nNOT_DONE: none\nNOTE: Done as asked."


# By the name of the tool that an agent offers.
SHELLS = {
    "exec_command": lambda command: {"cmd": command, "yield_time_ms": 30000},
    "Bash": lambda command: {"command": command, "description": "Run it"},
    "bash": lambda command: {"command": command, "description": "Run it"},
    "run_shell_command": lambda command: {"command": command},
    "exec": lambda command: {"command": command},
}


def say(text):
    return lambda request: request.reply(text)


def tool(name, saying=None, **arguments):
    return lambda request: request.reply(saying, (name, arguments))


def shell(command, saying=None):
    def step(request):
        offered = (name for name in SHELLS if f'"name":"{name}"' in request.compact())
        name = next(offered, "exec_command")
        request.reply(saying, (name, SHELLS[name](command)))

    return step


def patch(text, saying=None):
    whole = f"*** Begin Patch\n{text}\n*** End Patch"
    return lambda request: request.reply(saying, ("apply_patch", whole))


def refuse(status, message, headers=None, **details):
    body = json.dumps({"error": {"message": message, **details}}).encode()
    return lambda request: request.answer(status, [body], headers)


def _choose(script, conversation):
    results = 0
    for text, more in reversed(list(model_formats.turns(conversation))):
        results += more
        for marker, steps in script.items():
            if marker in text and conversation.get("tools"):
                return steps[min(results, len(steps) - 1)]
    return say("Nothing is scripted for this.")


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.close_connection = True
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.respond(self)

    do_GET = do_DELETE = do_POST  # noqa: N815

    def read(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        return self.body

    def answer(self, status, chunks, headers=None):
        self.send_response(status)
        fixed = {"transfer-encoding": "chunked", "connection": "close"}
        for name, value in {"content-type": "application/json", **fixed, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def compact(self):
        return json.dumps(json.loads(self.body), separators=(",", ":"))

    def reply(self, text, call=None):
        """Each reply reports 100 tokens in and 10 out."""
        kind, chunks = model_formats.reply(self.path, json.loads(self.body), text, call)
        self.answer(200, chunks, {"content-type": kind})

    def log_message(self, *_):
        pass


@contextmanager
def serve(respond):
    """A server that hands each request to `respond`. It has `url`, and keeps its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Request) as server:
        server.respond, server.requests = respond, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def serve_model(script):
    return serve(lambda request: _choose(script, json.loads(request.read()))(request))
