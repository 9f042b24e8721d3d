"""Signoff's own work as a pull request has it: a branch, and every round that is in it."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from signoff.errors import Declined
from signoff.git.shared import jobs_in
from signoff.goals import todos
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.jobs.goal_report import GoalReport, report_of
from signoff.jobs.record import Job, record_of, result_of, row_after, spec_of
from signoff.jobs.steps import specs_of_steps
from signoff.proof.verdict import Reason, rule_for
from signoff.service.pull_requests.verdict import PullVerdict, by_job
from signoff.store import jobs, merges
from signoff.store.db import Store, Transaction

OF_A_MERGE = ("lost-in-merge", "side-dropped")


class Proposal(Struct, frozen=True):
    branch: str
    commit: str
    title: str  # uncut, since its secrets are yet to be hidden
    rounds: list[Job]  # a job's record as of each round that made a commit, oldest first
    goal: Goal | None = None
    report: GoalReport | None = None  # of a person's goal; it is shown in place of the rounds

    @property
    def job_ids(self) -> list[str]:
        return list(dict.fromkeys(each.id for each in self.rounds))

    @property
    def lasting_doubts(self) -> list[Reason]:
        """The doubts that no later judging finds again.

        What an agent has once called not done stays in doubt, whatever it reports later.
        """
        last = {each.id: each for each in self.rounds}
        return [
            reason
            for each in self.rounds
            for reason in each.reasons
            if reason.code == "work-left" or (each is last[each.id] and _outlasts(reason))
        ]

    @property
    def approved_by(self) -> str | None:
        """Who last let work with doubts land on a person's goal."""
        given = [one for each in self.rounds for one in each.decisions if one.action == "approved"]
        return (given[-1].by or "a person") if given else None

    def verdict_on(self, commit: str, base: str, target: str) -> PullVerdict | None:
        """The verdict, if this very commit was judged as a whole on that commit of its target."""
        if self.goal and self.report:
            if (self.goal.checked, self.goal.checked_on) != (commit, target):
                return None
            last = {each.id: each for each in self.rounds}.values()
            if all(each.verdict == "proven" for each in last):
                return PullVerdict(commit, base, target, "proven")
            return PullVerdict(commit, base, target, "review", approved_by=self.approved_by)
        for each in reversed(self.rounds):
            if (each.commit, each.base) == (commit, target):
                return by_job(each, commit, base, target, self.lasting_doubts)
        return None


def goal_proposal(store: Store, goal: Goal) -> Proposal:
    if goal.standing.is_merged and not goal.tip:
        raise Declined(
            "already-merged", f"All of the goal's work is in {goal.target_name} already."
        )
    if not goal.tip:
        raise Declined("not-accepted", f"Nothing has landed on the goal `{goal.name}` yet.")
    tip = starting_point(goal)
    # The commits name the updates too, and the todos name work that a person has squashed.
    named = jobs_in(repo_of(goal), tip, *([f"^{goal.standing.since}"] * bool(goal.standing.since)))
    with store.reading() as tx:
        named += [todo.job for todo in todos.done(tx, goal.name) if todo.job]
        own = [job for job in specs_of_steps(tx, goal.name, named) if not merges.is_merged(tx, job)]
        # A ticket's goal is only a means to its one task, and what it needs is said on the ticket.
        report = None if goal.terms.watch else report_of(tx, goal.name)
        rounds = _rounds(tx, own, "landed")
    return Proposal(goal.branch, tip, goal.objective or goal.name, rounds, goal, report)


def job_proposal(tx: Transaction, row: jobs.JobRow) -> Proposal:
    rounds = _rounds(tx, [row.id], "branch")
    if not rounds:
        raise Declined(
            "not-accepted", f"Job {row.id} is {row.verdict or row.state}, and has no branch."
        )
    last = rounds[-1]
    return Proposal(str(last.branch), str(last.commit), spec_of(row).subject or last.task, rounds)


def _rounds(tx: Transaction, ids: Iterable[str], having: str) -> list[Job]:
    """The rounds whose results have this field. Of those with the same commit, the last."""
    found = []
    for job in ids:
        row = jobs.get(tx, job)
        for each in jobs.rounds(tx, job):
            result = result_of(each)
            if each.finished_at and result.commit and getattr(result, having):
                record = record_of(tx, row_after(tx, row, each.number))
                found.append((each.finished_at, replace(record, base=result.base or record.base)))
    in_order = (record for _, record in sorted(found, key=lambda pair: pair[0]))
    return list({record.commit: record for record in in_order}.values())


def _outlasts(reason: Reason) -> bool:
    return rule_for(reason).outlasts_merge or reason.code in OF_A_MERGE
