"""What a job's requests have used, and holding them to its spending limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache

from signoff.relay.call import Call
from signoff.relay.choice import is_same_model
from signoff.relay.faults import Fault, Refusal
from signoff.relay.prices import PriceList, Tariff, price_advice
from signoff.relay.usage import ByModel, Usage, total, total_by_model
from signoff.relay.wire import Tally

# For estimating tokens where the server gave no count. Estimates count against the limit, and are
# never reported as usage.
BYTES_PER_TOKEN = 4
STREAMED_BYTES_PER_TOKEN = 32
MAX_MODELS = 20  # that are counted apart, since the agent can make names up
REACHED = "The job has too little left of its spending limit. Raise `max_usd`, then resume."
OVER_LIMIT = Fault(402, REACHED, True, "budget")


class Meter:
    """Adds up tokens and dollars, and refuses requests that would pass the limit.

    `counted` is what the server reported. `spent` is what counts against the limit, and includes
    estimates.
    """

    def __init__(self, prices: PriceList, max_usd: float | None) -> None:
        self.prices = prices
        # Cached, since each chunk of a reply needs it.
        self.tariff = lru_cache(maxsize=64)(prices.find)
        self.unpriced: frozenset[str] = frozenset()  # models that had no price, for the log
        self.reserved: list[float] = []  # the most that each request under way could cost
        self.settled = asyncio.Event()  # set whenever a request ends
        # Set for an agent that shares a limit with another, so that only one can go over it: a
        # request is refused unless there is room for as much as the last one cost.
        self.keeps_margin = False
        self.begin(max_usd)

    def begin(self, max_usd: float | None) -> None:
        """Reset the counts and set the limit, at the start of a round."""
        self.max_usd = max_usd
        self.is_open = True
        self.counted = Usage()
        self.counted_by_model: ByModel = {}
        self.spent = 0.0
        self.last_cost = 0.0
        self.blind = False  # whether a complete reply has failed to say what it used

    @property
    def usage(self) -> Usage:
        return Usage() if self.blind else self.counted

    @property
    def by_model(self) -> ByModel:
        counted = self.counted_by_model
        return dict.fromkeys(counted, Usage()) if self.blind else counted

    @asynccontextmanager
    async def charge(self, call: Call) -> AsyncIterator[Tally]:
        """Admit a request, and charge what its tally shows when the block ends.

        A request waits until it and those under way could all finish within the limit, or until it
        is alone. So at most one request can go over the limit.
        """
        tariff = self.tariff(call.model, call.service)
        tally = Tally(call.path)
        if not self.is_open:
            raise Refusal(Fault(402, "The round has ended.", True, "budget"))
        if call.free:
            yield tally
            return
        if not tariff and call.model and len(self.unpriced) < 20:
            self.unpriced |= {call.model}
        most = tariff.cost(len(call.body), call.most_output) if tariff else 0
        limit = self.max_usd
        if limit is not None:
            while self.reserved and self.spent + sum(self.reserved) + most > limit:
                self.settled.clear()
                await self.settled.wait()
            self._require_room(call, tally)
        self.reserved.append(most)
        try:
            yield tally
        finally:
            self._charge(call, tally, tariff)
            self.reserved.remove(most)
            self.settled.set()

    def affordable_output(self, call: Call) -> int:
        """The tokens of output that the limit leaves room for, once the prompt is paid."""
        tariff = self.tariff(call.model, call.service)
        if self.max_usd is None or not tariff or call.free:
            return call.most_output
        rate = tariff.rates(len(call.body) / BYTES_PER_TOKEN).output
        left = self.max_usd - self.spent - self._least(call, tariff, 0)
        return int(min(left * 1e6 / rate, call.most_output)) if rate else call.most_output

    def is_over(self, call: Call, tally: Tally) -> bool:
        """Whether this request has already used up the limit, even on a low estimate."""
        tariff = self.tariff(call.model, call.service)
        if self.max_usd is None or not tariff or call.free or tally.ended:
            return False
        is_free = not (tariff.base.input or tariff.base.output)
        least = self._least(call, tariff, tally.events)
        return not is_free and round(self.spent + least, 8) >= self.max_usd

    def _least(self, call: Call, tariff: Tariff, output: int) -> float:
        """A low estimate of the request's cost, with `output` tokens of reply.

        It assumes that the same share of the prompt is cached as in earlier requests.
        """
        read = len(call.body) / BYTES_PER_TOKEN
        cached_share = (self.counted.cached_tokens or 0) / (self.counted.input_tokens or 1)
        return tariff.cost(read, output, read * cached_share)

    def _require_room(self, call: Call, tally: Tally) -> None:
        if self.blind:
            message = "The model's server reports no tokens, so `max_usd` cannot be held."
            raise Refusal(Fault(402, f"{message} Remove it, then resume.", True, "budget"))
        lacks_margin = round(self.spent + self.last_cost, 8) > round(self.max_usd or 0, 8)
        if self.is_over(call, tally) or (self.keeps_margin and self.last_cost and lacks_margin):
            # Record a cost of zero. Left unknown, it would leave a resumed job with no budget.
            if self.max_usd and not self.spent:
                self.counted = total([self.counted, Usage(0, 0, 0, 0)])
            raise Refusal(OVER_LIMIT)
        if not self.tariff(call.model, call.service):
            raise Refusal(Fault(400, price_advice(call.model), call.tools > 0, "unpriced"))

    def _charge(self, call: Call, tally: Tally, tariff: Tariff | None) -> None:
        if tally.outcome == "refused":
            return
        model = call.model
        if tally.model and _is_another_model(tally.model, call):
            model = tally.model
            tariff = self._tariff_of_answer(call, model) or tariff
        used = tally.usage(tariff)
        if used:
            self.counted = total([self.counted, used])
        if model and (used or (tally.outcome == "whole" and not tally.error)):
            self._count_for(model, used or Usage())
        self.blind |= tally.outcome == "whole" and not (used or tally.error)
        known = (used and used.cost_usd) or 0
        if tariff and not (used and (tally.outcome == "whole" or tally.ended)):
            # The reply broke off before its final count. Estimate from its size, or a caller could
            # avoid the limit by hanging up early.
            output = min(tally.size / STREAMED_BYTES_PER_TOKEN, call.most_output)
            known = max(known, tariff.cost(len(call.body) / BYTES_PER_TOKEN, output))
        self.spent += known
        self.last_cost = known

    def _tariff_of_answer(self, call: Call, model: str) -> Tariff | None:
        """The rates of a model that answered in place of the one that was asked for."""
        own = self.prices.own_tariff(model) or self.prices.own_tariff(call.model or "")
        return own or self.tariff(model, call.service)

    def _count_for(self, model: str, used: Usage) -> None:
        known = self.counted_by_model
        name = model if model in known or len(known) < MAX_MODELS else "others"
        self.counted_by_model = total_by_model([known, {name: used}])


def _is_another_model(named: str, call: Call) -> bool:
    """Whether the name in a reply shows that another model answered than the one asked for.

    A name that the request holds shows nothing, since a server may echo what the agent wrote.
    """
    return not is_same_model(named, call.model or "") and f'"{named}"'.encode() not in call.body
