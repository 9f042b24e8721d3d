"""The tokens that a program reports over ACP. They are used where no relay can count them."""

from typing import Any

from msgspec.structs import replace

from signoff.relay.meter import MAX_MODELS
from signoff.relay.usage import ByModel, Usage, total, total_by_model
from signoff.relay.wire import first
from signoff.text import printable

MOST_TOKENS = 10**12


class ReportedUsage:
    """Adds up a conversation's turns. A cost is never known, since a subscription has no price."""

    def __init__(self, counts_thoughts_apart: bool) -> None:
        self.usage = Usage()
        self.by_model: ByModel = {}
        self._counts_thoughts_apart = counts_thoughts_apart

    @property
    def main_model(self) -> str | None:
        """The model that has read the most."""
        read = {model: usage.input_tokens or 0 for model, usage in self.by_model.items()}
        return max(read, key=read.__getitem__, default=None)

    def add(self, answer: Any) -> None:
        """Count the answer to a prompt. Its `usage` is not in the protocol, so it comes as JSON."""
        whole = self._usage(first(dict, answer, "usage"))
        rows = first(list, answer, "_meta.quota.model_usage") or []
        models = total_by_model(
            {printable(row["model"])[:200]: self._usage(row.get("token_count"))}
            for row in rows[:MAX_MODELS]
            if first(str, row, "model")
        )
        of_models = total(models.values())
        if (of_models.input_tokens or 0) > (whole.input_tokens or 0):
            whole = of_models  # Claude Code counts its subagents only there
        elif len(models) == 1:
            models = dict.fromkeys(models, whole)  # Gemini CLI gives less detail there
        self.usage = total([self.usage, whole])
        if len(self.by_model | models) <= MAX_MODELS:
            self.by_model = total_by_model([self.by_model, models])

    def _usage(self, counts: Any) -> Usage:
        def count(*names: str) -> int:
            return min(max(first(int, counts, *names) or 0, 0), MOST_TOKENS)

        output = count("outputTokens", "output_tokens")
        # Only some programs' `inputTokens` include the cached ones, but every total does.
        read = max(count("inputTokens", "input_tokens"), count("totalTokens") - output)
        if not (read or output):
            return Usage()
        if self._counts_thoughts_apart:
            output += count("thoughtTokens")
        usage = Usage(read, min(read, count("cachedReadTokens", "cachedInputTokens")), output)
        return usage if count("totalTokens") else replace(usage, cached_tokens=None)
