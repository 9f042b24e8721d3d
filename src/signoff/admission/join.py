"""Planning a job that joins a goal. It uses the goal's branch, options and budget."""

from typing import Any

from msgspec.structs import replace

from signoff.admission.background import background_of
from signoff.admission.intake import intake_for
from signoff.admission.request import make_request, over, without_blanks
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.jobs.spec import Spec
from signoff.store.budgets import SHARE
from signoff.store.owner import open_store


def with_goal_options(home: Home, repo: Repo, given: dict[str, Any]) -> tuple[Goal, dict[str, Any]]:
    """The goal that `given` names, and the job's options laid over those of that goal."""
    with open_store(home) as store, store.reading() as tx:
        goal = goals.require_unfinished(goals.find(tx, str(given["goal"])))
        usual_share = goals.limits_of(tx, goal).usd / SHARE
    if repo_of(goal).id != repo.id:
        raise SignoffError(
            "other-repository", f"The goal `{goal.name}` is in {goal.root}. Go there."
        )
    own = without_blanks(given)
    if own.get("base", "HEAD") != "HEAD" or own.get("include_dirty"):
        message = "A goal's job starts from the goal's branch."
        raise SignoffError("usage", f"{message} Leave out `--base` and `--include-dirty`.")
    ceiling = make_request(own)["usd_ceiling"]
    if ceiling is not None:
        # A job with no limit of its own gets a share of the goal's budget. A coordinator's limit
        # takes the place of that share, so it must not be larger.
        own["usd_ceiling"] = min(ceiling, usual_share)
    return goal, over(goal.terms.options, own) | {"base": starting_point(goal)}


def joined(home: Home, spec: Spec, goal: Goal, config: UserConfig) -> Spec:
    """The spec as a job of `goal`: charged to its budget, and landing on its branch."""
    terms = goal.terms
    with open_store(home) as store, store.reading() as tx:
        background = background_of(tx, goal)
    spec = replace(spec, goal=goal.name, needs_prices=terms.needs_prices, background=background)
    warning = intake_for(spec).price_warning(config, spec)
    if warning:
        spec = replace(spec, warnings=(*spec.warnings, warning))
    least_verdict = "review" if terms.lands_review else "proven"
    return replace(
        spec,
        lands=None if spec.only_reads else least_verdict,
        budgets=(goal.scope, *terms.budgets),
        quiet=terms.quiet,
        lane="work" if terms.watch else None,
    )
