"""Handing a part of a running job to a fallback, with the slot and the dollars that it needs."""

import time

from signoff.admission.admit import WAIT_FOR, take_dollars
from signoff.admission.capacity import EXAM_HOLDS, Limit, agent_limit, agent_scope, holders_of
from signoff.admission.fallback import NoFallback, handed_over
from signoff.agents.base import Reply
from signoff.agents.drivers import choose_agent
from signoff.errors import Unavailable
from signoff.jobs.spec import Part, Spec
from signoff.relay.usage import Usage
from signoff.runner.round import Round
from signoff.store import budgets, jobs
from signoff.store.db import Transaction

POLL_SECONDS = 1


def is_at_limit(reply: Reply) -> bool:
    return bool(reply.failure and reply.failure.code in ("model-limit", "agent-paused"))


def hand_over(round_: Round, part: Part, reply: Reply | None = None) -> bool:
    """Give the part to a fallback of its agent, and return whether one has taken it.

    `reply` is the agent's last, if it had begun. A fallback that has no room is waited for, for as
    long as the part may take.
    """
    recorder = round_.recorder
    is_author = part == "author"
    if is_author and not round_.author.has_time:
        return False
    seconds = round_.author.time_left if is_author else round_.seconds_allowed(part)
    deadline = time.monotonic() + seconds
    said = None
    while not round_.is_closing:
        try:
            _hand_over_now(round_, part, has_begun=bool(reply))
        except NoFallback as why:
            _say_why_not(round_, part, str(why))
            return False
        except Unavailable as error:
            if error.code not in WAIT_FOR:
                raise
            if time.monotonic() > deadline:
                _say_why_not(round_, part, f"No fallback had room in time. {error.message}")
                return False
            if error.message != said:
                said = error.message
                recorder.announce("work", error.message)
            time.sleep(POLL_SECONDS)
        else:
            if reply and reply.failure:
                recorder.log.write(f"{reply.failure.message}\n")
            return True
    return False


def _say_why_not(round_: Round, part: Part, why: str) -> None:
    """Only the author's goes on the record, since an author that goes on is told the warnings."""
    recorder = round_.recorder
    if why:
        recorder.log.write(f"{why}\n")
    if why and part == "author":
        recorder.save(warnings=(*recorder.known.warnings, why))


def _hand_over_now(round_: Round, part: Part, *, has_begun: bool) -> None:
    """One transaction stores the new spec and who spent what, moves a slot and reserves dollars."""
    recorder = round_.recorder
    config = round_.machine.config
    with round_.handing_over:  # the author and the examiner may both be at a limit
        former = str(round_.spec.agent_for(part))
        spec = handed_over(
            round_.home,
            round_.store,
            config,
            round_.spec,
            part,
            recorder.lease.round,
            is_admitted=True,
            passed_over={name for retired, name in round_.retired if retired == part},
        )
        name, agent = choose_agent(config, spec.agent_for(part))
        limit = agent_limit(name, agent)
        job = recorder.lease.job
        has_worked = part == "author" and (has_begun or round_.author.usage != Usage())
        with recorder.storing_handover(spec, former if has_worked else None) as tx:
            _take_slot(tx, round_, spec, name, limit)
            if former not in spec.agents:
                jobs.release(tx, agent_scope(former), job)
            take_dollars(tx, config, spec, job)
            if part == "author":
                budgets.hand_over(tx, job, name)
            allowance = budgets.held_by(tx, job)
        round_.adopt(spec, allowance)
        round_.retired.add((part, former))
    if part == "author":
        _replace_author(round_)
    recorder.announce("work", str(spec.handovers[-1]))


def _take_slot(tx: Transaction, round_: Round, spec: Spec, name: str, limit: Limit) -> None:
    """Parts that take turns share one slot. Two that work side by side need one each."""
    job = round_.recorder.lease.job
    has_slot = job in jobs.holders(tx, limit.scope)
    is_in_use = round_.works_in_pair and spec.agent == spec.agent_for("examiner")
    if has_slot and not is_in_use:
        return
    if limit.size is not None and len(holders_of(tx, limit)) >= limit.size:
        raise Unavailable("at-capacity", f"Waiting for a slot of the fallback {name}")
    if has_slot:  # a second one of the former agent's is of no more use
        jobs.release_holds(tx, job, EXAM_HOLDS + agent_scope(""))
    jobs.hold(tx, EXAM_HOLDS + limit.scope if has_slot else limit.scope, job)


def _replace_author(round_: Round) -> None:
    author = round_.author
    author.end_conversation()
    author.forget_usage()
    author.name = str(round_.spec.agent)
    author.time_left = min(author.time_left, round_.seconds_allowed())
