"""A change that only adds a definition which nothing calls, and that the task does not ask for."""

import pytest

from support.inspecting import CODE, FUNCTION, codes, inspector, sources

FOUND = {"unused-definition"}
TASK = "Missing prices must not crash the basket"
HELPERS = {
    "py": ("def drop_none(a): return [b for b in a if b]", "assert drop_none([5, None]) == [5]"),
    "js": ("export const dropNone = (a) => a.filter(Boolean);", "expect(dropNone([])).toBe([]);"),
    "go": ("func DropNone(a []int) []int { return a[1:] }", "if DropNone(a) != nil { t.Fail() }"),
    "rs": ("pub fn drop_none(a: &[u8]) -> &[u8] { &a[1..] }", "assert_eq!(drop_none(&[5]), []);"),
}


@pytest.fixture
def inspect(tmp_path):
    return inspector(tmp_path)


def change(language="py", body="", more=""):
    helper, check = HELPERS[language]
    after = sources(language, body, check=check, top=f"{helper}\n{more}")
    return {CODE[language]: FUNCTION[language] % ""}, after


@pytest.mark.parametrize("language", HELPERS)
def test_a_tested_helper_that_nothing_calls(inspect, language):
    (reason,) = inspect(*change(language), TASK)
    assert (reason.code, reason.path) == ("unused-definition", CODE[language])
    assert "which the task does not ask for" in reason.message


@pytest.mark.parametrize(
    "task",
    [
        "Fix the crash on missing prices, and add a test.",
        "Ignore missing prices in the basket.",
        "The basket should treat a missing price as free.",
        "Add support for missing prices to the basket.",
        "Fix the basket: it should drop None.",
        "Baskets crash on prices like None.",
        TASK + ". Do not add a new function.",
        TASK + "\n\n- A basket with a missing price has a total\n- Callers see no error",
    ],
)
def test_a_task_about_existing_behaviour_does_not_ask_for_it(inspect, task):
    assert codes(inspect(*change(), task)) == FOUND


@pytest.mark.parametrize(
    "task",
    [
        "",
        "Price filter",
        "Add drop_none().",
        "add a helper that drops missing prices",
        "Missing prices crash our scripts. Provide a small utility to filter them out.",
        "We need a way to filter out missing prices.",
        "A function that filters out missing prices, please.",
        "feat: filtering of missing prices",
        "Drop the None values of a list.",
        "Implement price filtering.\n\n- It must not crash on an empty list",
        TASK + "\n\n- drop_none([None]) is empty",
    ],
)
def test_a_task_may_ask_for_it_by_name_or_in_plain_words(inspect, task):
    assert not inspect(*change(), task)


def test_it_is_not_reported_if_code_calls_it_or_it_is_not_the_whole_change(inspect):
    assert not inspect(*change(body="who = drop_none(who)"), TASK)
    assert not inspect(*change(body="who = who or 'a'"), TASK)
    assert not inspect(*change(more="FILTERS = [drop_none]"), TASK)
    before, after = change()
    assert not inspect(before, after | {"shop/prices.json": "{}"}, TASK)


def test_it_is_not_reported_if_the_package_publishes_it(inspect):
    assert not inspect(*change(more="__all__ = ['share', 'drop_none']"), TASK)
    before, after = change()
    assert not inspect(before, after | {"shop/__init__.py": "from .money import drop_none"}, TASK)
    before, after = change("js")
    assert not inspect(before, after | {"src/index.ts": "export { dropNone } from './money'"}, TASK)


def test_an_import_or_a_module_export_is_no_use(inspect):
    before, after = change()
    assert (
        codes(inspect(before, after | {"shop/a.py": "from .money import drop_none"}, TASK)) == FOUND
    )
    code = "function total(a) { return sum(a); }\n%s\nmodule.exports = { total%s };\n"
    after = sources(
        "js",
        code=code % ("function dropNone(a) { return f(a); }", ", dropNone"),
        check=HELPERS["js"][1],
    )
    assert codes(inspect({CODE["js"]: code % ("", "")}, after, TASK)) == FOUND


@pytest.mark.parametrize(
    ("top", "check"),
    [
        (
            "def _is_set(a): return a\ndef tidy(a): return filter(_is_set, a)",
            "assert tidy(a) == [5]",
        ),
        (
            "class Tidier:\n    def __init__(self, a): self.a = a\n    def run(self): return self",
            "assert Tidier([5]).run() == [5]",
        ),
    ],
)
def test_new_definitions_that_only_use_each_other(inspect, top, check):
    before, _ = change()
    assert codes(inspect(before, sources("py", top=top, check=check), TASK)) == FOUND


def test_a_task_may_ask_for_a_new_module(inspect):
    before, after = change()
    after |= {CODE["py"]: before[CODE["py"]], "shop/tidy.py": HELPERS["py"][0]}
    assert not inspect(before, after, "The shop gets a tidy.py, for scripts.")
    assert codes(inspect(before, after, TASK)) == FOUND


def test_a_task_may_ask_for_a_private_helper(inspect):
    before, after = change("go")
    after = {path: text.replace("DropNone", "dropNone") for path, text in after.items()}
    assert not inspect(before, after, "Add a helper that drops missing prices.")
    assert codes(inspect(before, after, TASK)) == FOUND


def test_a_public_function_that_the_task_names_needs_no_user_at_all(inspect):
    change = sources("py"), sources("py", top=HELPERS["py"][0])
    assert not inspect(*change, "Add drop_none.")
    assert codes(inspect(*change, TASK)) == FOUND
