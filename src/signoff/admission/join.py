"""Planning a job for a goal: on its branch, under its terms and against its budget."""

from typing import Any

from msgspec.structs import replace

from signoff.admission.preflight import require_prices
from signoff.admission.request import DEFAULT_TIMEOUT, over
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.jobs.spec import Spec
from signoff.store.owner import open_store


def with_goal_options(home: Home, repo: Repo, given: dict[str, Any]) -> tuple[Goal, dict[str, Any]]:
    with open_store(home) as store, store.reading() as tx:
        goal = goals.require_unfinished(goals.find(tx, str(given["goal"])))
    if repo_of(goal).id != repo.id:
        raise SignoffError(
            "other-repository", f"The goal `{goal.name}` is in {goal.root}. Go there."
        )
    if given.get("base", "HEAD") != "HEAD" or given.get("include_dirty"):
        message = "A goal's job starts from the goal's branch."
        raise SignoffError("usage", f"{message} Leave out `--base` and `--include-dirty`.")
    chosen = {k: v for k, v in given.items() if v and (k, v) != ("timeout", DEFAULT_TIMEOUT)}
    return goal, over(goal.terms.options, chosen) | {"base": starting_point(goal)}


def joined(spec: Spec, goal: Goal, config: UserConfig) -> Spec:
    spec = replace(spec, goal=goal.name, needs_prices=(terms := goal.terms).needs_prices)
    if not spec.origin and (warning := require_prices(spec, spec.agent_in(config))):
        spec = replace(spec, warnings=(*spec.warnings, warning))
    return replace(
        spec,
        lands=None if spec.only_reads else "review" if terms.lands_review else "proven",
        budgets=(goal.scope, *terms.budgets),
        quiet=terms.quiet,
        lane="work" if terms.watch else None,
    )
