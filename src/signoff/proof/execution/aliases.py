"""Knowing a test again when its id is new in every run, as with a random number for a parameter.

Two runs of one tree show which ids change, and where. In any other run, an unknown id of that
shape then stands for the id that the snapshot's first run gave.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from msgspec.structs import replace

from signoff.proof.execution.testrun import TestRun
from signoff.proof.runners.base import TestResult
from signoff.proof.runners.ids import by_outcome

WORD_OR_SIGN = re.compile(r"[^\W_]+(?:[.:+-][^\W_]+)*|.", re.DOTALL)
NEAR = 20  # how many places a test may move between two runs
Shape = tuple[str | None, str, str]  # the test's file, and how its id starts and ends
Aliases = dict[Shape, list[TestResult]]


def unknown_to(known: TestRun, run: TestRun) -> list[TestResult]:
    """The tests in `run` whose ids `known` lacks. A file that did not load is no test."""
    return [test for test in run.tests.values() if test.id not in known.tests and test.name]


def learn_aliases(doubtful: list[TestResult], first: TestRun, second: TestRun) -> Aliases:
    """Find the tests whose ids changed between two runs of one tree, and group them by shape.

    `second` ran the `doubtful` tests of `first` again.
    """
    arrived = _by_file(by_outcome(unknown_to(first, second)))
    aliases: Aliases = defaultdict(list)
    for path, gone in _by_file(test for test in doubtful if test.id not in second.tests).items():
        for number, test in enumerate(by_outcome(gone)):
            near = arrived[path][max(0, number - NEAR) : number + NEAR]
            ends = _shared_ends(test, near)
            if ends:
                aliases[path, *ends].append(test)
    return dict(aliases)


def with_aliases(run: TestRun, first: TestRun, aliases: Aliases) -> TestRun:
    """The run, with its changing ids spelled as `first` spelled them."""
    strangers = _by_file(by_outcome(unknown_to(first, run)))
    renamed: dict[str, TestResult] = {}
    # An id may fit several shapes, so the longest shapes are matched first.
    for shape in sorted(aliases, key=lambda shape: -len(shape[1] + shape[2])):
        path, start, end = shape
        absent = (test for test in aliases[shape] if test.id not in run.tests)
        fitting = (
            test
            for test in strangers[path]
            if test.id not in renamed and test.id.startswith(start) and test.id.endswith(end)
        )
        for known, test in zip(absent, fitting, strict=False):
            renamed[test.id] = replace(test, id=known.id, name=known.name)
    tests = (renamed.get(test.id, test) for test in run.tests.values())
    return replace(run, tests={test.id: test for test in tests})


def _shared_ends(test: TestResult, others: list[TestResult]) -> tuple[str, str] | None:
    """The start and the end that the test's id shares with the most similar of the others."""
    words = WORD_OR_SIGN.findall(test.id)
    found = []
    for other in others:
        theirs = WORD_OR_SIGN.findall(other.id)
        start = _shared_start(words, theirs)
        end = _shared_start(words[len(start) :][::-1], theirs[len(start) :][::-1])
        found.append(("".join(start), "".join(end[::-1])))
    return max(found, key=lambda ends: len(ends[0] + ends[1]), default=None)


def _shared_start(ours: list[str], theirs: list[str]) -> list[str]:
    pairs = zip(ours, theirs, strict=False)
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _by_file(tests: Iterable[TestResult]) -> dict[str | None, list[TestResult]]:
    files = defaultdict(list)
    for test in tests:
        files[test.path].append(test)
    return files
