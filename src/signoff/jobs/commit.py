"""Committing a round's work, and ending the round.

The commit's id is stored under the lease before its branch is made, so that anyone can finish the
job after a crash.
"""

import json
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from signoff.config.home import Home
from signoff.delivery.post import send_soon
from signoff.errors import SignoffError, explain
from signoff.files import remove
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.jobs.commit_message import commit_message
from signoff.jobs.ending import end_job
from signoff.jobs.folder import JobFolder, job_folder
from signoff.jobs.losses import filters_of
from signoff.jobs.reclaim_soon import reclaim_soon
from signoff.jobs.record import Result, encode, result_of
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.store import jobs
from signoff.store.db import Store


def commit_work(
    store: Store,
    folder: JobFolder,
    spec: Spec,
    lease: jobs.Lease,
    result: Result,
    redact: Callable[[str], str],
) -> Result:
    """Commit the result's snapshot in the vault, and return the result with that commit.

    A later round's commit goes on top of the last accepted one, so a branch only moves forward.
    """
    assert result.snapshot
    filters_of(folder.vault, spec).require_applied(result.snapshot)
    result = _with_hook_note(spec, result)
    result = replace(result, base=spec.base)
    earlier = last_accepted(store, lease)
    same_base = earlier.base == spec.base and not spec.is_update
    if same_base and (earlier.snapshot, earlier.verdict) == (result.snapshot, result.verdict):
        return replace(result, commit=earlier.commit)
    parents = _parents(spec, earlier, same_base=same_base)
    worded = replace(spec, task=redact(spec.task), subject=_subject(store, spec, lease, parents))
    message = redact(commit_message(worded, lease.job, result))
    commit = folder.vault.commit(
        str(result.snapshot), parents, message, spec.author or spec.repo.author()
    )
    folder.vault.keep(f"{lease.job}/{lease.round}/commit", commit)
    choose_site(spec).share_work(store, folder, spec, lease, "commit", commit)
    return replace(result, commit=commit)


def _subject(store: Store, spec: Spec, lease: jobs.Lease, parents: list[str]) -> str | None:
    """A job that carries on for a later todo makes a commit with that todo's subject."""
    if not spec.lands or spec.is_update:
        return spec.subject
    if len(parents) > 1 and spec.lane:
        return f"Merge {parents[1][:12]} with the branch's newer commits"
    with store.reading() as tx:
        claimed = todos.claimed_by_job(tx, lease.job)
    subjects = (json.loads(todo.details).get("subject") for todo in claimed)
    return next(filter(None, subjects), spec.subject)


def _parents(spec: Spec, earlier: Result, *, same_base: bool) -> list[str]:
    """An earlier round is left out if its history has commits that the new base does not."""
    if spec.is_update:  # the target comes first, so that merging this keeps its line straight
        return [spec.base, str(spec.checks_tip)]
    if earlier.commit is None:
        return [spec.base]
    if same_base:
        return [earlier.commit]
    is_behind = spec.repo.is_ancestor(str(earlier.base), spec.base)
    return [spec.base, earlier.commit] if is_behind else [spec.base]


def _with_hook_note(spec: Spec, result: Result) -> Result:
    message = choose_site(spec).unrun_hooks(spec)
    if not message or any(note.code == "hook-not-run" for note in result.notes):
        return result
    return replace(result, notes=[*result.notes, Reason("hook-not-run", message)])


def conclude(
    home: Home,
    store: Store,
    spec: Spec,
    lease: jobs.Lease,
    result: Result,
    *,
    is_warm: bool = False,
) -> None:
    """End a round: make its branch, store its result and send its news.

    It is safe to call again after a crash. With `is_warm`, the agent's files are left in place.
    """
    with store.reading() as tx:
        if not jobs.is_held(tx, lease):
            return
    folder = job_folder(home, spec.repo_id, lease.job)
    remove(folder.scratch)
    if result.commit:
        with store.transaction() as tx:
            if not jobs.save_result(tx, lease, encode(result)):
                return
        try:
            result = replace(result, branch=_publish(store, folder, spec, lease, result))
        except (SignoffError, OSError) as error:
            result = unrecorded(result, str(explain(error) or error))
    if spec.goal and result.commit and result.landed == result.commit:
        _move_tip(home, store, spec, lease, result.commit)
    if not is_warm:
        clear_away(folder, spec, result)
    with store.transaction() as tx:
        end_job(tx, spec, lease, result)
    send_soon(home, store)
    reclaim_soon(home)


def unrecorded(result: Result, cause: str) -> Result:
    """The result of a round whose work was accepted, but whose branch could not be made."""
    reason = Reason("not-recorded", f"The branch could not be made: {cause}")
    return replace(result, verdict="incomplete", reasons=[reason], commit=None, landed=None)


def clear_away(folder: JobFolder, spec: Spec, result: Result) -> None:
    """Remove the agent's scratch and checkout. Edits that exist nowhere else are shelved."""
    remove(folder.conversation)
    if result.branch:
        remove(folder.exam_drafts)
    is_spent = result.branch or result.landed or spec.only_reads
    if folder.checkout.folder.exists() and (is_spent or _is_in_store(folder, spec, result)):
        folder.checkout.release()
    if any(reason.code == "disk-full" for reason in result.reasons):
        return  # its owner may want to delete what filled the disk, which a shelf would bring back
    # The sandbox of a runner that was killed may take a moment to end.
    folder.shelve(spec.base, spec.head, may_reuse=result.verdict != "incomplete")


def _is_in_store(folder: JobFolder, spec: Spec, result: Result) -> bool:
    """Whether the store has the checkout's edits. A round that broke off may have made more."""
    if not choose_site(spec).keeps_work_in_store:
        return False
    with suppress(SignoffError, OSError):
        return result.verdict != "incomplete" or folder.snapshot() == result.snapshot
    return False


def _publish(
    store: Store, folder: JobFolder, spec: Spec, lease: jobs.Lease, result: Result
) -> str | None:
    """Put the commit on the job's branch, or on a new one if that is in use. Return its name.

    A goal has many updates, so one that lands gets no branch, unless it travels on that.
    """
    commit = str(result.commit)
    earlier = last_accepted(store, lease)
    folder.vault.export_commit(spec.repo, commit, spec.head)
    is_needed = earlier.branch or choose_site(spec).pushes_branches
    if spec.is_update and result.landed and not is_needed:
        return None
    usual = earlier.branch or f"signoff/{lease.job}"
    for branch in (usual, f"signoff/{lease.job}-{lease.round}"):
        if choose_site(spec).publish_branch(spec, branch, commit, earlier.commit):
            return branch
    raise SignoffError("branch-taken", f"{usual} is in use. Rename it, and resume the job.")


def _move_tip(home: Home, store: Store, spec: Spec, lease: jobs.Lease, commit: str) -> None:
    with store.transaction() as tx:
        goal = goals.find(tx, str(spec.goal))
        if jobs.is_held(tx, lease) and goal.tip != commit:
            is_vouched, on = _vouches_for_all(goal, spec)
            checked = commit if is_vouched and spec.checks else None
            goals.update(tx, goal.name, tip=commit, checked=checked, checked_on=on)
    with suppress(SignoffError):  # the tip is stored, and the branch follows when it can
        choose_site(spec).move_goal_branch(home, store, str(spec.goal))


def _vouches_for_all(goal: goals.Goal, spec: Spec) -> tuple[bool, str | None]:
    """Whether all of the goal's work is judged once this job has landed, and on which target.

    A step was judged only on its base, which may hold a person's commits or lack the target.
    """
    if spec.is_update or not goal.tip:
        return True, spec.base
    on = goal.checked_on
    return goal.checked == goal.tip and (not on or spec.repo.is_ancestor(on, spec.base)), on


def last_accepted(store: Store, lease: jobs.Lease) -> Result:
    """The result of the latest earlier round that has a commit, or else an empty one."""
    with store.reading() as tx:
        results = [result_of(row) for row in jobs.rounds(tx, lease.job) if row.number < lease.round]
    return next((result for result in reversed(results) if result.commit), Result())
