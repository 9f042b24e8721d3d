"""Line evidence in verdicts: unrun lines, mutants, and what both mean for knock-outs."""

import json
import shutil

import pytest

from support.check_runs import COMMANDS, node_project
from support.paths import TOOLS
from support.projects import DONE, PYTEST, codes, says, writes
from support.speeds import slow

BASE = "def price(n):\n    return n\n"
SHOP = """\
import logging


def price(n):
    if n < 0:
        raise Oops(n)
    logging.info("pricing")
    total = n * 2
    round(total, 1)
    return total
"""
TEST = "from shop import price\n\n\ndef test_price():\n    assert price(3) == 6\n"
UNITTEST = """\
import unittest
from shop import price
class Shop(unittest.TestCase):
    def test_price(self):
        self.assertEqual(price(3), 6)
"""


@pytest.fixture(autouse=True)
def with_mutants(monkeypatch, clean_environment):
    monkeypatch.delenv("SIGNOFF_MAX_MUTANTS")


@pytest.fixture
def shop(project):
    project.commit({"shop.py": BASE})
    return project


def statuses(record):
    [file] = record["lines"]
    return {status: lines for status, lines in file.items() if lines and status != "path"}


def notes(record):
    return [note["code"] for note in record["notes"]]


@pytest.mark.parametrize(
    ("test", "command"),
    [(TEST, PYTEST), (UNITTEST, "python -m unittest")],
    ids=["pytest", "unittest"],
)
def test_each_changed_line_gets_its_status_from_one_start_of_the_runner(shop, test, command):
    record = shop.check({"shop.py": SHOP, "test_shop.py": test}, test=command)
    assert (record["verdict"], codes(record)) == ("review", ["unrun-lines"])
    assert (record["reasons"][0]["path"], record["reasons"][0]["line"]) == ("shop.py", 6)
    assert statuses(record) == {"held": [8, 10], "run": [5, 9], "unrun": [6], "untried": [7]}
    log = shop.log(record)
    assert (log.count("Breaking"), log.count("Knocking out")) == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["-p xdist.plugin -n 2", "-p pytest_timeout --timeout 60"])
def test_forks_beside_pytests_plugins(shop, flags):
    record = shop.check({"shop.py": SHOP, "test_shop.py": TEST}, test=f"{PYTEST} {flags}")
    assert statuses(record)["held"] == [8, 10]
    assert shop.log(record).count("Breaking") == 1


def test_a_survivor_informs_and_objects_only_when_strict(shop):
    files = {
        "shop.py": SHOP.replace("    if n < 0:\n        raise Oops(n)\n", ""),
        "test_a.py": TEST,
    }
    record = shop.check(files)
    assert (record["verdict"], statuses(record)["run"]) == ("proven", [7])
    strict = shop.check(files, "--strict")
    assert [(each["code"], each["line"]) for each in strict["reasons"]] == [("unheld-lines", 7)]


def test_the_count_of_mutants_is_bounded_and_strict_policy_wants_them_all(shop):
    shop.commit({"signoff.toml": "[policy]\nmax_mutants = 1\nstrict = true\n"})
    record = shop.check(
        {"shop.py": "def price(n):\n    a = n * 2\n    return a\n", "test_a.py": TEST}
    )
    assert statuses(record) == {"held": [2], "untried": [3]}
    assert codes(record) == ["unheld-lines"]
    assert "max_mutants" in record["reasons"][0]["message"]


def test_a_bad_count_in_the_environment_is_refused(shop, monkeypatch):
    monkeypatch.setenv("SIGNOFF_MAX_MUTANTS", "few")
    assert "SIGNOFF_MAX_MUTANTS" in json.dumps(shop.check({"shop.py": SHOP}, exits=2))


def test_a_mutant_that_loops_is_held_and_other_tests_are_not_run(shop):
    code = "def price(n):\n    while n % 6:\n        n = grow(n)\n    return n\n"
    code += "def grow(n):\n    n += STEP\n    return n\nSTEP = int('3')\n"
    other = "def test_other():\n    print('OTHER RAN')\n"
    shop.commit({"test_other.py": other})
    record = shop.check({"shop.py": code, "test_a.py": TEST}, test=f"{PYTEST} -s")
    assert (record["verdict"], statuses(record)) == ("proven", {"held": [2, 3, 6, 7, 8]})
    in_forks = shop.log(record).partition("one at a time: 4")[2].partition("\n== ")[0]
    assert in_forks and "OTHER RAN" not in in_forks


def test_a_test_that_needs_its_neighbour_holds_nothing_by_failing_alone(shop):
    code = BASE.replace("n\n", "n * 2\n") + "def tidy(n):\n    abs(n)\n    return 1\n"
    tests = TEST + "    SEEN.append(1)\nSEEN = []\nfrom shop import tidy\n"
    tests += "def test_tidy():\n    assert tidy(1) == len(SEEN)\n"
    record = shop.check({"shop.py": code, "test_a.py": tests})
    assert statuses(record) == {"held": [2, 5], "run": [4]}


def test_a_new_function_that_needs_no_knock_out_keeps_all_of_its_witnesses(shop):
    tests = (
        "from tax import tax\ndef test_a(): assert tax(1) == 2\ndef test_b(): assert tax(2) == 4\n"
    )
    record = shop.check({"tax.py": "def tax(n):\n    return n * 2\n", "test_a.py": tests})
    assert record["witnesses"] == ["test_a.py::test_a", "test_a.py::test_b"]


def test_a_process_that_tracing_misses_is_not_called_unrun(shop):
    code = "def price(n):\n    if n < 0:\n        return 0\n    return n * 2\n"
    test = """\
import subprocess, sys
def test_price():
    script = "import shop; print(shop.price(3))"
    assert subprocess.check_output([sys.executable, "-c", script], env={}) == b"6\\n"
"""
    record = shop.check({"shop.py": code, "test_a.py": test})
    assert statuses(record) == {"held": [2, 4], "unrun": [3]}


def test_a_repair_round_gets_the_lines(shop, monkeypatch):
    monkeypatch.setenv("SIGNOFF_MAX_MUTANTS", "0")
    first = writes({"shop.py": SHOP, "test_a.py": TEST})
    second = writes({"shop.py": "def price(n):\n    return n * 2\n"})
    script = (
        f"if grep -q 'shop.py:6 No test runs the changed line 6'; then {second} else {first} fi\n"
    )
    record = shop.run(script + says(DONE), "--repair-rounds", "1")
    assert (record["verdict"], len(record["rounds"])) == ("proven", 2)
    assert statuses(record) == {"untried": [2]}


def test_hidden_tests_run_and_hold_lines_and_stay_hidden(shop, tmp_path):
    hidden = tmp_path / "hidden"
    hidden.mkdir()
    body = "    print('MARK' + 'ER')\n    assert price(-1) == 7, 'MARKER'\n"
    (hidden / "test_hidden.py").write_text(f"from shop import price\ndef test_low():\n{body}")
    code = "def price(n):\n    if n == -1:\n        return 7\n    return n * 2\n"
    files = {"shop.py": code, "test_a.py": TEST}
    record = shop.check(files, "--hidden", str(hidden), test=f"{PYTEST} -s")
    assert statuses(record) == {"held": [2, 3, 4]}
    assert "MARKER" not in shop.log(record) + json.dumps(record)
    assert not list(shop.home.rglob("test_hidden*"))


REPORT = "<testsuite><testcase name='price'>%s</testcase></testsuite>"
SHELL_TESTS = f"""\
. ./shop.sh
[ "$(price 3)" = "$(cat tests/want)" ] || failure='<failure/>'
printf "{REPORT}" "$failure" > out.xml
printf 'SF:shop.sh\\nDA:2,1\\nDA:3,0\\nDA:5,1\\n' > lcov.info
"""


@pytest.mark.parametrize(
    ("setting", "found"),
    [
        ("coverage = ['lcov.info']", {"unrun": [3], "untried": [2, 5]}),
        ("", {"untried": [2, 3, 4, 5]}),
    ],
)
def test_another_language_needs_a_report_and_unknown_is_not_unrun(project, setting, found):
    settings = f"[checks.a]\ncommands = ['sh tests/run.sh']\njunit = ['out.xml']\n{setting}\n"
    base = {"shop.sh": "price() {\necho $1\n}\n", "tests/run.sh": SHELL_TESTS, "tests/want": "3"}
    project.commit(base | {"signoff.toml": settings})
    code = "price() {\nif [ $1 = 0 ]; then\noops\nfi\necho $(($1 * 2))\n}\n"
    record = project.check({"shop.sh": code, "tests/want": "6"}, test=None)
    assert statuses(record) == found
    assert ("unrun-lines" in codes(record)) == bool(setting)
    assert ("coverage-unknown" in notes(record)) != bool(setting)


def test_a_function_past_the_limit_of_knock_outs_must_still_be_called(shop, monkeypatch):
    monkeypatch.setenv("SIGNOFF_MAX_MUTANTS", "0")
    spare = "def spare(n):\n    n += 1\n    return n\n"
    shop.commit({"signoff.toml": "[policy]\nmax_knockouts = 1\n", "shop.py": BASE + spare})
    code = "def price(n):\n    return n + n + 0\n" + spare.replace("    n += 1\n", "")
    record = shop.check({"shop.py": code, "test_a.py": TEST})
    assert [each["message"] for each in record["reasons"]] == ["No test calls `spare`."]


JS_SHOP = """\
function price(n) {
  if (n === 0) {
    throw new Oops();
  }
  Math.abs(n);
  let total = 0;
  while (total !== n * 2) total++;
  return total;
}
"""


@pytest.mark.parametrize("runner", ["node", *slow("jest", "vitest")])
def test_javascript(project, tmp_path, runner):
    export, load = "export { price };\n", "import { price } from './shop.js';"
    if runner == "jest":
        export, load = "module.exports = { price };\n", "const { price } = require('./shop.js');"
    (project.root / "node_modules").symlink_to(TOOLS / "node_modules")
    base = node_project(tmp_path, runner, a="test('old', () => assert(1));")
    base |= {"shop.js": "function price(n) {}\n" + export, ".gitignore": "node_modules\n"}
    project.commit(base)
    tests = node_project(tmp_path, runner, b=load + "test('b', () => assert.equal(price(3), 6));")
    record = project.check(tests | {"shop.js": JS_SHOP + export}, test=COMMANDS[runner])
    assert codes(record) == ["unrun-lines"]
    assert statuses(record) == {"held": [2, 7, 8], "run": [5, 6], "unrun": [3]}


def js_shop(project, tmp_path, runner, version="", imported="shop.js"):
    """Commit an empty `price`, and give a change that fills it in with no loop."""
    export, load = "export { price };\n", f"import {{ price }} from './{imported}';"
    if runner == "jest":
        export, load = (
            "module.exports = { price };\n",
            f"const {{ price }} = require('./{imported}');",
        )
    (project.root / "node_modules").symlink_to(TOOLS / version / "node_modules")
    base = node_project(tmp_path, runner, a="test('old', () => assert(1));")
    project.commit(base | {"shop.js": "function price(n) {}\n" + export, ".gitignore": "node_m*"})
    cases = "let seen = 0; test('b', () => { seen = 2; assert.equal(price(3), 6); });"
    cases += "test('c', () => assert.equal(price(1), seen));"  # it fails by itself
    code = "function price(n) {\n  Math.abs(n);\n  const total = n * 2;\n  return total;\n}\n"
    return node_project(tmp_path, runner, b=load + cases) | {"shop.js": code + export}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["jest", "jest-29", "vitest", "vitest-4", "vitest-5"])
def test_jest_and_vitest_try_all_mutants_in_one_start(project, tmp_path, monkeypatch, version):
    monkeypatch.setenv("PATH", str(TOOLS / "agents/bin"), prepend=":")  # Vitest 5 needs its Node
    runner, _, number = version.partition("-")
    files = js_shop(project, tmp_path, runner, version if number else "")
    record = project.check(files, test="npm test")
    assert (record["verdict"], statuses(record)) == ("proven", {"held": [3, 4], "run": [2]})
    assert project.log(record).count("Breaking") == 1


@pytest.mark.slow
def test_a_mutant_of_code_that_is_built_first_is_built_too(project, tmp_path):
    files = js_shop(project, tmp_path, "vitest", imported="out/shop.js")
    build = "esbuild shop.js --sourcemap --outfile=out/shop.js"
    record = project.check(files, test=f"{build} && vitest run")
    assert statuses(record) == {"held": [3, 4], "run": [2]}


@pytest.mark.slow
def test_a_projects_own_coverage_is_made_only_by_its_check(project, tmp_path):
    record = project.check(js_shop(project, tmp_path, "jest"), test="jest --coverage")
    assert record["verdict"] == "proven"
    assert project.log(record).count("% Stmts") == 2  # the base's run, and the snapshot's


@pytest.mark.slow
def test_nor_does_pytest_cov_measure_variants(shop):
    shutil.copytree(TOOLS / "pytest-cov", shop.root / "vendor")
    shop.commit({"test_old.py": "def test_old():\n    assert 1\n"})
    command = f"PYTHONPATH=vendor {PYTEST} -p pytest_cov.plugin --cov=shop"
    record = shop.check(
        {"shop.py": BASE.replace("n\n", "n * 2\n"), "test_a.py": TEST}, test=command
    )
    assert record["verdict"] == "proven"
    assert shop.log(record).count("Stmts") == 1  # the base's run imports nothing to measure


@pytest.mark.slow
def test_go(project):
    head = "package shop\n\nfunc Price(n int) int {\n"
    test = 'package shop\nimport "testing"\n'
    test += "func TestA(t *testing.T) { if Price(%d) != %d { t.Fail() } }\n"
    base = {"go.mod": "module shop\n", "shop.go": head + "\treturn n\n}\n"}
    project.commit(base | {"a_test.go": test % (0, 0)})
    code = head + '\tif n < -5 {\n\t\tpanic("low")\n\t}\n\treturn n * 2\n}\n'
    files = {"shop.go": code, "b_test.go": (test % (3, 6)).replace("TestA", "TestB")}
    record = project.check(files, test="go test ./...")
    assert statuses(record) == {"held": [7], "run": [4], "unrun": [5]}


RUST_SHOP = """\
pub fn price(n: i32) -> i32 {
    if n < -5 {
        panic!("low");
    }
    n * 2
}
"""


@pytest.mark.slow
def test_rust_with_a_report(project):
    lcov = r"printf 'SF:src/lib.rs\nDA:2,1\nDA:3,0\nDA:5,1\n' > lcov.info"
    commands = json.dumps(["cargo test --offline --tests", lcov])
    test = "#[test]\nfn price() { assert_eq!(shop::price(%d), %d); }\n"
    project.commit(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "signoff.toml": f"[checks.a]\ncommands = {commands}\ncoverage = ['lcov.info']\n",
            "src/lib.rs": "pub fn price(n: i32) -> i32 {\n    n\n}\n",
            "tests/a.rs": test % (0, 0),
        }
    )
    record = project.check({"src/lib.rs": RUST_SHOP, "tests/b.rs": test % (3, 6)}, test=None)
    assert statuses(record) == {"held": [5], "run": [2], "unrun": [3]}


@pytest.mark.slow
def test_lines_are_traced_and_broken_in_a_container(shop):
    code = "def price(n):\n    if n < -5:\n        return oops\n    return n * 2\n"
    record = shop.check({"shop.py": code, "test_a.py": TEST}, "--sandbox", "container")
    assert record["sandbox"] == "container"
    assert statuses(record) == {"held": [4], "run": [2], "unrun": [3]}
    assert "Breaking changed lines, one at a time: 2" in shop.log(record)
