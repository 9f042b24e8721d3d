"""Fitting a finished job to a newer commit of the user's, to judge or carry on its work there."""

from pathlib import Path

from msgspec.structs import replace

from signoff.admission.intake import intake_for
from signoff.config.home import Home
from signoff.config.project import Check, ProjectConfig
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point, target_of
from signoff.goals.goal import Goal
from signoff.jobs.recheck import require_finished_here
from signoff.jobs.record import result_of, spec_of
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.proof.policy import policy_for_job
from signoff.store import jobs, merges
from signoff.store.db import Store
from signoff.store.jobs import JobRow
from signoff.workspace import settings


def spec_to_resume(home: Home, store: Store, row: JobRow, here: Repo | None) -> Spec:
    """The job's spec, with the commit that its next round must first move onto, if there is one.

    That is the HEAD of `here`, or the branch that the work last failed to merge with. For a goal's
    update it is the goal's target, and for a step the goal's tip.
    """
    spec = spec_of(row)
    with store.reading() as tx:
        misfit = merges.latest(tx, row.id)
        goal = goals.find(tx, spec.goal) if spec.goal and spec.lands else None
        has_landed = any(result_of(each).landed for each in jobs.rounds(tx, row.id))
    if goal and spec.is_update:
        if has_landed or not goal.last_update or goal.last_update.job != row.id:
            message = f"Job {row.id} only took the goal's target in, and that is over."
            raise SignoffError("usage", f"{message} For more, use `signoff todo add {goal.name}`.")
        return _moving(home, spec, repo_of(goal), target_of(goal))
    if goal and goal.takes_in and not (has_landed or spec.members):
        return _with_target(home, spec, goal)
    if here:
        return _moving(home, spec, here, here.commit("HEAD"))
    if misfit and not misfit.merged_as:
        repo = choose_site(spec).with_repo_here(home, spec, Path.cwd()).repo
        commit = repo.find_commit(misfit.branch)
        return _moving(home, spec, repo, commit) if commit else spec
    return spec


def require_movable(row: JobRow, here: Repo) -> None:
    """Refuse a job that cannot be brought up to date with this repository's HEAD."""
    require_finished_here(row, here)
    spec = spec_of(row)
    if spec.goal and spec.lands:
        why = (
            f"It is a step of a goal, which follows its target. Run `signoff goal run {spec.goal}`"
        )
    elif spec.mode == "check" or spec.only_reads:
        why = "It has no work of its own. Start it again"
    elif not spec.publish:
        why = "It is one of several attempts. Resume the job that chooses among them"
    else:
        return
    raise SignoffError("usage", f"Job {row.id} cannot be brought up to date. {why}.")


def with_settings_at(home: Home, spec: Spec, repo: Repo, commit: str) -> Spec:
    """The spec, with what the user has changed in signoff.toml between its base and `commit`."""
    vault = Vault(home.repo(repo.id))
    local = settings.local_file(repo)
    old, new = (
        settings.project_config(settings.on_branch(repo, vault, each), local)
        for each in (spec.head, commit)
    )
    if old == new:
        return spec
    checks = _changed_checks(spec.checks, old, new)
    intake_for(spec).require_consent(load_user_config(home), spec, checks.values())
    policy = policy_for_job(new.policy, strict=spec.policy.strict)
    return replace(spec, checks=checks, policy=policy, setup=new.setup)


def send_commit(home: Home, spec: Spec, commit: str) -> None:
    """Put a commit of the spec's repository within reach of the job's runner."""
    vault = Vault(home.repo(spec.repo.id))
    intake_for(spec).send_base(home, replace(spec, base=commit, head=commit), vault)


def _with_target(home: Home, spec: Spec, goal: Goal) -> Spec:
    """A step that carries on gets the target, if its goal has taken that in since it began."""
    repo, target, start = repo_of(goal), target_of(goal), starting_point(goal)
    is_news = repo.is_ancestor(target, start) and not repo.is_ancestor(target, spec.base)
    return _moving(home, spec, repo, start) if is_news else spec


def _moving(home: Home, spec: Spec, repo: Repo, commit: str) -> Spec:
    if commit == spec.base:
        return spec
    send_commit(home, replace(spec, root=str(repo.root), git_dir=str(repo.shared)), commit)
    own = repo.users_own(commit)
    spec = with_settings_at(home, spec, repo, commit)
    return replace(spec, onto=commit, own=None if own == commit else own)


def _changed_checks(
    checks: dict[str, Check], old: ProjectConfig, new: ProjectConfig
) -> dict[str, Check]:
    """The job's checks as they are now defined, and any new ones that every job would run."""
    changed = {}
    for name, check in checks.items():
        was = old.checks.get(name)
        if not was or was.commands != check.commands:  # it was given, and is not the file's
            changed[name] = check
        elif name in new.checks:
            now = new.checks[name]
            changed[name] = now if was == check else replace(now, paths=())
    for name, check in new.checks.items():
        is_usual = check.paths or name == "default" or len(new.checks) == 1
        if is_usual and name not in old.checks:
            changed.setdefault(name, check)
    return changed
