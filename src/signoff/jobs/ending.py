"""All that changes as a job ends, in one transaction: its row, its budgets, its todo, its news."""

from signoff.goals import claims, updates
from signoff.goals import goal as goals
from signoff.jobs.account import account_of_round
from signoff.jobs.doubts import beyond_steps
from signoff.jobs.record import Result, encode, result_of
from signoff.jobs.spec import Spec
from signoff.jobs.summary import summarize
from signoff.proof.verdict import ACCEPTED, rule_for
from signoff.store import budgets, jobs, journal, outbox
from signoff.store.db import Transaction
from signoff.words import cut, few, first_line, flat


def end_job(tx: Transaction, spec: Spec, lease: jobs.Lease, result: Result) -> None:
    """Store the job's result and all that follows from it. A stale lease changes nothing."""
    if not jobs.finish(tx, lease, result.verdict, encode(result)):
        return
    summarize(tx, lease.job)
    rounds = jobs.rounds(tx, lease.job)
    held = budgets.held_by(tx, lease.job)
    if held:
        first_round, _ = held
        results = [result_of(row) for row in rounds[first_round - 1 :]]
        known = any(map(_has_a_cost, results))
        budgets.charge(tx, lease.job, sum(each.charge for each in results) if known else None)
    if spec.lands and result.question:
        claims.job_asked(tx, lease.job, result.question)
    elif spec.lands:
        ending = lease.job, _outcome(result), _evidence(spec, lease.job, result)
        claims.job_ended(tx, *ending)
        if spec.is_update:
            updates.ended(tx, str(spec.goal), *ending)
    elif spec.checks_tip and result.verdict != "incomplete":
        is_accepted = result.verdict in ACCEPTED and not beyond_steps(tx, spec, result.reasons)
        note_goal_check(tx, spec, is_accepted=is_accepted)
    if not (spec.quiet or spec.mode == "check"):
        seconds = sum((row.finished_at or tx.now) - row.started_at for row in rounds)
        key = f"job:{lease.job}:{lease.round}"
        outbox.report(tx, result.verdict, key, _news(spec, lease.job, result), seconds)
    else:
        journal.add(tx, _news(spec, lease.job, result))


def note_goal_check(tx: Transaction, spec: Spec, *, is_accepted: bool) -> None:
    """Record what the check of a goal's tip has shown, if it was merged with the goal's target."""
    goal = goals.find(tx, str(spec.goal))
    newest = goal.standing.tip, goal.standing.seen.target
    if (spec.checks_tip, spec.base) == newest and not goal.needs_a_look:
        checked = spec.checks_tip if is_accepted else None
        goals.update(tx, goal.name, checked=checked, checked_on=spec.base)


def _has_a_cost(result: Result) -> bool:
    return bool(result.charge) or result.max_usd is not None or result.usage.cost_usd is not None


def _outcome(result: Result) -> claims.Outcome:
    """What the job's end means for its todo."""
    rules = [rule_for(reason) for reason in result.reasons]
    faults = {rule.fault for rule in rules}
    if result.landed:
        return "landed"
    if result.branch:
        return "review"
    if "person" in faults:
        return "cancelled"
    if "chance" in faults:
        return "interrupted"
    return "unfinished" if any(rule.keeps_edits for rule in rules) else "failed"


def _evidence(spec: Spec, job: str, result: Result) -> str:
    doubted = "has landed, with doubts" if result.landed else "needs review"
    outcome = doubted if result.verdict == "review" else f"is {result.verdict}"
    return " ".join([f"Job {job} {outcome}.", *_grounds(spec, result)])


def _grounds(spec: Spec, result: Result) -> list[str]:
    """Lines that explain the verdict: the first reasons, or else the first witnesses.

    They can be cut, because a result's secrets are already hidden.
    """
    reasons = [reason.text for reason in result.reasons]
    if reasons or not result.witnesses:
        return [cut(flat(reason), 300) for reason in few(reasons, 3)]
    return [account_of_round(spec, result).shown_by]


def _news(spec: Spec, job: str, result: Result) -> str:
    if result.landed:
        place, step = f"signoff/goal/{spec.goal}", f"status {spec.goal}"
    elif result.branch:
        place, step = result.branch, f"{'merge' if result.verdict == 'proven' else 'diff'} {job}"
    else:
        place, step = "", f"show {job}"
    account = account_of_round(spec, result)
    heading = f"{result.verdict.upper()} {job}: {first_line(spec.task)}"
    lines = [heading, *account.opening, *_grounds(spec, result), *spec.handover_remarks]
    if result.verdict in ACCEPTED:
        lines += account.about_task
    if place:
        lines.append(f"Branch: {place}")
    return "\n".join([*lines, f"Next: signoff {step}"])
