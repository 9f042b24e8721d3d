"""Summing up a job as it ends, and again when a person has decided on its work or merged it."""

from signoff.jobs.judged import sort_rounds
from signoff.jobs.record import Job, record_of, result_of, spec_of
from signoff.jobs.search_terms import terms_of_job
from signoff.jobs.spec import Spec
from signoff.relay.usage import total
from signoff.store import decisions, jobs, merges, summaries
from signoff.store.db import Store, Transaction
from signoff.store.summaries import Score
from signoff.words import headline

AT_ONCE = 200  # stale summaries in one transaction, so that other writers get their turn
RULINGS = ("approved", "rejected", "sent-back")


def summarize(tx: Transaction, job_id: str) -> None:
    """Store the summary of a job that has just ended."""
    row = jobs.get(tx, job_id)
    job, spec, rounds = record_of(tx, row), spec_of(row), jobs.rounds(tx, job_id)
    is_unseen = spec.publish and not (job.goal or job.cleaned or job.mode == "check")
    summary = {
        "job": job.id,
        "verdict": job.verdict,
        "repo": row.repo,
        "root": job.repo,
        "mode": job.mode,
        "agent": job.agent,
        "model": model_of(spec, rounds),
        "goal": job.goal,
        "title": headline(job.task, 120),
        "reason": headline(job.reasons[0].message, 200) if job.reasons else None,
        "usd": (job.agents[0].usage if job.agent else job.usage).cost_usd,  # the author's alone
        "seconds": sum((each.finished_at or tx.now) - each.started_at for each in rounds),
        "ended_at": row.finished_at,
        "false_claim": int(any(each.false_claim for each in job.rounds)),
        "waiting": int(job.verdict == "review" and is_unseen),
    }
    summaries.put(tx, summary)
    _work_out(tx, row, job, taken_by=None)


def catch_up(store: Store) -> None:
    """Work out each stale summary again. Call it before reading tallies or searching."""
    with store.reading() as tx:
        stale = summaries.stale(tx, 1)
    while stale:
        with store.transaction() as tx:
            stale = summaries.stale(tx, AT_ONCE)
            for summary in stale:
                row = jobs.get(tx, summary["job"])
                _work_out(tx, row, record_of(tx, row), summary["taken_by"])


def model_of(spec: Spec, rounds: list[jobs.RoundRow]) -> str | None:
    """The model that was last applied, or else the one that was asked for."""
    own = (each for each in reversed(rounds) if spec.author_of(each.number) == spec.agent)
    return next(filter(None, (result_of(each).model for each in own)), spec.model)


def terms_of(tx: Transaction, row: jobs.JobRow, job: Job) -> set[str]:
    rounds = jobs.rounds(tx, row.id)
    files = {path for each in rounds for path in result_of(each).changed_files}
    return terms_of_job(job, row.repo, model_of(spec_of(row), rounds), files)


def _work_out(tx: Transaction, row: jobs.JobRow, job: Job, taken_by: str | None) -> None:
    """Give a summary its score and its terms."""
    spec = spec_of(row)
    score = Score()
    if job.mode == "implement" and job.agent and not spec.is_update:  # that only merges
        score = _score(tx, spec, job.id, taken_by)
    false_round = next((each.number for each in job.rounds if each.false_claim), None)
    summaries.revise(tx, job.id, score, false_round, terms_of(tx, row, job))
    if job.mode == "attempts" or spec.union:
        for member in job.members:
            summaries.set_taker(tx, member.id, None if member.left_out else job.id)


def _score(tx: Transaction, spec: Spec, job: str, taken_by: str | None) -> Score:
    """What people do with attempts or a union is also credited to the jobs that it holds."""
    rounds = [each for each in jobs.rounds(tx, job) if spec.author_of(each.number) == spec.agent]
    judged, answers = sort_rounds(spec, rounds)
    if not judged:
        return Score()
    results = list(judged.values())
    is_proven = results[-1].verdict == "proven"
    paid = [each for each in rounds if each.finished_at and each.number not in answers]
    usd = total(result_of(each).usage for each in paid).cost_usd
    owners = [job, taken_by] if taken_by else [job]
    rulings = [ruling for owner in owners for ruling in _rulings(tx, owner)]
    return Score(
        jobs=1,
        proven=int(is_proven),
        rounds=len(results),
        rejected_rounds=sum(each.verdict == "rejected" for each in results),
        claims=int(any(each.report and each.report.tests == "pass" for each in results)),
        false_claims=int(any(each.false_claim for each in results)),
        priced=int(usd is not None),
        priced_proven=int(usd is not None and is_proven),
        usd=usd or 0,
        seconds=sum((each.finished_at or tx.now) - each.started_at for each in paid),
        reviews=len(rulings),
        approved=rulings.count("approved"),
        merged=int(any(merges.was_merged(tx, owner) for owner in owners)),
    )


def _rulings(tx: Transaction, job: str) -> list[str]:
    """A person's last word on each of the job's reviews that has one."""
    entries = [e for e in decisions.of_job(tx, job) if e.action in (*RULINGS, "reopened")]
    last = {each.round: each.action for each in entries}
    reviews = [each.number for each in jobs.rounds(tx, job) if result_of(each).verdict == "review"]
    return [last[number] for number in reviews if last.get(number) in RULINGS]
