"""What differs between merging a job and merging a goal."""

from typing import Protocol

from msgspec.structs import replace

from signoff.admission import goal_jobs
from signoff.admission.onto import with_settings_at
from signoff.config.home import Home
from signoff.errors import Declined, SignoffError
from signoff.git.repo import Repo, short_name
from signoff.git.shared import shared_commit
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.branch import locked_goal, repo_of
from signoff.goals.goal import Goal
from signoff.goals.target import look_at_targets
from signoff.jobs.clean import clean_job
from signoff.jobs.doubts import beyond_steps, new_doubts
from signoff.jobs.folder import job_folder
from signoff.jobs.patch import require_uncleaned
from signoff.jobs.recheck import recheck, require_finished_here
from signoff.jobs.record import Job, record_of, result_of, spec_of
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.store import jobs, merges
from signoff.store.db import Store

Tidied = tuple[list[str], list[str]]  # the branches that were removed, and why others were not


class Offer(Protocol):
    """Work that may be merged into the user's commit. Making one declines work that may not."""

    name: str  # for messages, such as "the goal export"
    vault: Vault
    tip: str  # its newest commit
    since: str  # the commit to merge from; the tip, if nothing is left to merge
    brings_history: bool  # if not, its change alone becomes one new commit

    def check(self, tree: str) -> Spec | None:
        """The check of the merged tree, or None if the work's own verdict is about that tree."""

    def new_doubts(self, check: Job) -> list[Reason]:
        """The check's reasons that no person has accepted."""

    def misfit(self, ref: str, check: Job | None) -> str:
        """Note that the work conflicts with a branch, or fails its `check`. Say what mends that."""

    def tidy(self, ref: str, commit: str) -> Tidied:
        """Record that the work is in this commit of a branch, and remove its own branches."""


class JobOffer:
    def __init__(self, home: Home, store: Store, row: jobs.JobRow, repo: Repo, head: str) -> None:
        require_finished_here(row, repo)
        self._home, self._store, self._row, self._repo, self._head = home, store, row, repo, head
        self._spec = replace(spec_of(row), root=str(repo.root), git_dir=str(repo.shared))
        self._result = result_of(row)
        self.name = f"job {row.id}"
        self.vault = job_folder(home, row.repo, row.id).vault
        self.tip = self.since = head
        self.brings_history = True
        with store.reading() as tx:
            job = record_of(tx, row)
        if not (job.merged and repo.is_ancestor(job.merged.commit, head)):
            _require_mergeable(job, self._spec)
            require_uncleaned(row)
            self._find_commits(str(job.branch), str(job.commit))

    def _find_commits(self, branch: str, commit: str) -> None:
        """A person may have added commits to the job's branch, and those are merged too."""
        repo, base = self._repo, self._spec.base
        if not repo.find_commit(commit) and not choose_site(self._spec).pushes_branches:
            self.vault.export_commit(repo, commit, self._spec.head)  # its branch was deleted
        choose_site(self._spec).fetch_commit(self._spec, commit)
        newest = repo.find_commit(f"refs/heads/{branch}")
        self.tip = newest if newest and repo.is_ancestor(commit, newest) else commit
        # Its base may be another branch, or uncommitted edits. Neither is the job's work.
        self.brings_history = repo.is_ancestor(base, self._head)
        self.since = shared_commit(repo, self.tip, self._head) if self.brings_history else base

    def check(self, tree: str) -> Spec | None:
        head = self._head
        if (head, tree) == (self._spec.base, self._result.snapshot):
            return None
        spec = with_settings_at(self._home, self._spec, self._repo, head)
        return recheck(self._home, self._row.id, spec, self._repo, head, head, tree)

    def new_doubts(self, check: Job) -> list[Reason]:
        return new_doubts(check.reasons, [self._result])

    def misfit(self, ref: str, check: Job | None) -> str:
        if self.tip != self._result.commit:
            return f"{self._result.branch} has commits of yours. Mend that there, and merge again."
        with self._store.transaction() as tx:
            merges.record_misfit(tx, self._row.id, ref)
        mends = ", and has its agent settle that" if self._spec.agent else ""
        return f"`signoff resume {self._row.id}` brings the job up to date{mends}."

    def tidy(self, ref: str, commit: str) -> Tidied:
        with self._store.transaction() as tx:
            if jobs.get(tx, self._row.id).lease != self._row.lease:
                return [], [f"Job {self._row.id} has been resumed meanwhile, so its branch stays."]
            merges.record(tx, self._row.id, ref, commit)
        return _clean(self._home, self._store, [self._row.id])


class GoalOffer:
    brings_history = True

    def __init__(self, home: Home, store: Store, goal: Goal, repo: Repo, head: str) -> None:
        if repo_of(goal).id != repo.id:
            raise Declined(
                "other-repository", f"The goal `{goal.name}` is in {goal.root}. Go there."
            )
        if goal.terms.watch:  # its steps land without a person's approval
            message = f"The goal `{goal.name}` is a watch's. Merge its pull request or its branch."
            raise Declined("not-accepted", message)
        look_at_targets(home, store, goal.name)
        with store.reading() as tx:
            goal = goals.find(tx, goal.name)
        self._home, self._store, self._goal, self._head = home, store, goal, head
        self.name = f"the goal {goal.name}"
        self.vault = Vault(home.repo(repo.id))
        self._work = goal_jobs.work_beyond(store, goal, head)
        self.tip, self.since = self._work.tip, self._work.since
        if not (goal.tip or goal.standing.tip or goal.standing.is_merged):
            raise Declined("not-accepted", f"Nothing has landed on the goal `{goal.name}` yet.")
        if goal.standing.is_merged and self.since != self.tip:
            message = f"All of the goal's work is in {goal.target_name} already. Merge that."
            raise Declined("already-merged", message)

    def check(self, tree: str) -> Spec | None:
        goal = self._goal
        if goal.is_proven and (goal.checked, goal.standing.seen.target) == (self.tip, self._head):
            return None
        return goal_jobs.plan_check(self._home, goal, self._work, self._head)

    def new_doubts(self, check: Job) -> list[Reason]:
        with self._store.reading() as tx:
            return beyond_steps(tx, spec_of(jobs.get(tx, check.id)), check.reasons)

    def misfit(self, ref: str, check: Job | None) -> str:
        goal = self._goal
        if self._head != goal.standing.seen.target:
            return (
                f"The goal is for {goal.target_name}. To have it follow {short_name(ref)}, run "
                f"`signoff goal set {goal.name} --base {short_name(ref)}`."
            )
        if check and check.verdict == "review":
            return f"If you accept that, run `signoff approve {check.id}`, and merge again."
        if goal.takes_in and goal.standing.is_behind:
            return f"`signoff goal run {goal.name}` has its agent settle that."
        return f"Mend that on {goal.branch}, and merge again."

    def tidy(self, ref: str, commit: str) -> Tidied:
        name = self._goal.name
        look_at_targets(self._home, self._store, name)
        with self._store.reading() as tx:
            steps = [todo.job for todo in todos.done(tx, name) if todo.job]
            merged = [job for job in dict.fromkeys(steps) if merges.is_merged(tx, job)]
        removed, warnings = _clean(self._home, self._store, merged)
        with locked_goal(self._home, self._store, name) as (goal, repo):
            seen = repo.find_commit(goal.ref)
            if not goal.standing.is_merged or goal.tip:
                warnings.append(
                    f"{goal.branch} stays until {goal.target_name} has all of its work."
                )
            elif seen and repo.is_checked_out(goal.ref):
                warnings.append(f"{goal.branch} is checked out, so it stays.")
            elif seen and seen == goal.published:
                repo.git.run("update-ref", "--no-deref", "-d", goal.ref, seen)
                removed.append(goal.branch)
        return removed, warnings


def _require_mergeable(job: Job, spec: Spec) -> None:
    if spec.lands:
        why = f"is a step of the goal `{spec.goal}`. Merge that: `signoff merge {spec.goal}`"
    elif job.verdict in ("rejected", "incomplete"):
        why = f"is {job.verdict}. See `signoff show {job.id}`"
    elif not (job.branch and job.commit):
        why = f"has no commit of its own to merge. See `signoff show {job.id}`"
    elif job.decision and job.decision.action == "rejected":
        why = f"was rejected by {job.decision.by}. `signoff approve {job.id}` takes that back"
    elif job.verdict == "review" and not job.decision:
        why = f"needs review. Read `signoff show {job.id}`, and then `signoff approve {job.id}`"
    else:
        return
    raise Declined("not-accepted", f"Job {job.id} {why}.")


def _clean(home: Home, store: Store, merged: list[str]) -> Tidied:
    """Clean jobs whose work is merged. The merge stands even if one cannot be cleaned."""
    removed, warnings = [], []
    for job in merged:
        with store.reading() as tx:
            row = jobs.get(tx, job)
        try:
            removals = [] if row.cleaned else clean_job(home, store, row, force=False)
        except SignoffError as error:
            warnings.append(error.message)
        else:
            kinds = (each.what.partition(" ") for each in removals)
            removed += [name for kind, _, name in kinds if kind == "branch"]
    return removed, warnings
