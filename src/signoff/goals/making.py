"""Making a goal in a repository."""

from pathlib import Path
from typing import Any

import msgspec

from signoff.config.user import GoalDefaults
from signoff.errors import Declined, SignoffError, Unavailable
from signoff.git.repo import Repo, find_repo
from signoff.goals import goal as goals
from signoff.goals import updates
from signoff.goals.branch import repo_of
from signoff.goals.goal import Goal, Standing, Terms
from signoff.store.budgets import Limits
from signoff.store.db import Transaction


def goal_here(folder: Path, name: str, objective: str, base: str | None, **terms: Any) -> Goal:
    """A goal, not yet stored, for the repository around `folder`.

    With no `base`, it is for the branch that is checked out.
    """
    repo = find_repo(folder)
    if base:
        repo.commit(base)
    target = _lasting_name(repo, base or "HEAD")
    made = Terms(base=target, folder=repo.inside(folder), **terms)
    return Goal(name, objective, str(repo.root), made)


def retarget(tx: Transaction, goal: Goal, base: str) -> None:
    """Make another branch the goal's target."""
    if goal.terms.watch:
        raise SignoffError(
            "usage", f"The goal `{goal.name}` is for the branch that its watch follows."
        )
    repo = repo_of(goal)
    repo.commit(base)
    terms = msgspec.structs.replace(goal.terms, base=_lasting_name(repo, base))
    if terms.base == goal.ref:
        raise SignoffError(
            "usage", f"{goal.branch} is the goal's own branch. Name the one it is for."
        )
    if terms == goal.terms:
        return
    if updates.is_running(tx, goal):
        message = f"The goal `{goal.name}` is taking {goal.target_name} in. Try again after that."
        raise Unavailable("busy", message)
    updates.call_off(tx, goal)
    standing = Standing(machine=goal.standing.machine)
    goals.update(tx, goal.name, terms=terms, standing=standing, last_update=None, problem=None)


def moved_repo(goal: Goal, folder: Path) -> Repo:
    """The repository around `folder`, provided that it can be the goal's, moved there."""
    if not folder.is_dir():
        raise SignoffError(
            "usage", f"{folder} is no folder. Name the one that the repository is in."
        )
    repo = find_repo(folder)
    if str(repo.root) != goal.root and not goal.standing.trouble:
        message = f"The repository of the goal `{goal.name}` is still in {goal.root}."
        raise SignoffError("not-moved", f"{message} Move that folder first.")
    known = [each for each in (goal.tip, goal.standing.since, goal.standing.seen.target) if each]
    if not any(map(repo.find_commit, known or [goal.terms.base])):
        message = f"{repo.root} has none of the commits of the goal `{goal.name}`."
        raise SignoffError(
            "other-repository", f"{message} Name the folder that {goal.root} became."
        )
    return repo


def _lasting_name(repo: Repo, ref: str) -> str:
    """A name that means the same after the user has switched branches, as `HEAD~1` does not."""
    if ref == "HEAD":
        return repo.git.maybe("symbolic-ref", "-q", "HEAD") or repo.commit("HEAD")
    full = repo.git.maybe("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref)
    return full if full and full.startswith("refs/") else repo.commit(ref)


def create(tx: Transaction, goal: Goal, defaults: GoalDefaults) -> None:
    """Store a new goal, with the limits of `[goals]` in the user's config."""
    terms = msgspec.structs.replace(goal.terms, needs_prices=defaults.max_usd is not None)
    goal = msgspec.structs.replace(
        goal,
        terms=terms,
        max_turns=defaults.turns,
        period=defaults.window,
        stall_after=defaults.stall_after or goal.stall_after,
    )
    goals.create(tx, goal, _limits(defaults))


def attach(tx: Transaction, goal: Goal, asked: dict[str, float], defaults: GoalDefaults) -> Goal:
    """The stored goal of that name, made if need be, with the limits that an agent asked for.

    An agent may lower a limit, and never raise one.
    """
    if not goals.lookup(tx, goal.name):
        _require_within(_limits(defaults), asked)
        create(tx, goal, defaults)
    goal = goals.require_unfinished(goals.find(tx, goal.name))
    limits = msgspec.structs.replace(goals.limits_of(tx, goal), **asked)
    goals.set_limits(tx, goal, limits, may_raise=False)
    return goal


def _limits(defaults: GoalDefaults) -> Limits:
    given = {"jobs": defaults.max_jobs, "usd": defaults.max_usd, "hours": defaults.max_hours}
    chosen = {unit: limit for unit, limit in given.items() if limit is not None}
    return msgspec.convert(chosen, Limits)


def _require_within(usual: Limits, asked: dict[str, float]) -> None:
    for unit, limit in asked.items():
        if limit > getattr(usual, unit):
            raise Declined(
                "cannot-raise",
                f"A new goal's `max_{unit}` is {getattr(usual, unit):g}, and an agent may only "
                "lower it. No goal was made. A person can raise it under [goals] in config.toml.",
            )
