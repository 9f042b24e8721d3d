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
from signoff.jobs.transfer import fetch_work
from signoff.proof.verdict import ACCEPTED, Reason, Verdict
from signoff.relay.usage import total
from signoff.runner.land import conflict_reason
from signoff.runner.prove import prove_merged, prove_tree
from signoff.runner.round import Bench
from signoff.store import jobs
from signoff.text import printable
from signoff.words import headline

BEST_FIRST: tuple[Verdict, ...] = ("proven", "review", "rejected", "incomplete")
POLL_SECONDS = 0.3


def run_members(bench: Bench) -> dict[str, Result]:
    """Their ids were chosen at admission, so a resumed batch starts none of them twice."""
    members, ended = bench.spec.members, dict[str, Result]()
    shown = None
    while len(ended) < len(members):
        running = {job for job in members if job not in ended and _is_running(bench, job, ended)}
        full: set[str | None] = set()  # one agent's limit holds up no other's jobs
        for job in [job for job in members if job not in ended and job not in running]:
            if len(running) < bench.spec.parallel and members[job].agent not in full:
                if _start(bench, job, ended):
                    running.add(job)
                elif job not in ended:
                    full.add(members[job].agent)
        if shown != (shown := (len(ended), len(running))):
            bench.announce("work", f"{len(ended)} of {len(members)} jobs have finished")
            bench.learn(
                members=[_member(job, spec, ended.get(job)) for job, spec in members.items()]
            )
        time.sleep(POLL_SECONDS * bool(len(ended) < len(members)))
    bench.learn(
        members=[_member(job, spec, ended[job]) for job, spec in members.items()],
        usage=total(result.usage for result in ended.values()),
    )
    return {job: ended[job] for job in members}


def summary(bench: Bench, results: dict[str, Result]) -> Result:
    """A batch is as good as its worst job."""
    worst = max((result.verdict for result in results.values()), key=BEST_FIRST.index)
    reasons = [_not_proven(job, result) for job, result in results.items() if result.reasons]
    return replace(bench.known, verdict=worst, reasons=reasons)


def best_attempt(bench: Bench, results: dict[str, Result]) -> Result:
    """By verdict, and then by the smaller change."""

    def rank(job: str) -> tuple[int, float]:
        result = results[job]
        patch = result.snapshot and bench.vault.patch(_base_of(bench, job), result.snapshot)
        return BEST_FIRST.index(result.verdict), len(patch) if patch else float("inf")

    best = min(results, key=rank)
    result = _on_current_base(bench, best, results[best])
    members = [
        member
        if member.id == best
        else replace(member, left_out=f"Job {best} did as well or better.")
        for member in bench.known.members
    ]
    return replace(result, members=members, usage=bench.known.usage)


def _on_current_base(bench: Bench, job: str, result: Result) -> Result:
    """Landing on a goal moves the base of the whole, and not that of its members."""
    if not result.snapshot:
        return result
    if _base_of(bench, job) == bench.spec.base:
        bench.keep(result.snapshot)
        return result
    merged = merge(bench.vault, _base_of(bench, job), bench.spec.base, result.snapshot)
    bench.keep(merged.tree)
    if merged.conflicts:
        return replace(bench.known, reasons=[conflict_reason(each) for each in merged.conflicts])
    if result.verdict not in ACCEPTED:
        return replace(result, snapshot=merged.tree)
    return prove_merged(bench, merged.tree, result)


def union(bench: Bench, results: dict[str, Result]) -> Result:
    """Each job passed alone, which says nothing of them together, so the combination is judged.

    It is proven only if it holds every job, and each of them was.
    """
    snapshot, left_out = _combine(bench, results)
    members = [replace(member, left_out=left_out.get(member.id)) for member in bench.known.members]
    bench.learn(members=members)
    bench.keep(snapshot)
    doubts = [Reason("left-out", f"Job {job} was left out. {why}") for job, why in left_out.items()]
    for job, result in results.items():
        if result.reasons and job not in left_out:
            doubts.append(_not_proven(job, result))
    return prove_tree(bench, snapshot, doubts)


def _combine(bench: Bench, results: dict[str, Result]) -> tuple[str, dict[str, str]]:
    """Merge the accepted jobs, proven ones first, and say why each other job is left out."""
    tree, left_out = bench.vault.tree(bench.spec.base), {}
    changed_by: dict[str, str] = {}
    for job, result in sorted(results.items(), key=lambda item: BEST_FIRST.index(item[1].verdict)):
        if result.verdict not in ACCEPTED or not result.snapshot:
            left_out[job] = f"It is {result.verdict}."
            continue
        merged = merge(bench.vault, _base_of(bench, job), tree, result.snapshot)
        if merged.conflicts:
            path = printable(merged.conflicts[0].path)
            other = f"job {changed_by[path]}" if path in changed_by else "other work"
            left_out[job] = f"It conflicts with {other} at {path}."
            continue
        tree = merged.tree
        changed_by |= dict.fromkeys(result.changed_files, job)
    return tree, left_out


def _base_of(bench: Bench, job: str) -> str:
    return bench.spec.members[job].base


def _not_proven(job: str, result: Result) -> Reason:
    return Reason("job-not-proven", f"Job {job} is {result.verdict}: {result.reasons[0].message}")


def _is_running(bench: Bench, job: str, ended: dict[str, Result]) -> bool:
    with bench.store.reading() as tx:
        if not jobs.find(tx, job):
            return False
    row = find_job(bench.home, bench.store, job)
    if row.state == "finished":
        if bench.spec.union or bench.spec.mode == "attempts":
            fetch_work(bench.store, job_folder(bench.home, row.repo, job), spec_of(row))
        with bench.store.reading() as tx:
            ended[job] = replace(result_of(row), usage=record_of(tx, row).usage)
    return row.state != "finished"


def _start(bench: Bench, job: str, ended: dict[str, Result]) -> bool:
    try:
        start(bench.home, bench.store, bench.spec.members[job], job)
    except SignoffError as error:
        if error.code not in (*WAIT_FOR, "fleet-unavailable", "store-unavailable", "still-running"):
            ended[job] = Result(reasons=[Reason(error.code, error.message)])
        return False
    return True


def _member(job: str, spec: Spec, result: Result | None) -> Member:
    title = headline(spec.task, 100)
    ended = (result.verdict, result.branch) if result else (None, None)
    return Member(job, title, spec.agent, *ended)
