"""Finished jobs, stored as a runner stores them but with no work done."""

from msgspec.structs import replace

from signoff.agents.report import Report
from signoff.config.home import find_home
from signoff.jobs.ending import end_job
from signoff.jobs.folder import new_job_id
from signoff.jobs.record import Result, encode, result_of
from signoff.jobs.spec import Spec
from signoff.relay.usage import Usage
from signoff.store import jobs
from signoff.store.owner import open_store


def spec_for(task="Fix it", **fields):
    place = {"repo_id": "r", "root": "/src/app", "git_dir": "/src/app/.git", "base": "0" * 40}
    usual = {"mode": "implement", "agent": "codex", "sandbox": "none", "checks": {}, "quiet": True}
    return Spec(task=task, head="0" * 40, **place | usual | fields)


def store_job(tx, spec, verdict="proven", **fields):
    lease = jobs.add(tx, new_job_id(), spec.repo_id, spec.mode, encode(spec))
    _end(tx, spec, lease, verdict, **fields)
    return lease.job


def add_round(tx, job, spec, verdict, message=None, kind="resume", **fields):
    _end(tx, spec, jobs.reopen(tx, jobs.get(tx, job).lease, kind, message), verdict, **fields)


def _end(tx, spec, lease, verdict, *, usd=None, says=None, seconds=60, **fields):
    fields = {"usage": Usage(cost_usd=usd), "report": says and Report("done", says)} | fields
    tx.now += seconds
    end_job(tx, spec, lease, Result(verdict, **fields))


def amend(job, home=None, **fields):
    """Change the stored result of a job that has one round."""
    with open_store(home or find_home()) as store, store.transaction() as tx:
        result = encode(replace(result_of(jobs.get(tx, job)), **fields))
        tx.update("rounds", {"job": job}, {"result": result})
