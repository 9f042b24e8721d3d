"""Planning a job that is made of other jobs: a batch, or several attempts at one task.

Every member is planned before any starts, so one bad member means that nothing runs.
"""

from collections.abc import Callable
from typing import Any

from msgspec import defstruct, to_builtins
from msgspec.structs import replace

from signoff.admission.options import OPTIONS, Option, Place, offered
from signoff.admission.request import over, require_offered
from signoff.config.batch import BatchJob, check_jobs_as
from signoff.config.durations import Seconds
from signoff.errors import SignoffError
from signoff.jobs.folder import new_job_id
from signoff.jobs.spec import AgentMode, Spec
from signoff.words import cut

Plan = Callable[[dict[str, Any], AgentMode], Spec]


def _member_field(name: str, option: Option) -> tuple[str, Any, Any]:
    """The name, type and default of an option as a key in a batch file."""
    if option.is_list:
        return name, tuple[str, ...], ()
    return name, Seconds if option.is_duration else option.type, None


def _job_with_options(name: str, place: Place, own_field: tuple[str, Any, Any]) -> Any:
    fields = [_member_field(key, option) for key, option in offered(place).items()]
    return defstruct(name, [own_field, *fields], bases=(BatchJob,))


# One job of a batch file, and one step of a plan. What either leaves out comes from the command.
BatchMember = _job_with_options("BatchMember", Place.MEMBER, ("mode", AgentMode, "implement"))
PlanStep = _job_with_options("PlanStep", Place.TODO, ("priority", int | None, None))


def check_members(listed: list[dict[str, Any]]) -> list[Any]:
    """Each table of a batch file as a `BatchMember`, or an error that names the bad one."""
    return check_jobs_as(BatchMember, listed)


def plan_batch(
    plan: Plan, listed: list[dict[str, Any]], options: dict[str, Any], parallel: int, union: bool
) -> Spec:
    """Plan the `listed` jobs as one. With `union`, their work is combined and judged again."""
    members: list[Spec] = []
    for number, job in enumerate(check_members(listed), 1):
        try:
            spec = _plan_member(plan, to_builtins(job), options, union)
        except SignoffError as error:
            raise type(error)(error.code, f"Job {number}: {error.message}") from None
        members.append(_on_one_base(members, spec))
    expects = {member.expect for member in members}
    # A check holds dicts and cannot be hashed, so equal ones are found by their text.
    distinct = {ascii(check): check for member in members for check in member.checks.values()}
    tasks = [cut(member.task, 2000) for member in members]
    return replace(
        _group(members, parallel, combines=union),
        mode="batch",
        union=union,
        task="\n".join([f"A batch of {len(members)} jobs", *tasks]),
        subject=options.get("subject") or "Combine the accepted jobs of a batch",
        accept=tuple(text for member in members for text in member.accept) if union else (),
        must=tuple(command for member in members for command in member.must) if union else (),
        programs=tuple(dict.fromkeys(path for member in members for path in member.programs)),
        expect=expects.pop() if len(expects) == 1 else None,
        may_change=tuple(each for member in members for each in member.may_change),
        checks={f"check {number}": check for number, check in enumerate(distinct.values(), 1)},
    )


def _plan_member(plan: Plan, own: dict[str, Any], shared: dict[str, Any], union: bool) -> Spec:
    """Plan one job of a batch from its own keys and the batch's options."""
    task = own.pop("task")
    mode = own.pop("mode", "implement")
    files = own.pop("files", ())
    own.pop("id", None)
    if "after" in own:
        raise SignoffError(
            "bad-batch",
            "It comes `after` another, and a batch's jobs all start from one commit. Give the "
            "steps to a goal, with `signoff todo add GOAL --from FILE`.",
        )
    if mode != "implement":
        if union:
            raise SignoffError(
                "bad-batch",
                f"A {mode} changes nothing, so it cannot be part of a union. Run it in a batch of "
                "its own, or leave out `--union`.",
            )
        require_offered(own, Place.SCOUT, f"a {mode}")
        for_authors = OPTIONS.keys() - offered(Place.SCOUT).keys()
        shared = {name: value for name, value in shared.items() if name not in for_authors}
    if files:
        verb = "change" if mode == "implement" else "read"
        own["evidence"] = (*own.get("evidence", ()), f"The files to {verb} are: {', '.join(files)}")
    return plan(over(shared, own) | {"task": task}, mode)


def plan_attempts(plan: Plan, options: dict[str, Any], attempts: int, parallel: int) -> Spec:
    """Plan several tries at one task. If `agent` is a list with commas, its agents take turns."""
    agents = [name.strip() or None for name in (options.get("agent") or "").split(",")]
    specs: list[Spec] = []
    for agent in agents[:attempts]:
        spec = replace(plan(options | {"agent": agent}, "implement"), publish=False)
        specs.append(_on_one_base(specs, spec))
    specs = _with_one_exam(specs)
    members = [specs[number % len(specs)] for number in range(attempts)]
    return replace(_group(members, parallel, combines=True), mode="attempts", publish=True)


def _with_one_exam(attempts: list[Spec]) -> list[Spec]:
    """If one attempt has an examiner, all are judged by the same exam, whoever writes it."""
    first = next((spec for spec in attempts if spec.examiner), None)
    if not (first and first.examiner):
        return attempts
    lent = replace(first.examiner, by_default=False)
    return [
        replace(spec, examiner=spec.examiner or lent, exam_key=first.exam_key) for spec in attempts
    ]


def _on_one_base(earlier: list[Spec], spec: Spec) -> Spec:
    """Start from the same commit as the first member, even if the branch has moved since."""
    if not earlier:
        return spec
    return replace(spec, base=earlier[0].base, head=earlier[0].head)


def _group(members: list[Spec], parallel: int, *, combines: bool) -> Spec:
    """The job that starts `members` and waits for them. Only its own end is sent as news.

    In a goal, a group that `combines` its members' work lands the result on the goal's branch.
    Otherwise each member lands its own work.
    """
    by_id = {
        new_job_id(): replace(member, quiet=True, lands=None if combines else member.lands)
        for member in members
    }
    warnings = dict.fromkeys(text for member in members for text in member.warnings)
    return replace(
        members[0],
        agent=None,
        lands=members[0].lands if combines else None,
        lane=None,
        members=by_id,
        parallel=parallel,
        warnings=tuple(warnings),
    )
