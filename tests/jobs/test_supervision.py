"""Repair rounds, idle agents, retries, budgets for the brief, and live progress."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.background import Background
from signoff.agents.brief import Brief
from signoff.agents.budget import Budget
from signoff.relay.usage import Usage, total
from support.projects import (
    BUGGY,
    DONE,
    FIXED,
    HONEST,
    NEW_TEST,
    PYTEST,
    WITNESS,
    codes,
    eventually,
    reporting,
    says,
    writes,
)

WRONG = {"pager.py": BUGGY + "\n", "test_pager.py": NEW_TEST}


@pytest.fixture
def run(project):
    def run(script, *args, settings="", test=PYTEST, **options):
        command = reporting(script)
        project.configure(f'[agents.script]\nkind = "command"\ncommand = {command}\n{settings}\n')
        return project.json("run", "Fix the pager", "--test", test, *args, **options)

    return run


def in_two_goes(first, sign, second):
    """The second script runs when the brief holds `sign`."""
    return f"if grep -q '{sign}'; then\n{second}\nelse\n{first}\nfi\n"


def rounds(job):
    return [(each["kind"], each["verdict"]) for each in job["rounds"]]


def test_a_failed_check_gets_one_repair_round_with_the_evidence(project, run):
    job = run(in_two_goes(writes(WRONG), f"{WITNESS} fails: .*2 == 3", writes(HONEST)), exits=0)
    assert rounds(job) == [("first", "rejected"), ("repair", "proven")]
    assert project.git("rev-list", "--count", f"main..{job['branch']}") == "1"


def test_a_missing_witness_gets_a_repair_round(run):
    job = run(in_two_goes(writes({"pager.py": FIXED}), "No test fails", writes(HONEST)))
    assert rounds(job) == [("first", "review"), ("repair", "proven")]


def test_a_repair_that_changes_nothing_keeps_the_verdict_and_is_the_last(run):
    script = in_two_goes(writes({"pager.py": FIXED}), "Earlier work", "exit 1")
    job = run(script, "--repair-rounds", "3", exits=3)
    assert (rounds(job), codes(job)) == (
        [("first", "review"), ("repair", "review")],
        ["no-witness"],
    )
    assert job["branch"]


def test_a_repair_that_makes_things_worse_is_set_aside(project, run):
    job = run(in_two_goes(writes({"pager.py": FIXED}), "Earlier work", writes(WRONG)), exits=3)
    assert [note["code"] for note in job["notes"]] == ["repair-discarded"]
    assert project.git("show", f"{job['branch']}:pager.py") == FIXED.strip()


@pytest.mark.parametrize("test", ["false", "true"])
def test_there_is_no_repair_where_the_agent_could_not_help(run, test):
    assert len(run(writes(WRONG), test=test)["rounds"]) == 1


def test_an_idle_agent_is_stopped_and_its_work_is_still_judged(run):
    job = run(writes(HONEST) + "sleep 600", settings='idle_timeout = "2s"', exits=1)
    assert (codes(job), job["witnesses"]) == (["agent-idle"], [WITNESS])


@pytest.mark.slow
def test_an_agent_that_hangs_after_saying_done_has_not_timed_out(run):
    script = writes(HONEST) + says() + "sleep 600 & wait"
    assert run(script, settings='idle_timeout = "2s"')["verdict"] == "proven"


@pytest.mark.slow
def test_quiet_edits_count_as_activity(run):
    script = "for n in 1 2 3 4 5 6; do echo $n >> notes.md; sleep 1; done"
    job = run(script, settings='idle_timeout = "4s"', test="true")
    assert job["verdict"] == "review"


@pytest.mark.slow
def test_a_sandbox_that_does_not_start_is_tried_again_a_bounded_number_of_times(project, run):
    fail = "echo 'bwrap: Creating new namespace failed: Resource temporarily unavailable'; exit 1"
    job = run(in_two_goes(fail, "Earlier work", writes(HONEST)), test="true")
    assert job["changed_files"] == sorted(HONEST)
    job = run(fail, test="true", exits=1)
    assert project.signoff("logs", job["id"]).stdout.count("is working") == 3


@pytest.mark.slow
def test_show_follows_a_running_job(project, run):
    started = run(writes(HONEST) + "sleep 600", "--detach", "--timeout", "10m", test="true")

    def with_changes():
        job = project.json("show", started["id"])
        return job["changed_files"] and job

    job = eventually(with_changes)
    shown = project.signoff("show", job["id"]).stdout
    project.json("cancel", job["id"])
    assert (job["phase"], job["changed_files"]) == ("work", sorted(HONEST))
    assert 0 < job["seconds_left"] <= 600
    assert "Time left" in shown
    assert job["usage"]["cost_usd"] is None


def test_an_agent_with_an_owner_works_only_for_them(project, run):
    for options in ([], ["--on-behalf-of", "other"]):
        assert (
            run("true", *options, settings='owner = "team-a"', exits=2)["error"]["code"]
            == "not-owner"
        )
    assert project.json("jobs") == []
    assert run("true", "--on-behalf-of", "Team-A", settings='owner = "team-a"', test="true")["id"]


def test_a_model_that_cannot_be_applied_is_an_error(run):
    assert "cannot set its model" in run("true", "--model", "big", exits=2)["error"]["message"]


def test_an_oversized_brief_is_refused_with_advice(run):
    error = run("true", "--evidence", "x" * 5000, settings="context_window = 4096", exits=2)[
        "error"
    ]
    assert error["code"] == "brief-too-large"
    assert "Split the task" in error["message"]


def test_the_brief_and_the_report_fit_the_window(project, run):
    project.commit({"AGENTS.md": "Be kind. " * 5000})
    script = "cat > brief.md; echo $(seq 999)\n" + says(DONE)
    options = ["--evidence", "The bug is on line 2", "--report", "standard"]
    job = run(script, *options, settings="context_window = 8000", test="true")
    brief = project.git("show", f"{job['branch']}:brief.md")
    assert 7000 < len(brief) <= 8000
    for part in ("The bug is on line 2", "Read the rest in AGENTS.md", "at most 200 words"):
        assert part in brief
    assert len(job["summary"].split()) == 200


@given(st.integers(1500, 5000), st.integers(0, 9000), st.integers(0, 60))
def test_a_brief_never_passes_its_budget(limit, guide, findings):
    earlier = ("A test fails. " * 5,) * findings
    brief = Brief(
        "Fix it", budget=Budget(limit, 0), guide=("AGENTS.md", "x" * guide), earlier=earlier
    )
    assert len(brief.fitted(Background("Aim " * 500, notes=("Note " * 50,) * 40))) <= limit


def test_a_cost_that_is_partly_unknown_is_unknown():
    priced, unpriced = Usage(10, 0, 5, 0.5), Usage(1, 0, 1, None)
    assert total([priced, Usage(), priced]) == Usage(20, 0, 10, 1.0)
    assert total([priced, unpriced]) == Usage(11, 0, 6, None)
    assert total([Usage()]) == Usage()
