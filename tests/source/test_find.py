"""`signoff find`."""

import pytest

from signoff.api import SignoffError
from signoff.code.find import find as search
from support.projects import Project

# Each defines `pay` on its second line, and then calls it.
LANGUAGES = {
    "a.py": "# pay\ndef pay(): pass\npay()\ndef f():\n    pay = 1\n",
    "a.js": "// pay\nexports.pay = () => 1;\npay();\n",
    "a.ts": "class A {\n  async pay<T>(a: T) {}\n}\npay(1);\n",
    "a.go": "package a\nfunc (a A) pay() {}\nfunc f() {\n\tpay()\n}\n",
    "a.rs": "// pay\npub fn pay() {}\nfn f() { pay(); }\n",
    "a.c": "int pay(void);\nint *pay(void) { return 0; }\nint f() { return pay(); }\n",
    "a.cpp": "// pay\nint A::pay() { return 0; }\nint f() { return pay(); }\n",
    "A.java": "class A {\n  int pay() { return 0; }\n  int f() { return pay(); }\n}\n",
    "A.cs": "class A {\n  int pay() { return 0; }\n  int f() { return pay(); }\n}\n",
    "a.rb": "# pay\ndef pay; end\npay()\n",
    "a.php": "<?php\nfunction pay() {}\npay();\n",
    "a.kt": "// pay\nfun pay() = 1\nfun f() = pay()\n",
    "a.swift": "// pay\nfunc pay() {}\npay()\n",
    "a.sh": "# pay\npay() { :; }\npay\n",
    "a.sql": "-- pay\nCREATE TABLE pay (a int);\nSELECT * FROM pay;\n",
}


@pytest.fixture
def find(project):
    def places(*args, **options):
        found = search(project.root, *args, **options)
        return [f"{hit.path}:{hit.line}" for hit in found.hits]

    return places


def test_definitions_come_from_syntax_and_fall_back_to_text(project):
    project.commit(LANGUAGES)
    found = project.json("find", "definitions", "pay", exits=0)
    assert {(hit["path"], hit["line"]) for hit in found["hits"]} == {(p, 2) for p in LANGUAGES}
    assert found["truncated"] is False
    assert found["note"].endswith(": .sql.")


def test_references_leave_out_comments_strings_and_the_definition(project, find):
    project.write({"a.py": "# pay\ndef pay(): 'pay'\nx = pay() + repay\n"})
    assert find("references", "bank.pay()") == ["a.py:3"]


def test_new_files_are_searched_and_ignored_ones_are_not(project, find, tmp_path):
    (tmp_path / "outside.py").write_text("def pay(): pass\n")
    project.commit({"kept.py": "def pay(): pass\n", "gone.py": "def pay(): pass\n"})
    names = ["ignored.py", "new é\n[1].py"]
    project.write(
        {".gitignore": "ignored.py\nkept.py\n", **dict.fromkeys(names, "def pay(): 1\r\n")}
    )
    project.write({"gone.py": None})
    (project.root / "link.py").symlink_to(tmp_path / "outside.py")
    for kind, query in ("definitions", "pay"), ("grep", r"def\spay"):
        assert find(kind, query) == ["kept.py:1", "new é\n[1].py:1"]
    assert find("files", "*.PY") == [
        f"{name}.py:1" for name in ("kept", "link", "new é\n[1]", "pager", "test_pager")
    ]


def test_an_outline_shows_nesting(project):
    project.write({"lib/a.py": "LIMIT = 1\nclass A:\n    def f(self):\n        x = 1\n"})
    done = project.signoff("find", "outline", "a.py", cwd=project.root / "lib")
    assert (
        done.stdout == "lib/a.py:1: LIMIT = 1\nlib/a.py:2: class A:\nlib/a.py:3:   def f(self):\n"
    )


def test_truncation_is_marked(project):
    project.write({"many.txt": "word " * 100 + "\nword\n" * 50})
    found = search(project.root, "grep", "word", limit=3)
    assert (len(found.hits), found.truncated, found.hits[0].text[-3:]) == (3, True, "...")


def test_a_path_narrows_the_search(tmp_path):
    project = Project(tmp_path / "r", {"a/x.py": "def f(): 1\n", "b/x.py": "def f(): 1\n"})
    assert [hit.path for hit in search(project.root, "definitions", "f", path="b").hits] == [
        "b/x.py"
    ]


@pytest.mark.parametrize(
    ("kind", "query", "path", "code"),
    [
        ("grep", "a(", None, "bad-query"),
        ("grep", "", None, "bad-query"),
        ("definitions", "a b", None, "bad-query"),
        ("outline", "../other.py", None, "outside-repository"),
        ("outline", ".git/config", None, "outside-repository"),
        ("outline", "absent.py", None, "no-such-path"),
        ("grep", "a", "/", "outside-repository"),
    ],
)
def test_bad_input_is_named(find, kind, query, path, code):
    with pytest.raises(SignoffError) as raised:
        find(kind, query, path=path)
    assert raised.value.code == code
