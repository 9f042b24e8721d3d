"""Work in review, stored without running any job."""

from signoff.goals import claims
from signoff.jobs.ending import end_job
from signoff.jobs.folder import new_job_id
from signoff.jobs.record import Result, encode
from signoff.proof.verdict import Reason
from signoff.store import jobs
from support.nights import spec_for

UNTESTED = Reason("no-witness", "No test fails without the change.")
IN_REVIEW = Result("review", [UNTESTED], snapshot="a" * 40, commit="c" * 40, branch="signoff/x")


def lone_review(store, result=IN_REVIEW, **fields):
    with store.transaction() as tx:
        spec = spec_for(**fields)
        lease = jobs.add(tx, new_job_id(), spec.repo_id, spec.mode, encode(spec))
        end_job(tx, spec, lease, result)
    return lease.job


def goal_job(store, todo=1, result=IN_REVIEW):
    """A finished job for that todo of the goal `g`."""
    with store.transaction() as tx:
        spec = spec_for(goal="g", lands="proven", todo=todo)
        lease = jobs.add(tx, new_job_id(), spec.repo_id, spec.mode, encode(spec))
        claims.claim_for_job(tx, "g", lease.job, todo, spec.task)
        end_job(tx, spec, lease, result)
    return lease.job


def another_round(store, job, result, message=None, **fields):
    with store.transaction() as tx:
        lease = jobs.reopen(tx, jobs.get(tx, job).lease, "resume", message)
        end_job(tx, spec_for(**fields), lease, result)
