"""The four wire formats, as a scripted model reads and writes them."""

import json
import secrets


def turns(asked):
    """For each entry of a conversation: what the user said, and how many tool results it holds."""
    for item in asked.get("input") or asked.get("messages") or asked.get("contents") or []:
        parts = item.get("content") or item.get("parts") or []
        parts = [{"text": parts}] if isinstance(parts, str) else parts
        results = sum("tool_use_id" in part or "functionResponse" in part for part in parts)
        results += item.get("role") == "tool" or item.get("type", "").endswith("_call_output")
        yield "", results
        yield from ((part.get("text", ""), 0) for part in parts if item.get("role") == "user")


def reply(path, asked, text, call):
    """The content type and the chunks. `call` is a tool's name and arguments."""
    if "count" in path:
        return "application/json", [b'{"input_tokens": 100, "totalTokens": 100}']
    writers = {
        "/responses": _responses,
        "/messages": _messages,
        "/chat/": _chat,
        "/models/": _gemini,
    }
    events = list(next(w for part, w in writers.items() if part in path)(asked, text, call))
    if ":generateContent" in path:
        return "application/json", [json.dumps(events[0]).encode()]
    lines = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    lines += ["data: [DONE]\n\n"] * ("/chat/" in path)
    return "text/event-stream", [line.encode() for line in lines]


def _id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


def _responses(asked, text, call):
    response = {"id": _id("resp"), "created_at": 1, "model": asked["model"]}
    yield {"type": "response.created", "response": response}
    if text:
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": []}
        at = {"output_index": 0, "item_id": item["id"]}
        yield {"type": "response.output_item.added", "item": item, **at}
        for start in range(0, len(text), 7):
            yield {"type": "response.output_text.delta", "delta": text[start : start + 7], **at}
        item = {**item, "content": [{"type": "output_text", "text": text}]}
        yield {"type": "response.output_item.done", "item": item, **at}
    if call:
        item = {"id": _id("fc"), "call_id": _id("call"), "name": call[0], "status": "completed"}
        if "." in call[0]:  # a tool in a namespace
            item["namespace"], item["name"] = call[0].split(".")
        if isinstance(call[1], str):
            item |= {"type": "custom_tool_call", "input": call[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call[1])}
        yield {"type": "response.output_item.added", "item": item, "output_index": 1}
        yield {"type": "response.output_item.done", "item": item, "output_index": 1}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _messages(asked, text, call):
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": asked["model"]}
    usage = {"input_tokens": 100, "output_tokens": 1}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
    if call:
        block = {"type": "tool_use", "id": _id("toolu"), "name": call[0], "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


def _chat(asked, text, call):
    head = {"id": _id("chat"), "object": "chat.completion.chunk", "model": asked["model"]}
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        made = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        delta["tool_calls"] = [made]
    yield {**head, "choices": [{"index": 0, "delta": delta}]}
    reason = "tool_calls" if call else "stop"
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    if asked.get("stream_options", {}).get("include_usage"):
        yield {**head, "choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def _gemini(asked, text, call):
    parts = [{"text": text}] if text else []
    parts += [{"functionCall": {"name": call[0], "args": call[1]}}] if call else []
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10},
    }
