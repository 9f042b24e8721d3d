"""The tests' real parts and stand-ins, for the benchmarks that need them."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def prepare():
    os.environ["PATH"] = f"{ROOT / '.tools/node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["KF_RULE_CACHE_DIR"] = str(ROOT / ".tools/secret-rules")
    os.environ.pop("SIGNOFF_STORE", None)
