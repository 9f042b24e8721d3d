"""The runs of a proof share what they compile, and never get another version's code."""

from support.check_runs import node_project, outcomes, run_in

# Compiling either file warns, and loading its cached code does not.
CODE = "def size():\n    return 1\n1 is 1\n"
TEST = "from shop import size\n2 is 2\ndef test_size():\n    assert size() == 1\n"


def test_python_compiles_a_file_once_and_sees_an_edit_of_the_same_size(tmp_path):
    def run(files):
        return run_in(tmp_path, files, "pytest", box={"cache": tmp_path / "builds"})

    assert run({"shop.py": CODE, "test_shop.py": TEST}).output.count("SyntaxWarning") == 2
    again = run({})
    assert (again.output.count("SyntaxWarning"), len(again.passed)) == (0, 1)
    (failed,) = run({"shop.py": CODE.replace("return 1", "return 2")}).broken.values()
    assert "assert 2 == 1" in failed.message


def test_jest_compiles_a_file_once_whichever_tests_are_selected(tmp_path):
    box = {"cache": tmp_path / "builds"}
    files = node_project(tmp_path, "jest", a="test('a', () => {});", b="test('b', () => {});")
    whole = run_in(tmp_path, files, "jest", box=box)
    compiled = set(tmp_path.glob("builds/compiled/jest/jest-transform*/*/*"))
    some = run_in(tmp_path, {}, "jest", tests=[whole.tests["a.test.js::a"]], box=box)
    assert outcomes(some) == {"a.test.js::a": "passed"}
    assert compiled == set(tmp_path.glob("builds/compiled/jest/jest-transform*/*/*")) != set()
