"""Which of the tests that a verdict names are no part of the work."""

from signoff.proof.asked.inquiry import Inquiry
from signoff.proof.verdict import Evidence


def uncommitted_tests(evidence: Evidence, inquiries: list[Inquiry]) -> list[str]:
    """The witnesses and the criteria's tests that come from an exam, or are hidden."""
    outside = {test.id for inquiry in inquiries for test in inquiry.failed}
    for tests in (tests for inquiry in inquiries for tests in inquiry.outside):
        outside.update(tests.shown({test.id for test in tests.focus.tests}))
    outside -= evidence.fail_without  # the author may have a witness of the same name
    named = [*evidence.witnesses, *(test for each in evidence.criteria for test in each.tests)]
    return [test for test in dict.fromkeys(named) if test in outside]
