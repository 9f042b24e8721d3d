"""The repair step of a round: the author gets the judge's reasons, and another round."""

from collections import Counter

from msgspec.structs import replace

from signoff.agents.base import Reply
from signoff.agents.report import Report, claims_in, parse_report, question_in, summary_of
from signoff.errors import Unavailable
from signoff.jobs.record import Result
from signoff.proof.asked.criteria import SEPARATOR
from signoff.proof.verdict import ACCEPTED, Reason, rule_for
from signoff.runner.implement import take_snapshot, work
from signoff.runner.prove import prove
from signoff.runner.round import Round
from signoff.words import flat

USUAL = "usual"
ANSWER_WORDS = 100
DISCARDED = Reason("repair-discarded", "A repair made things worse, so the work before it stands.")


def repair(round_: Round, result: Result) -> Result:
    """Run repair rounds for as long as they are allowed and could help. Return the result."""
    allowed = round_.author_config.repair_rounds
    used: Counter[str] = Counter()
    while allowed and round_.author.has_time and not result.question:
        earned = _earned(round_, result)
        due = {kind for kind in earned if used[kind] < (allowed if kind == USUAL else 1)}
        if not due:
            break
        used.update(due)
        round_.advance(result, "repair")
        try:
            reply = work(round_)
        except Unavailable as error:
            if error.code != "agent-paused":
                raise
            return _unchanged(round_, result)
        snapshot = take_snapshot(round_)
        if snapshot == result.snapshot and not _names_other_tests(round_, result, reply):
            return _with_answer(round_, _unchanged(round_, result), reply)
        result = _better_of(round_, result, prove(round_, snapshot, reply))
    return result


def _earned(round_: Round, result: Result) -> set[str]:
    """The kinds of repair round that the reasons earn: the usual one, and any of a code's own."""
    usual = {"yes": True, "if tests ran": result.tests_passed > 0}
    usual["with no examiner"] = not round_.spec.examiner
    kinds = set()
    for reason in result.reasons:
        rule = rule_for(reason).repair
        if rule == "its own":
            kinds.add(reason.code)
        elif usual.get(rule):
            kinds.add(USUAL)
    return kinds


def _names_other_tests(round_: Round, before: Result, reply: Reply) -> bool:
    """Whether the author has now named tests for its criteria that are yet to be checked."""
    named = claims_in(round_.recorder.redactor.redact(reply.text))
    return not round_.spec.examiner and before.claims | named != before.claims


def _unchanged(round_: Round, before: Result) -> Result:
    """The earlier verdict, with this round's own cost."""
    known = round_.recorder.known
    if round_.spec.author_of(round_.recorder.lease.round - 1) != round_.spec.agent:
        before = replace(before, model=known.model, reasoning=known.reasoning)  # its fallback's
    return replace(
        before,
        warnings=known.warnings,
        usage=known.usage,
        models=known.models,
        assessors=known.assessors,
        last_tool=known.last_tool,
        max_usd=known.max_usd,
    )


def _with_answer(round_: Round, result: Result, reply: Reply) -> Result:
    """Put the author's words beside an objection for which it chose to change nothing."""
    said = round_.recorder.redactor.redact(reply.text)
    report = parse_report(said) or Report()
    if report.status == "blocked" and result.verdict not in ACCEPTED and not reply.failure:
        return replace(result, question=question_in(said))
    parts = [summary_of(said, ANSWER_WORDS), report.not_done, report.note]
    answer = flat(" ".join(filter(None, parts)))
    objections = [each for each in result.reasons if rule_for(each).repair == "its own"]
    named = [test for test in result.shown_tests if SEPARATOR.split(test)[-1] in answer]
    about = [each for each in objections if any(test in each.message for test in named)]
    disputed = next(iter(about + objections), None)
    if not (answer and disputed) or reply.failure:
        return result
    answered = replace(disputed, message=f"{disputed.message} The author answers: {answer}")
    reasons = [answered if reason is disputed else reason for reason in result.reasons]
    return replace(result, reasons=reasons)


def _better_of(round_: Round, before: Result, after: Result) -> Result:
    """Accepted work outlasts a repair that fails, unless the repair has leaked a secret."""
    leaked = any(reason.code == "secret" for reason in after.reasons)
    if before.verdict in ACCEPTED and after.verdict not in ACCEPTED and not leaked:
        return replace(_unchanged(round_, before), notes=[*before.notes, DISCARDED])
    return after
