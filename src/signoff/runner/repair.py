"""Giving the agent the evidence and another round, where that could help."""

from msgspec.structs import replace

from signoff.jobs.record import Result
from signoff.proof.verdict import ACCEPTED, Reason, rule_for
from signoff.runner.implement import RESERVE
from signoff.runner.round import Bench

DISCARDED = Reason("repair-discarded", "A repair made things worse, so the work before it stands.")


def could_repair(bench: Bench, result: Result) -> bool:
    earned = {rule_for(reason).repair for reason in result.reasons}
    is_fixable = "yes" in earned or ("if tests ran" in earned and result.tests_passed > 0)
    return is_fixable and has_time(bench)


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
