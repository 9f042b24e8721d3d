"""A job's runner. `_run_steps` is one round, top to bottom.

That is: update, work, prove, repair, land, commit.
"""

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
from signoff.config.home import Home
from signoff.errors import bug, disk_full, explain
from signoff.files import is_full
from signoff.jobs.commit import clear_away, commit_work, conclude
from signoff.jobs.record import Result, spec_of
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.runner.batch import run_batch
from signoff.runner.conversation import Conversation
from signoff.runner.examine import examining, write_exam
from signoff.runner.implement import has_more_to_spend, take_snapshot, work
from signoff.runner.land import approved_work, land, may_land
from signoff.runner.prove import prove, prove_tree, warn_of_red_base
from signoff.runner.reading import judge_reading
from signoff.runner.repair import repair
from signoff.runner.round import Round
from signoff.runner.update import bring_up_to_date
from signoff.store import jobs
from signoff.store.owner import open_store

STORE_PATIENCE = 120  # seconds, so that a job outlasts a restart of its database


def run_round(
    home: Home, lease: jobs.Lease, resting: Conversation | None = None
) -> tuple[Round, Result] | None:
    """Run an admitted round and record its end. The caller must hold the job's lock.

    `resting` is the author's conversation from the round before. Return None if the round is not
    this runner's to end.
    """
    with open_store(home, patience=STORE_PATIENCE) as store:
        with store.transaction() as tx:
            if not jobs.start(tx, lease, os.getpid()):
                return None
            spec = spec_of(jobs.get(tx, lease.job))
        round_ = Round(home, store, lease, spec)
        round_.author.conversation = resting
        try:
            result = _run_steps(round_)
        except Exception as error:
            result = _broken_off(round_, error)
        result = replace(result, times=round_.times())
        if result.verdict not in ACCEPTED:
            if not result.question:  # the answer carries the conversation on
                round_.author.end_conversation()
            if is_full(home.state):
                result = _blame_the_disk(round_, result)
        lost_the_store = any(reason.code == "store-unavailable" for reason in result.reasons)
        if lost_the_store and round_.site.keeps_work_in_store:
            return None  # a worker will take the job over from its last snapshot
        round_.recorder.share_log()
        is_warm = bool(round_.author.conversation)
        conclude(home, store, round_.spec, round_.recorder.lease, result, is_warm=is_warm)
    return round_, result


def _run_steps(round_: Round) -> Result:
    round_.begin()
    with closing(round_):
        if round_.spec.snapshot:  # a check: the work is given, and is only judged
            write_exam(round_)
            return prove_tree(round_, round_.spec.snapshot)
        if round_.spec.only_reads:  # a scout or a split: there is an answer, and no change
            reply = work(round_)
            round_.author.freeze()
            return judge_reading(round_, reply)

        if round_.admitted_as == "land":  # a person has approved an earlier round's work
            result = approved_work(round_)
        else:
            result = bring_up_to_date(round_) or _new_work(round_)
        result = land(round_, result)
    return _commit(round_, result)


def _new_work(round_: Round) -> Result:
    if round_.spec.members:  # other jobs do it
        return run_batch(round_)
    with examining(round_):
        if not round_.author.conversation:
            warn_of_red_base(round_)
        reply = work(round_)
    if has_more_to_spend(round_, reply):
        reply = work(round_, carries_on=True)
    result = prove(round_, take_snapshot(round_), reply)
    return repair(round_, result)


def _commit(round_: Round, result: Result) -> Result:
    """Commit accepted work. `conclude` makes its branch."""
    if result.verdict not in ACCEPTED or not (result.snapshot and round_.spec.publish):
        return result
    unscanned = [reason for reason in result.reasons if reason.code == "not-scanned"]
    if unscanned and round_.site.pushes_branches:  # it may hold a secret
        return replace(result, verdict="incomplete", reasons=unscanned[:1])
    recorder = round_.recorder
    recorder.announce("record", "Committing")
    redact = recorder.redactor.redact
    result = commit_work(round_.store, round_.folder, round_.spec, recorder.lease, result, redact)
    if may_land(round_, result):
        return replace(result, landed=result.landed or result.commit)
    return result


def _broken_off(round_: Round, error: Exception) -> Result:
    """The result so far, with the error as its reason. A bug's traceback goes to the crash log."""
    redactor = round_.recorder.redactor
    explained = explain(error)
    if not explained:
        explained = bug(error, round_.folder.crash_log)
        with suppress(OSError), round_.folder.crash_log.open("a") as crash_log:
            crash_log.write(redactor.redact(traceback.format_exc()))
    reason = Reason(explained.code, explained.message)
    return redactor.redact_record(replace(round_.recorder.known, reasons=[reason]))


def _blame_the_disk(round_: Round, result: Result) -> Result:
    """Name a full disk as the first reason, since an agent or a check may not have said so."""
    round_.vault.drop_spares()
    error = disk_full(round_.home.state)
    if any(reason.code == error.code for reason in result.reasons):
        return result
    return replace(result, reasons=[Reason(error.code, error.message), *result.reasons])


def run_rounds(home: Home, lease: jobs.Lease, lock: int) -> None:
    """Run one round. While the author's conversation is kept warm, wait for more and run those."""
    ended = run_round(home, lease)
    while ended:
        round_, result = ended
        if not round_.author.conversation:
            return
        limits = round_.machine.config.limits
        lane = str(round_.spec.lane)
        pool_size = limits.warm_replies if lane == "reply" else limits.warm_work
        handed_over = await_round(home, lane, lease.job, pool_size, partial(os.close, lock))
        if not handed_over:
            _retire(round_, result)
            return
        lease, lock = handed_over
        ended = run_round(home, lease, round_.author.conversation)


def _retire(round_: Round, result: Result) -> None:
    """End a warm conversation, and clear its files away unless another round has begun."""
    round_.author.end_conversation()
    lease = round_.recorder.lease
    lock = round_.folder.lock(patience=0)
    if lock:
        with lock, open_store(round_.home) as store, store.reading() as tx:
            if jobs.get(tx, lease.job).lease == lease:
                clear_away(round_.folder, round_.spec, result)


if __name__ == "__main__":
    # However we die, this ends any git that we started; on SIGTERM, git removes its lock files.
    lifeline = subprocess.Popen(
        ["/bin/sh", "-c", "read _; kill -TERM -$0", str(os.getpid())], stdin=subprocess.PIPE
    )
    config, state, job, number, lock = sys.argv[1:]
    run_rounds(Home(Path(config), Path(state)), jobs.Lease(job, int(number)), int(lock))
    gc.freeze()  # so that Python makes no last search for garbage
