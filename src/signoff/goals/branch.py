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
from signoff.git.origin import Origin
from signoff.git.repo import Repo, find_repo
from signoff.goals import goal as goals
from signoff.goals.goal import Goal
from signoff.store.db import Store


def repo_of(goal: Goal) -> Repo:
    if not Path(goal.root).is_dir():
        message = (
            f"The goal `{goal.name}` is in {goal.root}, which is gone. Put it back, or finish it."
        )
        raise SignoffError("no-folder", message)
    return find_repo(Path(goal.root))


def starting_point(goal: Goal) -> str:
    """Where the goal's next job starts: its tip, or its base while it has none."""
    return _tip(goal, repo_of(goal)) or goal.terms.base


def target_of(goal: Goal) -> str:
    """The newest commit of the branch that the goal is for. If that is gone, the goal's own."""
    repo = repo_of(goal)
    return repo.find_commit(goal.terms.base) or repo.commit(starting_point(goal))


def catch_up(home: Home, store: Store, name: str) -> None:
    """Move the branch to the tip, if it lags and may be moved."""
    with _current(home, store, name) as (goal, repo):
        seen = repo.find_commit(f"refs/heads/{goal.branch}")
        if (
            goal.tip
            and _tip(goal, repo) == goal.tip
            and repo.set_branch(goal.branch, goal.tip, seen)
        ):
            with store.transaction() as tx:
                goals.update(tx, name, published=goal.tip)


def tip_to_land_on(home: Home, store: Store, name: str) -> str | None:
    """The goal's tip, with any commits that a person has added to its branch.

    The caller must hold the goal's turn to land.
    """
    catch_up(home, store, name)
    with _current(home, store, name) as (goal, repo):
        tip = _tip(goal, repo)
        if tip != goal.tip:
            with store.transaction() as tx:
                goals.update(tx, name, tip=tip, published=tip)
        return tip


def _tip(goal: Goal, repo: Repo) -> str | None:
    """The goal's newest commit: the branch's if a person has moved it, or else the stored tip.

    If both have moved, the person is asked to merge them.
    """
    seen = repo.find_commit(f"refs/heads/{goal.branch}")
    if goal.tip:
        Origin(repo).bring(goal.tip)  # if a worker made it
    if seen is None or seen in (goal.tip, goal.published):
        return goal.tip
    if goal.tip is None or goal.tip == goal.published or repo.is_ancestor(goal.tip, seen):
        return seen  # a person has moved it, forwards or back
    was_reset = goal.published is not None and not repo.is_ancestor(goal.published, seen)
    if repo.is_ancestor(seen, goal.tip) and not was_reset:
        return goal.tip
    undo = " Then `git revert` the commits that you took off." if was_reset else ""
    raise SignoffError(
        "goal-diverged",
        f"Work landed on {goal.branch} while you were changing it. Join the two: with it checked "
        f"out, run `git merge {goal.tip[:12]}`.{undo}",
    )


@contextmanager
def _current(home: Home, store: Store, name: str) -> Iterator[tuple[Goal, Repo]]:
    with locked(home.state / "branches.lock"):  # `git branch` cannot compare and swap
        with store.reading() as tx:
            goal = goals.find(tx, name)
        yield goal, repo_of(goal)
