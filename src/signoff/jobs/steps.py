"""Judging a goal's work as one change, by all that its steps were asked and allowed."""

from msgspec.structs import replace

from signoff.config.project import Expect
from signoff.jobs.record import spec_of
from signoff.jobs.spec import Spec
from signoff.store import jobs
from signoff.store.db import Transaction

# A change on one route may also hold what the routes after it allow.
WIDEST_FIRST: tuple[Expect | None, ...] = (None, "refactor", "deps", "version", "tests", "docs")


def specs_of_steps(tx: Transaction, goal: str, ids: list[str]) -> dict[str, Spec]:
    """Those of the jobs that are the goal's. A commit can name any job, or one that is not here."""
    rows = filter(None, (jobs.find(tx, job) for job in ids))
    specs = {row.id: spec_of(row) for row in rows}
    return {job: spec for job, spec in specs.items() if spec.goal == goal}


def with_steps(spec: Spec, steps: dict[str, Spec]) -> Spec:
    """The spec, for a change that is made of these jobs' work."""
    tasks = [step for step in steps.values() if not step.is_update]
    patterns = (pattern for step in tasks for pattern in step.may_change)
    return replace(
        spec,
        steps=tuple(steps),
        expect=min((step.expect for step in tasks), key=WIDEST_FIRST.index, default=None),
        may_change=tuple(dict.fromkeys([*spec.may_change, *patterns])),
    )
