"""All the evidence about one task: gathering it, and then turning it into reasons.

Those are two steps, because between them the runner lets the examiner withdraw failed tests.
"""

from collections.abc import Iterator

from signoff.config.project import Expect
from signoff.proof.asked.criteria import judge_criteria, unshown
from signoff.proof.asked.exam import Sitting, sit
from signoff.proof.asked.hidden import run_hidden
from signoff.proof.asked.must import must_failures
from signoff.proof.asked.outside import BareCode
from signoff.proof.asked.records import Asked, Claims
from signoff.proof.evidence.witness import OutsideTests
from signoff.proof.runners.base import TestResult
from signoff.proof.verdict import Evidence, Reason
from signoff.words import few

NO_WORKING_CHECK = "No check can run them here."


class Inquiry:
    def __init__(self, asked: Asked, route: Expect | None) -> None:
        self.asked = asked
        self.outside: list[OutsideTests] = []  # the passing tests that the author did not write
        self.withdrawn = dict(asked.exam.withdrawn) if asked.exam else {}
        self._route = asked.expect or route  # a union's jobs may differ
        self._sitting: Sitting | None = None
        self._authors_tests: list[TestResult] = []

    @property
    def failed(self) -> list[TestResult]:
        """The exam's tests that fail on the work, and that the examiner has not withdrawn."""
        tests = self._sitting.failed if self._sitting else []
        return [test for test in tests if test.id not in self.withdrawn]

    def gather(self, evidence: Evidence, bare: BareCode) -> None:
        """Run the user's commands and, unless the checks have failed, the tests of others."""
        asked = self.asked
        after = bare.own.after
        self._authors_tests = [*after.passed.values(), *after.broken.values()]
        if asked.must:
            evidence.add(must_failures(bare.own.executor, bare.change, asked))
            evidence.checked_by.add("must")
        if evidence.failures:
            return
        can_run = bool(bare.checks) and not evidence.is_hindered
        if asked.hidden and can_run:
            self._run_hidden(evidence, bare)
        elif asked.hidden:
            message = f"The hidden tests were not run. {NO_WORKING_CHECK}"
            evidence.add([Reason("hidden-not-run", message)])
        if asked.exam and asked.exam.files and can_run:
            self._sitting = sit(bare, asked.exam, asked.task, is_refactor=self._route == "refactor")
            self.outside += filter(None, [self._sitting.tests])

    def weigh(self, evidence: Evidence, *, has_author: bool) -> None:
        """Add what the exam and the criteria say."""
        asked = self.asked
        claims: Claims
        if asked.has_examiner:
            ran = [*self._sitting.passed, *self.failed] if self._sitting else []
            claims = asked.exam.claims if asked.exam else {}
            fail_without, who = self._fail_on_base, "examiner"
            if ran:
                evidence.checked_by.add("examiner")
            if not evidence.failures:
                evidence.add(self._exam_reasons())
        else:
            ran, claims = self._authors_tests, asked.claims
            fail_without, who = evidence.fail_without, "author"
        criteria = judge_criteria(
            asked.criteria, claims, ran, fail_without, by_examiner=asked.has_examiner
        )
        evidence.criteria += criteria
        if not evidence.failures:
            has_agent = has_author or asked.has_examiner
            evidence.add(unshown(criteria, claims, who if has_agent else None))

    @property
    def _fail_on_base(self) -> set[str]:
        tests = self._sitting.tests if self._sitting else None
        return tests.fail_on_base if tests else set()

    def _run_hidden(self, evidence: Evidence, bare: BareCode) -> None:
        hidden = run_hidden(bare, self.asked.hidden)
        evidence.add(hidden.reasons)
        self.outside += filter(None, [hidden.tests])
        if hidden.has_run:
            evidence.checked_by.add("hidden")

    def _exam_reasons(self) -> Iterator[Reason]:
        for test in self.failed:
            message = f"The examiner's test {test.id} fails: {test.message}".rstrip(": .")
            yield Reason("examiner-disagrees", f"{message}.")
        for test_id, said in self.withdrawn.items():
            yield Reason("exam-test-withdrawn", f"The examiner withdrew {test_id}. {said}".strip())
        for test_id, why in self._sitting.dropped.items() if self._sitting else ():
            yield Reason("exam-test-dropped", f"The examiner's test {test_id} was dropped. {why}")
        gap = self._gap()
        if gap and not self.failed and self._route in (None, "refactor"):
            yield Reason("not-examined", gap)

    def _gap(self) -> str | None:
        """Why the exam says nothing for the work, if that is so."""
        exam, sitting = self.asked.exam, self._sitting
        if exam is None:
            return self.asked.why_no_exam
        if not exam.files:
            return "The examiner wrote no test."
        if sitting is None:
            return f"The examiner's tests were not run. {NO_WORKING_CHECK}"
        if sitting.unrun:
            return f"The check did not run the examiner's {', '.join(few(sitting.unrun, 3))}."
        if not (sitting.passed or sitting.dropped or self.withdrawn):
            return "The check ran none of the examiner's tests."
        if not sitting.passed:
            return "None of the examiner's tests is left."
        passed = {test.id for test in sitting.passed}
        if self._route == "refactor":
            is_shown = bool(passed - self._fail_on_base)
            return None if is_shown else "No test of the examiner's passes on the old code too."
        is_shown = exam.was_passed or bool(passed & self._fail_on_base)
        return None if is_shown else "No test of the examiner's fails without the change."
