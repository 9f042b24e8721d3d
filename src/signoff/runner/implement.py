"""The agent's part of a round."""

import time

from msgspec.structs import replace

from signoff.admission.pauses import note_failure, require_unpaused
from signoff.admission.preflight import is_priced
from signoff.agents.base import Agent, Reply, Workplace
from signoff.agents.brief import GUIDE_FILES, report_request
from signoff.agents.report import parse_report
from signoff.config.user import AgentConfig
from signoff.git.snapshot import ignore_rules
from signoff.jobs.record import result_of
from signoff.runner.conversation import Conversation
from signoff.runner.reading import has_answer
from signoff.runner.round import Bench
from signoff.runner.supervise import Supervisor
from signoff.sandbox.toolchain import configured_mounts
from signoff.store import jobs

RESERVE = 0.12  # of the time-out, for asking what was done
RETRY_SECONDS = (2, 10)
STOPPED = ("agent-timed-out", "agent-idle")


def work(bench: Bench) -> Reply:
    """Run the agent in the job's checkout. Its sandbox has ended, or rests, when this returns."""
    bench.announce("prepare", "Preparing the checkout")
    with bench.store.reading() as tx:
        rounds = jobs.rounds(tx, bench.lease.job)
    _prepare_checkout(bench, rounds)
    deadline = time.monotonic() + bench.time_left
    bench.learn(deadline=time.time() + bench.time_left)
    reply = _converse(bench, rounds, deadline, again=False)
    for pause in RETRY_SECONDS:
        if reply.failure and reply.failure.transient and time.monotonic() + 2 * pause < deadline:
            bench.log.write(f"{reply.failure.message}\n")
            bench.announce("work", f"Trying again in {pause}s")
            time.sleep(pause)
            reply = _converse(bench, rounds, deadline, again=True)
    bench.time_left = deadline - time.monotonic()
    bench.learn(deadline=None)
    if failure := reply.failure:
        if failure.unpriced:  # a round that is cut off is charged all that it was allowed
            bench.learn(max_usd=bench.known.usage.cost_usd or 0)
        with bench.store.transaction() as tx:
            note_failure(
                tx, str(bench.spec.agent), bench.agent, bench.scanner.redact_record(failure)
            )
    return reply


def _prepare_checkout(bench: Bench, rounds: list[jobs.RoundRow]) -> None:
    if not bench.folder.checkout.folder.exists():
        bench.folder.ignore_rules.write_bytes(ignore_rules(bench.spec.repo, bench.dependencies))
        snapshots = (result_of(row).snapshot for row in reversed(rounds))
        bench.folder.checkout.create(next(filter(None, snapshots), bench.spec.base))


def _converse(bench: Bench, rounds: list[jobs.RoundRow], deadline: float, *, again: bool) -> Reply:
    name = str(bench.spec.agent)
    with bench.store.reading() as tx:
        require_unpaused(tx, name, bench.agent)
    config, supervisor = _within_budget(bench, rounds), Supervisor(bench, bench.agent.idle_timeout)
    is_warm = bool(bench.conversation and bench.conversation.fits(config))
    conversation, may_rest = _open(bench, config, supervisor, is_warm), False
    try:
        agent, left = conversation.agent, deadline - time.monotonic()
        brief = _brief(bench, rounds, again, is_warm)
        bench.agent_began = bench.agent_began or time.monotonic()
        reply = agent.ask(brief, left * (1 - RESERVE * agent.remembers))
        if is_warm and reply.failure and reply.failure.code == "agent-failed":
            return replace(reply, failure=replace(reply.failure, transient=True))  # so, from cold
        whole = _with_report(bench, agent, supervisor, reply, deadline)
        may_rest = bool(bench.spec.lane and not (reply.failure or bench.spec.origin))
        return whole
    finally:
        if may_rest and conversation.rest():
            bench.conversation = conversation
        else:
            conversation.close()
        supervisor.save()


def _open(bench: Bench, config: AgentConfig, supervisor: Supervisor, is_warm: bool) -> Conversation:
    name, resting = str(bench.spec.agent), bench.conversation
    if resting and is_warm:
        bench.announce("work", f"The agent {name} carries on")
        bench.conversation = None
        resting.wake(
            replace(resting.place, log=bench.log.write, supervise=supervisor), config.max_usd
        )
        return resting
    bench.end_conversation()
    mounts = (*bench.box.mounts, *configured_mounts(config.mounts))
    box = replace(bench.box, mounts=mounts, read_only=bench.spec.only_reads)
    bench.announce("work", f"The agent {name} is working")
    place = Workplace(bench.sandbox, box, bench.log.write, supervisor, bench.home.login(name))
    return Conversation(config, place, bench.folder)


def take_snapshot(bench: Bench) -> str:
    bench.announce("prove", "Taking a snapshot")
    snapshot = bench.copy_snapshot() if bench.conversation else None
    if not snapshot:
        bench.end_conversation()
        snapshot = bench.folder.snapshot()
    bench.keep(snapshot)
    return snapshot


def _with_report(
    bench: Bench, agent: Agent, supervisor: Supervisor, reply: Reply, deadline: float
) -> Reply:
    """An agent that was stopped has not timed out if it then says that it is done."""
    code = reply.failure.code if reply.failure else None
    if code not in (None, *STOPPED):
        return reply
    status = None if code == "agent-timed-out" else _status(bench, reply)
    if not status and agent.remembers:
        bench.announce("work", "Asking for the report")
        changed = supervisor.look()
        supervisor.wake()
        # Stopping the agent took some of the reserve.
        left = max(deadline - time.monotonic(), bench.spec.timeout * RESERVE)
        answer = agent.ask(report_request(bench.spec.mode, changed), left)
        if status := _status(bench, answer):
            said = [answer.text] if bench.spec.only_reads else [reply.text, answer.text]
            reply = replace(reply, text="\n\n".join(said))
    return replace(reply, failure=None) if status == "done" else reply


def _status(bench: Bench, reply: Reply) -> str | None:
    if bench.spec.only_reads:  # what is found by the time-out may be only a part
        return "partial" if has_answer(bench.spec.mode, reply.text) else None
    report = parse_report(reply.text)
    return report.status if report else None


def _within_budget(bench: Bench, rounds: list[jobs.RoundRow]) -> AgentConfig:
    """The agent's limit is for all of the job's rounds, and a budget's for this runner's."""
    charges = [*(result_of(row).charge for row in rounds[:-1]), bench.known.usage.cost_usd or 0]
    left = []
    if bench.agent.max_usd is not None:
        left.append(bench.agent.max_usd - sum(charges))
    if bench.allowance and is_priced(bench.agent):
        first_round, allowance = bench.allowance
        if allowance.usd is not None:
            left.append(allowance.usd - sum(charges[first_round - 1 :]))
    if not left:
        return bench.agent
    most = max(0, min(left))
    bench.learn(max_usd=most + charges[-1])
    return replace(bench.agent, max_usd=most)


def _brief(bench: Bench, rounds: list[jobs.RoundRow], again: bool, is_warm: bool) -> str:
    guides = ((name, bench.start.text(name)) for name in GUIDE_FILES)
    found = result_of(rounds[-2]).reasons if rounds[1:] else [] if again else None
    earlier = None if found is None else tuple(f"{r.place} {r.message}".strip() for r in found)
    if is_warm:
        return replace(bench.spec.brief, earlier=earlier, message=rounds[-1].message).continued()
    brief = replace(
        bench.spec.brief,
        guide=next((guide for guide in guides if guide[1].strip()), None),
        earlier=earlier,
        message="\n\n".join(row.message for row in rounds if row.message),
        warnings=bench.known.warnings,
    )
    return brief.fitted()
