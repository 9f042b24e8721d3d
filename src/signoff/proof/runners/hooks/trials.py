"""Tries many mutants in one start of a Python test runner, each in a forked copy of it.

A mutant is written to its file, for subprocesses and later imports, and the functions that are
loaded already get its code. One that cannot be tried so is left out, and gets a run of its own.
"""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from .journal import Journal

# A test that uses this much CPU is taken to loop, unless it needs nearly as much without the
# mutant. One that only waits gets this many times as long.
CPU_SECONDS, PATIENCE = 1.0, 5
HUNG = "hung"


class Trials:
    def __init__(self, journal: Journal, run: Callable[[list[str]], Iterator[str]]) -> None:
        """`run` runs the tests with these ids, and yields the outcome of each."""
        self.journal, self.run = journal, run
        self.limits: dict[str, float] = {}

    def try_all(self, found: set[str]) -> None:
        if threading.active_count() > 1:  # a fork would leave the others behind
            return
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        for trial in self.journal.trials:
            if found.issuperset(trial["tests"]):
                with suppress(Unfit):
                    outcome, test = self.judge(trial, functions)
                    with Path(self.journal.folder, "trials").open("a") as file:
                        print(json.dumps([trial["number"], outcome, test]), file=file)

    def judge(self, trial: dict[str, Any], functions: list[FunctionType]) -> tuple[str, str]:
        """How the first test that noticed ended, and its id. That test must pass on its own."""
        file = Path(self.journal.root, trial["path"])
        original = file.read_bytes()
        swaps = _swaps(file, original, trial["text"], functions)
        while True:
            _rewrite(file, trial["text"].encode())
            try:
                outcome, test = self.fork(trial["tests"], swaps, self.limits)
            finally:
                _rewrite(file, original)
            if outcome == "passed":
                return outcome, ""
            started = time.monotonic()
            if self.fork([test], [], {test: 600.0})[0] != "passed":
                raise Unfit
            needed = 3 * (time.monotonic() - started)
            if outcome != HUNG or needed <= self.limits.get(test, CPU_SECONDS):
                return outcome, test
            self.limits[test] = 2 * needed

    def fork(self, tests: list[str], swaps: list[Any], limits: dict[str, float]) -> tuple[str, str]:
        """Run tests in a child, until one does not pass. Give the last outcome, and its test."""
        seconds = [limits.get(test, CPU_SECONDS) for test in tests]
        reading, writing = os.pipe()
        child = os.fork()
        if not child:
            try:
                os.setpgid(0, 0)
                self.work(tests, swaps, seconds, writing)
            finally:
                os._exit(0)
        os.close(writing)
        try:
            for test, limit in zip(tests, seconds):  # noqa: B905 (Python 3.8)
                is_ready = select.select([reading], [], [], limit * PATIENCE)[0]
                outcome = (os.read(reading, 16).decode().strip() if is_ready else "") or HUNG
                if outcome != "passed":
                    return outcome, test
            return "passed", ""
        finally:
            os.close(reading)
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            os.waitpid(child, 0)

    def work(self, tests: list[str], swaps: list[Any], seconds: list[float], pipe: int) -> None:
        for function, code in swaps:
            function.__code__ = code
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        outcomes = self.run(tests)
        for limit in seconds:
            signal.setitimer(signal.ITIMER_PROF, limit)
            outcome = next(outcomes)
            os.write(pipe, outcome.ljust(16).encode())


class Unfit(Exception):
    """This mutant cannot be tried soundly in a fork."""


def _rewrite(file: Path, data: bytes) -> None:
    """Python trusts its cache if the size and the second are the same, so delete that."""
    file.write_bytes(data)
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*"):
        cached.unlink()


def _swaps(file: Path, original: bytes, mutant: str, functions: list[FunctionType]) -> list[Any]:
    """Each loaded function of the file, with its code in the mutant."""
    names = {each.__code__.co_filename for each in functions}
    names = {name for name in names if name.endswith(file.name) and Path(name).resolve() == file}
    swaps = []
    for name in names:
        try:
            old, new = (
                dict(_codes(compile(text, name, "exec", dont_inherit=True), ()))
                for text in (original, mutant.encode())
            )
        except SyntaxError:
            raise Unfit from None
        places = {code: place for place, code in old.items()}
        for function in (each for each in functions if each.__code__.co_filename == name):
            # Something else may have compiled it, or the mutant may no longer use a closed name.
            code = new.get(places.get(function.__code__, ("unknown",)))
            if code is None or code.co_freevars != function.__code__.co_freevars:
                raise Unfit
            swaps.append((function, code))
    return swaps


def _codes(code: CodeType, place: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], CodeType]]:
    """The code in a module, each by its path of names, numbered where a name repeats."""
    yield place, code
    seen: list[str] = []
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _codes(inner, (*place, inner.co_name, seen.count(inner.co_name)))
            seen.append(inner.co_name)
