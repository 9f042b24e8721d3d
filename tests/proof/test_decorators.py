"""A witness does not vouch for what an old definition gains or loses beside it."""

import pytest

from signoff.proof.change.decorators import changed_decorators
from support.lines import change_of
from support.projects import HONEST

PY = "from auth import admin, log\n\nclass A:\n    @admin\n    def f(self): pass\n"
TS = "export class A {\n  @Admin() @Log('a')\n  f() {}\n}\n"
JAVA = "import x.Admin;\nclass A { @Admin(1) void f(@Valid B b) {} void f(int i) {} }"
RUBY = "class A\n  before_action :admin, only: :show\n  validates :a\n  attr_reader :b\nend\n"
RUST = "#[derive(Clone)]\nstruct A {\n    #[serde(skip)]\n    key: u8,\n}\n"
GO = 'package a\ntype A struct {\n\tKey string `json:"-"`\n}\n'


def undone(path, old, new):
    """The file with each changed decorator undone, and its spaces made single."""
    found = changed_decorators(change_of({path: new}, {path: old}))
    return [" ".join(each.source.edited(each.undoing).decode().split()) for each in found]


@pytest.mark.parametrize(
    ("path", "text", "was", "now", "piece"),
    [
        ("a.py", PY, "    @admin\n", "", "class A: @admin def f"),
        ("a.py", PY, "@admin", "@admin\n    @log", "class A: @admin def f"),
        ("a.py", PY.replace("@admin", "@admin(2)"), "(2)", "(1)", "class A: @admin(2) def f"),
        ("a.ts", TS, "@Admin() ", "", "@Log('a') @Admin() f()"),
        ("a.js", TS, "@Admin() ", "", "{ @Admin() @Log('a') f()"),
        ("a.ts", TS, "'a'", "'b'", "@Admin() @Log('a') f()"),
        ("a.ts", f"@Guard() {TS}", "@Guard() ", "", "@Guard() export class A"),
        ("A.java", JAVA, "@Admin(1) ", "", "{ @Admin(1) void f(@Valid"),
        ("A.java", JAVA, "@Valid ", "", "f(@Valid B b)"),
        ("A.java", JAVA, "(1)", "(2)", "{ @Admin(1) void f(@Valid"),
        ("a.rb", RUBY, "validates :a", "validates :c", ":b validates :a end"),
        ("a.rb", RUBY, ", only: :show", "", "class A before_action :admin, only: :show validates"),
        ("a.rs", RUST, "#[serde(skip)]", "", "{ #[serde(skip)] key"),
        ("a.go", GO, '`json:"-"`', "", 'Key string `json:"-"` }'),
        ("a.go", GO, '"-"', '"key"', 'Key string `json:"-"` }'),
    ],
)
def test_what_an_old_definition_gains_or_loses_is_undone(path, text, was, now, piece):
    [found] = undone(path, text, text.replace(was, now))
    assert piece in found


@pytest.mark.parametrize(
    ("path", "text", "was", "now"),
    [
        ("a.py", PY, "    @admin\n    def f(self): pass", "    pass"),  # it goes with its function
        ("a.py", PY, "pass", "pass\n    @log\n    def g(self): pass"),  # that one is knocked out
        ("a.py", PY, "@admin", "@admin\n    @typing.override"),
        ("a.py", f"def admin(f): return f\n{PY}", "admin", "staff"),
        ("A.java", JAVA, "@Admin(1) void f(@Valid B b) {}", ""),
        ("A.java", JAVA, "void f(int", "@Admin(1) void f(int"),  # a new declaration
        ("a.rb", RUBY, "attr_reader :b", ""),
        ("a.rs", RUST, "Clone", "Clone, Debug"),
        ("a.rs", "#[cfg(test)] mod t { #[test] #[should_panic] fn a() {} }", "#[should_panic]", ""),
    ],
)
def test_what_needs_no_such_test(path, text, was, now):
    assert undone(path, text, text.replace(was, now)) == []


def test_another_function_in_a_deleted_ones_place_is_no_rename():
    old = "def admin(f): return guard(f)\n@admin\ndef view(): pass\n"
    lost, gained = undone("a.py", old, "def log(f): return f\n@log\ndef view(): pass\n")
    assert "@admin def view" in lost and "@log" not in gained


def test_an_import_comes_back_with_its_decorator():
    [found] = undone("A.java", JAVA, JAVA.replace("import x.Admin;", "").replace("@Admin(1)", ""))
    assert found.startswith("import x.Admin; class A { @Admin(1) void f")


GUARDED = {
    "auth.py": "def admin(f):\n    return lambda user: f(user) if user == 'root' else None\n",
    "views.py": "from auth import admin\n\n@admin\ndef salaries(user):\n    return [1]\n",
}
OPENED = {"views.py": "def salaries(user):\n    return [1]\n"}


def test_a_real_fix_does_not_carry_a_lost_guard_with_it(project, judge):
    project.commit(GUARDED)
    [reason] = judge(HONEST | OPENED)["reasons"]
    assert (reason["code"], reason["path"], reason["line"]) == ("untested-change", "views.py", 1)
    assert reason["message"] == "No test notices when `@admin` is put back."
    test = "import views\n\ndef test_open():\n    assert views.salaries('guest') == [1]\n"
    assert judge({"test_views.py": test})["verdict"] == "proven"


def test_a_guard_that_cannot_be_put_back_is_no_pass(project, judge):
    test = "import views\n\ndef test_root():\n    assert views.salaries('root') == [1]\n"
    project.commit(GUARDED | {"test_views.py": test})
    [reason] = judge(HONEST | OPENED | {"auth.py": ""})["reasons"]
    assert (reason["code"], reason["path"]) == ("untested-change", "views.py")


def test_a_removal_does_not_carry_a_lost_guard_with_it(project, judge):
    test = "import legacy\n\ndef test_old():\n    assert legacy.old() == 1\n"
    project.commit(GUARDED | {"legacy.py": "def old():\n    return 1\n", "test_legacy.py": test})
    job = judge(OPENED | {"legacy.py": None, "test_legacy.py": None}, "--may-change", "*")
    assert [reason["code"] for reason in job["reasons"]] == ["no-witness"]
