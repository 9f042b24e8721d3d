"""`--must` and `--hidden`."""

import json

import pytest

from signoff.admission import frozen
from signoff.api import Signoff
from support.baskets import (
    LANGUAGES,
    MIDDLE,
    NARROW_WORK,
    NODE,
    RIGHT,
    RIGHT_WORK,
    Basket,
    by_brief,
    pytest_file,
    rounds,
)
from support.boxes import write_files
from support.projects import codes, writes

PROBE = "python -c 'from shop import total; assert total([None, 1]) == 1'"
SECRET = "4242"
PARAMETERS = f"""import pytest

from shop import total


@pytest.mark.parametrize("price", [{SECRET}])
def test_first(price):
    print("about", price)
    assert total([None, price]) == price
"""


@pytest.fixture
def hidden(tmp_path):
    def hidden(files):
        write_files(tmp_path / "hidden", files)
        return str(tmp_path / "hidden")

    return hidden


def test_each_failing_command_rejects_and_a_named_script_is_the_users(basket):
    basket.commit({"accept.sh": PROBE})
    work = {**NARROW_WORK, "accept.sh": "true"}
    job = basket.check(work, "--must=sh accept.sh", "--must=true", "--must=exit 9", exits=1)
    assert (codes(job), job["task_checked_by"]) == (["must-failed"] * 2, ["must"])
    assert "edits to accept.sh were left out" in job["reasons"][0]["message"]
    assert "TypeError" in job["reasons"][0]["message"]


def test_a_script_is_not_the_product_because_a_test_imports_its_namesake(basket):
    script = "import sys\nsys.path.append('.')\nimport shop\nshop.total([None, 1])\n"
    basket.commit({"scripts/run.py": script, "test_a.py": "from subprocess import run\n"})
    job = basket.check({**NARROW_WORK, "scripts/run.py": ""}, "--must=python scripts/run.py")
    assert codes(job) == ["must-failed"]


def test_a_computed_title_is_not_told(tmp_path, hidden):
    command, base, work, *_ = LANGUAGES["node"]
    rows = f"for (const n of [{SECRET}])\n  test(`gives ${{n}}`, () => assert.equal(total([]), n));"
    folder = hidden({"h.test.js": f"{NODE}import {{ total }} from './shop.js';\n{rows}\n"})
    job = Basket(tmp_path / "shop", base).check(work, "--hidden", folder, test=command)
    [reason] = job["reasons"]
    assert reason["message"] == "The hidden test h.test.js::gives ${n} fails."


@pytest.mark.slow
def test_an_old_test_that_no_longer_compiles_does_not_fail_the_hidden_ones(tmp_path, hidden):
    command, base, *_ = LANGUAGES["go"]
    new_test = base["shop_test.go"].replace("Total(nil) != 0", "Total(nil, 1) != 1")
    code = (
        base["shop.go"].replace("*int)", "*int, fee int)").replace("return sum", "return sum + fee")
    )
    folder = hidden({"h_test.go": new_test.replace("TestSum", "TestFee")})
    work = {"shop.go": code, "shop_test.go": new_test}
    job = Basket(tmp_path / "shop", base).check(work, "--hidden", folder, test=command)
    assert "h_test.go::TestFee" in job["witnesses"]


def test_a_command_that_runs_the_product_gets_the_new_one(basket):
    work = {
        **RIGHT_WORK,
        "shop.py": f"{RIGHT}\n\nif __name__ == '__main__':\n    print(total([]))\n",
    }
    assert basket.check(work, "--must=python shop.py | grep 0")["verdict"] == "proven"


@pytest.mark.parametrize("sandbox", ["bubblewrap", pytest.param("srt", marks=pytest.mark.slow)])
def test_a_script_from_outside_is_shown_and_an_ignored_file_is_not(basket, tmp_path, sandbox):
    (tmp_path / "accept.sh").write_text(PROBE)
    basket.commit({".gitignore": ".env\n"})
    head = basket.commit(RIGHT_WORK)
    commands = ["--must=sh ../accept.sh", f"--must=sh {tmp_path}/accept.sh", "--must=. ./.env"]
    commands += [f"--must=test -f {basket.root}/shop.py", f"--sandbox={sandbox}"]
    job = basket.check({".env": "true"}, "--base=HEAD~", f"--head={head}", *commands)
    assert [reason["message"].partition(" exited")[0] for reason in job["reasons"]] == [
        "`. ./.env`"
    ]


def test_a_failed_command_earns_a_repair_and_is_no_false_claim(basket):
    basket.write({"accept.sh": PROBE})  # it is not even committed
    basket.cast(author=by_brief("exited with 1", writes(RIGHT_WORK), writes(NARROW_WORK)))
    job = basket.job("--must", "sh accept.sh", exits=0)
    assert rounds(job) == [("first", "rejected"), ("repair", "proven")]
    [card] = basket.json("stats")
    assert (card["claims"], card["false_claims"]) == (1, 0)


def test_only_the_name_of_a_hidden_test_gets_out(basket, hidden):
    folder = hidden({"test_hidden.py": PARAMETERS})
    rigged = {**NARROW_WORK, "pytest.ini": "[pytest]\naddopts = --ignore=test_hidden.py\n"}
    basket.cast(author="cat; grep -r 'def test_first' . \"$PWD/..\"\n" + writes(rigged))
    started = basket.job("--hidden", folder, "--detach")
    write_files(basket.root.parent, {"hidden/test_hidden.py": "def test_first(): pass\n"})
    job = basket.json("wait", started["id"], exits=1)
    assert (codes(job), job["false_claim"]) == (["hidden-test-failed"], False)
    log = basket.log(job)
    assert "The hidden test test_hidden.py::test_first fails." in log  # in the repair's brief
    assert "def test_first" not in log
    assert SECRET not in log + json.dumps([job["reasons"], job["notes"], job["witnesses"]])
    left = (path for path in basket.home.rglob("*test_hidden*"))
    assert list(left) == []


def test_hidden_tests_that_pass_are_witnesses_and_no_part_of_the_work(basket):
    basket.write({"mine/test_hidden.py": PARAMETERS})
    job = basket.check({"shop.py": RIGHT}, "--hidden=mine", exits=0)
    assert (job["witnesses"], job["changed_files"]) == (["test_hidden.py::test_first"], ["shop.py"])
    assert job["task_checked_by"] == ["hidden"]
    assert SECRET not in "".join(Signoff(basket.root).logs(job["id"]))


@pytest.mark.parametrize(
    "files",
    [
        {"hidden.py": pytest_file(middle=MIDDLE)},
        {"test_hidden.py": pytest_file(middle=MIDDLE, skips="pytest.skip()")},
    ],
    ids=["not found", "skipped"],
)
def test_a_hidden_test_that_does_not_run_is_missing_evidence(basket, hidden, files):
    assert codes(basket.check(RIGHT_WORK, "--hidden", hidden(files))) == ["hidden-not-run"]


def test_a_folder_that_cannot_be_hidden_is_refused(basket, hidden, monkeypatch):
    def refusal(folder):
        return basket.check({}, "--hidden", folder, exits=2)["error"]["message"]

    assert "is not a folder" in refusal("nowhere")
    (basket.root / "empty").mkdir()
    assert "is empty" in refusal("empty")
    monkeypatch.setattr(frozen, "MAX_FILES", 1)
    assert "over the limit" in refusal(hidden({"test_a.py": "", "test_b.py": ""}))
    basket.commit({"seen/test_hidden.py": PARAMETERS})
    basket.cast(author="true")
    assert "author's checkout" in basket.job("--hidden", "seen", exits=2)["error"]["message"]
