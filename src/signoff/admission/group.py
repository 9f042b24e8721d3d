"""Planning a job that is made of other jobs. Each is planned now, so a bad one starts none."""

from collections.abc import Callable
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from signoff.admission.request import over
from signoff.config.batch import check_jobs
from signoff.errors import SignoffError
from signoff.jobs.folder import new_job_id
from signoff.jobs.spec import Spec
from signoff.words import cut

Plan = Callable[[dict[str, Any]], Spec]


def plan_batch(
    plan: Plan, listed: list[dict[str, Any]], options: dict[str, Any], parallel: int, union: bool
) -> Spec:
    members: list[Spec] = []
    for number, job in enumerate(check_jobs(listed), 1):
        own = to_builtins(job)
        if files := own.pop("files", None):
            own["evidence"] = (*job.evidence, f"The files to change are: {', '.join(files)}")
        try:
            members.append(_on_one_base(members, plan(over(options, own))))
        except SignoffError as error:
            raise type(error)(error.code, f"Job {number}: {error.message}") from None
    expects = {member.expect for member in members}
    checks = {ascii(check): check for member in members for check in member.checks.values()}
    return replace(
        _group(members, parallel, combines=union),
        mode="batch",
        union=union,
        task="\n".join([f"A batch of {len(members)} jobs", *(cut(m.task, 2000) for m in members)]),
        subject=options.get("subject") or "Combine the accepted jobs of a batch",
        expect=expects.pop() if len(expects) == 1 else None,
        checks={f"check {number}": check for number, check in enumerate(checks.values(), 1)},
    )


def plan_attempts(plan: Plan, options: dict[str, Any], attempts: int, parallel: int) -> Spec:
    """Several agents, named with commas between them, take the attempts in turn."""
    agents = [name.strip() or None for name in (options.get("agent") or "").split(",")]
    specs: list[Spec] = []
    for agent in agents[:attempts]:
        specs.append(_on_one_base(specs, replace(plan(options | {"agent": agent}), publish=False)))
    members = [specs[number % len(specs)] for number in range(attempts)]
    return replace(_group(members, parallel, combines=True), mode="attempts", publish=True)


def _on_one_base(earlier: list[Spec], spec: Spec) -> Spec:
    return replace(spec, base=earlier[0].base, head=earlier[0].head) if earlier else spec


def _group(members: list[Spec], parallel: int, *, combines: bool) -> Spec:
    """Only the whole is reported. In a goal, either the whole lands or each member does."""
    warnings = tuple(dict.fromkeys(text for member in members for text in member.warnings))
    own, theirs = (members[0].lands, None) if combines else (None, members[0].lands)
    by_id = {new_job_id(): replace(member, quiet=True, lands=theirs) for member in members}
    whole = replace(members[0], agent=None, lands=own, lane=None)
    return replace(whole, members=by_id, parallel=parallel, warnings=warnings)
