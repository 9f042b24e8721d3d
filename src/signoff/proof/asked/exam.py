"""Running an exam on the work. Models write wrong tests too, so those that are unsound go."""

import re
from posixpath import basename

from msgspec import Struct
from msgspec.structs import replace

from signoff.code.languages.base import Source
from signoff.code.languages.table import parse
from signoff.code.tests import tests_in
from signoff.proof.asked import trim
from signoff.proof.asked.names import GivenNames, missing_name
from signoff.proof.asked.outside import BareCode, Overlay
from signoff.proof.asked.records import Exam
from signoff.proof.change.roles import role_of
from signoff.proof.evidence.witness import OutsideTests
from signoff.proof.execution.testrun import TestRun
from signoff.proof.runners.base import TestResult

MAX_RUNS = 8  # to get past tests that stop the others from loading or running
Place = tuple[str, str]  # a test's path and name; with no name, a whole file


class Sitting(Struct):
    """What came of running an exam on one snapshot."""

    passed: list[TestResult] = []
    failed: list[TestResult] = []
    dropped: dict[str, str] = {}  # by id, why a test does not count
    is_whole: bool = True  # no run broke off before the last test
    tests: OutsideTests | None = None  # if any passed


def sit(bare: BareCode, exam: Exam, task: str, *, is_refactor: bool) -> Sitting:
    paper = _Paper(bare, exam, GivenNames(bare.change, task))
    for _ in range(MAX_RUNS):
        overlay = paper.overlay()
        run = overlay.run("Running the examiner's tests")
        is_stuck = paper.clear_the_way(run)
        if not (is_stuck and paper.files):
            break
    sitting = paper.sort(run, is_whole=not is_stuck)
    if not run.breach:
        _drop_flaky(sitting, overlay, run)
    sitting.passed = [test for test in sitting.passed if test.id not in exam.withdrawn]
    if sitting.passed:
        ran = [test for test in sitting.failed if test.id in run.broken]
        sitting.tests = overlay.as_evidence(sitting.passed, ran, names={})
        if is_refactor:
            _drop(sitting, sitting.tests.sighting.witnesses, "It fails on the old code.", ran)
    return sitting


def _drop_flaky(sitting: Sitting, overlay: Overlay, first: TestRun) -> None:
    """Every test runs twice, and three times if one has failed."""
    ran = [test for test in sitting.passed + sitting.failed if test.id in first.tests]
    for _ in range(2 if first.broken else 1):
        again = overlay.run("Running the examiner's tests again") if ran else first
        changed = (first.passed.keys() & again.broken) | (first.broken.keys() & again.passed)
        _drop(sitting, changed, "It passes in one run and fails in another.", ran)


def _drop(sitting: Sitting, ids: set[str], why: str, among: list[TestResult]) -> None:
    dropped = {test.id: why for test in among if test.id in ids}
    sitting.dropped |= dropped
    sitting.passed = [test for test in sitting.passed if test.id not in dropped]
    sitting.failed = [test for test in sitting.failed if test.id not in dropped]


class _Paper:
    """The exam's files, less the tests that have had to be taken out so far."""

    def __init__(self, bare: BareCode, exam: Exam, given: GivenNames) -> None:
        self.files = dict(exam.files)
        self._bare = bare
        self._exam = exam
        self._given = given
        self._stale: set[str] = set()  # test files of the base that no longer compile
        self._dropped: dict[Place, str] = {}  # with the cause
        self._failed: dict[Place, str] = {}  # with the error
        for path in exam.files:
            source = self._source(path)
            for name in given.lucky_guesses(source) if source else []:
                self._take_out_users_of(path, name, _made_up(name), self._dropped)

    def overlay(self) -> Overlay:
        own = self._bare.own
        checks = [replace(check, timeout=own.time_limit(check)) for check in self._bare.checks]
        return Overlay(self._bare, own.executor, self.files, checks, self._stale)

    def clear_the_way(self, run: TestRun) -> bool:
        """Take out what kept other tests from running. Return whether there was any such thing."""
        unloaded = [test for test in run.broken.values() if test.outcome == "not-loaded"]
        for message in dict.fromkeys(test.message for test in unloaded):
            paths = [str(test.path) for test in unloaded if test.message == message]
            self._make_load([path for path in paths if path in self.files], message)
        return bool(unloaded) or self._take_out_crash(run)

    def sort(self, run: TestRun, *, is_whole: bool) -> Sitting:
        """The last run's tests, and those that were taken out, each under what became of it."""
        sitting = Sitting(is_whole=is_whole)
        ids = {_place(test): test.id for test in reversed(run.tests.values())}
        for place, why in self._dropped.items():
            sitting.dropped[ids.get(place, _spelled(place))] = why
        for place, message in self._failed.items():
            path, name = place
            test_id = ids.get(place, _spelled(place))
            sitting.failed.append(TestResult(test_id, "failed", "", name, path, message=message))
        for test in run.tests.values():
            if self._counts(test, run):
                self._sort_one(test, sitting)
        return sitting

    def _sort_one(self, test: TestResult, sitting: Sitting) -> None:
        if test.outcome == "passed":
            sitting.passed.append(test)
        elif test.outcome in ("skipped", "expected-failure"):
            sitting.dropped[test.id] = "It was skipped."
        elif name := self._made_up_name(test.path or "", test.message):
            sitting.dropped[test.id] = _made_up(name)
        else:
            sitting.failed.append(test)

    def _counts(self, test: TestResult, run: TestRun) -> bool:
        """Whether this is the result of one of the exam's tests, as the examiner wrote it."""
        path = test.path or ""
        if test.outcome == "not-loaded" or test.name in self._exam.inherited.get(path, ()):
            return False
        if any(other.startswith(f"{test.id}/") for other in run.broken):
            return False  # it fails only because its subtests do
        emptied = {name for file, name in (*self._dropped, *self._failed) if file == path}
        if test.name in self._names(path):
            return test.name not in emptied
        # Its title is computed, so it may come from an emptied test that no result is named for.
        return emptied <= {each.name for each in run.tests.values()}

    def _make_load(self, paths: list[str], message: str) -> None:
        """One error may keep several files from loading, as in a package that is compiled."""
        blamed = re.search(r"([^\s/:]+):(\d+)", message)
        file_name = blamed[1] if blamed else None
        stale = self._base_tests_named(file_name, paths)
        if stale:
            self._stale |= stale
            return
        for path in [each for each in paths if basename(each) == file_name] or paths:
            before = self.files[path]
            line = int(blamed[2]) if blamed and basename(path) == file_name else None
            self._trim_to_load(path, message, line)
            if self.files.get(path) == before:
                del self.files[path]
                self._failed[path, ""] = message

    def _trim_to_load(self, path: str, message: str, line: int | None) -> None:
        source = self._source(path)
        if source is None:
            return
        name = missing_name(source, message)
        if source.find("ERROR"):
            del self.files[path]
            self._dropped[path, ""] = "It does not parse."
        elif name and self._given.is_made_up(name):
            self._take_out_users_of(path, name, _made_up(name), self._dropped)
        elif name:
            self._take_out_users_of(path, name, message, self._failed)
        elif line:
            self._use(path, trim.without_line(source, line), message, self._failed)

    def _take_out_crash(self, run: TestRun) -> bool:
        """A test that hangs, or ends its process, keeps the later ones from running."""
        reported = {_place(test) for test in run.tests.values()}
        places = ((path, name) for path in self.files for name in self._names(path))
        unrun = [place for place in places if place not in reported]
        crashed = [test for test in run.broken.values() if test.message.startswith("panic: ")]
        if unrun and crashed:
            (path, name), message = _place(crashed[-1]), crashed[-1].message
        elif unrun and (run.breach or run.cut_short):
            (path, name), message = unrun[0], "It did not finish."
        else:
            return False
        source = self._source(path)
        if source:
            self._use(path, trim.without_tests(source, [name]), message, self._failed)
        return True

    def _take_out_users_of(self, path: str, name: str, why: str, record: dict[Place, str]) -> None:
        source = self._source(path)
        if source:
            self._use(path, trim.without_users_of(source, name), why, record)

    def _use(self, path: str, trimmed: trim.Trimmed, why: str, record: dict[Place, str]) -> None:
        self.files[path] = replace(self.files[path], data=trimmed.data)
        for name in sorted(trimmed.emptied.difference(self._exam.inherited.get(path, ()))):
            if (path, name) not in self._dropped and (path, name) not in self._failed:
                record[path, name] = why

    def _base_tests_named(self, file_name: str | None, beside: list[str]) -> set[str]:
        """Test files of this name that the base has, in the folders of these files."""
        entries = self._bare.change.entries(self._bare.change.base)
        paths = {path.removesuffix(basename(path)) + str(file_name) for path in beside}
        present = (paths & entries.keys()) - self.files.keys() - self._stale
        return {path for path in present if role_of(path, set()) == "test"}

    def _made_up_name(self, path: str, message: str) -> str | None:
        source = self._source(path)
        name = missing_name(source, message) if source else None
        return name if name and self._given.is_made_up(name) else None

    def _source(self, path: str) -> Source | None:
        return parse(path, self.files[path].data) if path in self.files else None

    def _names(self, path: str) -> list[str]:
        source = self._source(path)
        return [test.name for test in tests_in(source)] if source else []


def _place(test: TestResult) -> Place:
    return test.path or "", test.name


def _spelled(place: Place) -> str:
    return "::".join(filter(None, place))


def _made_up(name: str) -> str:
    return f"It uses `{name}`, a name that neither the task nor the repository gives."
