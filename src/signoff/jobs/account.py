"""What a job was asked, and what showed it, in the words that every face uses.

Criteria, commands, paths and tests' names are other people's text. They come back as they are, so
each face must escape them in its own way.
"""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from signoff.jobs.line_account import lines_sentence
from signoff.jobs.record import AgentUse, Job, Result, must_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import ACCEPTED, Checker, Reason, Status
from signoff.relay.usage import Usage
from signoff.words import cut, few, flat

NOT_COMMITTED = "not committed"
WITHDRAWN = "exam-test-withdrawn"
CHECKERS: dict[Checker, str] = {
    "examiner": "the examiner's tests",
    "must": "the required commands",
    "hidden": "the hidden tests",
    "reviewer": "the reviewer",
}
# What a reader most needs to see comes first, so that a list which is cut short still has it.
STATUSES: dict[Status, str] = {
    "failed": "its tests fail on the work",
    "unshown": "no test that ran shows it",
    "untestable": "the examiner says that no test can show it",
    "holds": "its tests pass with and without the change",
    "witnessed": "its tests pass, and one fails without the change",
}


class ShownTest(Struct, frozen=True):
    id: str
    remark: str = ""  # says so if it is the exam's or a hidden one, and so no part of the work

    def __str__(self) -> str:
        return f"{self.id} ({self.remark})" if self.remark else self.id


class ShownCriterion(Struct, frozen=True):
    text: str
    status: Status
    tests: list[ShownTest]

    @property
    def meaning(self) -> str:
        return STATUSES[self.status]


class Account(Struct, frozen=True):
    """All but `witnesses` and `lines` is empty for a job whose work was not judged."""

    witnesses: list[ShownTest]
    lines: str  # a sentence about the changed lines, which opens the verdict
    criteria: list[ShownCriterion] = []  # those in doubt first
    must: tuple[str, ...] = ()
    checked_by: str = ""  # a sentence, which holds no one else's text
    is_checked: bool = False
    withdrawals: list[str] = []
    has_exam: bool = False

    @property
    def shown_by(self) -> str:
        """A sentence with the first witnesses, for a message."""
        names = [str(replace(test, id=_short(test.id))) for test in self.witnesses]
        return f"Shown by {', '.join(few(names, 2))}." if names else ""

    @property
    def opening(self) -> list[str]:
        """The sentence about the changed lines, if there is one, cut to fit a message."""
        return [cut(flat(self.lines), 300)] if self.lines else []

    @property
    def in_brief(self) -> list[str]:
        """Lines for a message: what a verdict's reasons leave unsaid."""
        return [*self.opening, *self.about_task]

    @property
    def about_task(self) -> list[str]:
        """Lines for a message: what checked the task, and how its criteria stand."""
        counts = Counter(each.status for each in self.criteria)
        tally = ", ".join(f"{count} {status}" for status, count in counts.items())
        untestable = [_short(each.text) for each in self.criteria if each.status == "untestable"]
        lines = [
            self.checked_by,
            tally and f"Criteria: {tally}.",
            *(f"Untestable: {text}" for text in few(untestable, 2)),
            *few(list(map(_short, self.withdrawals)), 1),
        ]
        return list(filter(None, lines))


def account_of(job: Job) -> Account:
    return _account(job, job.mode, job.must)


def account_of_round(spec: Spec, result: Result) -> Account:
    """The same, for a job that has no finished record yet."""
    return _account(result, spec.mode, must_of(spec, result))


def withdrawals_first(notes: list[Reason]) -> list[Reason]:
    """The notes in the order to show them, so that no limit on their number hides a withdrawal."""
    return sorted(notes, key=lambda note: note.code != WITHDRAWN)


def cost_by_agent(job: Job) -> list[str]:
    """Such as "examiner $0.04", for each agent. It is empty if the total says as much."""
    has_others = any((each.part, each.agent) != ("author", job.agent) for each in job.agents)
    if not has_others or all(each.usage == Usage() for each in job.agents):
        return []
    return [f"{_name(each, job.agent)} {_cost(each.usage)}" for each in job.agents]


def cost_by_model(job: Job) -> list[str]:
    """Such as "claude-haiku-4-5 $0.04". It is empty if only the job's `model` has answered."""
    if job.models.keys() <= {job.model}:
        return []
    return [f"{model} {_cost(usage)}" for model, usage in job.models.items()]


def dollars(amount: float) -> str:
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2}f}"


def _account(result: Job | Result, mode: str, must: tuple[str, ...]) -> Account:
    uncommitted = set(result.uncommitted_tests)

    def shown(ids: list[str]) -> list[ShownTest]:
        return [ShownTest(each, NOT_COMMITTED if each in uncommitted else "") for each in ids]

    if not _was_judged(result, mode):
        return Account(shown(result.witnesses), lines_sentence(result))
    criteria = sorted(result.criteria, key=lambda each: list(STATUSES).index(each.status))
    has_lost_tests = any(note.code in (WITHDRAWN, "exam-test-dropped") for note in result.notes)
    return Account(
        witnesses=shown(result.witnesses),
        lines=lines_sentence(result),
        criteria=[ShownCriterion(each.text, each.status, shown(each.tests)) for each in criteria],
        must=must,
        checked_by=_checked_by(result, mode),
        is_checked=bool(result.task_checked_by),
        withdrawals=[note.message for note in result.notes if note.code == WITHDRAWN],
        has_exam="examiner" in result.task_checked_by or has_lost_tests,
    )


def _was_judged(result: Job | Result, mode: str) -> bool:
    """A batch has work of its own only if it is a union."""
    has_work = mode not in ("scout", "split") and (mode != "batch" or bool(result.snapshot))
    return has_work and result.verdict in (*ACCEPTED, "rejected")


def _checked_by(result: Job | Result, mode: str) -> str:
    names = [name for checker, name in CHECKERS.items() if checker in result.task_checked_by]
    if names:
        listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        # A union's record does not say which of its jobs had which.
        subject = "At least one job's task" if mode == "batch" else "The task"
        return f"{subject} was checked by {listed}."
    if result.verdict not in ACCEPTED:
        return ""  # it failed before anything could ask
    if result.witnesses or any(each.tests for each in result.criteria):
        return "Nothing checked the task but the author's own tests."
    return "Nothing checked the task."


def _short(text: str) -> str:
    return cut(flat(text), 200)


def _name(use: AgentUse, author: str | None) -> str:
    return use.part if use.agent == author else f"{use.part} ({use.agent})"


def _cost(usage: Usage) -> str:
    if usage.cost_usd is not None:
        return dollars(usage.cost_usd)
    if usage.input_tokens is None:
        return "unknown"
    return f"{usage.input_tokens + (usage.output_tokens or 0):,} tokens"
