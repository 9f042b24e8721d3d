"""The repair step of a round: the author gets the judge's reasons, and another round."""

from msgspec.structs import replace

from signoff.errors import Unavailable
from signoff.jobs.record import Result
from signoff.proof.verdict import ACCEPTED, Reason, rule_for
from signoff.runner.implement import take_snapshot, work
from signoff.runner.prove import prove
from signoff.runner.round import Round

DISCARDED = Reason("repair-discarded", "A repair made things worse, so the work before it stands.")


def repair(round_: Round, result: Result) -> Result:
    """Run repair rounds for as long as they are allowed and could help. Return the result."""
    for _ in range(round_.author_config.repair_rounds):
        if not (_is_fixable(result) and round_.author.has_time):
            break
        round_.advance(result, "repair")
        try:
            reply = work(round_)
        except Unavailable as error:
            if error.code != "agent-paused":
                raise
            return _unchanged(round_, result)
        snapshot = take_snapshot(round_)
        if snapshot == result.snapshot:
            return _unchanged(round_, result)
        result = _better_of(round_, result, prove(round_, snapshot, reply))
    return result


def _is_fixable(result: Result) -> bool:
    earned = {rule_for(reason).repair for reason in result.reasons}
    return "yes" in earned or ("if tests ran" in earned and result.tests_passed > 0)


def _unchanged(round_: Round, before: Result) -> Result:
    """The earlier verdict, with this round's own cost."""
    known = round_.recorder.known
    return replace(before, usage=known.usage, last_tool=known.last_tool, max_usd=known.max_usd)


def _better_of(round_: Round, before: Result, after: Result) -> Result:
    """Accepted work outlasts a repair that fails, unless the repair has leaked a secret."""
    leaked = any(reason.code == "secret" for reason in after.reasons)
    if before.verdict in ACCEPTED and after.verdict not in ACCEPTED and not leaked:
        return replace(_unchanged(round_, before), notes=[*before.notes, DISCARDED])
    return after
