"""Reading a reply in any format: Responses, chat completions, Anthropic's messages or Gemini."""

import json
import re
from contextlib import suppress
from typing import Any, Literal

from signoff.relay.prices import Tariff
from signoff.relay.usage import Usage, total

WINDOW = 2**13  # bytes, which is enough for any one usage or error object
# A model's own words cannot match these patterns, since quotes and line ends are escaped inside a
# JSON string.
USAGE = re.compile(rb'"usage(?:Metadata)?"\s{0,9}:\s{0,9}(?=\{)')
ERROR = re.compile(rb'\n(?:event: ?(?:error|response\.failed)\s|data: ?\{"error": ?[{"])')
END = re.compile(rb"\n(?:event: ?(?:message_stop|response\.(?:in)?completed?)\s|data: ?\[DONE])")
CACHE_WRITES = (
    "cache_creation_input_tokens",
    "input_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_write_tokens",
)


class Tally:
    """Finds the usage in a reply as it passes through, streamed or not.

    It keeps only the last few bytes, so a reply of any size takes the same memory.
    """

    def __init__(self) -> None:
        self.window = b"\n"
        self.size = 0
        self.events = 0  # events of a stream so far; nearly every one holds at least a token
        self.fields: dict[str, Any] = {}
        self.error = b""  # the stream from its first error event on
        self.ended = False  # its last event has come, after which many callers hang up early
        self.outcome: Literal["broken", "refused", "whole"] = "broken"

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.events += (self.window[-5:] + chunk).count(b"\ndata:")
        data = self.window + chunk
        if self.error:
            self.error = (self.error + chunk)[:WINDOW]
        elif found := ERROR.search(data):
            self.error = data[found.start() :][:WINDOW]
        self.ended |= bool(END.search(data))
        keep = len(data) - 64
        for match in USAGE.finditer(data):
            text = data[match.end() : match.end() + WINDOW].decode("latin-1")
            try:
                fields = json.JSONDecoder().raw_decode(text)[0]
            except (ValueError, RecursionError):
                if len(text) < WINDOW:  # the rest is yet to come
                    keep = min(keep, match.start())
            else:  # counts are cumulative, and a later event may leave some out
                self.fields |= {k: v for k, v in fields.items() if v or k not in self.fields}
        self.window = data[max(keep, 0) :]

    def usage(self, tariff: Tariff | None) -> Usage | None:
        """The reply's tokens and cost, or None if it has not said what it used."""
        # Anthropic reports a compaction beside the totals, and not in them.
        steps = first(list, self.fields, "iterations") or []
        compactions = [step for step in steps if first(str, step, "type") == "compaction"]
        used = _usage(self.fields, tariff)
        if not used:
            return None
        return total([used, *(_usage(step, tariff) or Usage() for step in compactions)])


def _usage(fields: dict[str, Any], tariff: Tariff | None) -> Usage | None:
    def count(*paths: str) -> int:
        return sum(min(max(first(int, fields, path) or 0, 0), 10**12) for path in paths)

    match fields:
        case {"prompt_tokens": int(), "completion_tokens": int()}:
            read = count("prompt_tokens")
            cached = count("prompt_tokens_details.cached_tokens")
            # Some servers, such as xAI's, count reasoning only in the total.
            output = max(count("completion_tokens"), count("total_tokens") - read)
        case {"input_tokens": int(), "output_tokens": int()}:
            read = count("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            cached = count("input_tokens_details.cached_tokens", "cache_read_input_tokens")
            output = count("output_tokens")
        case {"promptTokenCount": int()}:
            read = count("promptTokenCount", "toolUsePromptTokenCount")
            cached = count("cachedContentTokenCount")
            output = count("candidatesTokenCount", "thoughtsTokenCount")
        case _:
            return None
    cached = min(cached, read)
    written = max(map(count, CACHE_WRITES))  # a gateway may give it under two names
    for_an_hour = min(written, count("cache_creation.ephemeral_1h_input_tokens"))
    if not tariff:
        return Usage(read, cached, output)
    dollars = tariff.cost(read, output, cached, written - for_an_hour, for_an_hour)
    return Usage(read, cached, output, dollars)


def first(kind: type, tree: Any, *paths: str) -> Any:
    """The first value of that type at one of the dotted paths."""
    for path in paths:
        with suppress(LookupError, TypeError):
            value = tree
            for step in path.split("."):
                value = value[int(step) if step.isdigit() else step]
            if isinstance(value, kind):
                return value
    return None
