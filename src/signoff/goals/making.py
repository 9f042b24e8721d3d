"""Making a goal in a repository."""

from pathlib import Path
from typing import Any

import msgspec

from signoff.config.user import GoalDefaults
from signoff.errors import Declined
from signoff.git.repo import Repo, find_repo
from signoff.goals import goal as goals
from signoff.goals.goal import Goal, Terms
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
    return Goal(name, objective, str(repo.root), Terms(target, repo.inside(folder), **terms))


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
