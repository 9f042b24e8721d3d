"""Benchmarks. Each public module has a `run(folder)` that yields its figures."""

import sys
from pathlib import Path

# The benchmarks use the tests' projects, servers and stand-ins.
sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
