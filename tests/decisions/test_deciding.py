"""Approving, rejecting and sending back, on stored work. No job runs here."""

import getpass

import pytest
from msgspec.structs import replace

from signoff.app import decisions, inbox, jobs
from signoff.app.decisions import Seen
from signoff.errors import SignoffError
from signoff.goals import todos
from signoff.goals.answers import answers_for
from signoff.jobs.record import Result
from signoff.mcp.compact import compact
from signoff.service.presence import serving
from support.reviews import IN_REVIEW, another_round, goal_job, lone_review
from support.stores import cli, error_of, words

ONLY_SQLITE = pytest.mark.parametrize("home", ["sqlite"], indirect=True)


@pytest.fixture
def gated(home, store, project, monkeypatch):
    """A job whose work waits at the gate g1, in a goal that is paused so that nothing starts."""
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g"), cli("todo", "add", "g", "Count evictions")
    job = goal_job(store)
    cli("goal", "pause", "g")
    return job


def told(store, todo="t1"):
    with store.reading() as tx:
        return answers_for(tx, todos.find(tx, todo))


def history(home, job):
    return [(each.action, each.by, each.note) for each in jobs.read(home, job).decisions]


def test_a_decision_is_for_its_snapshot_alone_and_leaves_the_verdict(home, store):
    job = lone_review(store)
    assert (cli("show", job)["decision"], jobs.read(home, job).needs_review) == (None, True)
    record = cli("approve", job, "--note", "Tried it.\nTwice.")
    assert record["decision"].pop("at")
    by = getpass.getuser()
    assert record["decision"] == {"action": "approved", "by": by, "note": "Tried it.\nTwice."}
    assert (record["verdict"], record["needs_review"]) == ("review", False)
    assert record["outcome"]["next"] == f"signoff merge {job}"
    assert inbox.read(home, [], 9).reviews == []
    another_round(store, job, replace(IN_REVIEW, snapshot="b" * 40))
    record = cli("show", job)
    assert (record["decision"], record["needs_review"]) == (None, True)
    assert [(each["round"], each["snapshot"]) for each in record["decisions"]] == [(1, "a" * 40)]


@ONLY_SQLITE
def test_a_repeat_stores_nothing_and_a_change_of_mind_keeps_the_history(home, store):
    job = lone_review(store)
    said = [decisions.reject(home, job, "Too slow", by="ann", seen=Seen(1)) for _ in range(2)]
    assert [each.text for each in said] == [
        f"Job {job} is rejected.",
        f"Job {job} was already rejected.",
    ]
    assert not decisions.approve(home, job, by="bob").is_repeat
    assert decisions.approve(home, job, by="bob").is_repeat
    assert not decisions.approve(home, job, "It is fast now", by="bob").is_repeat
    assert history(home, job) == [
        ("rejected", "ann", "Too slow"),
        ("approved", "bob", None),
        ("approved", "bob", "It is fast now"),
    ]


@ONLY_SQLITE
@pytest.mark.parametrize("seen", [Seen(round=1), Seen(snapshot="a" * 40)])
@pytest.mark.parametrize("use_case", [decisions.approve, decisions.reject, decisions.send_back])
def test_a_stale_page_decides_nothing(home, store, use_case, seen):
    job = lone_review(store)
    another_round(store, job, replace(IN_REVIEW, snapshot="b" * 40))
    with pytest.raises(SignoffError) as refusal:
        use_case(home, job, "Fine", seen=seen)
    assert (refusal.value.code, history(home, job)) == ("stale", [])


@ONLY_SQLITE
@pytest.mark.parametrize("verdict", ["proven", "rejected", "incomplete"])
def test_only_work_in_review_is_approved(home, store, verdict):
    job = lone_review(store, Result(verdict))
    assert error_of("approve", job, exits=1)["code"] == "not-in-review"


@ONLY_SQLITE
def test_dismissed_work_needs_no_review_and_is_not_approved(home, store):
    job = lone_review(store)
    assert [jobs.dismiss(home, job, "ann"), jobs.dismiss(home, job, "ann")] == [True, False]
    record = jobs.read(home, job)
    assert (record.needs_review, record.decision) == (False, None)
    assert history(home, job) == [("dismissed", "ann", None)]


def test_a_bare_rejection_leaves_the_todo_in_view_to_be_retried(home, store, gated):
    assert "t1 waits for you to retry or drop it" in words("reject", gated)
    [item] = [each for each in cli("status")["attention"] if each["id"] == "t1"]
    assert (item["kind"], item["next"]) == ("failed", "signoff todo retry t1")
    assert "signoff todo drop t1" in words("status")
    assert cli("show", gated)["decision"]["action"] == "rejected"
    assert cli("gate", "reopen", "g1")["answered_by"] is None
    record = cli("show", gated)
    assert (record["decision"], record["needs_review"]) == (None, True)
    assert cli("gate", "reject", "g1")["answered_by"] == getpass.getuser()
    cli("todo", "retry", "t1"), cli("goal", "resume", "g")
    assert cli("should-run", "g")["todo"]["id"] == "t1"
    goal_job(store)
    assert "moved on" in error_of("gate", "reopen", "g1")["message"]
    assert error_of("approve", gated, exits=1)["code"] == "not-in-review"


def test_a_comment_that_cannot_start_a_round_waits_and_says_why(home, store, gated):
    sent = decisions.reject(home, gated, "Call it evicted_count", by="ann", seen=Seen(1))
    assert (sent.action, sent.gate, sent.has_started) == ("sent-back", "g1", False)
    assert sent.waits.startswith("It cannot go on yet.")
    assert "needs review" not in cli("goal", "show", "g")["last_evidence"]
    assert decisions.send_back(home, gated, "Call it evicted_count", seen=Seen(1)).is_repeat
    assert error_of("resume", gated, "--message", "And test it", exits=4)["code"] == "held-back"
    assert [each.rpartition("\n")[2] for each in told(store)] == [
        "Call it evicted_count",
        "And test it",
    ]
    cli("goal", "resume", "g")
    assert cli("should-run", "g")["todo"]["id"] == "t1"


@ONLY_SQLITE
def test_no_note_is_lost_or_cut(home, store, gated):
    long = "word " * 400 + "end?"
    for number in range(2, 9):
        cli("gate", "open", "g", f"{number} {long}", "--blocks", "t1")
        cli("gate", "approve", f"g{number}", "--note", f"Note {number}")
    cli("gate", "open", "g", "Blue?")
    cli("gate", "reject", "g9", "--note", "Never navy")
    assert cli("gate", "reopen", "g9")["answer"] == "Never navy"
    gate = cli("gate", "approve", "g9", "--note", "Sky blue")
    assert [each["note"] for each in gate["history"]] == ["Never navy", None, "Sky blue"]
    assert told(store) == [
        *(f"A person was asked: {n} {long} They approved. Note {n}" for n in range(2, 9)),
        "A person was asked: Blue? They said no. Never navy",
        "A person was asked: Blue? They approved. Sky blue",
    ]


@ONLY_SQLITE
def test_an_answer_says_what_still_stops_the_goal(home, project, monkeypatch):
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g"), cli("todo", "add", "g", "Do it"), cli("gate", "open", "g", "May it?")
    assert "`signoff serve` is not running" in words("gate", "approve", "g1")
    with serving(home):
        assert words("gate", "approve", "g1") == "g1 was already approved.\n"
    cli("goal", "set", "g", "--max-jobs", "0")
    assert "has used its budget" in words("gate", "approve", "g1")
    cli("goal", "pause", "g")
    assert "is paused" in words("gate", "approve", "g1")


def test_a_finished_goal_withdraws_its_gates(home, gated):
    cli("gate", "open", "g", "May it?")
    cli("goal", "finish", "g")
    assert [gate["state"] for gate in cli("goal", "show", "g")["gates"]] == ["withdrawn"] * 2
    assert not cli("show", gated)["needs_review"]


@ONLY_SQLITE
def test_status_lists_lone_jobs_until_they_are_decided(home, store):
    waiting, decided = lone_review(store), lone_review(store)
    assert f"signoff approve {decided}" in words("show", decided)
    cli("reject", decided, "--note", "Too slow.\nFar too slow.")
    assert [(each["kind"], each["id"]) for each in cli("status")["attention"]] == [
        ("review", waiting)
    ]
    shown = words("show", decided)
    assert "rejected by" in shown and "| Far too slow." in shown and "signoff approve" not in shown


@ONLY_SQLITE
def test_a_box_is_for_the_agent_only_if_one_will_read_it(home, store, gated):
    def readers(job):
        return jobs.review_of(home, jobs.read(home, job)).choices.read_by_agent

    assert readers(lone_review(store)) == ["send-back"]
    assert readers(lone_review(store, mode="check", agent=None)) == []
    assert readers(gated) == ["send-back", "reject-work"]
    cli("todo", "add", "g", "Show them", "--after", "t1")
    assert readers(gated) == ["approve-work", "send-back", "reject-work"]
    cli("gate", "open", "g", "Not yet?", "--blocks", "t1")
    approved = cli("approve", gated, "--note", "Keep the name", exits=1)["outcome"]
    assert "also held back by g2" in approved["waits"]
    assert "also held back by g2" in jobs.review_of(home, jobs.read(home, gated)).not_landed
    assert told(store, "t2") == ["A person approved an earlier step, and said: Keep the name"]


@ONLY_SQLITE
def test_words_are_a_repeat_only_if_the_agent_got_those_very_words(home, store):
    job = lone_review(store)
    another_round(store, job, replace(IN_REVIEW, snapshot="b" * 40), "Add a note")
    assert decisions.send_back(home, job, "Add a note", seen=Seen(1)).is_repeat
    with pytest.raises(SignoffError, match="gone on since"):
        decisions.send_back(home, job, "no", seen=Seen(1))


@ONLY_SQLITE
def test_a_coordinator_is_told_of_a_question_and_of_a_rejection(home, store):
    asking, rejected = lone_review(store, Result(question="Why?")), lone_review(store)
    decisions.reject(home, rejected, "Too slow")
    assert compact(jobs.read(home, asking))["agent_asks"] == "Why?"
    shown = compact(jobs.read(home, rejected))
    assert shown["decision"]["note"] == "Too slow" and "do not merge" in shown["next"]
