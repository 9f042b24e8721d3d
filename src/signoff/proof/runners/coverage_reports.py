"""LCOV and Cobertura, for any other language: reports that a check's commands wrote."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from posixpath import normpath

from signoff.proof.runners.base import Probe
from signoff.proof.runners.reports import Reports, elements
from signoff.proof.runners.traces import Traces, by_path

LCOV_LINE = re.compile(r"DA:(\d{1,9}),(-?\d+)")
Count = tuple[str, int, bool]  # a file as the report names it, a line, and whether that ran


class CoverageReports:
    def __init__(self, probe: Probe, cwd: str, globs: tuple[str, ...]) -> None:
        self.probe, self.cwd = probe, cwd
        self.reports = Reports(cwd, globs if probe.watch else ())
        self.reports.ignore_existing(probe)

    def read(self) -> Traces:
        """A line that no report lists is unknown. So is all of a report that cannot be read."""
        traces = Traces()
        for _, data in self.reports.written(self.probe):
            is_xml = data.removeprefix(BOM_UTF8).lstrip().startswith(b"<")
            with suppress(ValueError, LookupError):
                self._add(traces, list(_cobertura(data) if is_xml else _lcov(data)))
        return traces

    def _add(self, traces: Traces, counts: list[Count]) -> None:
        paths = self._paths({name for name, _, _ in counts})
        traces.reported.update(paths.values())
        listed = {(paths.get(name), line) for name, line, _ in counts}
        ran = {(paths.get(name), line) for name, line, has_run in counts if has_run}
        for spot in self.probe.watch:
            if (spot.path, spot.line) in ran:
                traces.add(spot.number).is_unplaced = True
            elif (spot.path, spot.line) in listed:
                traces.measured.add(spot.number)

    def _paths(self, names: set[str]) -> dict[str, str]:
        """The watched file that each name stands for.

        A name may start at the root, at the check's folder, or at some folder of sources.
        """
        watched = by_path(self.probe).keys()
        found = {}
        for name in names:
            exact = [self.probe.relative(f"{self.cwd}/{name}"), self.probe.relative(name)]
            ends = [path for path in watched if path.endswith(f"/{normpath(name)}")]
            if not ends and watched.isdisjoint(exact):
                continue
            existing = [path for path in exact if path and self.probe.source(path)]
            if existing or len(ends) == 1:
                found[name] = (existing or ends)[0]
        return found


def _lcov(data: bytes) -> Iterator[Count]:
    name = ""
    for line in data.decode("utf-8-sig", errors="replace").splitlines():
        counted = LCOV_LINE.match(line)
        if line.startswith("SF:"):
            name = line[3:].strip()
        elif counted:
            yield name, int(counted[1]), counted[2] != "0"


def _cobertura(data: bytes) -> Iterator[Count]:
    for element in elements(data, "class", may_name_a_dtd=True):
        for line in element.iter("line"):
            has_run = float(line.get("hits", "")) != 0
            yield element.get("filename", ""), int(line.get("number", "")), has_run
