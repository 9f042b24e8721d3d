"""A scripted model on loopback, in OpenAI's chat completions format.

A script maps a marker to steps, as in `model_server`. The newest user message picks the steps, and
the number of answers after it picks the step. `pages` are the answers to GET, by path.
"""

import json

from support.model_server import serve

USAGE = {"prompt_tokens": 100, "completion_tokens": 10}
ANSWERED_BY = "tiny.gguf"


def stream(deltas, end=True):
    chunks = [{"model": ANSWERED_BY, "choices": [{"delta": delta}]} for delta in deltas]
    if end:
        chunks += [{"choices": [{"delta": {}, "finish_reason": "stop"}]}]
        chunks += [{"choices": [], "usage": USAGE}]
    events = [f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks]
    events += [b"data: [DONE]\n\n"] * end
    return lambda request: request.answer(200, events, {"content-type": "text/event-stream"})


def whole(**message):
    reply = {"model": ANSWERED_BY, "choices": [{"message": message}], "usage": USAGE}
    return lambda request: request.answer(200, [json.dumps(reply).encode()])


def say(text):
    return stream({"content": text[start : start + 7]} for start in range(0, len(text), 7))


def call(name, **arguments):
    text = json.dumps(arguments)
    pieces = [{"name": name}, {"arguments": text[:5]}, {"arguments": text[5:]}]
    return stream({"tool_calls": [{"index": 0, "function": piece}]} for piece in pieces)


def shell(command):
    return call("shell", command=command)


def hang(request):
    request.connection.recv(1)  # until the caller hangs up
    request.hung_up = True


def serve_chat(script, pages=None):
    def respond(request):
        if request.command == "GET":
            page = (pages or {}).get(request.path)
            return request.answer(200 if page else 404, [json.dumps(page).encode()])
        request.chat, answers = json.loads(request.read()), 0
        for message in reversed(request.chat["messages"]):
            answers += message["role"] == "assistant"
            if message["role"] == "user":
                steps = next(
                    (v for k, v in script.items() if k in message["content"]), [say("Eh?")]
                )
                return steps[min(answers, len(steps) - 1)](request)
        return None

    return serve(respond)


def chats(server):
    return [request.chat for request in server.requests if hasattr(request, "chat")]
