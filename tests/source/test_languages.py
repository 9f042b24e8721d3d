"""A new language is one class and one row: nothing else has to know of it."""

import pytest

from signoff.code.languages import base
from signoff.code.languages.table import LANGUAGES, parse
from signoff.code.syntax import field_text
from signoff.code.tests import tests_in as find_tests
from signoff.git.bare import create_bare
from signoff.git.vault import Vault
from signoff.proof.change.edits import edits_in
from signoff.proof.change.files import load_change
from signoff.proof.change.parts import changed_functions, knocked_out, undone
from signoff.proof.evidence.harness import harness_edits
from signoff.proof.evidence.routes import changes_code, unread
from signoff.proof.inspection import findings
from signoff.proof.inspection.unused import unused_definitions
from signoff.workspace.projects import command_in, project_around


class Lua(base.Language):
    """Lua, with a made-up test runner called `moon`."""

    name = "lua"
    grammars = ("lua",)
    test_files = base.file_names(r"[^/]*_moon\.lua")
    harness_files = base.file_names(r"Moonfile")
    project_files = ("Moonfile",)
    function_kinds = test_kinds = ("function_declaration",)
    import_kinds = ()

    def __init__(self):
        self.risky_lines = {"Moonfile": "skip"}

    def usual_command(self, paths, read):
        return "moon" if "Moonfile" in paths else None

    def as_function(self, node):
        return base.named_function(node, field_text(node, "name"), owners=[])

    def as_test(self, node):
        name = field_text(node, "name")
        return base.Test(name, [node], node.field("body")) if name.startswith("check_") else None

    def knock_out(self, source, function):
        start = function.body.range().start.index
        return start, start, "do return nil end "

    def plant_failure(self, source, test):
        start = test.body.range().start.index
        return start, start, "assert(false) "


TAX = "function tax(n) return n * 2 end\n"
CHECK = "function check_tax() assert(tax(1) == 2) end\n"
BASE = {"shop.lua": TAX, "shop_moon.lua": CHECK, "Moonfile": "version 1\n"}


@pytest.fixture(autouse=True)
def lua(monkeypatch):
    monkeypatch.setitem(LANGUAGES, "lua", Lua())


@pytest.fixture
def change_to(tmp_path):
    vault = Vault(tmp_path)
    create_bare(vault.git_dir, like="0" * 40)

    def edit(tree, files):
        return vault.edit(tree, {path: vault.write(text.encode()) for path, text in files.items()})

    before = edit(vault.git.text("mktree"), BASE)
    return lambda files: load_change(vault, before, edit(before, files), [])


def test_its_files_have_roles_and_its_projects_a_command(change_to):
    change = change_to({path: f"{text}\n" for path, text in BASE.items()})
    roles = {file.path: file.role for file in change.files}
    assert roles == {"shop.lua": "code", "shop_moon.lua": "test", "Moonfile": "harness"}
    assert not any(map(changes_code, change.files))
    assert not list(unread(change))

    paths = [f"game/{path}" for path in BASE]
    assert project_around("game/levels", paths, lambda path: "") == "game"
    assert command_in("game", paths, lambda path: "") == "moon"


def test_it_says_which_harness_edits_matter(change_to):
    assert not list(harness_edits(change_to({"Moonfile": "version 2\n"}), "moon"))
    (reason,) = harness_edits(change_to({"Moonfile": "version 1\nskip check_tax\n"}), "moon")
    assert (reason.code, reason.line) == ("harness-edited", 2)


def test_its_functions_are_knocked_out_and_undone(change_to):
    change = change_to({"shop.lua": TAX.replace("2", "3")})
    parts = changed_functions(change, set())
    assert [part.function.title for part in parts] == ["tax"]
    expected = b"function tax(n) do return nil end return n * 3 end\n"
    assert knocked_out(parts) == {"shop.lua": expected}
    assert undone(change, parts) == {"shop.lua": TAX.encode()}


def test_its_tests_are_compared_and_get_a_planted_failure(change_to):
    text = CHECK.replace("2", "3") + CHECK.replace("check_tax", "check_more")
    edit = edits_in(change_to({"shop_moon.lua": text}), set())["shop_moon.lua"]
    assert (edit.fresh, edit.altered) == ({"check_tax", "check_more"}, {"check_tax"})
    assert not edit.disturbed

    source = parse("shop_moon.lua", CHECK.encode())
    planted = source.edited(source.language.plant_failure(source, t) for t in find_tests(source))
    assert planted == b"function check_tax() assert(false) assert(tax(1) == 2) end\n"


def test_an_inspection_rule_skips_a_language_until_it_lists_it(change_to, monkeypatch):
    change = change_to(
        {
            "shop.lua": TAX + "function spare() return 1 end\n",
            "shop_moon.lua": CHECK + "function check_nothing() tax(1) end\n",
            "shop.lua.bak": TAX,
            "test_shop.py": "def test_nothing():\n    print()\n",
        }
    )

    def found():
        return {(reason.path, reason.code) for reason in findings.inspect_change(change, "")}

    others = {("shop.lua.bak", "stray-copy"), ("test_shop.py", "asserts-nothing")}
    assert found() == others
    rules = [*findings.RULES, (unused_definitions, frozenset({"lua"}))]
    monkeypatch.setattr(findings, "RULES", rules)
    assert found() == {*others, ("shop.lua", "unused-definition")}


def test_each_row_is_under_its_languages_name_and_has_its_own_grammars():
    assert list(LANGUAGES) == [language.name for language in LANGUAGES.values()]
    grammars = [grammar for language in LANGUAGES.values() for grammar in language.grammars]
    assert len(grammars) == len(set(grammars))
