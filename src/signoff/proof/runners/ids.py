"""Giving a test the same id in every run, though its title holds a UUID, an address or the time."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache

from msgspec.structs import replace

from signoff.proof.runners.base import Probe, TestResult, numbered
from signoff.words import DAY

CHANGING = re.compile(
    r"""
      (?P<uuid>[0-9a-f]{8}-[0-9a-f]{4}-[1467][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12})
    | (?P<address>(?<=[ _]at[ _])0x[0-9a-f]{6,16} | 0xc0[0-9a-f]{8}(?![0-9a-f]))
    | (?P<time>(?<!\d)
        (?: \d{4}-\d\d-\d\d[T _]\d\d:\d\d:\d\d(?:\.\d+)?
          | \d{10}(?:\d{3}){0,3}(?:\.\d+)?(?!\d) ))
    """,
    re.VERBOSE | re.IGNORECASE,
)
IDLE = ("skipped", "expected-failure")


def with_steady_ids(
    tests: Iterable[TestResult], probe: Probe, known_failures: Iterable[str]
) -> list[TestResult]:
    """Put `<uuid>`, `<address>` or `<time>` in the place of each value that is new in every run.

    A value that stands in the test's file, or in `known_failures`, is fixed and stays.
    """
    source = cache(probe.source)
    known = "\n".join(known_failures)

    def is_fixed(value: str, test: TestResult) -> bool:
        return value in known or value in source(test.path or "")

    tests = list(tests)
    seen: Counter[str] = Counter()
    steady = {}
    for test in by_outcome(tests):
        masked = _mask(test.id, test, is_fixed)
        if masked != test.id:
            new_id = numbered(re.sub(r" #\d+$", "", masked), seen)
            steady[test.id] = replace(test, id=new_id, name=_mask(test.name, test, is_fixed))
    return [steady.get(test.id, test) for test in tests]


def by_outcome(tests: Iterable[TestResult]) -> list[TestResult]:
    """Sort tests: those that passed, then those that failed, then those that were skipped.

    Tests that share an id are numbered in this order, so that their numbers do not depend on
    which of them happened to run first.
    """
    return sorted(tests, key=lambda test: (test.outcome in IDLE, test.outcome != "passed"))


def _mask(text: str, test: TestResult, is_fixed: Callable[[str, TestResult], bool]) -> str:
    def mask(found: re.Match[str]) -> str:
        value, kind = found[0], found.lastgroup
        stays = (kind == "time" and not _is_recent(value)) or is_fixed(value, test)
        return value if stays else f"<{kind}>"

    file = test.path if test.path and text.startswith(test.path) else ""
    return file + CHANGING.sub(mask, text.removeprefix(file))


def _is_recent(value: str) -> bool:
    """Within a day or two of now, which allows for any time zone."""
    try:
        seconds = datetime.fromisoformat(value).timestamp() if ":" in value else int(value[:10])
    except (ValueError, OverflowError):
        return False
    return abs(seconds - time.time()) < 2 * DAY
