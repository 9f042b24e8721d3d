"""One round of a job, from start to end: work, prove, record."""

import os
import subprocess
import sys
import traceback
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from signoff.agents.base import Reply
from signoff.config.home import Home
from signoff.errors import Unavailable, bug, disk_full, explain
from signoff.files import is_full
from signoff.jobs import batch
from signoff.jobs.bench import Bench
from signoff.jobs.commit import commit_work, conclude
from signoff.jobs.implement import work
from signoff.jobs.prove import open_lab, prove, warn_of_red_base
from signoff.jobs.reading import judge_reading
from signoff.jobs.record import Result, spec_of
from signoff.jobs.recover import keep_snapshot
from signoff.jobs.repair import better_of, could_repair, unchanged
from signoff.proof.lab import Lab
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.store import jobs
from signoff.store.db import Store


def run_round(home: Home, lease: jobs.Lease) -> None:
    """The caller holds the job's lock."""
    with Store(home.state) as store:
        with store.transaction() as tx:
            if not jobs.start(tx, lease, os.getpid()):
                return
            spec = spec_of(jobs.starting_with(tx, lease.job)[0])
        bench = Bench(home, store, lease, spec)
        result = _reach_result(bench)
        if result.verdict not in ACCEPTED and is_full(home.state):
            result = _blame_the_disk(bench, result)
        conclude(store, bench.folder, spec, bench.lease, result)


def _reach_result(bench: Bench) -> Result:
    spec, redact = bench.spec, bench.scanner.redact
    try:
        bench.folder.reserve_room()
        with closing(open_lab(bench)) as lab:
            if spec.snapshot:
                return prove(bench, lab, spec.snapshot, Reply(""))
            if spec.only_reads:
                return judge_reading(bench, work(bench))
            result = _group(bench, lab) if spec.members else _implement(bench, lab)
        if result.verdict not in ACCEPTED or not (result.snapshot and spec.publish):
            return result
        bench.announce("record", "Committing")
        return commit_work(bench.store, bench.folder, spec, bench.lease, result, redact)
    except Exception as error:
        return bench.scanner.redact_record(replace(bench.known, reasons=[_reason(bench, error)]))


def _implement(bench: Bench, lab: Lab) -> Result:
    warn_of_red_base(bench, lab)
    result = prove(bench, lab, *_work(bench))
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
        result = better_of(bench, result, prove(bench, lab, snapshot, reply))
    return result


def _group(bench: Bench, lab: Lab) -> Result:
    results = batch.run_members(bench)
    if bench.spec.mode == "attempts":
        return batch.best_attempt(bench, results)
    return batch.union(bench, lab, results) if bench.spec.union else batch.summary(bench, results)


def _work(bench: Bench) -> tuple[str, Reply]:
    reply = work(bench)
    bench.announce("prove", "Taking a snapshot")
    snapshot, changed = keep_snapshot(bench.folder, bench.lease, bench.spec.base)
    bench.learn(snapshot=snapshot, changed_files=changed)
    return snapshot, reply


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
    config, state, job, number = sys.argv[1:]
    run_round(Home(Path(config), Path(state)), jobs.Lease(job, int(number)))
