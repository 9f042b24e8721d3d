"""How each goal stands to its target, the branch that it is for.

A look reads the branches and stores what it finds, so that all else needs only the store.
"""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from signoff.config.home import Home
from signoff.errors import SignoffError, explain
from signoff.git.repo import Repo
from signoff.git.run import Git, GitError, line_separated
from signoff.git.shared import jobs_in, shared_commit
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.goals import todos, updates
from signoff.goals.branch import Stranded, folder_gone, locked_goal, newest_commit, target_of
from signoff.goals.goal import Goal, Refs, Standing
from signoff.store import merges, outbox
from signoff.store.db import Store, Transaction


def look_at_targets(home: Home, store: Store, name: str | None = None) -> None:
    """Bring the standing of one goal, or of all, up to date. It is quick if no branch has moved."""
    with store.reading() as tx:
        followed = [goals.find(tx, name)] if name else goals.followed(tx)
    by_root = defaultdict(list)
    for goal in followed:
        by_root[goal.root].append(goal)
    for root, own in by_root.items():
        commits = _commits_in(Path(root), own)
        for goal in own:
            if commits is None:
                _note_lost_folder(home, store, goal, is_asked_for=bool(name))
            elif goal.standing.trouble or goal.standing.seen != _refs(goal, commits):
                _look_again(home, store, goal.name)


def _commits_in(root: Path, own: list[Goal]) -> dict[str, str] | None:
    """The commit of each goal's branch and target, by name. None if the repository is not there."""
    if not (root / ".git").exists():
        return None
    names = [name for goal in own for name in (goal.ref, goal.terms.base)]
    asked = line_separated([f"{name}^0" for name in names])
    try:
        answers = Git(root).text("cat-file", "--batch-check=%(objectname)", stdin=asked)
    except GitError:  # a linked worktree, whose repository has moved
        return None
    found = zip(names, answers.split("\n"), strict=True)
    return {name: commit for name, commit in found if commit.isalnum()}


def _refs(goal: Goal, commits: dict[str, str]) -> Refs:
    return Refs(goal.tip, commits.get(goal.ref), commits.get(goal.terms.base))


def _note_lost_folder(home: Home, store: Store, goal: Goal, *, is_asked_for: bool) -> None:
    """A store on a server also has the goals of other machines, whose folders were never here."""
    if not store.database.is_shared or goal.standing.machine == home.machine:
        _store_trouble(store, goal, folder_gone(goal))
    elif is_asked_for:
        raise folder_gone(goal)


def _store_trouble(store: Store, goal: Goal, error: SignoffError) -> None:
    """Store why the look failed. If only a person can mend that, tell them, once."""
    standing = replace(goal.standing, trouble=error.message, mend=None)
    if isinstance(error, Stranded):
        standing = replace(standing, trouble=error.cause, mend=error.mend)
    if standing == goal.standing:
        return
    with store.transaction() as tx:
        is_news = standing.mend and goals.find(tx, goal.name).standing.trouble != standing.trouble
        goals.update(tx, goal.name, standing=standing)
        if is_news and goal.state != "finished" and goal.standing.machine:  # it was well before
            text = f"Goal {goal.name} cannot go on.\n{standing.trouble}\nNext: {standing.mend}"
            outbox.report(tx, "goal", f"stranded:{goal.name}:{tx.now}", text)


def _look_again(home: Home, store: Store, name: str) -> None:
    try:
        with locked_goal(home, store, name) as (goal, repo):
            _restore_branch(home, goal, repo)
            standing = _standing(home, goal, repo)
            steps = _steps_by_merged(repo, standing)
            checked_on = _checked_on(goal, repo, standing)
            with store.transaction() as tx:
                now = goals.find(tx, name)
                if (now.tip, now.checked_on) == (
                    goal.tip,
                    goal.checked_on,
                ):  # no job has just ended
                    goals.update(tx, name, tip=standing.seen.tip, checked_on=checked_on)
                    _record_merges(tx, goal, steps, standing)
                    _settle(tx, replace(goal, checked_on=checked_on), standing)
    except (SignoffError, OSError) as error:
        known = explain(error)
        if not known or known.code == "store-unavailable":
            raise
        with store.reading() as tx:
            goal = goals.find(tx, name)
        _store_trouble(store, goal, known)


def _restore_branch(home: Home, goal: Goal, repo: Repo) -> None:
    """Bring back the commits of a goal whose branch was deleted, if git has removed them since."""
    vault = Vault(home.repo(repo.id))
    if not goal.tip or repo.find_commit(goal.tip) or not vault.git_dir.exists():
        return
    if vault.git.maybe("cat-file", "-e", goal.tip) is not None:
        target = target_of(goal)
        vault.import_commit(repo, target)
        vault.export_commit(repo, goal.tip, target)


def _standing(home: Home, goal: Goal, repo: Repo) -> Standing:
    target = target_of(goal)
    if _was_unmerged(goal, repo, target):
        goal = replace(goal, tip=goal.standing.merged_tip)
    tip = newest_commit(goal, repo)
    since = shared_commit(repo, tip, target) if tip else None
    branch = repo.find_commit(goal.ref)
    if tip and tip != since and not branch:
        repo.set_branch(goal.branch, tip, None)
        branch = tip
    was_taken_off = bool(tip and goal.tip and tip != goal.tip and repo.is_ancestor(tip, goal.tip))
    merged_tip = tip if tip == since and not was_taken_off else None
    return Standing(
        seen=Refs(goal.tip, branch, target),
        tip=tip,
        since=since,
        is_behind=bool(tip) and not repo.is_ancestor(target, str(tip)),
        merged_tip=merged_tip if tip else goal.standing.merged_tip,
        machine=home.machine,
    )


def _was_unmerged(goal: Goal, repo: Repo, target: str) -> bool:
    """Whether the target had all of the work, and has been reset since, as after a trial merge."""
    merged, before = goal.standing.merged_tip, goal.standing.seen.target
    if goal.tip or not (merged and before) or repo.is_ancestor(before, target):
        return False
    return bool(repo.find_commit(merged)) and shared_commit(repo, merged, target) != merged


def _checked_on(goal: Goal, repo: Repo, standing: Standing) -> str | None:
    """A check still holds if the target has only moved on to some of the goal's own commits.

    Release 0.1 did not store what a tip was checked on.
    """
    old, target = goal.checked_on, str(standing.seen.target)
    if goal.checked and not standing.is_behind and (not old or repo.is_ancestor(old, target)):
        return target
    return old


def _steps_by_merged(repo: Repo, standing: Standing) -> dict[str, bool]:
    """For each job that the goal's commits name: whether the target has its work."""
    if not (standing.tip and standing.since):
        return {}
    unmerged = jobs_in(repo, standing.tip, f"^{standing.since}")
    return dict.fromkeys(jobs_in(repo, standing.since), True) | dict.fromkeys(unmerged, False)


def _record_merges(tx: Transaction, goal: Goal, steps: dict[str, bool], standing: Standing) -> None:
    for job in {str(todo.job) for todo in todos.done(tx, goal.name)}.intersection(steps):
        if steps[job]:
            merges.record(tx, job, goal.terms.base, str(standing.seen.target))
        else:
            merges.forget(tx, job)


def _settle(tx: Transaction, goal: Goal, standing: Standing) -> None:
    """Store the standing. A goal whose work is all in the target starts afresh from there."""
    if standing.tip and standing.tip == standing.since:
        goals.update(tx, goal.name, tip=None, published=standing.seen.branch, checked=None)
        seen = replace(standing.seen, tip=None)
        standing = Standing(seen, merged_tip=standing.merged_tip, machine=standing.machine)
    elif goal.state == "finished" and goal.checked_on != standing.seen.target:
        goals.update(tx, goal.name, checked=None)  # so that it is looked at no more
    problem = None if goal.standing.trouble else goal.problem  # it was that trouble
    goals.update(tx, goal.name, standing=standing, problem=problem)
    if not standing.is_behind:
        updates.call_off(tx, goal)
