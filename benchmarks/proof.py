"""What the whole proof costs, beside one run of the suite."""

import json
import subprocess
import sys
import time

from benchmarks._measure import Figure, measure
from benchmarks._repository import environment

MODULES, TESTS_EACH, SECONDS_EACH = 20, 15, 0.05
TEST = f"{sys.executable} -m pytest -q"
CHECK = [sys.executable, "-P", "-m", "signoff", "check", "--test", TEST, "--json"]
CODE = "def pages(items):\n    return items // 10\n\n\ndef spare(items):\n    return items % 10\n"
FIXED = """def pages(items):
    return whole(items, 10)


def whole(items, size):
    return (items + size - 1) // size


def spare(items):
    return -items % 10
"""
NEW_TESTS = """

def test_partial_page():
    assert module.pages(21) == 3


def test_spare_places():
    assert module.spare(21) == 9
"""


def run(folder):
    root, env = folder / "repo", environment(folder)
    make_project(root, env)
    (root / "part0.py").write_text(FIXED)
    with (root / "test_part0.py").open("a") as tests:
        tests.write(NEW_TESTS)
    measure([*CHECK[:-2], "true"], cwd=root, env=env, exits=3)  # compiles the secret rules
    plain = _seconds(TEST.split(), root, env)[0]
    assert plain >= 15, plain
    for what, limit in (("not cached", 2.5), ("cached", 1.5)):
        seconds, cost = _seconds(CHECK, root, env)
        assert len(json.loads(cost.stdout)["witnesses"]) == 2, cost.stdout
        detail = f"{seconds:.1f} s against {plain:.1f} s."
        yield Figure(f"The proof over one run, base {what}", seconds / plain, limit, "x", detail)


def _seconds(argv, root, env):
    started = time.monotonic()
    cost = measure(argv, cwd=root, env=env)
    return time.monotonic() - started, cost


def make_project(root, env):
    root.mkdir()
    for number in range(MODULES):
        tests = (
            f"\n\ndef test_{count}():\n    time.sleep({SECONDS_EACH})\n"
            f"    assert module.pages({count}0) == {count}\n"
            for count in range(1, TESTS_EACH + 1)
        )
        head = f"import time\n\nimport part{number} as module\n"
        (root / f"test_part{number}.py").write_text(head + "".join(tests))
        (root / f"part{number}.py").write_text(CODE)
    script = "git init -q && git add -A && git -c user.name=B -c user.email=b@b commit -qm Base"
    subprocess.run(["sh", "-c", script], cwd=root, env=env, check=True)
