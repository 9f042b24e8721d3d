"""What a test run reports, and what a runner must do."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

Outcome = Literal[
    "passed",
    "failed",  # an assertion did not hold
    "errored",  # it raised something else
    "missing-name",  # it raised because a module, name, attribute or parameter does not exist
    "skipped",
    "expected-failure",
    "not-loaded",  # a file or package that did not import or compile; its id is its path
]


class TestResult(Struct, frozen=True):
    """One test. A test that was never reported has no result."""

    id: str  # the runner's own spelling, the same in every checkout and run
    outcome: Outcome
    runner: str
    name: str = ""  # as its source writes it: no file, class, suite or parameters
    path: str | None = None  # its file, from the repository's root
    line: int | None = None
    message: str = ""


class Selection(Struct, frozen=True):
    """The tests to run: these, and all in these files. A runner may run more, never fewer."""

    tests: tuple[TestResult, ...] = ()
    paths: tuple[str, ...] = ()


class Probe(Struct, frozen=True):
    """Where a runner puts its hooks and finds their output, for one run of a check."""

    folder: Path  # on the host; the tests can write there, so it is untrusted afterwards
    inside: Path  # the same folder in the sandbox
    checkout: Path  # on the host
    root: Path  # the checkout in the sandbox
    selection: Selection | None


class TestRunner(Protocol):
    """Hooks into one test framework. All are installed, since a command may call any of them."""

    def install(self, probe: Probe, env: dict[str, str]) -> dict[str, str]:
        """Write hooks into the probe's folder, and give the variables that switch them on."""

    def read(self, probe: Probe) -> Iterable[TestResult]: ...
