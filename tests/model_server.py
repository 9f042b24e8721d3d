"""A scripted model on loopback, in OpenAI's Responses format.

A script maps a marker to steps. The newest user message that holds a marker picks the steps, and
the number of tool results after it picks the step. Side requests get plain text.

    with serve_model({"Fix the pager": [shell("make"), say(REPORT)]}) as model:
        AgentConfig(kind="codex", base_url=model.url, model=MODEL)

A step is a function of the request, so a test may also write any answer of its own.
"""

import json
import secrets
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "gpt-5.5"  # the shape of Codex's tools depends on this name
REPORT = "STATUS: done\nTESTS: pass\nNOT_DONE: none\nNOTE: Done as asked."


def say(text):
    return lambda request: request.stream([_message(text)])


def shell(command, saying=None):
    arguments = json.dumps({"cmd": command, "yield_time_ms": 30000})
    return _call(saying, type="function_call", name="exec_command", arguments=arguments)


def patch(text, saying=None):
    whole = f"*** Begin Patch\n{text}\n*** End Patch"
    return _call(saying, type="custom_tool_call", name="apply_patch", input=whole)


def refuse(status, message, headers=None, **details):
    body = json.dumps({"error": {"message": message, **details}}).encode()
    return lambda request: request.answer(status, [body], headers)


def _message(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}


def _call(saying, **call):
    def step(request):
        words = [_message(saying)] if saying else []
        request.stream([*words, {"id": _id("fc"), "call_id": _id("call"), **call}])

    return step


def _id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


def _events(items):
    response = {"id": _id("resp")}
    yield {"type": "response.created", "response": response}
    for item in items:
        if item["type"] == "message":
            yield {"type": "response.output_item.added", "item": {**item, "content": []}}
            text = item["content"][0]["text"]
            for start in range(0, len(text), 7):
                yield {"type": "response.output_text.delta", "delta": text[start : start + 7]}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _choose(script, conversation):
    results = 0
    for item in reversed(conversation.get("input", []) if conversation.get("tools") else []):
        results += item.get("type", "").endswith("_call_output")
        if item.get("role") == "user":
            text = "".join(part.get("text", "") for part in item["content"])
            for marker, steps in script.items():
                if marker in text:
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

    def stream(self, items):
        events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in _events(items))
        self.answer(200, events, {"content-type": "text/event-stream"})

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
