"""The verdict on one commit of a pull request, and the commit status that follows from it."""

from collections.abc import Callable, Collection

from msgspec import Struct

from signoff.channels.sources import Pull, Review, Status, Words
from signoff.jobs.record import Job
from signoff.proof.verdict import ACCEPTED, Reason, Verdict
from signoff.words import cut, flat

SHOWN = ("witnessed", "holds")


class PullVerdict(Struct, frozen=True):
    """It is about `commit` merged with `target`, and about nothing else."""

    commit: str
    base: str  # the name of the target branch
    target: str
    verdict: Verdict | None = None
    reasons: list[Reason] = []
    job: Job | None = None  # that judged it; the steps of a goal may have done so instead
    approved_by: str | None = None
    waits: str = ""  # why it cannot pass now, whatever the verdict

    @property
    def is_accepted(self) -> bool:
        return self.verdict == "proven" or (self.verdict == "review" and bool(self.approved_by))

    @property
    def has_conflict(self) -> bool:
        return any(reason.code == "conflict" for reason in self.reasons)

    @property
    def status(self) -> Status:
        on_branch = f"{self.commit[:12]} on {cut(flat(self.base), 30)}"
        place = f"{on_branch} at {self.target[:12]}"
        if self.verdict == "rejected":
            return Status("failure", f"Rejected: {place}")
        if self.has_conflict:
            return Status("failure", f"It conflicts: {place}")
        if self.verdict == "incomplete":
            return Status("error", f"It could not be judged: {place}")
        if self.waits or not self.verdict:
            # Naming the target's commit would cost writes each time that it moves.
            return Status("pending", self.waits or f"Judging {on_branch}")
        if self.verdict == "proven":
            return Status("success", f"Proven: {place}")
        if self.approved_by:
            return Status("success", f"Approved by {self.approved_by}: {place}")
        return Status("pending", f"Needs an approval of this commit: {place}")

    def settles(self, criteria: Collection[str]) -> bool:
        """Whether merging it would finish a ticket that has these criteria."""
        if self.verdict not in ACCEPTED:
            return False
        judged = self.job.criteria if self.job else []
        shown = {each.text for each in judged if each.status in SHOWN}
        shown -= {each.text for each in judged if each.status == "failed"}
        is_work_left = any(reason.code == "work-left" for reason in self.reasons)
        return bool(self.approved_by) or (shown.issuperset(criteria) and not is_work_left)


def by_job(job: Job, commit: str, base: str, target: str, earlier: list[Reason]) -> PullVerdict:
    """A job's verdict, with the `earlier` doubts that judging the files cannot find again."""
    verdict, reasons = job.verdict, job.reasons
    if verdict in ACCEPTED:
        reasons = list(dict.fromkeys([*reasons, *earlier]))
        verdict = "review" if reasons else verdict
    decision = job.decision
    is_approved = decision and decision.action == "approved" and reasons == job.reasons
    by = (decision.by or "a person") if decision and is_approved else None
    return PullVerdict(commit, base, target, verdict, reasons, job, by)


def approver(
    pull: Pull, reviews: list[Review], stale: Collection[str], heeds: Callable[[Words], bool]
) -> str | None:
    """An allowed person, other than its author, whose last review approves its head.

    There is none while another asks for changes. `stale` has the ids of the reviews that were
    given for another head or target, or before the present doubts were known.
    """
    last = {each.words.author.casefold(): each for each in reviews if heeds(each.words)}
    last.pop(pull.author.casefold(), None)
    standing = [each for each in last.values() if not each.is_dismissed]
    if not all(each.approves for each in standing):
        return None
    fresh = (each for each in standing if each.commit == pull.head and each.words.id not in stale)
    return next((each.words.author for each in fresh), None)
