"""Giving the agent the evidence and another round, where that could help."""

from msgspec.structs import replace

from signoff.jobs.record import Result
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.runner.implement import RESERVE
from signoff.runner.round import Bench

# Without a test to name, these leave an agent nothing to go on.
VAGUE = {"check-failed", "check-timed-out"}
DISCARDED = Reason("repair-discarded", "A repair made things worse, so the work before it stands.")


def could_repair(bench: Bench, result: Result) -> bool:
    codes = {reason.code for reason in result.reasons}
    fixable = codes & {"test-failed", "no-witness"} or (codes & VAGUE and result.tests_passed)
    return bool(fixable) and has_time(bench)


def has_time(bench: Bench) -> bool:
    return bench.time_left > bench.spec.timeout * RESERVE


def unchanged(bench: Bench, before: Result) -> Result:
    """The earlier verdict, with this round's own cost."""
    known = bench.known
    return replace(before, usage=known.usage, last_tool=known.last_tool, max_usd=known.max_usd)


def better_of(bench: Bench, before: Result, after: Result) -> Result:
    leaked = any(reason.code == "secret" for reason in after.reasons)
    if before.verdict in ACCEPTED and after.verdict not in ACCEPTED and not leaked:
        return replace(unchanged(bench, before), notes=[*before.notes, DISCARDED])
    return after
