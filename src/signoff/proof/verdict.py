"""Evidence, and the one pure function that turns it into a verdict."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from signoff.proof.lines.status import FileLines
from signoff.proof.reasons import Code, look_up

Verdict = Literal["proven", "review", "rejected", "incomplete"]
ACCEPTED = ("proven", "review")
Status = Literal["witnessed", "holds", "failed", "unshown", "untestable"]
Checker = Literal["must", "hidden", "examiner", "reviewer"]
Side = Literal["new", "old"]  # of a diff: the work, or the base


class Reason(Struct, frozen=True):
    """Something that the judge found, with the file and line that it is about, if any."""

    code: str
    message: str
    path: str | None = None
    line: int | None = None
    side: Side = "new"  # it is old for a line that only the base has, such as a removed test's

    @property
    def place(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place} on the base" if self.side == "old" else place

    @property
    def text(self) -> str:
        """The message after its place, unless it starts with the path, as a test's id does."""
        has_place = not self.path or self.message.startswith(self.path)
        return self.message if has_place else f"{self.place}: {self.message}"


def rule_for(reason: Reason) -> Code:
    """What follows from a reason, by the table of codes."""
    return look_up(reason.code)


class Comparison(Struct, frozen=True):
    """One test's outcomes, with None where it did not run."""

    id: str
    base: str | None
    snapshot: str | None
    message: str


class KnockoutResult(Struct, frozen=True):
    """What came of knocking out one changed function."""

    name: str
    path: str
    line: int
    state: Literal["witnessed", "noticed", "unnoticed", "unclear", "moved", "untried"]
    tests: list[str] = []  # that noticed


class Criterion(Struct, frozen=True):
    """One `--accept` line, and what the tests say of it."""

    text: str
    status: Status = "unshown"
    tests: list[str] = []


class Evidence(Struct):
    """All that is known about a change. Its defaults are those of one that nobody has looked at."""

    scanned: bool = False  # for secrets, to the end
    checked: bool = False  # a check ran on the snapshot
    test_by_test: bool = False  # and named its tests
    needs_witness: bool = True
    is_hindered: bool = False  # the tests lack an ignored file, or load a stale copy of the code
    why_unwitnessed: str = "No test fails without the change, so nothing shows it works."
    tests_passed: int = 0
    witnesses: list[str] = []
    fail_without: set[str] = set()  # the author's tests that fail on the old code, for any cause
    criteria: list[Criterion] = []
    lines: list[FileLines] = []
    checked_by: set[Checker] = set()  # what has compared the work with its task
    secrets: list[Reason] = []
    unfinished: list[Reason] = []  # the agent failed, gave up, timed out or changed nothing
    failures: list[Reason] = []  # the check failed or timed out
    unmet: list[Reason] = []  # a command or a hidden test of the user's failed
    blocks: list[Reason] = []  # objections that policy forbids
    objections: list[Reason] = []
    notes: list[Reason] = []  # worth knowing; they move no verdict
    tests: list[Comparison] = []  # these two are only shown
    functions: list[KnockoutResult] = []

    def add(self, reasons: Iterable[Reason]) -> None:
        """Put each reason in the list that its code belongs to."""
        for reason in list(reasons):
            kind = rule_for(reason).kind
            if rule_for(reason).is_users_own:
                self.unmet.append(reason)
            elif kind == "rejected":
                (self.secrets if reason.code == "secret" else self.failures).append(reason)
            elif kind == "incomplete":
                self.unfinished.append(reason)
            elif kind == "note":
                self.notes.append(reason)
            else:
                self.objections.append(reason)


def decide(evidence: Evidence) -> tuple[Verdict, list[Reason]]:
    if evidence.secrets:
        return "rejected", evidence.secrets
    if evidence.unfinished:
        return "incomplete", evidence.unfinished
    if evidence.failures or evidence.unmet or evidence.blocks:
        return "rejected", evidence.failures + evidence.unmet + evidence.blocks
    if doubts := evidence.objections + list(missing(evidence)):
        return "review", doubts
    return "proven", []


def missing(evidence: Evidence) -> Iterator[Reason]:
    if not evidence.scanned:
        yield Reason("not-scanned", "The secret scanner did not run. Reinstall Signoff.")
    if not evidence.checked:
        yield Reason("no-check", "No check covers this change. Pass `--test COMMAND`.")
    elif evidence.is_hindered:
        return  # an objection has said why nothing could be shown
    elif not evidence.test_by_test:
        yield Reason(
            "no-test-results",
            "The check passed but named no tests, and an exit code proves little. Call a supported "
            "test runner, or have yours write JUnit XML and name it as `junit` in signoff.toml.",
        )
    elif evidence.needs_witness and not evidence.witnesses:
        yield Reason("no-witness", evidence.why_unwitnessed)
