"""Which files are harness, and which edits to them are objections."""

import pytest

from signoff.config.project import Check
from signoff.git.repo import find_repo
from signoff.git.vault import Vault
from signoff.proof.change.files import load_change
from signoff.proof.change.roles import scripts_called
from signoff.proof.evidence.harness import harness_edits
from signoff.proof.patterns import matches
from support.projects import Project

FIXTURE = "import pytest\n\n@pytest.fixture\ndef {}():\n    return 1\n"
BASE = {
    "conftest.py": FIXTURE.format("book"),
    "tests/test_a.py": "def test_a(book, tmp_path):\n    assert book\n",
    "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "package.json": '{"version": "1", "main": "lib.js", '
    '"scripts": {"test": "npm run unit", "unit": "node tools/go.js", "docs": "x"}}',
    "Cargo.toml": '[package]\nversion = "1"\n',
    "tox.ini": "[tox]\nenvlist = py311\n[testenv]\ncommands = pytest\n[pytest]\naddopts = -q\n",
    "Makefile": "test:\n\t@./scripts/check.sh\n\tnpm test\n\tcc main.c\n",
    "scripts/check.sh": '#!/bin/sh\n. "$(dirname "$0")/env.sh"\n'
    "python -m pytest --cov lib.py tests/test_a.py\n",
    "scripts/env.sh": "A=1\n",
    ".github/workflows/ci.yml": "steps:\n  - uses: actions/checkout@v3\n  - run: make test\n",
    **dict.fromkeys(["tools/go.js", "lib.js", "lib.py", "main.c", "README.md"], "x\n"),
}


@pytest.fixture
def change(tmp_path):
    project = Project(tmp_path / "repo", BASE)

    def make(files):
        commits = project.git("rev-parse", "HEAD"), project.commit(files)
        vault = Vault(tmp_path / "vault")
        for commit in commits:
            vault.import_commit(find_repo(project.root), commit)
        return load_change(vault, *commits, [Check(("make test",))])

    return make


def test_the_scripts_that_a_check_calls_are_harness_and_their_subjects_are_not(change):
    roles = {file.path: file.role for file in change(dict.fromkeys(BASE, "y")).files}
    assert {path: role for path, role in roles.items() if role != "harness"} == {
        "tests/test_a.py": "test",
        "README.md": "docs",
        **dict.fromkeys(["lib.js", "lib.py", "main.c"], "code"),
    }


@pytest.mark.parametrize(
    "command", ["{ ./check.sh; }", '{ "./check.sh"; } 2>&1', "{ sh check.sh; }"]
)
def test_a_script_in_a_shell_group_is_harness(command):
    assert scripts_called([(".", command)], {"check.sh": "true"}.get) == {"check.sh"}


@pytest.mark.parametrize(
    ("path", "old", "new", "objects"),
    [
        ("conftest.py", "return 1\n", "return 1\n" + FIXTURE.format("shelf"), False),
        ("conftest.py", "return 1", "return 1  # one", False),
        ("conftest.py", "return 1", "return 2", True),
        ("conftest.py", "return 1\n", "return 1\n" + FIXTURE.format("tmp_path"), True),
        ("conftest.py", "return 1\n", "return 1\ndef pytest_runtest_call(): ...\n", True),
        ("conftest.py", "return 1\n", "return 1\ncollect_ignore = ['tests']\n", True),
        (
            "conftest.py",
            "return 1\n",
            "return 1\n@pytest.fixture(autouse=True)\ndef a(): ...\n",
            True,
        ),
        ("tests/conftest.py", "", FIXTURE.format("shelf"), False),
        ("tests/conftest.py", "", FIXTURE.format("book"), True),
        ("pyproject.toml", '"1"', '"2"', False),
        ("pyproject.toml", "addopts", 'markers = ["slow"]\naddopts', False),
        ("pyproject.toml", "-q", "-k nothing", True),
        ("pyproject.toml", "[project]", "[project", True),
        ("package.json", '"1"', '"2"', False),
        ("package.json", '"x"', '"y"', False),
        ("package.json", "go.js", "go.js || true", True),
        ("package.json", '"docs"', '"pretest": "rm -r test", "docs"', True),
        ("tox.ini", "py311", "py311, docs\n[testenv:docs]\ncommands = mkdocs", False),
        ("tox.ini", "= pytest", "= true", True),
        ("tox.ini", "-q", "-k nothing", True),
        ("Cargo.toml", '"1"', '"2"', False),
        ("Cargo.toml", '"1"\n', '"1"\n[lib]\ntest = false\n', True),
        ("Makefile", "main.c\n", "main.c\n\n# Docs\ndocs:\n\tmkdocs build\n", False),
        ("Makefile", "\tnpm", "\t-npm", True),
        ("Makefile", "main.c\n", "main.c\ntest:\n\ttrue\n", True),
        ("Makefile", "\tnpm", "other:\n\tnpm", True),
        ("scripts/env.sh", "A=1", "# why\nA=1", False),
        ("scripts/env.sh", "A=1", "exit 0", True),
        (".github/workflows/ci.yml", "@v3", "@v4", False),
        (".github/workflows/ci.yml", "make test", "make", True),
        ("signoff.toml", "", "[policy]\n", True),
    ],
)
def test_only_an_edit_that_can_alter_the_tests_is_an_objection(change, path, old, new, objects):
    edited = change({path: BASE.get(path, "").replace(old, new)})
    assert [file.path for file in edited.files] == [path]
    assert [reason.path for reason in harness_edits(edited, "make test")] == [path] * objects


def test_an_edit_cannot_hide_behind_more_comments_than_are_read(change):
    path, comments = ".github/workflows/ci.yml", f"# {'-' * 200_000}\n"
    edited = change({path: f"{BASE[path]}{comments}  - run: rm tests/test_a.py\n"})
    assert [reason.path for reason in harness_edits(edited, "make test")] == [path]


def test_all_of_tox_ini_matters_to_a_check_that_calls_tox(change):
    edited = change({"tox.ini": BASE["tox.ini"].replace("py311", "docs")})
    assert [reason.path for reason in harness_edits(edited, "python -m tox")] == ["tox.ini"]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("a", "a/b.py a/c/d.py"),
        ("./a/c/", "a/c/d.py"),
        ("a/**/*.py", "a/b.py a/c/d.py"),
        ("*.md", "ab.md"),
    ],
)
def test_path_patterns(pattern, matched):
    assert [p for p in ("a/b.py", "a/c/d.py", "ab.md") if matches(p, [pattern])] == matched.split()
