"""Checking the options of a goal or a todo as they are given, long before a job is planned."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from signoff.admission import frozen
from signoff.admission.assessors import with_assessors
from signoff.admission.intake import intake_for
from signoff.admission.plan import Planner
from signoff.admission.request import over
from signoff.admission.roles import LayeredRole
from signoff.admission.start import goal_planner
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.git.tree import Tree
from signoff.goals.goal import Goal
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec


def require_usable_evidence(home: Home, goal: Goal, given: dict[str, Any]) -> None:
    """Refuse an examiner, a reviewer, a command or hidden tests that the goal's job would refuse.

    These are the planner's own steps, on an outline of the job. The rest of planning must wait:
    its check may not exist yet, and its keys may be known only to `serve`.
    """
    planner = goal_planner(home, goal, over(goal.terms.options, given))
    repo, request, base = planner.repo, planner.request, str(planner.target)
    _, roles = planner.users_side()
    outline = Spec(
        mode="implement",
        task=goal.name,
        agent=_author(planner, roles),
        must=(*request["must"], *(request["extra_must"] or ())),
        repo_id=repo.id,
        root=str(repo.root),
        git_dir=str(repo.shared),
        origin=intake_for(planner.config).origin_for(planner.config, repo),
        base=base,
        head=base,
        sandbox="auto",
        checks={},
    )
    with_assessors(outline, request, planner.config, roles)
    planner.vault.import_commit(repo, base)
    frozen.with_must_scripts(home, outline, [], Tree(planner.vault, base), ())
    if request["hidden"]:
        frozen.with_hidden_tests(home, outline, Path(request["hidden"]), planner.vault)


def _author(planner: Planner, roles: dict[str, LayeredRole]) -> str | None:
    """The agent that would do the job, or None if that is yet to be chosen."""
    role = roles.get(planner.request["role"] or "")
    name = planner.request["agent"] or (role.role.agent if role else None)
    with suppress(SignoffError):
        return choose_site(planner.config).choose_agent(planner.config, name)
    return None
