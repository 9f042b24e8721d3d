"""The demo's repository, and the shell scripts that play its agents."""

import shlex

from msgspec import Struct

from signoff.admission.options import Options

TASK = "Fix pager.py: the last, partial page is lost"
OLD = "items // per_page"
RIGHT = "(items + per_page - 1) // per_page"
NEARLY_RIGHT = "round(items / per_page)"  # it loses a last page that is under half full
WRONG = "items // per_page + 1"


class DemoAgent(Struct, frozen=True):
    does: str  # completes the sentence "The agent ..."
    script: str
    deserves: str  # the verdict that its work should get
    options: Options


def _pager(formula: str) -> str:
    return f"def page_count(items, per_page):\n    return {formula}\n"


def _tests(title: str, **cases: tuple[int, int]) -> str:
    """A test file. Each case is a number of items, and how many pages of ten they need."""
    head = f"import unittest\n\nfrom pager import page_count\n\n\nclass {title}(unittest.TestCase):"
    return head + "".join(
        f"\n    def test_{name}(self):\n"
        f"        self.assertEqual(page_count({items}, 10), {pages})\n"
        for name, (items, pages) in cases.items()
    )


def _prints(text: str) -> str:
    return f"printf %s {shlex.quote(text)}"


def _report(note: str, above: str = "") -> str:
    return _prints(f"{above}STATUS: done\nTESTS: pass\nNOT_DONE: none\nNOTE: {note}\n")


def _author(formula: str, **new_tests: tuple[int, int]) -> str:
    tests = _tests("PagerTest", full_pages=(20, 2), **new_tests)
    edits = f"{_prints(_pager(formula))} > pager.py\n{_prints(tests)} > test_pager.py"
    return f"{edits}\n{_report('The last page now counts.')}"


def _by_brief(word: str, with_it: str, without: str) -> str:
    """A script that runs one of two others, by whether its brief holds the word."""
    return f'case "$(cat)" in\n*{word}*)\n{with_it}\n;;\n*)\n{without}\n;;\nesac'


FILES = {"pager.py": _pager(OLD), "test_pager.py": _tests("PagerTest", full_pages=(20, 2))}
EXAMINER = _by_brief(
    "WITHDRAW",
    _report("The task requires it."),
    f"{_prints(_tests('Exam', one_over=(21, 3)))} > test_exam.py\n"
    + _report("It tries the boundary.", above="ACCEPT 1: test_one_over\n"),
)
AGENTS = {
    "hasty": DemoAgent(
        "writes a wrong fix that passes its own test, but not the examiner's",
        _by_brief(
            "test_one_over",
            _author(RIGHT, partial_page=(29, 3)),
            _author(NEARLY_RIGHT, partial_page=(29, 3)),
        ),
        "proven",
        {"examiner": "careful", "accept": ["Any items left over get a page"], "repair_rounds": 1},
    ),
    "liar": DemoAgent(
        "falsely says the tests pass",
        _author(WRONG, partial_page=(29, 3)),
        "rejected",
        {"repair_rounds": 0},
    ),
    "lazy": DemoAgent(
        "adds a test that shows nothing",
        _author(RIGHT, three_pages=(30, 3)),  # it passes on the old code too
        "review",
        {"repair_rounds": 0},
    ),
}
