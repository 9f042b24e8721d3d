"""Whose a pull request is, which watch judges it, and on what terms."""

import json
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from signoff.admission import goal_jobs, start
from signoff.channels.directives import Directives, directives_in
from signoff.channels.markdown import escaped
from signoff.channels.sources import Pull, Words
from signoff.errors import Declined, SignoffError
from signoff.git.repo import Repo
from signoff.git.shared import merge_base
from signoff.goals import goal as goals
from signoff.goals import todos, watches
from signoff.goals.branch import repo_of
from signoff.goals.goal import Goal
from signoff.goals.watches import Thread
from signoff.jobs.record import spec_of
from signoff.jobs.spec import Spec
from signoff.jobs.steps import specs_of_steps
from signoff.service.pull_requests.proposal import Proposal, goal_proposal, job_proposal
from signoff.service.pull_requests.verdict import PullVerdict
from signoff.service.watch.watch import Watch
from signoff.store import jobs
from signoff.store.db import Store, Transaction
from signoff.words import flat


class Case(Struct, frozen=True):
    """A pull request that is to be judged."""

    pull: Pull
    repo: Repo
    proposal: Proposal | None = None  # if it holds Signoff's own work
    thread: Thread | None = None  # the ticket or conversation that asked for that
    criteria: tuple[str, ...] = ()
    closes_ticket: bool = False  # the ticket is on the same forge, which can close it

    @property
    def number(self) -> int:
        return self.pull.number

    @property
    def is_being_worked(self) -> bool:
        return bool(self.thread and self.thread.state == "working")

    def directives(self, watch: Watch, said: list[Words]) -> Directives:
        """What allowed people have set. Its author cannot free their own work from its tests."""
        pull = self.pull
        texts = [(pull.author, pull.body)] if not pull.is_ours else []
        texts += [(each.author, each.text) for each in said if not each.is_bot]
        labels = watch.pulls.directing(str(pull.number), pull.labels)
        given = [(by, directives_in([text])) for by, text in texts if watch.allows(by)]
        given += [(by, directives_in([], [it])) for it, by in labels.items() if watch.allows(by)]
        found = self.thread.directives if self.thread else Directives()
        for by, each in given:
            found |= Directives(each.expect) if by == pull.author else each
        return found

    def footer(self, verdict: PullVerdict) -> tuple[str, bool]:
        """The line that names its ticket, and whether merging would finish that ticket."""
        return footer_for(self.thread, verdict, self.criteria, can_close=self.closes_ticket)

    def plan(self, watch: Watch, store: Store, target: str, directives: Directives) -> Spec:
        """A check of the head merged with `target`, by the checks and policy that `target` has.

        It merges from git's own merge base, as the forge will. That brings back commits which the
        target has squashed and then reverted, so they must be judged too.
        """
        proposal, head = self.proposal, self.pull.head
        since = merge_base(self.repo, head, target)
        if proposal and proposal.goal:
            work = goal_jobs.work_beyond(store, proposal.goal, target, head)
            with store.reading() as tx:
                steps = specs_of_steps(tx, proposal.goal.name, proposal.job_ids)
            work = replace(work, since=since, steps=steps)
            spec = goal_jobs.plan_check(watch.home, proposal.goal, work, target)
        else:
            given = {"base": target, "head": head}
            given |= {
                key: value for key in ("test", "check") if (value := getattr(watch.config, key))
            }
            spec = start.planner(watch.home, self.repo.root, given, target).check(since)
        if proposal and not proposal.goal:
            with store.reading() as tx:
                spec = _by_its_task(spec, jobs.get(tx, proposal.job_ids[0]))
        if not is_trusted(watch, self.pull):
            spec = _for_a_stranger(spec)
        terms = Directives(spec.expect, spec.may_change) | directives
        return replace(spec, expect=terms.expect, may_change=terms.may_change)


def case_of(watch: Watch, store: Store, pull: Pull) -> Case | None:
    """None if the pull request is for another watch to judge, or for none."""
    with store.reading() as tx:
        goal = goal_of(tx, pull)
        job = _job_of(tx, pull)
    if not _is_for(watch, goal, is_own=bool(goal or job)):
        return None
    proposal = None
    with suppress(Declined):  # it has no work of ours, or none that is left to merge
        if goal:
            proposal = goal_proposal(store, goal)
        elif job:
            with store.reading() as tx:
                proposal = job_proposal(tx, job)
    if not goal:
        return Case(pull, watch.repo, proposal)
    with store.reading() as tx:
        name = goal.terms.watch[1] if goal.terms.watch else f"{watches.ADOPTED}{pull.number}"
        thread = watches.thread(tx, watch.name, name)
        if thread.goal != goal.name:
            return Case(pull, repo_of(goal), proposal)
        criteria = criteria_of(tx, thread)
    return Case(pull, repo_of(goal), proposal, thread, criteria, watch.has_tickets_on_its_forge)


def is_wanted(watch: Watch, store: Store, pull: Pull) -> bool:
    """Whether the watch judges the pull request. This asks neither the forge nor git."""
    with store.reading() as tx:
        goal = goal_of(tx, pull)
        return _is_for(watch, goal, is_own=bool(goal or _job_of(tx, pull)))


def is_trusted(watch: Watch, pull: Pull) -> bool:
    """Whether its code may run unasked. A fork's owner can push to it, whoever opened it."""
    people = filter(None, [pull.author, pull.fork_of])
    return pull.is_ours or all(map(watch.allows, people))


def goal_of(tx: Transaction, pull: Pull) -> Goal | None:
    name = pull.branch.removeprefix("signoff/goal/")
    return goals.lookup(tx, name) if pull.is_ours and name != pull.branch else None


def criteria_of(tx: Transaction, thread: Thread) -> tuple[str, ...]:
    """Those that its work began with, and any that the ticket has gained since."""
    details = json.loads(todos.find(tx, thread.todo).details) if thread.todo else {}
    return tuple(dict.fromkeys([*details.get("accept", ()), *thread.criteria]))


def footer_for(
    thread: Thread | None, verdict: PullVerdict, criteria: tuple[str, ...], *, can_close: bool
) -> tuple[str, bool]:
    if not (thread and thread.is_ticket):
        return "", False
    is_settled = verdict.settles(criteria)
    if not can_close:
        return f"For {escaped(flat(thread.slug))}", is_settled
    if is_settled:
        return f"Closes {thread.slug}", True
    return f"For {thread.slug}, which stays open until all of it is shown or approved.", False


def _is_for(watch: Watch, goal: Goal | None, *, is_own: bool) -> bool:
    """Two watches may share a forge, and only one of them may speak for a pull request."""
    if goal and goal.terms.watch and goal.terms.watch[0] in watch.user.watch:
        return goal.terms.watch[0] == watch.name
    return watch.keeps_its_forge and (is_own or watch.config.judge)


def _job_of(tx: Transaction, pull: Pull) -> jobs.JobRow | None:
    name = pull.branch.removeprefix("signoff/").partition("-")[0]
    return jobs.find(tx, name) if pull.is_ours and pull.branch.startswith("signoff/") else None


def _for_a_stranger(spec: Spec) -> Spec:
    if spec.sandbox == "none":
        fix = 'Take `sandbox = "none"` out of your config.toml.'
        raise SignoffError("no-sandbox", f"A stranger's code runs only in a sandbox. {fix}")
    return replace(spec, is_strangers=True)


def _by_its_task(spec: Spec, row: jobs.JobRow) -> Spec:
    """The check, with the job's exam and criteria, and with its checks if the target has none."""
    own = spec_of(row)
    spec = replace(spec, task=own.task, rechecks=row.id)
    spec = replace(spec, expect=own.expect, may_change=own.may_change)
    return spec if spec.checks else replace(spec, checks=own.checks, programs=own.programs)
