"""A goal's branch.

Signoff never moves a branch that is checked out. So the store records the goal's true tip, and the
branch catches up with it later.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.files import locked
from signoff.git.history import default_branch
from signoff.git.origin import Origin
from signoff.git.repo import Repo, find_repo
from signoff.goals import goal as goals
from signoff.goals.goal import Goal
from signoff.store.db import Store


class Stranded(SignoffError):
    """A goal cannot go on until a person has run the command `mend`."""

    def __init__(self, code: str, cause: str, mend: str) -> None:
        super().__init__(code, f"{cause} Run `{mend}`.")
        self.cause = cause
        self.mend = mend


def folder_gone(goal: Goal) -> Stranded:
    return Stranded(
        "no-folder",
        f"The repository of the goal `{goal.name}` is no longer in {goal.root}.",
        f"signoff goal move {goal.name} NEW-FOLDER",
    )


def repo_of(goal: Goal) -> Repo:
    if not (Path(goal.root) / ".git").exists():
        raise folder_gone(goal)
    return find_repo(Path(goal.root))


def starting_point(goal: Goal) -> str:
    """Where the goal's next job starts: its tip, or its target while it has no work."""
    return newest_commit(goal, repo_of(goal)) or target_of(goal)


def target_of(goal: Goal) -> str:
    """The newest commit of the branch that the goal is for."""
    repo = repo_of(goal)
    commit = repo.find_commit(goal.terms.base)
    if commit:
        return commit
    raise Stranded(
        "target-gone",
        f"The goal `{goal.name}` is for {goal.target_name}, which is gone.",
        f"signoff goal set {goal.name} --base {default_branch(repo) or 'BRANCH'}",
    )


def catch_up(home: Home, store: Store, name: str) -> None:
    """Move the branch to the tip, if it lags and may be moved."""
    with locked_goal(home, store, name) as (goal, repo):
        seen = repo.find_commit(goal.ref)
        is_newest = goal.tip and newest_commit(goal, repo) == goal.tip
        if is_newest and repo.set_branch(goal.branch, str(goal.tip), seen):
            with store.transaction() as tx:
                goals.update(tx, name, published=goal.tip)


def tip_to_land_on(home: Home, store: Store, name: str) -> str | None:
    """The goal's tip, with any commits that a person has added to its branch.

    While it has no work, that is its target. The caller must hold the goal's turn to land.
    """
    catch_up(home, store, name)
    with locked_goal(home, store, name) as (goal, repo):
        tip = newest_commit(goal, repo)
        if tip != goal.tip:
            with store.transaction() as tx:
                goals.update(tx, name, tip=tip, published=tip)
        return tip or (repo.find_commit(goal.terms.base) if goal.takes_in else None)


def newest_commit(goal: Goal, repo: Repo) -> str | None:
    """The goal's newest commit: the branch's if a person has moved it, or else the stored tip.

    If both have moved, the person is asked to merge them.
    """
    seen = repo.find_commit(goal.ref)
    if goal.tip:
        _require_tip(goal, repo, goal.tip)
    if seen is None or seen in (goal.tip, goal.published):
        return goal.tip
    if goal.tip is None or goal.tip == goal.published or repo.is_ancestor(goal.tip, seen):
        return seen  # a person has moved it, forwards or back
    was_reset = goal.published is not None and not repo.is_ancestor(goal.published, seen)
    if repo.is_ancestor(seen, goal.tip) and not was_reset:
        return goal.tip
    undo = " Afterwards, `git revert` the commits that you took off." if was_reset else ""
    raise Stranded(
        "goal-diverged",
        f"Work landed on {goal.branch} while you were changing it, so the two must be joined."
        f"{undo}",
        f"git switch {goal.branch} && git merge {goal.tip[:12]}",
    )


def _require_tip(goal: Goal, repo: Repo, tip: str) -> None:
    if repo.find_commit(tip):
        return
    if "origin" not in repo.git.text("remote").split():
        raise Stranded(
            "work-gone",
            f"The work of the goal `{goal.name}`, the commit {tip[:12]}, is no longer in "
            f"{goal.root}. Fetch it from another clone if you have one, or else end the goal.",
            f"signoff goal finish {goal.name}",
        )
    Origin(repo).bring(tip)  # a worker may have made it


@contextmanager
def locked_goal(home: Home, store: Store, name: str) -> Iterator[tuple[Goal, Repo]]:
    """The goal as it is now, and its repository. No other process moves its branch meanwhile."""
    with locked(home.state / "branches.lock"):  # `git branch` cannot compare and swap
        with store.reading() as tx:
            goal = goals.find(tx, name)
        yield goal, repo_of(goal)
