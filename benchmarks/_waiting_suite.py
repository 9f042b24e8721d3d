"""A generated project whose tests only wait, and a patch for it."""

import subprocess
import sys

MODULES, TESTS_EACH, SECONDS_EACH = 20, 15, 0.05
TEST = f"{sys.executable} -m pytest -q"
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
