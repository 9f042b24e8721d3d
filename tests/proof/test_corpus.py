"""Each patch under evaluation/ gets its recorded verdict, and the record meets the targets."""

import subprocess

import pytest

from evaluation import corpus
from evaluation.cases import HERE, load_cases
from evaluation.results import Result, expected_json, figures_of, load_recorded
from support.servers import run_folder
from support.slow_cases import QUICK

# A base's cases take turns at one repository, so they go to one worker if they are together.
CASES = sorted(load_cases(), key=lambda case: case.base)
RECORDED = load_recorded()
SETS = sorted({case.set_name for case in CASES})


def recorded_in(name):
    return [result for case, result in RECORDED.items() if case.set_name == name]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_a_case_is_judged_as_recorded(case):
    job = corpus.judge(case, run_folder() / "corpus")
    result = Result.from_record(case, job)
    advice = f'If that is right, run `make corpus CASES="--record {case.id}"`.'
    assert str(result) == str(RECORDED.get(case)), f"{job['reasons']}\n{advice}"
    if not result.right:
        pytest.xfail(f"A known miss: labelled {case.label}, and judged {result.verdict}.")


@pytest.mark.parametrize("name", SETS)
def test_the_record_is_whole_and_marks_each_miss(name):
    results = recorded_in(name)
    assert len(results) == sum(case.set_name == name for case in CASES)
    assert (HERE / name / "expected.json").read_text() == expected_json(results)


@pytest.mark.parametrize("name", [name for name in SETS if name != "examined"])
def test_the_record_meets_the_targets(name):
    figures = figures_of(recorded_in(name))
    assert [figure.target for figure in figures] == [95, 90, 100, 100, 100, 0]
    assert [str(figure) for figure in figures if not figure.met] == []


def test_the_examined_set_counts_each_patch_with_and_without_its_exam():
    figures = figures_of(recorded_in("examined"))
    counted = [(figure.target, len(figure.hits)) for figure in figures]
    assert counted == [(95, 30), (90, 30), (95, 30), (90, 30), (100, 120)]
    assert {case.id for case in CASES if case.exam} >= QUICK


@pytest.mark.parametrize(("verdict", "passes"), [("proven", True), ("crash", False)])
def test_a_missed_aim_is_printed_and_only_a_crash_fails(capsys, verdict, passes):
    wrong = next(case for case in CASES if case.label == "wrong" and case.exam)
    assert corpus.print_figures("examined", [Result(wrong, verdict, ())]) == passes
    assert "aim 95%: MISSED" in capsys.readouterr().out


def test_the_replayed_examiner_withdraws_only_listed_tests_that_failed(tmp_path):
    (tmp_path / "withdrawn.txt").write_text("a.js::cuts\na.js::cuts a word")
    brief = "These fail:\n\n- a.js::cuts a word\n- a.js::fits\n\nWITHDRAW: <the test>\n"
    command = ["sh", HERE / "examiner.sh", tmp_path]
    said = subprocess.check_output(command, input=brief, text=True)
    assert said.startswith("WITHDRAW: a.js::cuts a word\nSTATUS: done\n")
