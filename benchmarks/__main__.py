"""`python -m benchmarks [NAME]...` prints each figure beside its target, and fails on a miss."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import benchmarks


def main():
    known = [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name[0] != "_"]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark is named {min(unknown)}; choose from {', '.join(known)}")
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(prefix="signoff-bench-") as folder:
            for figure in importlib.import_module(f"benchmarks.{name}").run(Path(folder)):
                print(f"{name}: {figure}", flush=True)
                missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
