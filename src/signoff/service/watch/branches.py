"""Keeping a thread's goal in step with origin: with its target, and with its own branch there."""

from msgspec.structs import replace

from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import todos, updates
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.goals.target import look_at_targets
from signoff.service.watch.visit import Visit
from signoff.store.db import Transaction


def goal_now(visit: Visit) -> Goal:
    """The thread's goal, with its standing up to date."""
    look_at_targets(visit.watch.home, visit.store, visit.row.goal)
    with visit.store.reading() as tx:
        return goals.find(tx, str(visit.row.goal))


def move_target(visit: Visit, branch: str | None) -> None:
    """Give the goal the newest commit of its target, or of the default branch. It takes that in.

    Only this moves the target of a watch's goal. So a pull request that merges cleanly gets no
    commit for each push to its target, which would void its approvals and run its CI again.
    """
    name, commit = visit.watch.target(branch)
    with visit.store.transaction() as tx:
        goal = goals.find(tx, str(visit.row.goal))
        goals.update(tx, goal.name, terms=replace(goal.terms, base=commit, base_name=name))


def take_their_commits(visit: Visit) -> bool:
    """Have the goal go on from its branch as the forge has it. Return whether that changed it.

    Work that was not pushed yet lands again on top of their commits. If they have rewritten the
    branch, it is done again instead, since landing would bring back the commits that they took off.
    """
    row = visit.row
    with visit.store.reading() as tx:
        goal = goals.find(tx, str(row.goal))
    repo = repo_of(goal)
    theirs = visit.watch.origin_of(repo).tip(goal.branch)
    if not (theirs and goal.tip):
        return False
    tip, pushed = starting_point(goal), row.pushed or row.reported
    was_rewritten = bool(pushed) and not repo.is_ancestor(str(pushed), theirs)
    if theirs == tip or (repo.is_ancestor(theirs, tip) and not was_rewritten):
        visit.save(pushed=theirs)
        return False
    has_unpushed = tip != pushed and not repo.is_ancestor(tip, theirs)
    if has_unpushed and (row.is_adopted or theirs == pushed):
        raise SignoffError(
            "goal-diverged",
            f"{goal.branch} has other commits on origin than here. Join the two: "
            f"`git switch {goal.branch} && git pull --no-rebase origin {goal.branch}`.",
        )
    reported = theirs if row.reported == tip else row.reported
    with visit.change(pushed=theirs, reported=reported) as tx:
        updates.call_off(tx, goal)
        goals.update(tx, goal.name, tip=theirs, last_update=None)
        if has_unpushed and not row.only_merges:
            _take_up_again(tx, todos.find(tx, str(row.todo)), was_rewritten=was_rewritten)
    return True


def _take_up_again(tx: Transaction, todo: todos.Todo, *, was_rewritten: bool) -> None:
    if todo.state == "done" and was_rewritten:
        todos.move(tx, todo, "open", resume=0, tries_left=1, evidence=None)
    elif todo.state == "done":
        todos.move(tx, todo, "review")
