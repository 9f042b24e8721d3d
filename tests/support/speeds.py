"""CI runs one case of a costly test, and `make test-slow` runs the others."""

import pytest


def slow(*cases):
    values = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*each, marks=pytest.mark.slow) for each in values]
