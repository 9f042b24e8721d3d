"""A verdict's details, test by test and function by function.

They are stored apart from the result, so that listing jobs does not have to read them.
"""

from collections import Counter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.code.redaction import Redactor
from signoff.jobs.record import Job
from signoff.proof.verdict import Comparison, Evidence, KnockoutResult
from signoff.store import jobs
from signoff.store.db import Transaction

MAX_ROWS, NAME_LENGTH = 200, 300


class Details(Struct, frozen=True):
    tests: list[Comparison] = []  # the most telling first
    functions: list[KnockoutResult] = []
    test_count: int = 0
    function_count: int = 0
    base: dict[str, int] = {}  # all of its tests, by outcome
    snapshot: dict[str, int] = {}


def details_of(evidence: Evidence, redactor: Redactor) -> Details:
    tests = evidence.tests
    witnesses = set(evidence.witnesses)

    def rank(test: Comparison) -> tuple[bool, ...]:
        """Failures come first, then witnesses, then other tests whose outcome has changed."""
        is_fine = test.snapshot in ("passed", "skipped", "expected-failure")
        return is_fine, test.id not in witnesses, test.base == test.snapshot

    def shown(text: str) -> str:
        return redactor.redact(text)[:NAME_LENGTH]  # a secret that is cut is not recognised

    return Details(
        tests=[
            replace(test, id=shown(test.id), message=shown(test.message))
            for test in sorted(tests, key=rank)[:MAX_ROWS]
        ],
        functions=[
            replace(f, name=shown(f.name), path=shown(f.path), tests=list(map(shown, f.tests[:3])))
            for f in evidence.functions[:MAX_ROWS]
        ],
        test_count=len(tests),
        function_count=len(evidence.functions),
        base=Counter(test.base for test in tests if test.base),
        snapshot=Counter(test.snapshot for test in tests if test.snapshot),
    )


def read_details(tx: Transaction, job: Job) -> Details | None:
    """The details of a finished job. For several attempts, those of the one that was kept."""
    if not (job.verdict and job.snapshot):
        return None
    kept = [member.id for member in job.members if job.mode == "attempts" and not member.left_out]
    for owner in [job.id, *kept]:
        found = jobs.evidence(tx, owner, job.snapshot)
        if found:
            return msgspec.json.decode(found, type=Details)
    return None
