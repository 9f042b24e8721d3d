"""Figures, and the cost of a command with all of its descendants."""

import ctypes
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

PR_SET_CHILD_SUBREAPER = 36
SCALE = int(os.environ.get("BENCH_SCALE", 1))  # times the usual size


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    limit: float
    unit: str = "x"
    detail: str = ""

    @property
    def met(self):
        return self.value <= self.limit

    def __str__(self):
        target = f"target at most {self.limit:g} {self.unit}, {'met' if self.met else 'MISSED'}"
        return f"{self.what}: {self.value:.2f} {self.unit} ({target}). {self.detail}".strip()


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds
    python_mb: float  # the sum of each Python process's own peak
    stdout: str
    at_once_mb: float  # the same, of those that were alive together
    seconds: float  # by the clock


def measure(argv, *, cwd, env, exits=0, memory=True):
    """Wait for every descendant. As a subreaper we inherit detached ones, and so their CPU.

    Watching `memory` takes CPU from the command, so leave it out when the clock matters.
    """
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("The benchmarks need Linux's subreaper.")
    cpu, peaks, at_once, started = 0.0, {}, 0.0, time.monotonic()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(argv, cwd=cwd, env=env, stdout=out, stderr=err)
        with suppress(ChildProcessError):
            while True:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
                if pid == process.pid:
                    process.returncode = os.waitstatus_to_exitcode(status)
                if pid:
                    cpu += usage.ru_utime + usage.ru_stime
                else:
                    peaks |= (alive := _python_peaks() if memory else {})
                    at_once = max(at_once, sum(alive.values()))
                    time.sleep(0.02)
        out.seek(0)
        err.seek(0)
        if process.returncode not in (exits if isinstance(exits, tuple) else (exits,)):
            raise RuntimeError(f"{argv} exited {process.returncode}: {out.read()}{err.read()}")
        return Cost(cpu, sum(peaks.values()), out.read(), at_once, time.monotonic() - started)


def _python_peaks():
    peaks = {}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError, IndexError):
            # Between fork and exec, a child shows its parent's command and memory.
            if child.name().startswith("python") and child.cmdline() != child.parent().cmdline():
                with open(f"/proc/{child.pid}/status") as status:  # noqa: PTH123
                    peaks[child.pid] = int(status.read().split("VmHWM:")[1].split()[0]) / 1024
    return peaks
