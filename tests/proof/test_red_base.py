"""Tests that fail before the change, and the reasons given when nothing witnesses it."""

import json

from support.projects import FIXED, HONEST, NEW_TEST, PYTEST, WITNESS, codes, says, writes

RED = {"test_red.py": "def test_red():\n    assert len('ab') == 3\n"}
IS_EMPTY = "def is_empty(count):\n    return count <= 0\n"


def test_an_unrelated_red_test_asks_for_review_and_costs_no_repair(project):
    project.commit(RED)
    command = json.dumps(["sh", "-c", writes(HONEST) + says()])
    project.configure(f'[agents.a]\nkind = "command"\ncommand = {command}\n')
    job = project.json("run", "Fix it", "--test", PYTEST, exits=3)
    assert (codes(job), job["witnesses"]) == (["already-failing"], [WITNESS])
    assert "test_red.py::test_red fails" in job["reasons"][0]["message"]
    assert (len(job["rounds"]), job["false_claim"]) == (1, False)


def test_with_no_witness_the_red_test_may_be_the_task(project):
    project.commit(RED)
    job = project.check({"pager.py": FIXED})
    assert (job["verdict"], codes(job)) == ("rejected", ["test-failed"])


def test_a_new_failure_rejects_and_is_told_from_the_old_one(project):
    project.commit(RED)
    job = project.check({"test_pager.py": NEW_TEST})
    assert [(each["code"], each["path"]) for each in job["reasons"] + job["notes"]] == [
        ("test-failed", "test_pager.py"),
        ("already-failing", "test_red.py"),
    ]


def test_a_red_test_that_the_change_edits_is_its_own(project):
    project.commit({**RED, "test_broken.py": "import absent\n"})
    edits = {"test_red.py": RED["test_red.py"].replace("3", "4")}
    edits["test_broken.py"] = "import absent\n\ndef test_new():\n    assert absent.a == 1\n"
    assert codes(project.check({**HONEST, **edits})) == ["test-failed"] * 2


def test_docs_need_no_witness_beside_a_red_test(project):
    project.commit(RED)
    assert codes(project.check({"README.md": "Pages."}, "--expect", "docs")) == ["already-failing"]


def test_a_knockout_that_hangs_is_named_as_the_cause(project, monkeypatch):
    monkeypatch.setattr("signoff.proof.execution.variants.START_SECONDS", 2)
    test = "from queue_ import is_empty\n\ndef test_drains():\n    count = 3\n"
    test += "    while not is_empty(count):\n        count -= 1\n    assert count == 0\n"
    job = project.check({"queue_.py": IS_EMPTY, "test_queue.py": test})
    [said] = [reason["message"] for reason in job["reasons"] if reason["code"] == "no-witness"]
    assert "test_queue.py::test_drains fails on the old code" in said
    assert "With `is_empty` knocked out, the tests did not load or finish" in said
