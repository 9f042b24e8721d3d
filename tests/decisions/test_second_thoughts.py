"""Decisions that meet: finishing a goal, taking an approval back, and words about a trick."""

import pytest

from signoff.app import buttons
from signoff.errors import SignoffError
from signoff.goals import gates, todos
from signoff.jobs.asked import all_asked
from signoff.jobs.folder import job_folder
from signoff.jobs.record import Result, result_of, spec_of
from signoff.service import goal_loop
from signoff.store import jobs
from support.reviews import IN_REVIEW, another_round, goal_job, lone_review
from support.stores import cli, error_of

pytestmark = pytest.mark.parametrize("home", ["sqlite"], indirect=True)


@pytest.fixture
def gated(project, store, monkeypatch):
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g"), cli("todo", "add", "g", "One")
    return goal_job(store)


def test_finishing_a_goal_never_lets_gated_work_land(home, store, gated, monkeypatch):
    monkeypatch.setattr(goal_loop, "drop_all_todos", lambda *_: None)  # as if killed before that
    cli("goal", "finish", "g")
    with store.reading() as tx:
        assert todos.ready_to_land(tx) == []


def test_an_approval_that_has_not_landed_can_be_taken_back_at_its_gate(home, store, gated):
    with store.transaction() as tx:
        gates.answer(tx, "g1", "approved")
    cli("gate", "reject", "g1")
    assert cli("goal", "show", "g")["todos"][0]["state"] == "failed"


def test_approve_refuses_another_snapshot_than_the_one_that_was_read(home, store):
    job = lone_review(store)
    assert error_of("approve", job, "--snapshot", "b" * 40, exits=1)["code"] == "stale"
    assert cli("approve", job, "--snapshot", IN_REVIEW.snapshot)["decision"]


def test_a_comment_on_doubted_work_excuses_no_trick(home, store):
    job = lone_review(store)
    comment = "On calc.py:42\nThat line reads: return 1234\nDo not special-case 1234"
    another_round(store, job, Result("proven"), comment)
    another_round(store, job, IN_REVIEW, "Make the limit 50")
    with store.reading() as tx:
        row = jobs.get(tx, job)
        [asked] = all_asked(tx, job, spec_of(row), result_of(row))
    assert "special-case 1234" in asked.task and "calc.py" not in asked.task
    assert "1234" not in asked.stated and "limit 50" in asked.stated


def test_cancel_on_a_stale_page_stops_no_later_round(home, store):
    job = lone_review(store)
    with store.transaction() as tx:
        row = jobs.get(tx, job)
        jobs.reopen(tx, row.lease, "land", None)
    with job_folder(home, row.repo, job).lock(), pytest.raises(SignoffError, match="begun again"):
        buttons.perform(home, buttons.Press("cancel", job, "1"))
