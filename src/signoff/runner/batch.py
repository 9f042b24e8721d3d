"""A job that is made of other jobs: a batch, or several attempts at one task."""

import time

from msgspec.structs import replace

from signoff.admission.admit import WAIT_FOR
from signoff.admission.start import start
from signoff.errors import SignoffError
from signoff.git.merge import merge
from signoff.jobs.folder import job_folder
from signoff.jobs.record import Member, Result, record_of, result_of, spec_of
from signoff.jobs.recovery import find_job
from signoff.jobs.spec import Spec
from signoff.proof.verdict import ACCEPTED, Reason, Verdict
from signoff.relay.usage import total, total_by_model
from signoff.runner.land import conflict_reason
from signoff.runner.prove import prove_merged, prove_tree
from signoff.runner.round import Round
from signoff.store import jobs
from signoff.text import printable
from signoff.words import headline

BEST_FIRST: tuple[Verdict, ...] = ("proven", "review", "rejected", "incomplete")
POLL_SECONDS = 0.3


def run_batch(round_: Round) -> Result:
    """Run the job's members to their ends, and make one result of theirs."""
    results = _run_members(round_)
    if round_.spec.mode == "attempts":
        return _best_attempt(round_, results)
    if round_.spec.union:
        return _union(round_, results)
    return _summary(round_, results)


def _run_members(round_: Round) -> dict[str, Result]:
    """Members' ids were chosen at admission, so a resumed batch starts none of them twice."""
    recorder = round_.recorder
    members = round_.spec.members
    ended: dict[str, Result] = {}
    shown_counts = None
    while len(ended) < len(members):
        running = {job for job in members if job not in ended and _is_running(round_, job, ended)}
        _start_more(round_, running, ended)
        counts = len(ended), len(running)
        if counts != shown_counts:
            shown_counts = counts
            recorder.announce("work", f"{len(ended)} of {len(members)} jobs have finished")
            recorder.save(
                members=[
                    _member(round_, job, spec, ended.get(job)) for job, spec in members.items()
                ]
            )
        if len(ended) < len(members):
            time.sleep(POLL_SECONDS)
    recorder.save(
        members=[_member(round_, job, spec, ended[job]) for job, spec in members.items()],
        usage=total(result.usage for result in ended.values()),
        models=total_by_model(result.models for result in ended.values()),
        warnings=(*recorder.known.warnings, *_handovers(round_)),
    )
    return {job: ended[job] for job in members}


def _handovers(round_: Round) -> list[str]:
    """A sentence on each fallback that took over in one of the members."""
    with round_.store.reading() as tx:
        rows = [row for job in round_.spec.members if (row := jobs.find(tx, job))]
    return [f"Job {row.id}: {remark}" for row in rows for remark in spec_of(row).handover_remarks]


def _start_more(round_: Round, running: set[str], ended: dict[str, Result]) -> None:
    """Start as many of the waiting members as there is room for, and add them to `running`."""
    members = round_.spec.members
    waiting = [job for job in members if job not in ended and job not in running]
    full_agents: set[str | None] = set()  # one agent's limit holds up no other's jobs
    for job in waiting:
        if len(running) < round_.spec.parallel and members[job].agent not in full_agents:
            if _start(round_, job, ended):
                running.add(job)
            elif job not in ended:
                full_agents.add(members[job].agent)


def _summary(round_: Round, results: dict[str, Result]) -> Result:
    """A batch is as good as its worst job."""
    worst = max((result.verdict for result in results.values()), key=BEST_FIRST.index)
    reasons = [_not_proven(job, result) for job, result in results.items() if result.reasons]
    return replace(round_.recorder.known, verdict=worst, reasons=reasons)


def _best_attempt(round_: Round, results: dict[str, Result]) -> Result:
    """Keep the attempt with the best verdict, and of those the one with the smallest change."""

    def rank(job: str) -> tuple[int, float]:
        result = results[job]
        patch = result.snapshot and round_.vault.patch(_base_of(round_, job), result.snapshot)
        return BEST_FIRST.index(result.verdict), len(patch) if patch else float("inf")

    best = min(results, key=rank)
    members = [
        member
        if member.id == best
        else replace(member, left_out=f"Job {best} did as well or better.")
        for member in round_.recorder.known.members
    ]
    round_.recorder.save(members=members)  # a merge is judged by the exam of the one that is kept
    result = _on_current_base(round_, best, results[best])
    known = round_.recorder.known
    result = replace(result, warnings=tuple(dict.fromkeys((*result.warnings, *known.warnings))))
    return replace(result, members=members, usage=known.usage, models=known.models, assessors=[])


def _on_current_base(round_: Round, job: str, result: Result) -> Result:
    """Keep a member's work as this job's own.

    If this job has landed on a goal before, its base has moved and the member's has not. The work
    is then merged with the new base, and judged again.
    """
    if not result.snapshot:
        return result
    if _base_of(round_, job) == round_.spec.base:
        round_.keep(result.snapshot)
        return result
    merged = merge(round_.vault, _base_of(round_, job), round_.spec.base, result.snapshot)
    round_.keep(merged.tree)
    if merged.conflicts:
        return replace(
            round_.recorder.known, reasons=[conflict_reason(each) for each in merged.conflicts]
        )
    if result.verdict not in ACCEPTED:
        return replace(result, snapshot=merged.tree, lines=[])
    return prove_merged(round_, merged.tree, result)


def _union(round_: Round, results: dict[str, Result]) -> Result:
    """Each job passed alone, which says nothing of them together, so the combination is judged.

    It is proven only if it holds every job, and each of them was.
    """
    snapshot, left_out = _combine(round_, results)
    members = [
        replace(member, left_out=left_out.get(member.id))
        for member in round_.recorder.known.members
    ]
    round_.recorder.save(members=members)
    round_.keep(snapshot)
    doubts = [Reason("left-out", f"Job {job} was left out. {why}") for job, why in left_out.items()]
    for job, result in results.items():
        if result.reasons and job not in left_out:
            doubts.append(_not_proven(job, result))
    kept = (result for job, result in results.items() if job not in left_out)
    was_reviewed = any("reviewer" in result.task_checked_by for result in kept)
    return prove_tree(round_, snapshot, doubts, was_reviewed=was_reviewed)


def _combine(round_: Round, results: dict[str, Result]) -> tuple[str, dict[str, str]]:
    """Merge the accepted jobs, proven ones first, and say why each other job is left out."""
    tree = round_.vault.tree(round_.spec.base)
    left_out = {}
    changed_by: dict[str, str] = {}
    for job, result in sorted(results.items(), key=lambda item: BEST_FIRST.index(item[1].verdict)):
        if result.verdict not in ACCEPTED or not result.snapshot:
            left_out[job] = f"It is {result.verdict}."
            continue
        merged = merge(round_.vault, _base_of(round_, job), tree, result.snapshot)
        if merged.conflicts:
            path = printable(merged.conflicts[0].path)
            other = f"job {changed_by[path]}" if path in changed_by else "other work"
            left_out[job] = f"It conflicts with {other} at {path}."
            continue
        tree = merged.tree
        changed_by |= dict.fromkeys(result.changed_files, job)
    return tree, left_out


def _base_of(round_: Round, job: str) -> str:
    return round_.spec.members[job].base


def _not_proven(job: str, result: Result) -> Reason:
    return Reason("job-not-proven", f"Job {job} is {result.verdict}: {result.reasons[0].message}")


def _is_running(round_: Round, job: str, ended: dict[str, Result]) -> bool:
    """Whether a member has started and not finished. A finished one is added to `ended`."""
    with round_.store.reading() as tx:
        if not jobs.find(tx, job):
            return False
    row = find_job(round_.home, round_.store, job)
    if row.state == "finished":
        if round_.spec.union or round_.spec.mode == "attempts":
            folder = job_folder(round_.home, row.repo, job)
            round_.site.fetch_work(round_.store, folder, spec_of(row))
        with round_.store.reading() as tx:
            record = record_of(tx, row)
        ended[job] = replace(result_of(row), usage=record.usage, models=record.models)
    return row.state != "finished"


def _start(round_: Round, job: str, ended: dict[str, Result]) -> bool:
    """Try to start a member. One that is refused for good is added to `ended`."""
    try:
        start(round_.home, round_.store, round_.spec.members[job], job)
    except SignoffError as error:
        if error.code not in (*WAIT_FOR, "fleet-unavailable", "store-unavailable", "still-running"):
            ended[job] = Result(reasons=[Reason(error.code, error.message)])
        return False
    return True


def _member(round_: Round, job: str, spec: Spec, result: Result | None) -> Member:
    title = headline(spec.task, 100)
    if not result:
        return Member(job, title, spec.agent, verdict=None, branch=None)
    with round_.store.reading() as tx:
        row = jobs.find(tx, job)
    author = spec_of(row).agent if row else spec.agent  # a fallback may have taken over
    return Member(job, title, author, result.verdict, result.branch)
