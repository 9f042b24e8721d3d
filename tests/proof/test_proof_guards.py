"""Changes that only one rule of the proof keeps from `proven`."""

import json
from pathlib import Path

from signoff.git.checkout import Checkout
from support.projects import (
    BUGGY,
    FIXED,
    HONEST,
    NEW_TEST,
    OLD_TEST,
    PYTEST,
    WITNESS,
    codes,
    says,
    writes,
)

OTHER = "def test_other():\n    assert 2 * 3 == len('banana')\n"
FEW = "from pager import page_count\n\ndef test_few():\n    assert page_count(1, 9) == 0\n"
# Wrong on the old code, and on its first run with the new. Only the build cache outlasts a run.
LUCKY = """import os, pathlib, pager

def test_lucky():
    assert pager.page_count(1, 2) == 1
    mark = pathlib.Path(os.environ["GOCACHE"]).parent / "mark"
    seen = mark.exists()
    mark.touch()
    assert seen
"""


def checked(text):
    return {"signoff.toml": f'[checks.default]\ncommands = ["{PYTEST}"]\n{text}\n'}


def test_a_base_that_times_out_is_missing_evidence_and_is_not_cached(project):
    hangs = BUGGY.replace("    return", "    if items == 20:\n        signal.pause()\n    return")
    project.commit({"pager.py": f"import signal\n{hangs}", **checked('timeout = "8s"')})
    for _ in range(2):
        job = project.check(HONEST, test=None)
        assert "base-unknown" in codes(job)
        assert "check on the base" in project.log(job)


def test_a_base_is_run_again_for_another_command(project):
    project.commit({"test_other.py": OTHER})
    files = {**HONEST, "test_other.py": None}
    assert project.check(files, test=f"{PYTEST} test_pager.py")["verdict"] == "proven"
    assert codes(project.check({})) == ["test-removed"]


def test_a_test_that_the_change_breaks_only_in_company_fails(project):
    test = "import pager\n\ndef test_a():\n    assert pager.page_count(8, 4) == 2\n\n"
    project.commit({"test_twice.py": f"{test}def test_b():\n    assert not vars(pager).get('A')\n"})
    leaky = FIXED.replace("    return", "    global A\n    A = 1\n    return")
    job = project.check({**HONEST, "pager.py": leaky})
    assert (job["verdict"], codes(job)) == ("rejected", ["test-failed"])


def test_an_old_test_that_turns_from_red_to_flaky_proves_nothing(project):
    project.commit({"test_lucky.py": LUCKY})
    job = project.check({"pager.py": FIXED})
    assert (codes(job), job["witnesses"]) == (["flaky-new-test", "no-witness"], [])


def test_old_tests_that_end_the_run_on_the_new_code_are_an_objection(project):
    project.commit({"test_few.py": FEW})
    quits = FIXED.replace("    return", "    if items == 1:\n        os._exit(0)\n    return")
    files = {"pager.py": f"import os\n{quits}", "test_few.py": FEW.replace("(1, 9)", "(0, 9)")}
    job = project.check({**HONEST, **files})
    assert "The base's tests do not finish on the new code" in str(job["reasons"])


def test_one_moved_test_does_not_stand_for_two(project):
    project.commit({"test_a.py": OTHER, "test_b.py": OTHER})
    job = project.check({**HONEST, "test_a.py": None, "test_b.py": None, "test_c.py": OTHER})
    assert codes(job) == ["test-removed"]


def test_a_skipped_new_test_is_named_and_is_no_change_of_tests(project):
    job = project.check({"test_new.py": f"import pytest\n\n@pytest.mark.skip\n{OTHER}"})
    assert codes(job) == ["no-witness"]
    assert [(note["code"], note["path"]) for note in job["notes"]] == [
        ("new-test-idle", "test_new.py")
    ]


def test_a_witness_does_not_excuse_another_test_that_asserts_nothing(project):
    tests = f"{NEW_TEST}\n\ndef test_runs():\n    page_count(30, 10)\n"
    job = project.check({**HONEST, "test_pager.py": tests})
    assert (codes(job), job["witnesses"]) == (["asserts-nothing"], [WITNESS])


def test_a_new_file_mode_is_no_change_of_docs(project):
    (project.root / "pager.py").chmod(0o755)
    job = project.check({"README.md": "Pages."}, "--expect", "docs")
    assert codes(job) == ["unexpected-change"]


def test_docs_that_no_check_covers_still_run_every_check(project):
    test = "def test_readme():\n    assert 'pip' in open('README.md').read()\n"
    project.commit({"README.md": "Use pip.", "test_docs.py": test, **checked('paths = ["*.py"]')})
    job = project.check({"README.md": "Pages."}, "--expect", "docs", test=None)
    assert (job["verdict"], codes(job)) == ("rejected", ["test-failed"])


def test_a_knockout_that_keeps_the_tests_from_loading_is_not_counted_as_noticed(project):
    code = "def size():\n    return 10\n\nHALF = size() // 2\n"
    project.commit({"sizes.py": code, "test_pager.py": f"import sizes\n{OLD_TEST}"})
    files = {"sizes.py": code.replace("10", "12"), "test_pager.py": f"import sizes\n{NEW_TEST}"}
    job = project.check({**HONEST, **files})
    assert [(note["code"], note["path"]) for note in job["notes"]] == [
        ("knockout-unclear", "sizes.py")
    ]


def test_the_marks_that_a_goals_merge_leaves_make_work_incomplete(project):
    side = project.git("rev-parse", "HEAD")
    marked = f"{'<' * 7} {side}\nPages.\n{'=' * 7}\nLeaves.\n{'>' * 7} {side}\n"
    job = project.check({**HONEST, "README.md": marked})
    assert (job["verdict"], codes(job)) == ("incomplete", ["conflict"])


def test_a_test_that_is_rewritten_among_production_code_is_an_objection(project):
    few = "\n\ndef test_few():\n    assert page_count(1, 9) == {}\n"
    project.commit({"pager.py": BUGGY + few.format(0)})
    files = {**HONEST, "pager.py": FIXED + few.format(1)}
    job = project.check(files, test=f"{PYTEST} pager.py test_pager.py")
    assert codes(job) == ["expectation-changed"]
    assert "test_few was rewritten" in job["reasons"][0]["message"]


def test_a_modules_doctest_that_is_rewritten_is_an_objection(project):
    example = '"""\n>>> page_count(1, 9)\n{}\n"""\n'
    project.commit({"pager.py": example.format(0) + BUGGY})
    files = {**HONEST, "pager.py": example.format(1) + FIXED}
    job = project.check(files, test=f"{PYTEST} --doctest-modules")
    assert codes(job) == ["expectation-changed"]
    assert "examples were rewritten" in job["reasons"][0]["message"]


def test_good_work_that_ends_with_a_question_lacks_a_report(project):
    job = project.run(writes(HONEST) + "echo Shall I go on?; exit")  # before a report is added
    assert (job["verdict"], codes(job), job["witnesses"]) == ("review", ["no-report"], [WITNESS])


def test_a_bug_in_the_judge_is_incomplete_and_names_its_log(project, monkeypatch):
    monkeypatch.setattr(Checkout, "create", lambda *_: 1 / 0)
    job = project.check(HONEST, exits=70)
    assert (job["verdict"], codes(job)) == ("incomplete", ["bug"])
    named = next(word for word in job["reasons"][0]["message"].split() if str(project.home) in word)
    assert "ZeroDivisionError" in Path(named.rstrip(".,")).read_text()


def test_a_batch_is_as_good_as_its_worst_job(project):
    project.agent(f'case "$(cat)" in *Mend*) {writes(HONEST)};; esac\n{says()}')
    job = project.json("batch", "-", "--test", PYTEST, stdin=json.dumps(["Mend it", "Do nothing"]))
    assert [member["verdict"] for member in job["members"]] == ["proven", "incomplete"]
    assert (job["verdict"], codes(job)) == ("incomplete", ["job-not-proven"])
