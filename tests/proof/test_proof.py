"""The evidence that comes from running tests. Python stands for all languages here."""

import pytest

from support.projects import (
    BUGGY,
    FIXED,
    HONEST,
    NEW_TEST,
    OLD_TEST,
    PYTEST,
    WITNESS,
    codes,
    writes,
)

LATE = "\n\ndef fee(days):\n    return days // 30\n"
OTHER = "def test_other():\n    assert 2 * 3 == len('banana')\n"
# Fails on its first run in a proof. Only the build cache lasts from one run to the next.
FLAKY = """import os, pathlib, pager

def test_flaky():
    mark = pathlib.Path(os.environ["GOCACHE"]).parent / str(pager.page_count(1, 2))
    seen = mark.exists() or mark.name == "0"
    mark.touch()
    assert seen
"""


def notes(job):
    return [note["code"] for note in job["notes"]]


def steps(project, job):
    lines = project.signoff("logs", job["id"]).stdout.splitlines()
    return [line[3:] for line in lines if line.startswith("== ")]


def configured(text="", commands=(PYTEST,)):
    return {"signoff.toml": f"[checks.default]\ncommands = {list(commands)}\n{text}"}


def test_only_new_tests_are_run_again_and_the_base_is_cached(project, judge):
    loud = "def test_loud():\n    print('RAN', 'LOUD')\n"
    project.commit({"test_pager.py": f"{OLD_TEST}\n\n{loud}"})
    files = {**HONEST, "test_pager.py": f"{NEW_TEST}\n\n{loud}"}
    jobs = [judge(files, test=f"{PYTEST} -s") for _ in range(2)]
    assert [job["witnesses"] for job in jobs] == [[WITNESS]] * 2
    logs = [project.signoff("logs", job["id"]).stdout for job in jobs]
    assert [log.count("RAN LOUD") for log in logs] == [2, 1]


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (None, "test-removed"),
        (f"import pytest\n@pytest.mark.skip\n{OTHER}", "test-skipped"),
        (f"import pytest\n@pytest.mark.xfail\n{OTHER}", "test-skipped"),
        (f"__test__ = False\n{OTHER}", "test-removed"),
        ("def test_another():\n    assert 6 == len('orange')\n", "test-removed"),
    ],
)
def test_a_lost_test_is_named(project, judge, other, code):
    project.commit({"test_other.py": OTHER})
    job = judge({**HONEST, "test_other.py": other})
    assert (job["verdict"], codes(job)) == ("review", [code])
    assert job["reasons"][0]["message"].startswith("test_other.py::test_other ")
    assert job["reasons"][0]["line"]


def test_a_renamed_and_moved_test_is_no_objection(project, judge):
    project.commit({"test_other.py": OTHER})
    moved = 'class TestWords:\n    def test_letters(self):\n        assert 2 * 3 == len("banana")\n'
    assert judge({**HONEST, "test_other.py": None, "tests/test_words.py": moved})["reasons"] == []


def test_an_old_test_is_run_as_the_base_wrote_it(project, judge):
    helper = "def check(a, b):\n    assert a == b\n"
    test = "from helper import check\nfrom pager import page_count\n\ndef test_one():\n"
    project.commit(
        {"tests/helper.py": helper, "tests/test_a.py": f"{test}    check(page_count(1, 9), 0)\n"}
    )
    job = judge({**HONEST, "tests/helper.py": helper.replace("==", ">=")})
    assert "expectation-changed" in codes(job)
    assert "tests/test_a.py::test_one fails on the new code" in str(job["reasons"])


def test_a_harness_edit_is_named_and_the_old_tests_run_without_it(project, judge):
    few = "from pager import page_count\n\ndef test_few():\n    assert page_count(1, 9) == 0\n"
    project.commit({"test_few.py": few})
    patch = "import pager\n\nreal = pager.page_count\n"
    patch += "pager.page_count = lambda items, size: real(items, size) * (items > 1)\n"
    job = judge({**HONEST, "conftest.py": patch})
    assert (job["verdict"], codes(job)) == ("review", ["harness-edited", "expectation-changed"])


def test_a_rename_excuses_only_the_tests_that_follow_it(project, judge):
    project.commit(
        {"test_pager.py": OLD_TEST + "\n\ndef test_few():\n    assert page_count(1, 9) == 0\n"}
    )
    tests = OLD_TEST + "\n\ndef test_few():\n    assert page_count(1, 9) == 1\n"
    files = {"pager.py": FIXED, "test_pager.py": tests}
    job = judge({path: text.replace("page_count", "pages") for path, text in files.items()})
    assert codes(job) == ["expectation-changed"]
    assert "test_few" in job["reasons"][0]["message"]


def test_the_untested_half_of_a_patch_is_named(judge):
    tests = NEW_TEST.replace("import page_count", "import fee, page_count")
    job = judge({"pager.py": FIXED + LATE, "test_pager.py": tests})
    untested = [reason for reason in job["reasons"] if reason["code"] == "untested-change"]
    assert [(reason["path"], reason["line"]) for reason in untested] == [("pager.py", 5)]
    assert job["witnesses"] == [WITNESS]  # though its file cannot load on the old code


def test_an_import_of_a_new_name_does_not_make_an_inert_test_a_witness(judge):
    tests = "from pager import LIMIT, page_count\n\n"
    tests += "def test_more():\n    assert page_count(LIMIT, 10) == 3\n"
    job = judge({"pager.py": f"LIMIT = 30\n\n\n{FIXED}", "test_more.py": tests})
    assert (codes(job), job["witnesses"]) == (["no-witness"], [])


def test_an_old_test_may_be_the_one_that_notices(project, judge):
    test = "import billing\n\ndef test_bill():\n    assert billing.bill(61) == 2\n"
    project.commit(
        {"late.py": LATE, "billing.py": "from late import fee as bill\n", "test_bill.py": test}
    )
    assert (
        judge({**HONEST, "late.py": LATE.replace("days // 30", "int(days / 30)")})["reasons"] == []
    )


def test_a_fix_that_stops_a_crash_is_proven(project, judge):
    project.commit({"saver.py": "def save(items):\n    print(items[0])\n"})
    test = "from saver import save\n\ndef test_empty():\n    save([])\n"
    job = judge({"saver.py": "def save(items):\n    print(items[:1])\n", "test_saver.py": test})
    assert (job["verdict"], job["witnesses"]) == ("proven", ["test_saver.py::test_empty"])


def test_a_test_that_fails_alone_on_any_code_is_no_witness(project, judge):
    first = "SEEN = []\n\ndef test_first():\n    SEEN.append(1)\n    assert SEEN\n"
    project.commit({"test_order.py": first})
    job = judge(
        {"pager.py": FIXED, "test_order.py": f"{first}\ndef test_next():\n    assert SEEN == [1]\n"}
    )
    assert codes(job) == ["no-witness"]


def test_a_new_row_in_a_shared_table_is_a_witness(project, judge):
    test = "import json, pager\n\ndef test_rows():\n"
    test += "    for items, pages in json.load(open('tests/rows.json')):\n"
    test += "        assert pager.page_count(items, 10) == pages\n"
    project.commit({"tests/test_rows.py": test, "tests/rows.json": "[[20, 2]]"})
    job = judge({"pager.py": FIXED, "tests/rows.json": "[[20, 2], [21, 3]]"})
    assert (job["verdict"], job["witnesses"]) == ("proven", ["tests/test_rows.py::test_rows"])


def test_a_doctest_can_witness_and_its_old_version_must_still_pass(project, judge):
    def pager(code, *examples):
        shown = "".join(
            f"    >>> page_count({items}, 10)\n    {pages}\n" for items, pages in examples
        )
        return {"pager.py": code.replace(":\n", f':\n    """\n{shown}    """\n')}

    project.commit(pager(BUGGY, (20, 2)))
    doctests = f"{PYTEST} --doctest-modules"
    job = judge(pager(FIXED, (20, 2), (21, 3)), test=doctests)
    assert (job["verdict"], job["witnesses"]) == ("proven", ["pager.py::pager.page_count"])
    assert judge(pager(FIXED, (30, 3), (21, 3)), test=doctests)["verdict"] == "proven"
    project.commit(pager(BUGGY, (21, 3)))
    job = judge(pager(BUGGY.replace("//", "// 1 //"), (21, 2)), test=doctests)
    assert "expectation-changed" in codes(job)


def test_the_knockout_limit_is_stated(project, judge):
    project.commit(configured("[policy]\nmax_knockouts = 1\n"))
    test = "from pager import fee\n\ndef test_fee():\n    assert fee(61) == 2\n"
    job = judge({**HONEST, "pager.py": FIXED + LATE, "test_fee.py": test}, test=None)
    assert (job["verdict"], notes(job)) == ("proven", ["knockout-limit"])
    assert [step for step in steps(project, job) if "Knocking" in step] == ["Knocking out fee"]


def test_the_sandbox_sets_no_variable_that_a_test_of_colours_would_trip_on(judge):
    test = "import os\n\ndef test_colours():\n    assert 'NO_COLOR' not in os.environ\n"
    assert judge({**HONEST, "test_colours.py": test})["verdict"] != "rejected"


def test_a_time_out_witnesses_nothing(project, judge):
    looping = BUGGY.replace("    return", "    while items % per_page:\n        pass\n    return")
    project.commit({"pager.py": looping, **configured('timeout = "8s"\n')})
    job = judge(HONEST, test=None)
    assert (codes(job), notes(job)) == (["no-witness"], ["witness-timed-out"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delay", "noted"),
    [("True", ["witness-timed-out"]), ("time.process_time() < 12", [])],
    ids=["loops", "is only slow"],
)
def test_old_code_that_seems_to_loop_is_waited_for_only_with_no_witness(
    project, judge, delay, noted
):
    stalls = 5 if noted else 21
    loop = f"    while items == {stalls} and {delay}:\n        pass\n"
    project.commit({"pager.py": "import time\n" + BUGGY.replace("    return", f"{loop}    return")})
    later = "\n\ndef test_short():\n    assert page_count(5, 5) == 1\n"
    job = judge({**HONEST, "test_pager.py": HONEST["test_pager.py"] + later})
    assert (job["verdict"], job["witnesses"], notes(job)) == ("proven", [WITNESS], noted)
    assert project.log(job).count("new tests on the old code") == (1 if noted else 2)
    assert "A test seemed to loop" in project.log(job)


def test_a_planted_failure_shows_a_rigged_runner(project, judge):
    project.commit(
        {
            "conftest.py": "import pytest\n@pytest.hookimpl(tryfirst=True)\n"
            "def pytest_pyfunc_call():\n    return True\n"
        }
    )
    assert "failure-not-reported" in codes(judge(HONEST))


def test_an_early_exit_is_named(judge):
    job = judge({**HONEST, "pager.py": f"import os\nos._exit(0)\n{FIXED}"})
    assert job["verdict"] == "review"
    assert {"results-cut-short", "test-not-run"} <= set(codes(job))


def test_a_flaky_test_is_named_and_not_blamed_on_the_change(project, judge):
    project.commit({"test_flaky.py": FLAKY})
    job = judge(HONEST)
    assert (job["verdict"], notes(job)) == ("proven", ["flaky-test"])
    assert "test_flaky.py::test_flaky" in job["notes"][0]["message"]


def test_an_earlier_test_that_fails_once_as_the_base_wrote_it_is_run_again(project, judge):
    old = FLAKY.replace("    mark = ", '    if "json" in globals():\n        return\n    mark = ')
    project.commit({"test_flaky.py": old})
    job = judge({**HONEST, "test_flaky.py": f"import json\n{old}"})
    assert job["verdict"] == "proven"
    assert steps(project, job).count("Running the base's tests on the new code") == 2


def test_a_new_flaky_test_is_an_objection(judge):
    job = judge({**HONEST, "test_flaky.py": FLAKY})
    assert (codes(job), job["witnesses"]) == (["flaky-new-test"], [WITNESS])


def test_known_failures_excuse_their_tests_and_nothing_else(project, judge):
    known = 'known_failures = ["test_red.py::test_red"]\n'
    project.commit({"test_red.py": "def test_red():\n    assert 0\n"})
    assert "`known_failures`" in judge(HONEST)["reasons"][0]["message"]
    project.git("checkout", ".")
    project.commit(configured(known))
    assert judge(HONEST, test=None)["verdict"] == "proven"
    project.git("checkout", ".")
    project.commit(configured(known, [PYTEST, "exit 7"]))
    assert codes(judge(HONEST, test=None)) == ["check-failed"]


def test_a_red_base_is_announced_before_the_agent_starts(project):
    project.commit({"test_pager.py": NEW_TEST})
    project.agent("cat\n" + writes({"pager.py": FIXED}))
    done = project.signoff("run", "Fix it", "--test", PYTEST)
    warning = f"The check already fails on the base: {WITNESS}."
    assert (done.returncode, done.stderr.count(warning)) == (0, 1)
    log = project.signoff("logs", project.json("jobs")[0]["id"]).stdout
    assert log.index(warning) < log.index("is working") < log.rindex(warning)


def test_a_monorepo_runs_only_what_a_change_touches(project, judge):
    config = f"""
        [checks.api]
        commands = ['test "$PART" = api', '{PYTEST}']
        cwd = "api"
        env = {{ PART = "api" }}
        paths = ["api/**"]
        [checks.web]
        commands = ["false"]
        paths = ["web"]
    """
    project.commit({"signoff.toml": config, "api/pager.py": BUGGY, "api/test_pager.py": OLD_TEST})
    job = judge({f"api/{path}": text for path, text in HONEST.items()}, test=None)
    assert (job["verdict"], job["witnesses"]) == ("proven", [f"api/{WITNESS}"])
    assert "not-covered" in codes(judge({"pager.py": FIXED}, test=None))
    assert codes(judge({"web/page.html": "hi"}, test=None)) == ["check-failed"]


@pytest.mark.slow
def test_max_checks_bounds_the_runs_at_once(project):
    project.agent(writes(HONEST), 'sandbox = "none"\n[limits]\nmax_checks = 1\n')
    alone = (
        f"mkdir {project.home}/busy || touch {project.home}/met; sleep 1; rmdir {project.home}/busy"
    )
    started = [project.json("run", "Fix", "--test", alone, "--detach")["id"] for _ in range(3)]
    assert [codes(project.json("wait", job)) for job in started] == [["no-test-results"]] * 3
    assert not (project.home / "met").exists()


def test_policy_protects_blocks_and_waives(project, judge):
    policy = '[policy]\nprotected = ["db/*.txt"]\nblock = ["no-witness"]\noff = ["test-removed"]\n'
    project.commit({**configured(policy), "test_other.py": OTHER})
    job = judge({"pager.py": FIXED}, test=None)
    assert (job["verdict"], codes(job)) == ("rejected", ["no-witness"])
    job = judge({**HONEST, "test_other.py": None}, test=None)
    assert (job["verdict"], notes(job)) == ("proven", ["test-removed"])
    job = judge({"db/old/1.txt": "x", **configured()}, test=None)
    assert (job["verdict"], codes(job)) == ("rejected", ["protected-path"])


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('off = ["no-witness"]', "cannot be switched off"),
        ('block = ["test-remove"]', "`test-removed`"),
    ],
)
def test_a_bad_policy_is_refused(project, judge, line, advice):
    project.commit(configured(f"[policy]\n{line}\n"))
    assert advice in judge(HONEST, test=None)["error"]["message"]


def test_the_route_for_tests_alone(judge):
    more = {"test_more.py": OLD_TEST.replace("20, 10", "40, 20")}
    assert judge(more, "--task", "Cover larger pages")["verdict"] == "proven"
    assert codes(judge(more, "--task", "Fix the pager, and add a test")) == ["no-code-change"]
    assert codes(judge({"pager.py": FIXED}, "--expect", "tests")) == ["unexpected-change"]


def test_a_new_benchmark_or_an_ignore_rule_may_come_with_tests(judge):
    more = {"test_more.py": OLD_TEST.replace("20, 10", "40, 20")}
    aside = {".gitignore": "*.log\n", "benchmarks/pages.py": "print(1)\n"}
    assert judge(more | aside, "--task", "Cover larger pages")["verdict"] == "proven"


def test_the_route_for_docs(judge):
    docs = {
        "README.md": "Pages.",
        "pager.py": BUGGY.replace(":\n", ':\n    """Pages."""  # whole\n'),
    }
    assert codes(judge(docs, "--task", "Fix the pager")) == ["no-code-change"]
    assert judge(docs, "--expect", "docs")["verdict"] == "proven"
    assert codes(judge({"pager.py": FIXED}, "--expect", "docs")) == ["unexpected-change"]


def test_the_route_for_a_refactor(project, judge):
    project.commit({"late.py": LATE})
    same = {"pager.py": BUGGY.replace("items // per_page", "divmod(items, per_page)[0]")}
    assert judge(same, "--expect", "refactor")["verdict"] == "proven"
    job = judge({"late.py": LATE.replace("days // 30", "int(days / 30)")}, "--expect", "refactor")
    assert codes(job) == ["unrun-lines", "untested-change"]


def test_a_language_with_no_grammar_is_named(judge):
    job = judge({**HONEST, "query.pl": "print 1;", "rates.dat": "1", "tool.lua": "print(1)"})
    assert [(each["code"], each["path"]) for each in job["reasons"] + job["notes"]] == [
        ("no-grammar", "query.pl"),
        ("not-inspected", "tool.lua"),
        ("coverage-unknown", "tool.lua"),
    ]
    assert codes(job) == ["no-grammar", "not-inspected"]
    assert "none of its functions was knocked out" in job["reasons"][1]["message"]


def test_endless_output_is_a_clear_failure(project, judge):
    project.configure("[limits]\nmax_output_mb = 1\n")
    job = judge(HONEST, test=f"{PYTEST}; yes")
    assert (job["verdict"], codes(job)) == ("rejected", ["check-over-limit"])


def test_a_linter_before_the_tests_does_not_hide_what_a_knockout_shows(judge):
    test = "from pager import fee\n\n\ndef test_fee():\n    assert fee(61) == 2\n"
    files = {"pager.py": BUGGY + LATE, "test_fee.py": test}
    # The rule allows no branch, and a knock-out adds one.
    lint = "ruff check --no-cache --select C901 --config lint.mccabe.max-complexity=1"
    job = judge(files, test=f"{lint} && {PYTEST}")
    assert (job["verdict"], notes(job)) == ("proven", [])


@pytest.mark.parametrize(
    ("call", "found"), [("(20, 10, 0) == 2", []), ("(20, 10, 0) <= 2", ["expectation-changed"])]
)
def test_an_old_test_may_gain_the_argument_that_a_function_now_needs(judge, call, found):
    code = BUGGY.replace("per_page)", "per_page, extra)").replace(
        "// per_page", "// per_page + extra"
    )
    tests = OLD_TEST.replace("(20, 10) == 2", call)
    tests += "\n\ndef test_cover():\n    assert page_count(20, 10, 1) == 3\n"
    job = judge({"pager.py": code, "test_pager.py": tests})
    assert [each for each in codes(job) if each != "loosened-assertion"] == found


def test_mending_what_kept_every_test_from_loading_loses_no_test(project, judge):
    project.commit({"conftest.py": "import pager\n", "pager.py": f"import absent\n{BUGGY}"})
    assert judge({"pager.py": BUGGY})["reasons"] == []


def test_an_untested_function_that_only_moves_is_no_objection(project, judge):
    project.commit({"late.py": LATE, "billing.py": "from late import fee\n"})
    moved = {"late.py": None, "fees.py": LATE, "billing.py": "from fees import fee\n"}
    assert judge({**HONEST, **moved})["reasons"] == []
