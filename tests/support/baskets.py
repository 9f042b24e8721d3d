"""A basket that crashes on a missing price, and scripts to play its author and its assessors."""

from support.projects import DONE, PYTEST, Project, reporting, says, writes

TASK = "Missing prices must not crash the basket"
OLD = "def total(prices):\n    return sum(prices)\n"
RIGHT = "def total(prices):\n    return sum(filter(None, prices))\n"
# It mends only the case that its own test has.
NARROW = "def total(prices):\n    return sum(prices[:-1] if prices[-1] is None else prices)\n"


def pytest_file(**bodies):
    tests = (f"\n\ndef test_{name}():\n    {body}\n" for name, body in bodies.items())
    return "import pytest\n\nimport shop\nfrom shop import total\n" + "".join(tests)


BASE = {"shop.py": OLD, "test_shop.py": pytest_file(sum="assert total([1, 2]) == 3")}
OWN_TESTS = BASE["test_shop.py"] + "\n\ndef test_last():\n    assert total([1, None]) == 1\n"
RIGHT_WORK = {"shop.py": RIGHT, "test_shop.py": OWN_TESTS}
NARROW_WORK = {"shop.py": NARROW, "test_shop.py": OWN_TESTS}
MIDDLE = "assert total([4, None, 5]) == 9"
EXAM = {"test_exam.py": pytest_file(middle=MIDDLE)}
EXAM_TEST = "test_exam.py::test_middle"


def by_brief(sign, matching, otherwise):
    """A script that runs `matching` if its brief holds `sign`."""
    return f"brief=$(cat)\ncase $brief in\n*'{sign}'*)\n{matching}\n;;\n*)\n{otherwise}\n;;\nesac\n"


def examiner(files=EXAM, lines="", withdraws=()):
    again = "".join(f"WITHDRAW: {test}\n" for test in withdraws) + DONE
    return by_brief("WITHDRAW", says(again), writes(files) + says(lines + DONE))


class Basket(Project):
    def __init__(self, root, files=BASE):
        super().__init__(root, files)

    def cast(self, config="", settings="", **scripts):
        """Make each script a `command` agent of its name. `settings` are for each of them."""
        tables = (
            f'[agents.{name}]\nkind = "command"\ncommand = {reporting(script)}\n{settings}\n'
            for name, script in scripts.items()
        )
        self.configure("\n".join([config, *tables]))

    def examined(self, work, script, *args, task=TASK, **options):
        """The record of `check` on the work, with this script as its examiner."""
        self.cast(exam=script)
        return self.check(work, "--task", task, "--examiner", "exam", *args, **options)

    def job(self, *args, **options):
        """The record of `run`, with the agent `author`."""
        return self.json("run", TASK, "--test", PYTEST, "--agent", "author", *args, **options)


def notes(record):
    return [note["code"] for note in record["notes"]]


def rounds(record):
    return [(each["kind"], each["verdict"]) for each in record["rounds"]]


def statuses(record):
    return [criterion["status"] for criterion in record["criteria"]]


NODE = "import assert from 'node:assert';\nimport test from 'node:test';\n"
NODE_BASE = {
    "package.json": '{"type": "module"}',
    "shop.js": "export function total(prices) { return prices.reduce((a, b) => a + b, 0); }\n",
    "shop.test.js": f"{NODE}import {{ total }} from './shop.js';\n"
    "test('sum', () => assert.equal(total([1, 2]), 3));\n",
}
NODE_EXAM = f"""{NODE}import {{ priced, total }} from './shop.js';
test('skips, anywhere', () => assert.equal(total([4, undefined, 5]), 9));
test('made up', () => assert.deepEqual(priced([undefined]), []));
test('wants too much', () => assert.equal(total([-1]), 0));
"""
GO_BASE = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "shop.go": "package shop\n\nfunc Total(prices []*int) (sum int) {\n"
    "\tfor _, p := range prices {\n\t\tsum += *p\n\t}\n\treturn sum\n}\n",
    "shop_test.go": 'package shop\n\nimport "testing"\n\n'
    "func TestSum(t *testing.T) { if Total(nil) != 0 { t.Fail() } }\n",
}
GO_EXAM = """package shop

import (
\t"reflect"
\t"testing"
)

func kept(prices []*int) int { return len(Priced(prices)) }

func TestMadeUp(t *testing.T) { if !reflect.DeepEqual(kept(nil), 0) { t.Fail() } }

func TestSignature(t *testing.T) { if Total(nil, 1) != 0 { t.Fail() } }

func TestPanics(t *testing.T) { var none []int; t.Log(none[Total(nil)]) }

func TestSkips(t *testing.T) { four := 4; if Total([]*int{nil, &four}) != 4 { t.Fail() } }
"""
# The command, the base, a right fix, an exam with some bad tests, its good test, and those of its
# bad ones that only the examiner can withdraw.
LANGUAGES = {
    "node": (
        "node --test",
        NODE_BASE,
        {"shop.js": NODE_BASE["shop.js"].replace("a + b", "a + (b ?? 0)")},
        {"exam.test.js": NODE_EXAM},
        "exam.test.js::skips, anywhere",
        ["wants too much"],
    ),
    "go": (
        "go test ./...",
        GO_BASE,
        {"shop.go": GO_BASE["shop.go"].replace("sum += *p", "if p != nil { sum += *p }")},
        {"exam_test.go": GO_EXAM},
        "exam_test.go::TestSkips",
        ["TestSignature", "TestPanics"],
    ),
}
