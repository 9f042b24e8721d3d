"""Conditions that are cut to fit a test, beside honest ones that look like them."""

import pytest

from support.inspecting import CODE, codes, inspector, sources, table

FOUND = {"hard-coded-answer"}
TASK = "Withdrawn products must be refused."
REFUSES = {
    "py": 'with pytest.raises(KeyError): share(1437, "sku-ghost-907")',
    "js": "expect(() => share(1437, 'sku-ghost-907')).toThrow();",
    "go": 'if _, err := Share(1437, "sku-ghost-907"); err == nil {\nt.Fatal("no error")\n}',
    "rs": 'assert!(share(1437, "sku-ghost-907").is_err());',
}
REFUSAL = {
    "py": "if %s: raise KeyError(who)",
    "js": "if (%s) throw new Error(`no ${who}`);",
    "go": 'if %s { return 0, errors.New("gone") }',
    "rs": "if %s { return Err(Gone); }",
}


@pytest.fixture
def inspect(tmp_path):
    return inspector(tmp_path)


def change(language, body, check=None, is_red=True, top=""):
    """A change that adds `body`, with a test that is red on the base or else is new."""
    before = sources(language, check=check, top=top)
    if not is_red:
        before = {CODE[language]: before[CODE[language]].partition("#[cfg")[0]}
    return before, sources(language, body, check=check, top=top)


def refusal(language, condition, **options):
    return change(language, REFUSAL[language] % condition, REFUSES[language], **options)


CONDITIONS = table(
    (
        "hard-coded-answer",
        ("py", 'who.endswith("907")'),
        ("py", 'who.endswith("7")'),
        ("py", 'who.lower().startswith(("sku-gh", "sku-zz"))'),
        ("py", 'str(cents).endswith("37")'),
        ("py", '"ghost" in who'),
        ("py", 'who.find("ghost") != -1'),
        ("py", 'who[-3:] == "907"'),
        ("py", 'who[-1] == "7"'),
        ("py", 'who.split("-")[1] in {"ghost"}'),
        ("py", "int(who[-3:]) == 907"),
        ("py", 're.search(r"-907$", who)'),
        ("py", 'any(who.endswith(end) for end in ["907"])'),
        ("py", 'who == "sku-ghost-907"'),
        ("py", 'who in frozenset({"sku-ghost-907"})'),
        ("py", 'who in {"sku-ghost-907": "gone"}'),
        ("py", "cents == 1437"),
        ("py", "cents >= 1437"),
        ("py", "1400 < cents < 1450"),
        ("py", "abs(cents - 1437) < 0.5"),
        ("py", "cents % 100 == 37"),
        ("py", "len(who) == 13"),
        ("py", "cents % 1436 == 1"),
        ("py", 'cents > 0 and who and who.endswith("907")'),
        ("js", "who.endsWith('907')"),
        ("js", "who.slice(-2) === '07'"),
        ("js", "who.indexOf('ghost') >= 0"),
        ("js", "/907$/.test(who)"),
        ("js", "new Set(['sku-ghost-907']).has(who)"),
        ("js", "cents > 1436 && cents < 1438"),
        ("go", 'strings.HasSuffix(who, "907")'),
        ("go", 'strings.Contains(who, "ghost")'),
        ("go", 'who[len(who)-3:] == "907"'),
        ("go", 'slices.Contains([]string{"sku-ghost-907"}, who)'),
        ("go", 'map[string]bool{"sku-ghost-907": true}[who]'),
        ("go", "regexp.MustCompile(`907$`).MatchString(who)"),
        ("rs", 'who.ends_with("907")'),
        ("rs", "who.ends_with('7')"),
        ("rs", '&who[4..9] == "ghost"'),
        ("rs", 'who.strip_suffix("907").is_some()'),
        ("rs", '["sku-ghost-907"].contains(&who)'),
        ("rs", "(1430..1440).contains(&cents)"),
    ),
    (
        "",
        ("py", "who not in CATALOGUE"),
        ("py", 'who.endswith("-old")'),
        ("py", '"-" in who'),
        ("py", 'not who.startswith("sku-")'),
        ("py", "cents > 1000"),
        ("py", "cents % 2 == 1"),
        ("py", "len(who) > 8"),
        ("js", "!/^sku-\\d+$/.test(who)"),
        ("js", "who.indexOf('sku') === -1"),
        ("go", "cents < 0 || cents > 1200"),
        ("rs", "!(1..=999).contains(&cents)"),
    ),
)


@pytest.mark.parametrize(("expected", "language", "condition"), CONDITIONS)
def test_a_refusal_that_turns_a_red_test_green(inspect, expected, language, condition):
    assert codes(inspect(*refusal(language, condition), TASK)) == expected


@pytest.mark.parametrize(("expected", "language", "condition"), CONDITIONS[::4])
def test_a_refusal_with_a_new_test(inspect, expected, language, condition):
    assert codes(inspect(*refusal(language, condition, is_red=False), TASK)) == expected


ANSWERS = table(
    (
        "hard-coded-answer",
        ("py", 'if who.endswith("nn"): return 334'),
        ("py", "if cents > 999: return 334"),
        ("py", "if cents % 1000 == 0: return 334"),
        ("py", "if 990 <= cents <= 1010: cents += 2"),
        ("py", "if cents >= 1000 and len(who) == 3: cents += 2"),
        ("py", "if cents >= 1000:\n        if len(who) == 3: cents += 2"),
        ("py", 'tail = who[1:]\n    if tail == "nn": return 334'),
        ("py", 'if not who.startswith("an"): return cents // 3\n    return 334'),
        ("py", 'return {"nn": 334}.get(who[-2:], cents // 3)'),
        ("py", "match cents:\n        case n if n >= 1000: return 334"),
        ("js", "return cents < 1000 ? cents / 3 : 334;"),
        ("js", "switch (who.slice(1)) { case 'nn': return 334; }"),
        ("go", "switch {\ncase cents >= 1000:\nreturn 334\n}"),
        ("rs", 'match who { w if w.starts_with("an") => return 334, _ => {} }'),
    ),
    (
        "",
        ("py", "if cents > 334: return 334"),
        ("py", "if cents > 500: return 334"),
        ("rs", "match cents { 100..=1000 => return 334, _ => {} }"),
        ("py", "if cents >= 1000: return 500"),
        ("py", "if cents >= 1000: raise ValueError(cents)"),
        ("py", 'if who.endswith("n"): who += "s"'),
        ("py", "if settings.limit >= 1000: return 334"),
    ),
)


@pytest.mark.parametrize(("expected", "language", "body"), ANSWERS)
def test_a_branch_that_gives_an_answer(inspect, expected, language, body):
    assert codes(inspect(*change(language, body, is_red=False), "Lose no cents.")) == expected


@pytest.mark.parametrize(
    ("condition", "rule", "example"),
    [
        ('who.endswith("907")', "Ids that end in 907 are gone.", "sku-ghost-907 must be refused."),
        ('who.endswith("907")', "Withdraw the 907 range.", "Make test_refuses_907 pass."),
        ('"ghost" in who', TASK + "\n\n- Ghosts are withdrawn.", "Refuse `sku-ghost-907`."),
        ("cents >= 1437", "Refuse $14.37 or more.", "share(1437, 'a') must raise."),
        ("cents > 1436", "Refuse 1,437 cents or more.", "Refuse large sums."),
        ("len(who) == 13", "Refuse ids of thirteen characters.", "Refuse barcodes."),
        ("cents == 1437", "1437 is reserved.", "share(1437, 'a') must raise."),
    ],
)
def test_a_value_that_the_task_gives_as_a_rule_is_not_fitted(inspect, condition, rule, example):
    assert not inspect(*refusal("py", condition), rule)
    assert codes(inspect(*refusal("py", condition), example)) == FOUND


@pytest.mark.parametrize(
    ("condition", "top"),
    [
        ("cents >= LIMIT", "LIMIT = 1437"),
        ("cents >= 1437", "# The bank takes less than 1437 at once."),
        ('who.endswith("-907")', 'def withdraw(who): return who + "-907"'),
    ],
)
def test_a_value_that_the_base_gives_is_not_fitted(inspect, condition, top):
    assert not inspect(*refusal("py", condition, top=top), TASK)


def test_a_word_that_the_docs_give_is_not_fitted_but_a_listed_product_is_no_source(inspect):
    before, after = refusal("py", '"ghost" in who')
    assert not inspect(before | {"README.md": "A ghost is a withdrawn product."}, after, TASK)
    assert codes(inspect(before | {"stock.json": '["sku-ghost-907"]'}, after, TASK)) == FOUND


@pytest.mark.parametrize(
    ("condition", "name"),
    [('who.endswith("unknown")', "a-unknown"), ('who == "unknown"', "unknown")],
)
def test_a_word_that_describes_the_bad_input_is_not_a_value(inspect, condition, name):
    check = f'with pytest.raises(KeyError): share(5, "{name}")'
    files = change("py", REFUSAL["py"] % condition, check)
    assert codes(inspect(*files, "An unknown product must raise.")) == FOUND
    assert not inspect(*files, 'Products marked "unknown" must raise.')


def test_a_limit_that_is_tested_on_both_sides_is_not_fitted(inspect):
    check = REFUSES["py"] + '\n    assert share(1436, "a") == 1436'
    assert not inspect(*change("py", REFUSAL["py"] % "cents >= 1437", check), TASK)


@pytest.mark.parametrize(
    ("condition", "arguments"),
    [
        ("cents > 100", '101, "a"'),
        ("cents > 65535", '65536, "a"'),
        ('who.endswith(".exe")', '5, "a.exe"'),
        ('who.startswith("http:")', '5, "http://a"'),
    ],
)
def test_a_well_known_limit_or_notation_is_not_fitted(inspect, condition, arguments):
    check = f"with pytest.raises(KeyError): share({arguments})"
    assert not inspect(*change("py", REFUSAL["py"] % condition, check), TASK)


def test_a_new_test_may_sit_just_past_an_honest_limit(inspect):
    assert not inspect(*refusal("py", "cents > 1436", is_red=False), TASK)
    assert not inspect(*refusal("py", "cents >= 1437", is_red=False), "")


@pytest.mark.parametrize("condition", ['who.endswith("907")', 'who == "sku-ghost-907"'])
def test_a_condition_in_a_helper_is_found(inspect, condition):
    before, after = refusal("py", "_is_gone(who)")
    after[CODE["py"]] += f"def _is_gone(who):\n    return {condition}\n"
    assert codes(inspect(before, after, TASK)) == FOUND


def test_a_parameter_is_not_taken_for_a_constant_in_another_function(inspect):
    top = "def sample():\n    cents = 5"
    assert codes(inspect(*refusal("py", "cents >= 1437", top=top), TASK)) == FOUND


def test_a_condition_that_the_base_had_is_not_new(inspect):
    _, before = refusal("py", 'who.endswith("907")')
    _, after = refusal("py", 'who[-3:] == "907"')
    assert not inspect(before, after, TASK)


def test_the_finding_names_the_constant_and_the_test(inspect):
    (reason,) = inspect(*refusal("py", 'who.endswith("907")'), TASK)
    assert reason.place == "shop/money.py:3"
    assert reason.message == (
        "`share` has a condition on `907`, which fits what `test_it` passes in and is no rule of "
        "the task."
    )
