"""A verdict's details, test by test and function by function. Lists never read them."""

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
    tests, witnesses = evidence.tests, set(evidence.witnesses)

    def dullness(test: Comparison) -> tuple[bool, ...]:
        is_fine = test.snapshot in ("passed", "skipped", "expected-failure")
        return is_fine, test.id not in witnesses, test.base == test.snapshot

    def name(text: str) -> str:
        return redactor.redact(text)[:NAME_LENGTH]  # a secret that is cut is not recognised

    return Details(
        [
            replace(test, id=name(test.id), message=name(test.message))
            for test in sorted(tests, key=dullness)[:MAX_ROWS]
        ],
        [
            replace(f, name=name(f.name), path=name(f.path), tests=list(map(name, f.tests[:3])))
            for f in evidence.functions[:MAX_ROWS]
        ],
        len(tests),
        len(evidence.functions),
        Counter(test.base for test in tests if test.base),
        Counter(test.snapshot for test in tests if test.snapshot),
    )


def read_details(tx: Transaction, job: Job) -> Details | None:
    """Of several attempts, those of the one that was kept."""
    kept = [member.id for member in job.members if job.mode == "attempts" and not member.left_out]
    for owner in [job.id, *kept] if job.verdict and job.snapshot else []:
        if found := jobs.evidence(tx, owner, str(job.snapshot)):
            return msgspec.json.decode(found, type=Details)
    return None
