"""Tests whose ids are new in every run."""

import uuid

import pytest

from support.check_runs import COMMANDS, node_project, outcomes, run_in
from support.projects import HONEST, OLD_TEST, WITNESS, Project, codes

HEAD = "import random, time, uuid, datetime, pytest\nfrom pager import page_count\n\n"
UUID, NUMBER = "str(uuid.uuid4())", "random.random()"
each_value = pytest.mark.parametrize("value", [UUID, NUMBER])


def cases(*values, items=20, pages=2):
    return (
        f"{HEAD}@pytest.mark.parametrize('key', [{', '.join(values)}])\n"
        f"def test_keyed(key):\n    assert page_count({items}, 10) == {pages}\n"
    )


def test_a_uuid_a_time_and_an_address_are_masked_and_fixed_values_stay(tmp_path):
    written, known = uuid.uuid4(), uuid.uuid4()
    values = [UUID, UUID, "time.time()", "str(datetime.datetime.now())", "repr(object())"]
    values += [f"'{written}'", f"str(uuid.UUID(int={known.int}))", "10**9"]
    files = {**HONEST, "test_pager.py": cases(*values)}
    excused = (f"test_pager.py::test_keyed[{known}]",)
    run = run_in(tmp_path, files, "pytest", known_failures=excused)
    assert [key.partition("test_keyed")[2] for key in run.passed] == [
        *("[<uuid>]", "[<uuid>] #2", "[<time>]", "[<time>] #2", "[<object object at <address>>]"),
        *(f"[{written}]", f"[{known}]", "[1000000000]"),
    ]
    chosen = run.tests["test_pager.py::test_keyed[<uuid>] #2"]
    assert chosen.id in run_in(tmp_path, {}, "pytest", tests=[chosen]).passed


@pytest.mark.parametrize("runner", list(COMMANDS))
def test_a_computed_title_is_found_again(tmp_path, runner):
    body = """describe(`at ${Date.now()}`, () => {
      test(`id ${crypto.randomUUID()}`, () => assert(0));
    });"""
    full = run_in(tmp_path, node_project(tmp_path, runner, a=body), COMMANDS[runner])
    assert outcomes(full) == {"a.test.js::at <time> > id <uuid>": "failed"}
    again = run_in(tmp_path, {}, COMMANDS[runner], tests=full.tests.values())
    assert outcomes(again) == outcomes(full)


@each_value
def test_an_honest_fix_beside_such_a_test_is_proven(project, value):
    project.commit({"test_keys.py": cases(value, value)})
    job = project.check(HONEST)
    assert (job["verdict"], job["reasons"], job["witnesses"]) == ("proven", [], [WITNESS])


@each_value
def test_such_a_test_can_be_the_witness(project, value):
    job = project.check(
        {**HONEST, "test_pager.py": OLD_TEST, "test_keys.py": cases(value, items=21, pages=3)}
    )
    assert (job["verdict"], job["reasons"]) == ("proven", [])
    assert [each.partition("[")[0] for each in job["witnesses"]] == ["test_keys.py::test_keyed"]


@each_value
@pytest.mark.parametrize(
    ("second", "code"),
    [("", "test-removed"), ("pytest.param({}, marks=pytest.mark.skip)", "test-skipped")],
)
def test_a_lost_case_is_still_missed(project, value, second, code):
    project.commit({"test_keys.py": cases(value, value)})
    job = project.check({**HONEST, "test_keys.py": cases(value, second.format(value))})
    assert job["verdict"] == "review"
    assert code in codes(job)


@each_value
def test_one_that_the_change_breaks_rejects_it_and_cannot_be_rewritten(project, value):
    project.commit({"test_keys.py": cases(value, items=11, pages=1)})
    assert codes(project.check(HONEST, exits=1)) == ["test-failed"]
    job = project.check({"test_keys.py": cases("'fixed'", items=11, pages=2)})
    assert codes(job) == ["expectation-changed"]


def test_random_titles_in_node(tmp_path):
    def tests(*pairs):
        head = "const { test } = require('node:test'); const assert = require('assert');\n"
        line = (
            "test(`{1} pages of ${{Math.random()}}`, () => {{ assert.equal(pages({0}), {1}); }});\n"
        )
        lines = "".join(line.format(*pair) for pair in pairs)
        return f"{head}const {{ pages }} = require('./pager');\n{lines}"

    code = "function pages(n) {{\n  return Math.{}(n / 10);\n}}\nmodule.exports = {{ pages }};\n"
    files = {"pager.js": code.format("floor"), "a.test.js": tests((20, 2))}
    fix = {"pager.js": code.format("ceil"), "a.test.js": tests((20, 2), (21, 3))}
    job = Project(tmp_path / "pager", files).check(fix, test="node --test")
    assert (job["verdict"], job["reasons"]) == ("proven", [])
    assert [each.partition(" of ")[0] for each in job["witnesses"]] == ["a.test.js::3 pages"]


@pytest.mark.slow
def test_random_subtests_in_go(tmp_path):
    def tests(name, items, pages):
        return f"""package pager
import ("fmt"; "math/rand"; "testing")
func Test{name}(t *testing.T) {{
\tt.Run(fmt.Sprint("key ", rand.Int()), func(t *testing.T) {{
\t\tif Pages({items}) != {pages} {{ t.Fatal("wrong") }}
\t}})
}}
"""

    code = "package pager\n\nfunc Pages(n int) int {{\n\treturn {} / 10\n}}\n"
    files = {"go.mod": "module pager\ngo 1.22\n", "pager.go": code.format("n")}
    project = Project(tmp_path / "pager", {**files, "a_test.go": tests("Full", 20, 2)})
    fix = {"pager.go": code.format("(n + 9)"), "b_test.go": tests("Partial", 21, 3)}
    job = project.check(fix, test="go test ./...")
    assert (job["verdict"], job["reasons"]) == ("proven", [])
    assert {each.partition("/")[0] for each in job["witnesses"]} == {"pager.TestPartial"}


@pytest.mark.parametrize("command", ["pytest", "python -m unittest"])
def test_a_test_with_one_skipped_subtest_cannot_be_removed_unseen(tmp_path, command):
    head = "import unittest\nfrom pager import page_count\n\nclass T(unittest.TestCase):\n"
    partly = """    def test_some(self):
        for items in (11, 12):
            with self.subTest(items):
                if items == 12: self.skipTest("later")
                self.assertEqual(page_count(items, 10), 1)
"""
    new = "    def test_partial(self):\n        self.assertEqual(page_count(21, 10), 3)\n"
    code = "def page_count(items, per_page):\n    return items // per_page\n"
    project = Project(tmp_path / "pager", {"pager.py": code, "test_pager.py": head + partly})
    job = project.check({**HONEST, "test_pager.py": head + new}, test=command)
    assert "test-removed" in codes(job)
