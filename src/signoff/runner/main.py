"""One round of a job, from start to end: work, prove, record."""

import gc
import os
import subprocess
import sys
import traceback
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from signoff.admission.warm import await_round
from signoff.agents.base import Reply
from signoff.config.home import Home
from signoff.errors import Unavailable, bug, disk_full, explain
from signoff.files import is_full
from signoff.jobs.commit import clear_away, commit_work, conclude
from signoff.jobs.record import Result, spec_of
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.runner import batch
from signoff.runner.conversation import Conversation
from signoff.runner.implement import take_snapshot, work
from signoff.runner.land import approved_work, combine, may_land
from signoff.runner.prove import prove, prove_tree, warn_of_red_base
from signoff.runner.reading import judge_reading
from signoff.runner.repair import better_of, could_repair, has_time, unchanged
from signoff.runner.round import Bench
from signoff.store import jobs
from signoff.store.owner import open_store

STORE_PATIENCE = 120  # a job outlasts a restart of its database


def run_rounds(home: Home, lease: jobs.Lease, lock: int) -> None:
    """One round, and then more for as long as its conversation is kept warm."""
    ended = run_round(home, lease)
    while ended and (bench := ended[0]).conversation:
        limits, lane = bench.config.limits, str(bench.spec.lane)
        size = limits.warm_replies if lane == "reply" else limits.warm_work
        if not (next_round := await_round(home, lane, lease.job, size, partial(os.close, lock))):
            return _retire(*ended)
        lease, lock = next_round
        ended = run_round(home, lease, bench.conversation)
    return None


def run_round(
    home: Home, lease: jobs.Lease, resting: Conversation | None = None
) -> tuple[Bench, Result] | None:
    """The caller holds the job's lock."""
    with open_store(home, patience=STORE_PATIENCE) as store:
        with store.transaction() as tx:
            if not jobs.start(tx, lease, os.getpid()):
                return None
            spec = spec_of(jobs.get(tx, lease.job))
        bench = Bench(home, store, lease, spec)
        bench.conversation = resting
        result = replace(_reach_result(bench), times=bench.times())
        if result.verdict not in ACCEPTED:
            bench.end_conversation()
            result = _blame_the_disk(bench, result) if is_full(home.state) else result
        if spec.origin and any(reason.code == "store-unavailable" for reason in result.reasons):
            return None  # it is taken over from its last snapshot
        bench.share_log()
        conclude(home, store, bench.spec, bench.lease, result, is_warm=bool(bench.conversation))
    return bench, result


def _retire(bench: Bench, result: Result) -> None:
    bench.end_conversation()
    if lock := bench.folder.lock(patience=0):
        with lock, open_store(bench.home) as store, store.reading() as tx:
            if jobs.get(tx, bench.lease.job).lease == bench.lease:
                clear_away(bench.folder, bench.spec, result)


def _reach_result(bench: Bench) -> Result:
    try:
        bench.begin()
        with closing(bench):
            if bench.spec.snapshot:
                return prove_tree(bench, bench.spec.snapshot)
            if bench.spec.only_reads:
                return judge_reading(bench, work(bench))
            result = _accomplish(bench)
            if may_land(bench, result):
                result = _combine(bench, result)
        return _commit(bench, result)
    except Exception as error:
        return bench.scanner.redact_record(replace(bench.known, reasons=[_reason(bench, error)]))


def _accomplish(bench: Bench) -> Result:
    if bench.kind == "land":
        return approved_work(bench)
    if not bench.spec.members:
        return _implement(bench)
    results = batch.run_members(bench)
    if bench.spec.mode == "attempts":
        return batch.best_attempt(bench, results)
    return batch.union(bench, results) if bench.spec.union else batch.summary(bench, results)


def _implement(bench: Bench) -> Result:
    if not bench.conversation:
        warn_of_red_base(bench)
    result = prove(bench, *_work(bench))
    for _ in range(bench.agent.repair_rounds):
        if not could_repair(bench, result):
            break
        bench.next_round(result, "repair")
        try:
            snapshot, reply = _work(bench)
        except Unavailable as error:
            if error.code != "agent-paused":
                raise
            return unchanged(bench, result)
        if snapshot == result.snapshot:
            return unchanged(bench, result)
        result = better_of(bench, result, prove(bench, snapshot, reply))
    return result


def _combine(bench: Bench, result: Result) -> Result:
    """Work that passes alone may conflict or fail with what has landed. Its agent gets one go."""
    result = combine(bench, result)
    has_agent = bench.spec.agent and bench.kind != "land"
    if result.verdict not in ACCEPTED and has_agent and has_time(bench):
        bench.next_round(result, "follow-up")
        return prove(bench, *_work(bench))
    return result


def _commit(bench: Bench, result: Result) -> Result:
    if result.verdict not in ACCEPTED or not (result.snapshot and bench.spec.publish):
        return result
    for reason in result.reasons:
        if bench.spec.origin and reason.code == "not-scanned":  # so it may not be pushed
            return replace(result, verdict="incomplete", reasons=[reason])
    bench.announce("record", "Committing")
    redact = bench.scanner.redact
    result = commit_work(bench.store, bench.folder, bench.spec, bench.lease, result, redact)
    return (
        replace(result, landed=result.landed or result.commit)
        if may_land(bench, result)
        else result
    )


def _work(bench: Bench) -> tuple[str, Reply]:
    reply = work(bench)
    return take_snapshot(bench), reply


def _blame_the_disk(bench: Bench, result: Result) -> Result:
    """An agent or a check that ran out of room fails in its own words."""
    bench.vault.drop_spares()
    error = disk_full(bench.home.state)
    if any(reason.code == error.code for reason in result.reasons):
        return result
    return replace(result, reasons=[Reason(error.code, error.message), *result.reasons])


def _reason(bench: Bench, error: Exception) -> Reason:
    if not (known := explain(error)):
        known = bug(error, bench.folder.crash_log)
        with suppress(OSError), bench.folder.crash_log.open("a") as crash_log:
            crash_log.write(bench.scanner.redact(traceback.format_exc()))
    return Reason(known.code, known.message)


if __name__ == "__main__":
    # However we die, this ends any git that we started; on SIGTERM, git removes its lock files.
    lifeline = subprocess.Popen(
        ["/bin/sh", "-c", "read _; kill -TERM -$0", str(os.getpid())], stdin=subprocess.PIPE
    )
    config, state, job, number, lock = sys.argv[1:]
    run_rounds(Home(Path(config), Path(state)), jobs.Lease(job, int(number)), int(lock))
    gc.freeze()  # so that Python makes no last search for garbage
