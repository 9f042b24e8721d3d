"""`signoff merge`: judge work merged with the user's branch, and only then move that branch.

Every step is safe to repeat, so after a kill the same command finishes the merge.
"""

import os
from collections.abc import Callable

from msgspec import Struct

from signoff.config.home import Home
from signoff.errors import Declined, SignoffError
from signoff.files import locked
from signoff.git import advance
from signoff.git.merge import merge
from signoff.git.repo import Repo, short_name
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.jobs.apply import differing, require_room, some_paths, users_files
from signoff.jobs.record import Job
from signoff.jobs.recovery import find_job
from signoff.jobs.spec import Spec
from signoff.proof.verdict import ACCEPTED, Reason
from signoff.service.offers import GoalOffer, JobOffer, Offer
from signoff.service.upkeep import tidy_up
from signoff.store.db import Store
from signoff.words import few

Judge = Callable[[Spec], Job]  # runs a check to its end


class Merged(Struct, frozen=True):
    """What came of a merge."""

    into: str  # the branch
    commit: str  # where that is now
    already_merged: bool  # it had all of the work, and did not move
    check: Job | None  # of the merge, unless the work's own verdict was about these very files
    removed: list[str]  # the work's own branches
    warnings: list[str]  # why any other was left


def merge_work(home: Home, store: Store, repo: Repo, what: str, judge: Judge) -> Merged:
    """Merge the goal named `what`, or else that job, into the branch that is checked out."""
    tidy_up(home, store)
    # The next merge must be judged with this one's work.
    with locked(home.repo(repo.id) / "apply.lock"):
        ref = advance.current_branch(repo)
        head = repo.commit("HEAD")
        offer = _offer(home, store, what, repo, head)
        commit, check = _merge(offer, repo, ref, head, judge)
        removed, warnings = offer.tidy(ref, commit)
    return Merged(short_name(ref), commit, commit == head, check, removed, warnings)


def _offer(home: Home, store: Store, what: str, repo: Repo, head: str) -> Offer:
    with store.reading() as tx:
        goal = goals.lookup(tx, what)
    if goal:
        return GoalOffer(home, store, goal, repo, head)
    try:
        row = find_job(home, store, what)
    except SignoffError as error:
        if error.code != "unknown-job":
            raise
        raise SignoffError(
            error.code, f"{error.message} `signoff goal list` has the goals."
        ) from None
    return JobOffer(home, store, row, repo, head)


def _merge(offer: Offer, repo: Repo, ref: str, head: str, judge: Judge) -> tuple[str, Job | None]:
    """The commit that the branch is at afterwards, and the check that allowed it."""
    if offer.tip == offer.since:
        return head, None
    tree = _merged_tree(offer, repo, ref, head)
    if tree == offer.vault.tree(head):
        return head, None
    _written_files(offer.vault, repo, head, tree)  # declines now, before a long check
    spec = offer.check(tree)
    check = judge(spec) if spec else None
    if check:
        _require_accepted(offer, ref, check)
    if (advance.current_branch(repo), repo.commit("HEAD")) != (ref, head):
        message = "Nothing was merged: your branch changed while the work was judged. Try again."
        raise Declined("branch-moved", message)
    written = _written_files(offer.vault, repo, head, tree)
    commit = _commit(offer, repo, ref, head, tree)
    advance.move_forward(repo, ref, commit, written)
    return commit, check


def _merged_tree(offer: Offer, repo: Repo, ref: str, head: str) -> str:
    for commit in (head, offer.tip, offer.since):
        offer.vault.import_commit(repo, commit)
    merged = merge(offer.vault, offer.since, head, offer.tip)
    if merged.conflicts:
        paths = some_paths({each.path for each in merged.conflicts})
        message = (
            f"Nothing was merged: {short_name(ref)} and {offer.name} have both changed {paths}."
        )
        raise Declined("conflict", f"{message} {offer.misfit(ref, None)}")
    return merged.tree


def _written_files(vault: Vault, repo: Repo, head: str, tree: str) -> list[str]:
    """The files that are already as the merge will have them, as after `apply` or a power cut.

    Decline if any other edit of the user's is in the way.
    """
    touched = differing(vault, head, tree)
    _, now = users_files(vault, repo, touched)
    edited = touched & differing(vault, head, now)
    staged = touched & advance.staged_paths(repo, head)
    to_write = [each for each in vault.differences(now, tree) if each.path in touched]
    in_the_way = (edited & {each.path for each in to_write}) | _staged_apart(repo, staged, edited)
    if in_the_way:
        raise Declined(
            "uncommitted-edits",
            f"Nothing was merged: you have uncommitted edits in {some_paths(in_the_way)}. "
            "Commit or stash them first.",
        )
    # Git itself deals with files that a sparse checkout leaves out.
    at_risk = [each for each in to_write if not each.old or os.path.lexists(repo.root / each.path)]
    require_room(repo, at_risk, "merged")
    return sorted(edited)


def _staged_apart(repo: Repo, staged: set[str], edited: set[str]) -> set[str]:
    """Those of the staged files whose staged version is not the one in the working tree."""
    if not staged:
        return set()
    unstaged = repo.git.fields("diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", "--")
    return staged & (set(unstaged) | (staged - edited))


def _require_accepted(offer: Offer, ref: str, check: Job) -> None:
    doubts: list[Reason] = offer.new_doubts(check) if check.verdict in ACCEPTED else check.reasons
    if not doubts:
        return
    outcome = "has new doubts" if check.verdict in ACCEPTED else f"is {check.verdict}"
    reasons = " ".join(few([each.text for each in doubts], 3))
    advice = "Try again." if check.verdict == "incomplete" else offer.misfit(ref, check)
    raise Declined(
        "combination-fails",
        f"Nothing was merged: together with {short_name(ref)}, {offer.name} {outcome}. {reasons}\n"
        f"See `signoff show {check.id}`. {advice}",
    )


def _commit(offer: Offer, repo: Repo, ref: str, head: str, tree: str) -> str:
    """A commit of the tree that descends from `head`, in the user's repository."""
    vault = offer.vault
    if not offer.brings_history:
        message = repo.git.text("log", "-1", "--no-show-signature", "--format=%B", offer.tip)
        commit = vault.commit(tree, [head], message, repo.author())
    elif tree == vault.tree(offer.tip) and repo.is_ancestor(head, offer.tip):
        return offer.tip
    else:
        message = f"Merge {offer.name} into {short_name(ref)}\n"
        commit = vault.commit(tree, [head, offer.tip], message, repo.author())
    vault.export_commit(repo, commit, head)
    return commit
