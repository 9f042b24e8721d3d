"""One run of a check in a sandbox, test by test."""

import re
import time
from collections.abc import Iterable
from posixpath import normpath

from msgspec import Struct
from msgspec.structs import replace

from signoff.config.durations import format_duration
from signoff.config.project import Check
from signoff.files import is_plain, printable
from signoff.proof.runners import cargo, go, hooked
from signoff.proof.runners.base import (
    MAX_TESTS,
    CutShort,
    Probe,
    Selection,
    TestResult,
    TestRunner,
)
from signoff.proof.runners.junit import JUnit
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.run import Breach, Finished, Write, run

# A missing name outranks an error, since an error in the teardown after it proves nothing.
BEST_FIRST = (
    *("passed", "skipped", "expected-failure"),
    *("errored", "missing-name", "failed", "not-loaded"),
)
MESSAGE_LENGTH = 200
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class TestRun(Struct, frozen=True):
    exit_code: int | None  # of the first command that failed, else 0; None after a breach
    breach: Breach | None
    command: str  # the first that failed, else the last
    output: str  # the end of that command's output
    seconds: float
    tests: dict[str, TestResult] = {}
    cut_short: str | None = None  # why the results cannot be whole, as a sentence


def run_check(
    sandbox: Sandbox, box: Box, check: Check, selection: Selection | None, write: Write
) -> TestRun:
    """Run every command, even after one fails, within the check's one time-out."""
    started = time.monotonic()
    cwd = normpath(f"{box.cwd}/{check.cwd}")
    if not is_plain(box.checkout, box.checkout / cwd) or not (box.checkout / cwd).is_dir():
        problem = f"The check's `cwd`, {check.cwd}, is not a folder in the repository.\n"
        write(problem)
        return TestRun(1, None, check.commands[0], problem, 0.0)
    probe = _make_probe(sandbox, box, selection)
    runners: list[TestRunner] = [hooked, go, cargo, JUnit(cwd, check.junit)]
    env = box.env | check.env
    for runner in runners:
        env |= runner.install(probe, env)
    command, last = _run_commands(sandbox, replace(box, env=env, cwd=cwd), check, write)
    seconds = time.monotonic() - started
    tests, cut_short = read_results(probe, runners)
    return TestRun(last.exit_code, last.breach, command, last.output, seconds, tests, cut_short)


def _make_probe(sandbox: Sandbox, box: Box, selection: Selection | None) -> Probe:
    folder, cache = box.scratch / "probe", box.cache or box.scratch / "cache"
    folder.mkdir(parents=True)
    cache.mkdir(parents=True, exist_ok=True)
    if selection and any(test.runner == "junit" for test in selection.tests):
        selection = None  # a report does not say which runner wrote it
    if selection:
        unloaded = [test.path for test in selection.tests if test.path and test.id == test.path]
        selection = replace(selection, paths=(*selection.paths, *unloaded))
    inside, root, cache = (sandbox.inside(box, path) for path in (folder, box.checkout, cache))
    return Probe(folder, inside, box.checkout, root, selection, cache)


def _run_commands(sandbox: Sandbox, box: Box, check: Check, write: Write) -> tuple[str, Finished]:
    deadline = time.monotonic() + check.timeout
    done = []
    for command in check.commands:
        left = deadline - time.monotonic()
        finished = run(sandbox, box, ["/bin/sh", "-c", command], timeout=left, write=write)
        if finished.breach and finished.breach.limit == "time":  # name the whole limit
            late = Breach("time", f"did not finish within {format_duration(check.timeout)}")
            finished = replace(finished, breach=late)
        if finished.breach:
            return command, finished
        done.append((command, finished))
    return next((pair for pair in done if pair[1].exit_code), done[-1])


def read_results(
    probe: Probe, runners: Iterable[TestRunner]
) -> tuple[dict[str, TestResult], str | None]:
    tests: dict[str, TestResult] = {}
    cut_short = None
    selection = probe.selection or Selection()
    chosen = {*selection.paths, *(test.id for test in selection.tests)}
    for runner in runners:
        try:
            for test in map(_tidy, runner.read(probe)):
                if (
                    test.outcome == "skipped"
                    and probe.selection
                    and not {test.id, test.path} & chosen
                ):
                    continue  # some runners call a test that we left out skipped
                known = tests.get(test.id)
                if not known and len(tests) >= MAX_TESTS:
                    raise CutShort(f"The run passed the limit of {MAX_TESTS:,} tests.")
                if not known or BEST_FIRST.index(test.outcome) > BEST_FIRST.index(known.outcome):
                    tests[test.id] = test
        except CutShort as reason:
            cut_short = cut_short or printable(str(reason))
    return tests, cut_short


def _tidy(test: TestResult) -> TestResult:
    path = test.path
    if path and (path.startswith("/") or "\0" in path or ".." in path.split("/")):
        path = None
    message = COLOUR.sub("", test.message[:2000]).strip().partition("\n")[0].strip()
    message = printable(message[:MESSAGE_LENGTH])
    return replace(test, id=printable(test.id), path=path, message=message)
