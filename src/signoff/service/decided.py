"""What a decision really did, for every face to report."""

from msgspec import Struct
from msgspec.structs import replace

from signoff.jobs.record import Job
from signoff.store.decisions import Action
from signoff.words import few


class Decided(Struct, frozen=True, kw_only=True):
    """The outcome of a decision on a job's work, or of an answer at a gate."""

    action: Action
    job: str | None = None
    gate: str | None = None
    goal: str | None = None
    todo: str | None = None
    is_repeat: bool = False  # it had been decided so already, and nothing new was stored
    has_started: bool = False  # the job has begun another round, to land or for its agent
    has_landed: bool = False
    waits: str | None = None  # why what it released does not go on yet
    next: str | None = None  # the command to run next

    @property
    def text(self) -> str:
        """A few sentences for a person."""
        subject = f"Job {self.job}" if self.job else self.gate
        said = f"{subject} {'was already' if self.is_repeat else 'is'} {self.action}."
        return " ".join(filter(None, [said.replace("sent-back", "sent back"), self._sequel()]))

    def after_landing(self, job: Job) -> "Decided":
        """An approval's outcome, once the round that it started has ended."""
        if job.landed:
            return replace(self, has_landed=True, next=f"signoff status {self.goal}")
        step = f"signoff show {job.id}" if job.needs_review else f"signoff status {self.goal}"
        return replace(self, waits=why_not_landed(job), next=step)

    def _sequel(self) -> str | None:
        if self.waits:
            return self.waits
        if self.has_landed:
            return f"It has landed on signoff/goal/{self.goal}."
        if self.has_started and not self.is_repeat:
            return "It is landing." if self.action == "approved" else "Its agent is at work again."
        if self.action == "rejected" and self.todo:
            return f"{self.todo} waits for you to retry or drop it."
        return None


def why_not_landed(job: Job) -> str | None:
    """Why the job's last try to land approved work failed. None if there was none, or it worked."""
    kinds = [each.kind for each in job.rounds if each.kind != "merge"]
    if kinds[-1] != "land" or job.landed or not job.verdict:
        return None
    reasons = " ".join(few([reason.text for reason in job.reasons], 3))
    if job.verdict == "review":
        found = "together with the goal's newer work it has reasons that you did not see"
        return f"It did not land: {found}. {reasons}"
    return f"It did not land, so its todo is not done. {reasons}"
