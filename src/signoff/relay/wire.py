"""Reading a reply in any format: Responses, chat completions, Anthropic's messages or Gemini."""

import json
import re
from contextlib import suppress
from typing import Any, Literal

from signoff.relay.prices import Tariff
from signoff.relay.usage import Usage, total

MAX_USAGE_BYTES = 2**20  # one may list every item of the conversation
MAX_ERROR_BYTES = 2**16
OVERLAP = 2**9  # bytes of one chunk that are searched again with the next
# A model's own words cannot match these patterns, since quotes and line ends are escaped inside a
# JSON string.
USAGE = re.compile(r'"usage(?:Metadata)?"\s{0,9}:\s{0,9}(?=\{)')
ERROR = re.compile(
    rb"\n(?:event: ?(?:error|response\.failed)\s"
    rb'|(?:data: ?|\[|,\s{0,2})?\{\s{0,9}"error": ?[{"]'  # Gemini's is no event, but bare JSON
    rb'|data: ?\{[^{\n]{0,400}"error": ?\{)'  # a gateway's may follow the usual fields
)
MODEL = re.compile(rb'"model": ?"([\w./:@-]{1,200})"')
GEMINI_MODEL = re.compile(rb'"modelVersion": ?"([\w./:@-]{1,200})"')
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

    def __init__(self, path: str = "") -> None:
        self.is_gemini = "/models/" in path
        self.model: str | None = None  # the one that the server says has answered
        self.window = b"\n"
        self.parsed = 0  # where in the window the last whole usage object ends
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
            self.error = (self.error + chunk)[:MAX_ERROR_BYTES]
        elif found := ERROR.search(data):
            self.error = data[found.start() :][:MAX_ERROR_BYTES]
        self.ended |= bool(END.search(data))
        self._read_model(data)
        keep = max(0, min(self._read_usage(data.decode("latin-1")), len(data) - OVERLAP))
        self.window = data[keep:]
        self.parsed = max(0, self.parsed - keep)

    def _read_model(self, data: bytes) -> None:
        """A tool call's arguments could hold the same key.

        The server's own comes after them in Gemini's format, and before them in the others.
        """
        if self.is_gemini:
            for name in GEMINI_MODEL.findall(data):
                self.model = name.decode()
        elif not self.model and (found := MODEL.search(data)):
            self.model = found[1].decode()

    def _read_usage(self, text: str) -> int:
        """Read each whole usage object. Return where one begins whose rest is yet to come."""
        position = self.parsed
        while match := USAGE.search(text, position):
            position = match.end()
            try:
                fields, position = json.JSONDecoder().raw_decode(text, position)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(text) - 9 or error.msg.startswith("Unterminated")
                if is_cut and len(text) - position < MAX_USAGE_BYTES:
                    return match.start()
            except (ValueError, RecursionError):
                pass
            else:  # counts are cumulative, and a later event may leave some out
                self.fields |= {k: v for k, v in fields.items() if v or k not in self.fields}
                self.parsed = position
        return len(text)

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
