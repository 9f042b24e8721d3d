"""A runner on a worker. It takes the job, brings its code and edits, and runs the usual round."""

import sys
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from signoff.admission.assessors import without_needless_examiner
from signoff.admission.preflight import require_startable
from signoff.admission.takeover import Attempt, discard, keep_edits, take
from signoff.agents.budget import budget_for
from signoff.agents.drivers import context_window
from signoff.code.redaction import Redactor
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError, Unavailable
from signoff.jobs import clones, transfer
from signoff.jobs.commit import conclude
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.record import Result, encode, spec_of
from signoff.jobs.recovery import INTERRUPTED, end_abandoned
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.runner.main import STORE_PATIENCE, run_round
from signoff.sandbox.choose import choose_sandbox
from signoff.store import jobs
from signoff.store.db import Store
from signoff.store.owner import open_store


def run_placed(home: Home, attempt: Attempt) -> None:
    config = load_user_config(home)
    with open_store(home, patience=STORE_PATIENCE) as store:
        with store.reading() as tx:
            row = attempt.row(tx)
        folder = job_folder(home, row.repo, row.id)
        lock = folder.lock()
        if not lock:
            return  # an earlier attempt here has yet to be ended
        with lock:
            keep_edits(store, folder, row)
            taken = take(home, store, config, attempt)
            if not taken:
                return
            row, is_to_run = taken
            discard(folder)
            if not is_to_run:
                end_abandoned(home, store, row, INTERRUPTED)
            elif _prepare(store, config, folder, row.lease, spec_of(row)):
                run_round(home, row.lease)


def _prepare(
    store: Store, config: UserConfig, folder: JobFolder, lease: jobs.Lease, stored: Spec
) -> bool:
    """Fetch the job, and fit its spec to this machine's clone, sandbox and agent.

    Return whether the round can be run. If it cannot because of a fault here, end the job.
    """
    home = folder.home
    try:
        spec = clones.with_clone(home, stored)
        folder.vault.import_commit(spec.repo, spec.base)
        if spec.own:
            folder.vault.import_commit(spec.repo, spec.own)
        transfer.fetch_work(store, folder, spec)
        transfer.fetch_log(store, folder, afresh=True)
        spec = replace(spec, sandbox=choose_sandbox(config.sandbox, config.container).name)
        if spec.agent:
            spec = without_needless_examiner(spec, config)
            window = context_window(spec.agent_in(config))
            spec = replace(spec, budget=budget_for(window, spec.report))
        require_startable(home, config, spec)
    except SignoffError as error:
        if error.code == "store-unavailable":
            raise
        reason = Reason(
            error.code, f"On the worker {home.machine}: {Redactor(home).redact(error.message)}"
        )
        conclude(home, store, stored, lease, Result(reasons=[reason], worker=home.machine))
        return False
    with store.transaction() as tx:
        return jobs.set_spec(tx, lease, encode(spec))


if __name__ == "__main__":
    config_file, state, job, number, fence = sys.argv[1:]
    with suppress(Unavailable):  # the worker sees that the job is unfinished, and Temporal retries
        run_placed(Home(Path(config_file), Path(state)), Attempt(job, int(number), float(fence)))
