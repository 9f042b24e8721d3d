"""The judge. It reads the diff, runs the checks and, if they pass, puts the tests to the test.

A new kind of evidence is a file in `evidence/`, a line in one of the two lists here, and its rows
in `reasons.py`. The evidence about the task comes from `asked/`. `verdict.decide` then turns all of
it into a verdict.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct

from signoff.config.project import Check, Expect, Policy
from signoff.proof.asked.inquiry import Inquiry
from signoff.proof.asked.outside import BareCode
from signoff.proof.asked.records import Asked
from signoff.proof.change.files import Change
from signoff.proof.change.kinds import changes_code
from signoff.proof.evidence.changed_lines import LineEvidence
from signoff.proof.evidence.cuts import Cuts
from signoff.proof.evidence.earlier import Earlier, earlier_tests
from signoff.proof.evidence.failures import old_failures, run_checks
from signoff.proof.evidence.harness import harness_edits
from signoff.proof.evidence.ignored import IgnoredFiles
from signoff.proof.evidence.intended import lost_tests
from signoff.proof.evidence.new_tests import flaky_tests, idle_tests, unreported_failure
from signoff.proof.evidence.requirements import untested_requirements
from signoff.proof.evidence.routes import advice, off_route, route_of, unread
from signoff.proof.evidence.scope import checks_for, uncovered
from signoff.proof.evidence.shown import demonstrate
from signoff.proof.evidence.unbuilt import unbuilt_files
from signoff.proof.evidence.undoing import unnoticed_parts
from signoff.proof.evidence.unparsable import unparsable_files
from signoff.proof.evidence.witness import (
    Focus,
    OutsideTests,
    Sighting,
    focus_on,
    fresh_tests,
    search,
)
from signoff.proof.execution.executor import CheckExecutor
from signoff.proof.execution.variants import Variants
from signoff.proof.inspection.findings import inspect_change
from signoff.proof.lines.statements import ChangedLines
from signoff.proof.verdict import Evidence, Reason


class JudgeSettings(Struct, frozen=True):
    """What a change is judged by. All of it comes from the user's side."""

    checks: dict[str, Check]
    policy: Policy
    task: str
    expect: Expect | None
    asked: tuple[Asked, ...] = ()
    may_change: tuple[str, ...] = ()  # patterns of tests


class Diff:
    """A change, and all that is known of it before anything runs."""

    def __init__(self, change: Change, settings: JudgeSettings) -> None:
        self.change = change
        self.task = "\n".join(asked.stated for asked in settings.asked) or settings.task
        self.route = route_of(change, settings.task, settings.expect)
        self.may_change = settings.may_change
        self.checks = checks_for(change, list(settings.checks.values()))
        commands = " ".join(command for check in self.checks for command in check.commands)
        self.harness_edits = list(harness_edits(change, commands))
        self.edited_harness = {str(reason.path) for reason in self.harness_edits}

    @cached_property
    def lines(self) -> ChangedLines:
        """Found after the inspection, whose memory it can then use again."""
        return ChangedLines(self.change)


class PassingRun:
    """A change that breaks no test, and the means to run tests on variants of it."""

    def __init__(
        self,
        diff: Diff,
        variants: Variants,
        outside: list[OutsideTests],
        evidence: Evidence,
        policy: Policy,
    ) -> None:
        self.route = diff.route
        self.may_change = diff.may_change
        self.edited_harness = diff.edited_harness
        self.outside = outside
        self.variants = variants
        self.evidence = evidence
        self.policy = policy
        self.cuts = Cuts(variants, diff.lines)
        self.fresh = fresh_tests(variants)
        self.lines = LineEvidence(diff.lines, variants, self.fresh, outside)

    def start(self) -> None:
        """Make the runs that wait for no other, side by side. The longest go first."""
        needs: tuple[Callable[[], object], ...] = (
            lambda: self.about_lines,
            lambda: self.on_old_code,
            lambda: self.earlier,
            lambda: self.unreported,
        )
        self.variants.side_by_side(lambda need: need(), needs)

    @cached_property
    def focus(self) -> Focus:
        """The fresh tests, and how to select them."""
        return focus_on(self.variants, self.fresh)

    @cached_property
    def on_old_code(self) -> tuple[Focus, Sighting]:
        if self.evidence.needs_witness:
            return search(self.variants, self.focus)
        return self.focus, Sighting()

    @cached_property
    def about_lines(self) -> list[Reason]:
        return list(self.lines.gather(self.evidence, self.policy))

    @cached_property
    def earlier(self) -> Earlier:
        return earlier_tests(self.variants, self.edited_harness)

    @cached_property
    def unreported(self) -> list[Reason]:
        return list(unreported_failure(self.variants, self.fresh))


ON_THE_DIFF: list[Callable[[Diff], Iterable[Reason]]] = [
    lambda diff: inspect_change(diff.change, diff.task),
    lambda diff: diff.harness_edits,
    lambda diff: off_route(diff.change, diff.route),
    lambda diff: uncovered(diff.change, diff.checks),
    lambda diff: unread(diff.change),
    lambda diff: unparsable_files(diff.change),
]
ON_A_PASSING_RUN: list[Callable[[PassingRun], Iterable[Reason]]] = [
    lambda run: flaky_tests(run.variants),
    lambda run: run.unreported,
    lambda run: idle_tests(run.variants),
    lambda run: run.about_lines,
    lambda run: demonstrate(
        run.evidence, run.variants, *run.on_old_code, run.outside, run.lines, run.route, run.policy
    ),
    lambda run: lost_tests(run.evidence, run.variants, run.earlier, run.cuts, run.may_change),
    lambda run: unnoticed_parts(
        run.evidence, run.variants, run.focus, run.outside, run.route, run.policy
    ),
    lambda run: unbuilt_files(run.variants),
    lambda run: untested_requirements(run.variants, are_the_task=run.route == "deps"),
]


def gather(
    evidence: Evidence,
    executor: CheckExecutor,
    change: Change,
    settings: JudgeSettings,
    ignored: IgnoredFiles,
) -> list[Inquiry]:
    """Add to `evidence` all that can be learnt about the change, the cheapest first.

    The caller must still weigh each inquiry, and then enforce the policy.
    """
    diff = Diff(change, settings)
    evidence.needs_witness = diff.route is None and any(map(changes_code, change.files))
    evidence.why_unwitnessed += advice(change) if evidence.needs_witness else ""
    for read in ON_THE_DIFF:
        evidence.add(read(diff))

    variants, still_red = run_checks(
        evidence, executor, change, diff.checks, ignored, diff.lines.spots
    )
    bare = BareCode(variants, diff.checks, diff.edited_harness, diff.lines.spots)
    inquiries = [Inquiry(asked, diff.route) for asked in settings.asked]
    for inquiry in inquiries:
        inquiry.gather(evidence, bare)
    if evidence.test_by_test and not evidence.failures:
        outside = [tests for inquiry in inquiries for tests in inquiry.outside]
        run = PassingRun(diff, variants, outside, evidence, settings.policy)
        run.start()
        for step in ON_A_PASSING_RUN:
            evidence.add(step(run))

    evidence.add(old_failures(evidence, still_red, diff.route))
    return inquiries
