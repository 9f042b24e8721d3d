"""Starting work: plan it, admit it, launch it. Every face and service comes through here."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from signoff.admission.admit import admit, readmit
from signoff.admission.admitted import Admitted
from signoff.admission.intake import intake_for
from signoff.admission.join import joined, with_goal_options
from signoff.admission.onto import spec_to_resume
from signoff.admission.plan import Planner
from signoff.admission.preflight import require_outside
from signoff.admission.request import make_request, require_short, with_full_paths
from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.git.repo import Repo, find_repo
from signoff.goals.branch import repo_of, target_of
from signoff.goals.goal import Goal
from signoff.jobs.patch import require_at_hand, require_uncleaned
from signoff.jobs.record import Result, encode, spec_of
from signoff.jobs.spec import AgentMode, Spec
from signoff.store import jobs
from signoff.store.db import Store
from signoff.store.jobs import JobRow
from signoff.text import printable


def planner(home: Home, folder: Path, given: dict[str, Any], target: str | None = None) -> Planner:
    """A planner for the repository around `folder`.

    Unattended work has a `target`: the newest commit of the branch that it is for.
    """
    repo = find_repo(folder)
    config = load_user_config(home)
    require_outside(home, repo)
    home.create()
    request = make_request(with_full_paths(given, folder))
    return Planner(home, config, repo, request, repo.inside(folder), target)


def goal_planner(
    home: Home, goal: Goal, given: dict[str, Any], target: str | None = None
) -> Planner:
    """A planner for a goal's jobs, which do not depend on what the user has checked out.

    They are judged by the settings of the commit `target`, or else by those of the goal's target.
    """
    planning = planner(home, repo_of(goal).root, given, target or target_of(goal))
    planning.folder = goal.terms.folder
    return planning


def plan(home: Home, folder: Path, mode: AgentMode, given: dict[str, Any]) -> Spec:
    if not given.get("goal"):
        return planner(home, folder, given).for_agent(mode)
    goal, given = with_goal_options(home, find_repo(folder), with_full_paths(given, folder))
    planning = goal_planner(home, goal, given)
    return joined(home, planning.for_agent(mode), goal, planning.config)


def start(
    home: Home,
    store: Store,
    spec: Spec,
    job_id: str | None = None,
    *,
    asked_at: float | None = None,
) -> str:
    """Admit a job, launch its runner, and return its id."""
    launcher = intake_for(spec).launcher(home, store)
    with admit(home, store, load_user_config(home), spec, job_id) as admitted:
        _note_time(store, admitted, asked_at)
        launcher.launch(admitted)
    return admitted.lease.job


def resume(
    home: Home,
    store: Store,
    row: JobRow,
    message: str | None = None,
    kind: str = "resume",
    *,
    asked_at: float | None = None,
    onto: Repo | None = None,
) -> None:
    """Start another round. With `onto`, it first merges the work with that repository's HEAD."""
    require_short(message or "", "message")
    require_uncleaned(row)
    require_at_hand(home, row)
    config = load_user_config(home)
    spec = spec_of(row)
    if message and spec.members:
        advice = "Resume one of its jobs with the message, and then this one without."
        raise SignoffError("usage", f"Job {row.id} has no agent of its own. {advice}")
    intake = intake_for(spec)
    launcher = intake.launcher(home, store)
    if kind != "land":
        intake.require_startable(home, config, spec)
        spec = spec_to_resume(home, store, row, onto)
    if spec.onto:
        row = replace(row, spec=encode(spec))
    with readmit(home, store, config, row, kind, message and printable(message)) as admitted:
        _note_time(store, admitted, asked_at)
        launcher.launch(admitted)


def _note_time(store: Store, admitted: Admitted, asked_at: float | None) -> None:
    if asked_at:
        with store.transaction() as tx:
            jobs.save_result(tx, admitted.lease, encode(Result(asked_at=asked_at)))
