"""How well Signoff judges. The corpus uses the tests' helpers, so that both run the same code."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
