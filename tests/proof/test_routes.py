"""Everyday work that no new test can witness, and tests that a task is meant to change."""

import pytest

from signoff.proof.evidence.routes import off_route, route_that_fits
from support.changes import changes_in
from support.projects import BUGGY, FIXED, HONEST, OLD_TEST, PYTEST, codes

PYPROJECT = '[project]\nversion = "1.0"\ndescription = "A"\ndependencies = ["a"]\n'
LOCK = 'name = "a"\nversion = "1.0"\n'
FITS = [
    ("README.md", "A", "B", "docs"),
    ("a.py", "x = 1", "x = 1  # one", "docs"),
    ("test_a.py", "x = 1", "x = 1  # one", "docs"),
    ("rates.yaml", "a: 1", "a: 1  # one", "docs"),
    ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"A"', '"B"'), "docs"),
    ("test_a.py", "x = 1", "x = 2", "tests"),
    ("pyproject.toml", PYPROJECT, PYPROJECT.replace("1.0", "1.1"), "version"),
    ("setup.py", "setup(version='1.0')", "setup(version='1.1')", "version"),
    ("a.py", "__version__ = '1.0'", "__version__ = '1.1.dev0'", "version"),
    ("VERSION", "1.0\n", "1.1\n", "version"),
    ("Cargo.lock", LOCK, LOCK.replace("1.0", "1.1"), "version"),
    ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"a"', '"a>1"'), "deps"),
    ("requirements.txt", "a", "b", "deps"),
    ("go.mod", "require a v1.0.0", "require a v1.1.0", "deps"),
    ("a.py", "__version__ = '1.0'", "__version__ = run('1.1')", None),
    ("a.py", "def f(): get(version='1.0')", "def f(): get(version='1.1')", None),
    ("a.py", "x = ['a', 'b']", "x = ['a' 'b']", None),
    ("a.go", "package a", "//go:build ignore\npackage a", None),
    ("rates.yaml", "a: 1", "a: '1'", None),
    ("templates/mail.md", "A", "B", None),
    ("setup.py", "setup(version='1.0')", "run()\nsetup(version='1.1')", None),
    ("package.json", "{}", '{"scripts": {"postinstall": "x"}, "version": "1.1"}', None),
    (".github/workflows/ci.yml", "- uses: a@v1", "- uses: a@v2", None),
    (".gitignore", "a", "b", None),
]


@pytest.fixture(scope="module")
def change_of(tmp_path_factory):
    return changes_in(tmp_path_factory.mktemp("vault"))


@pytest.mark.parametrize(("path", "old", "new", "route"), FITS)
def test_the_route_that_fits(change_of, path, old, new, route):
    assert route_that_fits(change_of({path: old}, {path: new})) == route


def test_a_reason_names_no_route_if_none_fits(change_of):
    path = ".github/workflows/ci.yml"
    [reason] = off_route(change_of({path: "- uses: a@v1"}, {path: "- uses: a@v2"}), None)
    assert reason.code == "no-code-change" and "--expect" not in reason.message


def test_a_route_needs_a_change_of_its_kind(change_of):
    [reason] = off_route(change_of({}, {"README.md": "A"}), "deps")
    assert reason.code == "unexpected-change" and "`--expect docs`" in reason.message


@pytest.mark.parametrize(
    ("files", "route", "code"),
    [
        ({"README.md": "Pages."}, "docs", "no-code-change"),
        ({"about.py": '__version__ = "1.1"\n', "CHANGES.md": "1.1"}, "version", "no-witness"),
        ({"requirements.txt": "click>=8\n"}, "deps", "no-witness"),
    ],
)
def test_check_takes_a_route_by_itself_only_with_no_task(project, judge, files, route, code):
    project.commit({"about.py": '__version__ = "1.0"\n'})
    assert judge(files)["verdict"] == "proven"
    [reason] = judge(files, "--task", "Fix the pager")["reasons"]
    assert reason["code"] == code
    assert reason["message"].count("--expect") == 1 and f"--expect {route}" in reason["message"]


# --may-change

ROUNDS_DOWN = OLD_TEST + "\n\ndef test_partial():\n    assert page_count(21, 10) == 2\n"
ANY = ("--may-change", "*")
LEGACY = "\n\ndef legacy():\n    return 1\n"
USES_LEGACY = "from pager import legacy\n\n\ndef test_legacy():\n    assert legacy() + 1 == 2\n"


@pytest.fixture
def pinned(project):
    """An earlier test pins the behaviour that the fix changes."""
    project.commit({"test_pager.py": ROUNDS_DOWN})
    return project


def test_only_a_test_that_is_named_may_change(pinned):
    assert codes(pinned.check(HONEST, "--may-change", "test_full")) == ["expectation-changed"]
    job = pinned.check(HONEST, "--may-change", "test_pager.py::test_part*")
    assert (job["verdict"], [note["code"] for note in job["notes"]]) == ("proven", ["test-changed"])


@pytest.mark.parametrize("check", ["page_count(21, 10) > 2", "page_count(30, 10) == 3"])
def test_the_new_version_must_be_a_witness_and_no_looser(pinned, check):
    witness = "from pager import page_count\n\ndef test_one():\n    assert page_count(1, 10) == 1\n"
    tests = ROUNDS_DOWN.replace("page_count(21, 10) == 2", check)
    job = pinned.check({"pager.py": FIXED, "test_pager.py": tests, "test_one.py": witness}, *ANY)
    assert "expectation-changed" in codes(job)


def test_it_may_be_renamed_too_but_not_swapped_for_another(pinned):
    renamed = HONEST["test_pager.py"].replace("test_partial", "test_rounds_up")
    assert pinned.check(HONEST | {"test_pager.py": renamed}, *ANY)["verdict"] == "proven"
    another = renamed.replace("21, 10", "25, 10")
    assert codes(pinned.check({"test_pager.py": another}, *ANY)) == ["test-removed"]


def test_cases_of_a_table_may_change(project, judge):
    table = "import pytest\n" + OLD_TEST.replace("(20, 10) == 2", "(n, 10) == pages").replace(
        "def test_full()",
        '@pytest.mark.parametrize("n, pages", ROWS)\ndef test_it(n, pages)',
    )
    project.commit({"test_pager.py": table.replace("ROWS", "[(20, 2), (21, 2)]")})
    files = {"pager.py": FIXED, "test_pager.py": table.replace("ROWS", "[(20, 2), (21, 3)]")}
    assert judge(files, "--may-change", "test_pager.py")["verdict"] == "proven"


def test_a_stored_snapshot_may_change_with_its_test(project, judge):
    golden = OLD_TEST.replace("(20, 10) == 2", '(21, 10) == int(open("tests/n.golden").read())')
    project.commit({"test_golden.py": golden, "tests/n.golden": "2"})
    files = HONEST | {"tests/n.golden": "3"}
    assert "snapshot-rewritten" in codes(judge(files, "--may-change", "test_pager.py"))
    assert judge(files, "--may-change", "test_golden.py")["verdict"] == "proven"


def test_a_test_may_go_with_what_it_tested(project, judge):
    project.commit({"pager.py": BUGGY + LEGACY, "test_legacy.py": USES_LEGACY})
    assert judge({"pager.py": BUGGY, "test_legacy.py": None}, *ANY)["verdict"] == "proven"
    for stays in (LEGACY, LEGACY.replace("legacy", "renamed")):
        assert "test-removed" in codes(judge(HONEST | {"pager.py": FIXED + stays}, *ANY))


@pytest.mark.slow
def test_a_doctest_may_go_with_its_function_but_not_by_itself(project, judge):
    bare = "def legacy():\n    return 1\n"
    documented = bare.replace("    return", '    """\n    >>> legacy()\n    1\n    """\n    return')
    project.commit({"pager.py": BUGGY + documented})
    command = f"{PYTEST} --doctest-modules"
    assert judge(HONEST, *ANY, test=command)["reasons"] == []
    assert codes(judge(HONEST | {"pager.py": FIXED + bare}, *ANY, test=command)) == ["test-removed"]


def test_a_removal_needs_a_witness_while_code_still_uses_what_went(project, judge):
    user = "import pager\n\ndef main():\n    return pager.legacy()\n"
    project.commit({"pager.py": BUGGY + LEGACY, "test_legacy.py": USES_LEGACY, "cli.py": user})
    assert codes(judge({"pager.py": BUGGY, "test_legacy.py": None}, *ANY)) == ["no-witness"]


GUARD = "    if size < 0:\n        raise ValueError\n"
GUARDED = "def pages(size):\n" + GUARD + "    return size\n"
USES_GUARD = (
    "import pytest, sizes\n\ndef test_guard():\n    pytest.raises(ValueError, sizes.pages, -1)\n"
)


def test_a_test_may_go_with_a_branch_but_not_for_a_changed_one(project, judge):
    untested = GUARDED.replace("pages", "rows")
    project.commit({"sizes.py": GUARDED + untested, "test_sizes.py": USES_GUARD})
    cut = GUARDED.replace(GUARD, "")
    assert judge({"sizes.py": cut + untested, "test_sizes.py": None}, *ANY)["verdict"] == "proven"
    assert codes(judge({"sizes.py": cut + untested.replace(GUARD, "")}, *ANY)) == ["no-witness"]
    changed = GUARDED.replace("size < 0", "size < -1") + untested
    assert "test-removed" in codes(judge({"sizes.py": changed}, *ANY))


def test_a_test_may_go_with_a_data_file_that_did_not_just_move(project, judge):
    reads = "def test_rates():\n    assert open('rates.csv').read() == '1,2'\n"
    project.commit({"rates.csv": "1,2", "test_rates.py": reads})
    files = HONEST | {"rates.csv": None, "test_rates.py": None}
    assert judge(files, *ANY)["verdict"] == "proven"
    assert "test-removed" in codes(judge({"moved.csv": "1,2"}, *ANY))


def test_an_inherited_test_goes_only_with_what_its_own_class_names(project, judge):
    mixin = "class Mixin:\n    def test_it(self):\n        assert self.subject\n"
    tests = "from mixin import Mixin\nfrom pager import legacy, page_count\n"
    tests += "class TestOld(Mixin):\n    subject = legacy\n"
    tests += "class TestKept(Mixin):\n    subject = page_count\n"
    project.commit({"pager.py": BUGGY + LEGACY, "mixin.py": mixin, "test_both.py": tests})
    (reason,) = judge({"pager.py": BUGGY, "test_both.py": None}, *ANY)["reasons"]
    assert "TestKept" in reason["message"]


def test_a_blank_pattern_is_refused(judge):
    assert "may_change" in judge(HONEST, "--may-change", "", exits=2)["error"]["message"]
