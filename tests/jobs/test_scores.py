"""Which rounds count for an agent, and what people did with its work, on each kind of store."""

import sqlite3
from contextlib import closing

import pytest

from signoff.app.search import search
from signoff.config.home import find_home
from signoff.jobs.record import Member, encode, record_of
from signoff.jobs.stats import scorecards
from signoff.proof.verdict import Reason
from signoff.store import decisions, jobs, merges, summaries
from signoff.store.owner import open_store
from support.nights import add_round, spec_for, store_job
from support.paths import TESTS

SPEC = spec_for()
LIE = {"says": "pass", "false_claim": True, "snapshot": "a"}


def because(code):
    return {"reasons": [Reason(code, "So it is.")]}


def figures(store, *names):
    [card] = scorecards(store)
    return tuple(getattr(card, name) for name in names)


@pytest.mark.parametrize("code", ["cancelled", "interrupted", "key-refused"])
def test_a_round_that_is_cut_short_erases_nothing(store, code):
    with store.transaction() as tx:
        for job in (store_job(tx, SPEC, "rejected", **LIE), store_job(tx, SPEC, says="pass")):
            add_round(tx, job, SPEC, "incomplete", **because(code))
        store_job(tx, SPEC, "incomplete", **because(code))
    names = "jobs", "proven", "rounds", "rejected_rounds", "claims", "false_claims"
    assert figures(store, *names) == (2, 1, 2, 1, 2, 1)


def test_only_the_round_that_made_a_false_claim_has_it(home, store):
    with store.transaction() as tx:
        job = store_job(tx, SPEC, "review", snapshot="0")
        add_round(tx, job, SPEC, "rejected", **LIE)
        add_round(tx, job, SPEC, "rejected", kind="repair", **LIE)  # it changed nothing
        add_round(tx, job, SPEC, "proven", says="pass", snapshot="b")
        add_round(tx, job, SPEC, "incomplete", kind="land", **because("conflict"))
        rounds = record_of(tx, jobs.get(tx, job)).rounds
    assert [each.number for each in rounds if each.false_claim] == [2]
    assert search(home, "", {}, 1).summaries[0]["false_round"] == 2
    assert figures(store, "jobs", "proven", "rounds", "rejected_rounds") == (1, 1, 3, 1)


def test_an_answer_to_a_comment_is_no_work(store):
    nothing = {"says": "pass", "usd": 9.0, **because("no-change")}
    with store.transaction() as tx:
        job = store_job(tx, SPEC, snapshot="a", usd=1.0)
        add_round(tx, job, SPEC, "proven", "Why so?", snapshot="a", usd=9.0)
        add_round(tx, job, SPEC, "incomplete", "And why that?", **nothing)
        store_job(tx, spec_for(lane="work"), "incomplete", **nothing)
    names = "jobs", "proven", "rounds", "usd_per_proven", "seconds_per_proven"
    assert figures(store, *names) == (1, 1, 1, 1, 60)
    with store.transaction() as tx:
        store_job(tx, SPEC, "incomplete", **nothing)  # nobody asked a question
        add_round(tx, job, SPEC, "rejected", "Sure?", **LIE)
    assert figures(store, "jobs", "proven", "rounds", "false_claims") == (2, 0, 3, 1)


def test_what_people_decide_is_credited_to_the_agent(store):
    def decide(tx, job, *actions):
        for action in actions:
            decisions.add(tx, action, "ana", None, job=job, round_=jobs.get(tx, job).round)

    with store.transaction() as tx:
        mended, refused, unread, kept, lost = (store_job(tx, SPEC, "review") for _ in range(5))
        members = [Member(kept, "", "codex", "review", None)]
        members += [Member(lost, "", "codex", "review", None, left_out="It is worse.")]
        best = store_job(tx, spec_for(mode="attempts", agent=None), "review", members=members)
        decide(tx, mended, "sent-back")
        add_round(tx, mended, SPEC, "review", "Mend it", snapshot="b")
    assert figures(store, "reviews", "approved", "merged") == (1, 0, 0)
    with store.transaction() as tx:
        decide(tx, mended, "approved")
        decide(tx, refused, "approved", "rejected")
        decide(tx, unread, "dismissed")
        decide(tx, best, "approved")
    assert figures(store, "jobs", "reviews", "approved", "merged") == (5, 4, 2, 0)
    with store.transaction() as tx:
        merges.record(tx, best, "refs/heads/main", "c")
        merges.record(tx, mended, "refs/heads/main", "c")
        merges.record_misfit(tx, unread, "refs/heads/main")
    assert figures(store, "merged") == (2,)
    with store.transaction() as tx:
        add_round(tx, mended, SPEC, "incomplete", **because("cancelled"))
    assert figures(store, "approved", "merged") == (2, 2)


def test_a_merge_is_no_work_of_the_agents(store):
    with store.transaction() as tx:
        update = store_job(tx, SPEC)  # of a goal, from its target
        tx.update(
            "jobs", {"id": update}, {"spec": encode(spec_for(checks_tip="t", lands="proven"))}
        )
        summaries.mark_stale(tx, update)
        job = store_job(tx, SPEC, "review", snapshot="a", base="old", says="pass")
        add_round(tx, job, SPEC, "review", snapshot="b", base="new", says="pass")
        add_round(tx, job, SPEC, "rejected", snapshot="c", says="pass")
        add_round(tx, job, SPEC, "proven", kind="follow-up", snapshot="d", base="newer")
    assert figures(store, "jobs", "proven", "rounds", "rejected_rounds") == (1, 1, 2, 0)


def test_the_jobs_of_a_release_are_counted_and_found_anew():
    (home := find_home()).create()
    with closing(sqlite3.connect(home.state / "signoff.db")) as database:
        database.executescript((TESTS / "stored/0.1/store.sql").read_text())
    with open_store(home) as store:
        names = "jobs", "proven", "rounds", "rejected_rounds", "claims", "false_claims"
        assert figures(store, *names) == figures(store, *names) == (3, 2, 4, 2, 3, 1)
        assert figures(store, "seconds_per_proven") == pytest.approx((6.1577,))
    [broken] = search(home, "ccqw", {"model": "unknown"}, 9).summaries
    assert (broken["job"], broken["false_round"]) == ("ccqwsfyr", 1)
    assert [row["title"] for row in search(home, "signoff/79p02qw6", {}, 9).summaries] == ["Mend"]
