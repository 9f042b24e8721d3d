"""Making a goal in a repository."""

from pathlib import Path
from typing import Any

import msgspec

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


def attach(tx: Transaction, goal: Goal, asked: dict[str, float]) -> Goal:
    """The stored goal of that name, made if need be, with the limits that an agent asked for.

    An agent may lower a limit, and never raise one.
    """
    if not goals.lookup(tx, goal.name):
        goals.create(tx, goal, Limits())
    goal = goals.require_unfinished(goals.find(tx, goal.name))
    limits = msgspec.structs.replace(goals.limits_of(tx, goal), **asked)
    goals.set_limits(tx, goal, limits, may_raise=False)
    return goal
