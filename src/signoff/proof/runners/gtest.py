"""GoogleTest: reads the XML that its programs write, and finds each case in the source.

A program that the command runs itself reports here. One that CTest runs reports through `ctest`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from signoff.files import read_untrusted
from signoff.proof.runners import base
from signoff.proof.runners.base import CutShort, Outcome, Probe, TestResult, too_large, unfinished
from signoff.proof.runners.reports import elements

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".mm", ".h", ".hh", ".hpp", ".hxx")
COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)
CASE = re.compile(r"\b\w{0,40}TEST\w{0,40}\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)\s*\{")
MAIN = re.compile(r"(?<![\w.>:])main\s*\([^(){};]*\)[^(){};]{0,40}\{")
THROWN = re.compile(r"(Unknown )?C\+\+ exception .*thrown in ")
MAX_FILES = 20_000
MAX_FILTER = 50_000


def install(probe: Probe, env: dict[str, str]) -> dict[str, str]:
    if probe.has_junit:
        return {}
    variables = {
        "GTEST_OUTPUT": f"xml:{probe.inside}/gtest/",
        "TEST_PREMATURE_EXIT_FILE": f"{probe.inside}/gtest-running",
    }
    selection = probe.selection
    if selection and not selection.paths and {test.runner for test in selection.tests} == {"gtest"}:
        names = ":".join(test.id.rpartition("::")[2] for test in selection.tests)
        if len(names) < MAX_FILTER:
            variables["GTEST_FILTER"] = names
    # Another runner removes these, so that a program which its tests start is left alone.
    return variables | {"SIGNOFF_GTEST": " ".join(variables)}


def read(probe: Probe) -> Iterator[TestResult]:
    yield from Cases(probe, "gtest").reported(probe.folder / "gtest")
    if (probe.folder / "gtest-running").exists():
        chosen = probe.selection.tests if probe.selection and not probe.selection.paths else ()
        if [test.runner for test in chosen] == ["gtest"]:  # no other case can have ended it
            yield replace(chosen[0], outcome="errored", message="The program ended in this case.")
        raise unfinished("GoogleTest")


class Cases:
    """Makes results of GoogleTest's cases, for one reading of a run."""

    def __init__(self, probe: Probe, runner: str) -> None:
        self.probe, self.runner = probe, runner
        self.code = cache(self._code)
        self.defined_in = cache(self._defined_in)
        self.left = base.MAX_REPORT_MB * 2**20

    def data(self, file: Path) -> bytes:
        """A report in the probe's folder. All of them together must stay within the limit."""
        data = read_untrusted(self.probe.folder, file, self.left + 1) or b""
        self.left -= len(data)
        if self.left < 0:
            raise too_large()
        return data

    def reported(self, folder: Path, sources: Iterable[str] = ()) -> Iterator[TestResult]:
        """The cases in a folder of reports. `sources` are their program's, if they are known."""
        for file in sorted(folder.glob("*.xml")):
            try:
                for case in elements(self.data(file), "testcase"):
                    if case.get("status"):  # a mere list of tests has none
                        name = f"{case.get('classname')}.{case.get('name')}"
                        given = self.probe.relative(case.get("file", "")[:1000] or "/")
                        yield self.result(name, *_outcome(case), sources, given)
            except (ValueError, LookupError) as error:
                raise CutShort(f"A report of GoogleTest cannot be read: {error}.") from error

    def result(
        self,
        full_name: str,
        outcome: Outcome,
        message: str,
        sources: Iterable[str],
        given: str | None = None,  # the file that the report names, since GoogleTest 1.12
    ) -> TestResult:
        """`full_name` is like `Suite.Name`, `Some/Suite.Name/0` or `Some/Suite/0.Name`."""
        suite, _, name = full_name.partition(".")
        name = name.partition("/")[0]
        keys = [(part, name) for part in suite.split("/")]
        given = given if given and self.code(given) else None
        for path in self._candidates(given, sources):
            line = next(filter(None, map(self.defined_in(path).get, keys)), None)
            if line:
                break
        else:
            path, line = given or "", None
        test_id = f"{path or 'gtest'}::{full_name}"
        return TestResult(test_id, outcome, self.runner, name, path or None, line, message)

    def main_line(self, path: str) -> int | None:
        found = MAIN.search(self.code(path))
        return self.code(path).count("\n", 0, found.start()) + 1 if found else None

    def _candidates(self, given: str | None, sources: Iterable[str]) -> Iterator[str]:
        if given:
            yield given
        yield from sources
        if not given:
            yield from self._all_sources

    @cached_property
    def _all_sources(self) -> list[str]:
        return sorted(islice(_sources_under(self.probe.checkout), MAX_FILES))

    def _code(self, path: str) -> str:
        """A file without its comments and strings, with each line where it was."""
        text = self.probe.source(path)
        return COMMENT_OR_STRING.sub(lambda found: "\n" * found[0].count("\n") or " ", text)

    def _defined_in(self, path: str) -> dict[tuple[str, str], int]:
        """The line of each case in a file, by its suite and name."""
        code, lines, line, counted = self.code(path), {}, 1, 0
        for found in CASE.finditer(code):
            line += code.count("\n", counted, found.start())
            counted = found.start()
            lines[found[1], found[2]] = line
        return lines


def _sources_under(checkout: Path) -> Iterator[str]:
    for folder, inner, files in os.walk(checkout):
        is_build = "CMakeCache.txt" in files and "CMakeLists.txt" not in files
        inner[:] = [] if is_build else sorted(set(inner) - {".git", "node_modules", ".venv"})
        here = Path(folder).relative_to(checkout)
        yield from (str(here / name) for name in files if name.endswith(SUFFIXES))


def _outcome(case: "Element") -> tuple[Outcome, str]:
    failure = case.find("failure")
    if failure is not None:
        message = _said(failure)
        return "errored" if THROWN.match(message) else "failed", message
    if case.get("status") != "run" or case.get("result", "completed") != "completed":
        skipped = case.find("skipped")
        return "skipped", "" if skipped is None else _said(skipped)
    return "passed", ""


def _said(element: "Element") -> str:
    """Its message on one line, without the first, which only gives a place."""
    return " ".join(element.get("message", "")[:2000].partition("\n")[2].split())
