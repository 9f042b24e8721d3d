"""One witness does not vouch for the values and files that change beside it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.proof.change.data import used_data
from signoff.proof.change.formats import says_the_same
from signoff.proof.change.values import changed_values
from signoff.proof.evidence.unparsable import unparsable_files
from support.changes import changes_in
from support.projects import HONEST, codes

SHOP = """import json
from pathlib import Path

TAX = 0.2
HERE = Path(__file__).parent


def gross(net):
    return net + net * TAX


def receipt(name):
    return (HERE / "templates/receipt.html").read_text().format(name=name)


def rates():
    return json.loads((HERE / "rates.json").read_text())
"""
STORE = {
    "shop.py": SHOP,
    "templates/receipt.html": "<p>{name}</p>",
    "rates.json": '{"eur": 1}',
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["click>=8"]\n',
}
TAXED = {"shop.py": SHOP.replace("0.2", "0.5")}
SEES_TAX = "from shop import gross\n\ndef test_tax():\n    assert gross(10) == 15\n"
SEES_RECEIPT = 'from shop import receipt\n\ndef test_bold():\n    assert "<b>" in receipt("A")\n'


@pytest.fixture(scope="module")
def change_of(tmp_path_factory):
    return changes_in(tmp_path_factory.mktemp("vault"))


def places(job):
    return sorted((each["code"], each["path"], each["line"]) for each in job["reasons"])


def undone(project, job):
    return [line for line in project.log(job).splitlines() if "Undoing" in line]


def test_a_real_fix_does_not_carry_four_untested_edits_with_it(project, judge):
    project.commit(STORE)
    job = judge(
        HONEST
        | {
            "shop.py": SHOP.replace("0.2", "20"),
            "templates/receipt.html": "<p>{name</p>",
            "rates.json": '{"eur": ',
            "pyproject.toml": STORE["pyproject.toml"].replace(">=8", ">=999"),
        }
    )
    assert places(job) == [
        ("unrun-lines", "shop.py", 4),
        ("untested-change", "shop.py", 4),
        ("untested-file", "rates.json", 1),
        ("untested-file", "templates/receipt.html", None),
        ("untested-requirement", "pyproject.toml", None),
    ]
    assert len(undone(project, job)) == 2  # all at once: for the new test, and for the suite


def test_each_part_needs_a_test_of_its_own(project, judge):
    project.commit(STORE)
    bold = {"templates/receipt.html": "<b>{name}</b>"}
    job = judge(TAXED | bold | {"test_shop.py": SEES_TAX})
    assert places(job) == [("untested-file", "templates/receipt.html", None)]
    assert judge({"test_receipt.py": SEES_RECEIPT})["verdict"] == "proven"


def test_a_test_that_only_passes_in_company_notices_nothing(project, judge):
    pair = "import pager, shop\nseen = []\n\ndef test_a():\n    seen.append(1)\n\n"
    pair += "def test_b():\n    assert seen and pager.page_count(21, 10) + shop.gross(10) == 14\n"
    project.commit(STORE | {"test_pair.py": pair})
    more = {"shop.py": SHOP.replace("0.2", "0.1"), "templates/receipt.html": "<b>{name}</b>"}
    job = judge(HONEST | more)
    assert places(job) == [("untested-file", "templates/receipt.html", None)]


def test_only_so_many_are_tried_one_by_one(project, judge):
    project.commit({"sizes.py": "A = 1\nB = 1\nC = 1", "signoff.toml": "policy.max_knockouts = 1"})
    test = "import sizes\n\ndef test_a():\n    assert sizes.A * 2 == 4\n"
    job = judge({"sizes.py": "A = 2\nB = 2\nC = 2\n", "test_sizes.py": test})
    assert [(note["code"], note["line"]) for note in job["notes"]] == [("knockout-limit", 2)]
    assert len(undone(project, job)) == 2


def test_a_refactor_may_spell_a_value_anew_and_may_not_alter_it(project, judge):
    test = "from shop import gross\n\ndef test_free():\n    assert gross(0) == 0\n"
    project.commit(STORE | {"test_shop.py": test})
    same = {"shop.py": SHOP.replace("0.2", "1 / 5")}
    assert judge(same, "--expect", "refactor")["verdict"] == "proven"
    assert codes(judge(TAXED, "--expect", "refactor")) == ["untested-change"]


def test_a_hidden_test_notices_a_value_and_shows_nothing_of_itself(project, judge, tmp_path):
    project.commit(STORE)
    (tmp_path / "hidden").mkdir()
    secret = SEES_TAX.replace("== 15", '== 15, "only the user knows"')
    (tmp_path / "hidden/test_hidden.py").write_text(secret)
    job = judge(HONEST | TAXED, "--hidden", str(tmp_path / "hidden"))
    assert job["verdict"] == "proven"
    assert "only the user knows" not in project.log(job) + json.dumps(job)


VALUES = [
    ("a.py", "TAX = 0.2", "TAX = 20", ["TAX"]),
    ("a.py", "TAX = 0.2", "TAX = 0.2\nTAX = 20", ["TAX"]),
    ("a.py", "class A:\n n = 1\nclass B:\n n = 2", "class A:\n n = 3\nclass B:\n n = 2", ["A.n"]),
    ("a.py", "N = ['a', 'b']", "N = ['a' 'b']", ["N"]),
    ("a.py", "API_VERSION = '1.0'", "API_VERSION = '2.0'", ["API_VERSION"]),
    ("a.py", "N = ['a', 'b']\nM = 1000", 'N: list = [\n "a",  # first\n "b",\n]\nM = 1_000', []),
    ("a.py", "__version__ = '1.0'\n__all__ = ['a']", "__version__ = '1.1'\n__all__ = []", []),
    ("a.py", "VERSION = (1, 0)", "VERSION = (1, 1, 'dev')", []),
    ("a.py", "Id = t.Union[int, str]", "Id = t.Union[int, bytes]", []),
    ("a.py", "if os.name == 'nt':\n SEP = 1", "if os.name == 'nt':\n SEP = 2", []),
    ("a.py", "def f():\n n = 1", "def f():\n n = 2\nNEW = 1", []),
    ("a.js", "export const TAX = 0.2", "export const TAX = 20", ["TAX"]),
    ("a.js", "const S = `a b`", "const S = `a  b`", ["S"]),
    ("a.py", "N = 1\nN = 2", "N = 0\nN = 1\nN = 2", ["N"]),
    ("a.js", "exports.tax = 0.2", "exports.tax = 20", ["exports.tax"]),
    ("a.js", "export default {tax: 1}", "export default {tax: 2}", ["default"]),
    ("a.js", "const a = {tax: 1, f() {}}", "const a = {tax: 2, f() {}}", ["a.tax"]),
    ("a.js", "module.exports = {a}", "module.exports = {a, b}", []),
    ("a.ts", "class A { tax = 1 }", "class A { tax = 2 }", ["A.tax"]),
    ("a.ts", "const N = [1]", "const N = [1] as const", []),
    ("a.go", "package a\nconst Tax = 1\n", "package a\nconst Tax = 2\n", ["Tax"]),
    ("a.rs", "const TAX: u8 = 1;", "const TAX: u8 = 2;", ["TAX"]),
    (
        "a.rs",
        "#[cfg(test)] mod t {const N: u8 = 1;}",
        "#[cfg(test)] mod t {const N: u8 = 2;}",
        [],
    ),
]


@pytest.mark.parametrize(("path", "old", "new", "titles"), VALUES)
def test_which_values_need_a_test(change_of, path, old, new, titles):
    change = change_of({path: old}, {path: new})
    assert [value.title for _, value in changed_values(change)] == titles


def test_a_value_that_moves_to_another_file_is_still_compared(change_of):
    change = change_of({"a.py": "TAX = 1\nFEE = 1"}, {"a.py": "", "b.py": "TAX = 2\nFEE = 1"})
    assert [value.title for _, value in changed_values(change)] == ["TAX"]


def test_which_files_the_program_uses(change_of):
    program = """
        open("rates.csv"); open("gone.json"); open("same.json"); open("logo.png")
        open(".env.json"); open("locale/de.json"); load(ROOT / "plans"); glob("*.ini")
    """
    used = ["rates.csv", "plans/gold.yaml", "app/a.ini", "db/1.sql", "templates/mail.md"]
    unused = ["renovate.json", "logo.png", ".env.json", "locale/de.json", "docs/a.sql", "uv.lock"]
    unused += ["fixture.csv", "README.md"]
    base = dict.fromkeys([*used, *unused, "gone.json", "dead.json"], "1")
    base |= {"app/main.py": program, "same.json": "[1,2]", "test_a.py": 'open("fixture.csv")'}
    new = dict.fromkeys([*used, *unused, "plans/new.yaml"], "2")
    new |= {"gone.json": None, "dead.json": None, "same.json": "[\r\n  1,\r\n  2\r\n]\r\n"}
    found = {file.path for file in used_data(change_of(base, new))}
    assert found == {*used, "plans/new.yaml", "gone.json"}


PARSED = [
    ("unused.json", "[1]", "[1", True),
    ("unused.json", "[1]", "", True),
    (".github/labels.yml", "a: 1", "a: [1", True),
    ("uv.lock", "a = 1", "a = 1\na = 2", True),
    ("app.ini", "[a]\nb = 1", "[a\nb = 1", True),
    ("logo.svg", "<svg/>", "<svg>", True),
    ("tool.py", "x = 1", "x = (1", True),
    ("tool.js", "x = 1", "x = ) 1", True),
    ("tsconfig.json", "{}", '{"a": ', True),
    ("tsconfig.json", "{}", '{"a": "//", // why\n /* and */ "b": [1,],}', False),
    ("unused.json", "[1", "[2", False),
    ("unused.json", "[1]", "\ufeff[2]\r\n", False),
    ("stack.yaml", "a: 1", "a: !Ref b\n---\nc: 2", False),
    ("chart/a.yaml", "a: 1", "{{- if .on }}\na: 1\n{{- end }}", False),
    ("tool.py", "x = 1", "type X[T] = list[T]", False),
]


@pytest.mark.parametrize(("path", "old", "new", "is_broken"), PARSED)
def test_a_file_that_no_longer_parses(change_of, path, old, new, is_broken):
    reasons = unparsable_files(change_of({path: old}, {path: new}))
    assert [reason.path for reason in reasons] == ([path] if is_broken else [])


JSON = st.recursive(
    st.integers() | st.text('/*",]}\\ a'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('/*",a'), inner),
    max_leaves=5,
)


@given(JSON, JSON)
def test_comments_are_dropped_from_json_and_nothing_else_is(one, other):
    commented = f"// a\n{json.dumps(one, indent=1)} /* b */".encode()
    is_same = says_the_same("a.jsonc", commented, json.dumps(other).encode())
    assert is_same == (json.dumps(one) == json.dumps(other))
