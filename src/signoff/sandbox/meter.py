"""What a job's requests have used, and holding them to its spending limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import astuple

from signoff.config.user import Price
from signoff.sandbox.upstream import Fault, Refusal, price_advice
from signoff.sandbox.usage import Usage
from signoff.sandbox.wire import Call, Tally, cost

# Guesses for a reply that broke off. They count against the limit, and are never reported.
BYTES_PER_TOKEN = 4
STREAMED_BYTES_PER_TOKEN = 32
RAISE = "Raise `max_usd` in your config.toml, then resume."


class Meter:
    def __init__(self, prices: dict[str, Price], max_usd: float | None) -> None:
        self.prices, self.max_usd = prices, max_usd
        self.counted: Usage | None = None
        self.blind = False  # a whole reply did not say what it used
        self.unpriced: frozenset[str] = frozenset()
        self.spent = 0.0
        self.reserved: list[float] = []  # the most that each request under way could cost
        self.settled = asyncio.Event()

    @property
    def usage(self) -> Usage:
        return self.counted if self.counted and not self.blind else Usage()

    @asynccontextmanager
    async def charge(self, call: Call) -> AsyncIterator[Tally]:
        """Requests run side by side only while all could end within the limit, so that no more
        than the last one can pass it."""
        price, tally = self.prices.get(call.model or ""), Tally()
        if call.free:
            yield tally
            return
        if not price and call.model and len(self.unpriced) < 20:
            self.unpriced |= {call.model}
        most = cost(price, len(call.body), call.most_output) if price else 0
        if (limit := self.max_usd) is not None:
            while self.reserved and self.spent + sum(self.reserved) + most > limit:
                self.settled.clear()
                await self.settled.wait()
            self._require_room(call, limit, most)
        self.reserved.append(most)
        try:
            yield tally
        finally:
            self._settle(call, tally, price)
            self.reserved.remove(most)
            self.settled.set()

    def _require_room(self, call: Call, limit: float, most: float) -> None:
        if self.blind:
            message = "The model's server reports no tokens, so `max_usd` cannot be held."
            raise Refusal(Fault(402, f"{message} Remove it, then resume.", True, "budget"))
        if most and round(self.spent, 8) >= limit:
            raise Refusal(
                Fault(402, f"The job reached its spending limit. {RAISE}", True, "budget")
            )
        if call.model not in self.prices:
            raise Refusal(Fault(400, price_advice(call.model), call.tools > 0, "unpriced"))

    def _settle(self, call: Call, tally: Tally, price: Price | None) -> None:
        if tally.outcome == "refused":
            return
        used = tally.usage(price)
        if used:
            pairs = zip(astuple(self.counted or Usage(0, 0, 0, 0)), astuple(used), strict=True)
            self.counted = Usage(*(None if None in p else round(sum(p), 8) for p in pairs))
        self.blind |= tally.outcome == "whole" and not (used or tally.failed)
        known = (used and used.cost_usd) or 0
        if price and not (used and (tally.outcome == "whole" or tally.ended)):
            # Hanging up before the count must not be free.
            output = min(tally.size / STREAMED_BYTES_PER_TOKEN, call.most_output)
            known = max(known, cost(price, len(call.body) / BYTES_PER_TOKEN, output))
        self.spent += known
