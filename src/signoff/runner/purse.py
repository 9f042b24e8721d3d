"""A job's spending limit, which its agents share."""

from signoff.agents.drivers import is_priced
from signoff.config.user import AgentConfig
from signoff.jobs.record import Result, result_of
from signoff.runner.recorder import Recorder
from signoff.store.budgets import Allowance

EXAMINERS_SHARE = 1 / 3  # of what is left. The author gets back what the examiner does not spend


class Purse:
    def __init__(
        self, recorder: Recorder, limit: float | None, allowance: tuple[int, Allowance] | None
    ) -> None:
        """`limit` is the job's own. `allowance` is a budget's, from the round of that number on."""
        self.reserved = 0.0  # for an examiner that is at work, its spending so far included
        self._recorder = recorder
        self._limit = limit
        self._allowance = allowance
        self._ended: list[Result] = []

    def renew(self, limit: float | None, allowance: tuple[int, Allowance] | None) -> None:
        """Take the limits that hold once a fallback has taken over."""
        self._limit, self._allowance = limit, allowance

    def for_author(self, config: AgentConfig) -> float | None:
        """The most that the author may spend in this round, or None for no limit."""
        has_prices = is_priced(config)
        if config.max_usd is None and not has_prices:
            return None
        uses = self._recorder.known.assessors
        by_former_authors = sum(use.charge for use in uses if use.part == "author")
        by_assessors = sum(use.charge for use in uses if use.part != "author")
        spent = by_former_authors + max(by_assessors, self.reserved)
        return self._left(spent, by_budget=has_prices)

    def for_assessor(self, part: str, config: AgentConfig) -> float | None:
        """The most that the examiner or the reviewer may spend from now on."""
        known = self._recorder.known
        left = self._left(known.charge, by_budget=True) if is_priced(config) else None
        if config.max_usd is None:
            return left
        uses = (use for result in (*self._ended_rounds(), known) for use in result.assessors)
        own = max(0, config.max_usd - sum(use.charge for use in uses if use.part == part))
        return own if left is None else min(own, left)

    def _left(self, spent_now: float, *, by_budget: bool) -> float | None:
        """The job's own limit covers all of its rounds, and a budget's this runner's."""
        charges = [*(result.charge for result in self._ended_rounds()), spent_now]
        left = []
        if self._limit is not None:
            left.append(self._limit - sum(charges))
        if self._allowance and by_budget:
            first_round, allowance = self._allowance
            if allowance.usd is not None:
                left.append(allowance.usd - sum(charges[first_round - 1 :]))
        return max(0, min(left)) if left else None

    def _ended_rounds(self) -> list[Result]:
        if len(self._ended) != self._recorder.lease.round - 1:
            self._ended = [result_of(row) for row in self._recorder.rounds()[:-1]]
        return self._ended
