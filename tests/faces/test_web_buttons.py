"""Buttons say what really happened, on stored work. No job runs here."""

import getpass
import re

import pytest
from playwright.sync_api import expect

from signoff.app import decisions
from signoff.config.home import find_home
from signoff.goals import todos
from signoff.jobs.record import Result
from signoff.service.presence import serving
from signoff.store import outbox, pauses
from signoff.store.owner import open_store
from support.browsing import expect_notice, freeze, look, on_both_screens, press
from support.reviews import IN_REVIEW, another_round, goal_job, lone_review
from support.stores import cli

LONG = "\n".join(f"Line {number} of many, which goes on for some words." for number in range(80))


@pytest.fixture
def store(project, monkeypatch):
    """It has the goal `g`, with one todo."""
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g")
    cli("todo", "add", "g", "Count evictions")
    with open_store(find_home()) as opened:
        yield opened


def move(store, todo, state):
    with store.transaction() as tx:
        todos.move(tx, todos.find(tx, todo), state, evidence="Its tests failed.")


def park(store, *threads):
    """A message in each thread. The first is parked."""
    with store.transaction() as tx:
        for number, thread in enumerate(threads):
            outbox.add(tx, str(number), "hook", f"News {number}", thread)
        tx.change("UPDATE messages SET state = 'parked', error = 'Refused.' WHERE number = 1")


def said(site, action, subject, **form):
    """The notice or the fault that a browser without scripts is shown."""
    reply = site.act(action, subject, **form)
    text = site.http.get(site.origin + reply.headers["location"]).text if reply.is_redirect else ""
    return re.search(r'<p class="text"[^>]*>(.+?)</p>', text or reply.text)[1]


def test_a_stale_button_does_nothing_and_a_repeat_is_harmless(store, site):
    job = lone_review(store)
    move(store, "t1", "failed")
    park(store, None)
    gate = cli("gate", "open", "g", "May it?")["id"]
    assert said(site, "drop", "t1", seen="failed") == "t1 is dropped."
    assert said(site, "drop", "t1", seen="failed") == "t1 was already dropped."
    assert said(site, "retry", "t1", seen="failed") == "Nothing was done: t1 is now dropped."
    move(store, "t1", "done")
    assert said(site, "drop", "t1", seen="failed") == "Nothing was done: t1 is now done."
    assert said(site, "discard", "m1", seen="parked") == "m1 is dropped."
    assert said(site, "discard", "m1", seen="parked") == "m1 was already dropped."
    assert said(site, "resend", "m1", seen="parked") == "Nothing was done: m1 is now dropped."
    assert said(site, "approve", gate, seen="open") == "g1 is approved."
    assert said(site, "approve", gate, seen="open") == "g1 was already approved."
    assert said(site, "reject", gate, seen="open") == "Nothing was done: g1 is now approved."
    assert "has ended as review" in said(site, "cancel", job, seen="1")
    another_round(store, job, IN_REVIEW)
    for action in ("approve-work", "reject-work", "dismiss", "merge"):
        assert "since you looked" in said(site, action, job, seen="1"), action
    assert "since you looked" in said(site, "send-back", job, seen="1", text="Again")
    assert cli("show", job, exits=None)["needs_review"]


def test_no_button_loses_what_was_typed(store, site):
    job, comment = lone_review(store), '[{"path": "a.py", "line": 1, "text": "Why?"}]'
    assert "keeps no note" in said(site, "dismiss", job, text="Later")
    assert "would be lost" in said(site, "approve-work", job, comments=comment)
    assert "Write a note first" in said(site, "send-back", job)
    assert site.act("send-back", job, comments='[{"line": "x"}]').status_code == 400
    assert cli("show", job, exits=None)["decisions"] == []


def test_without_scripts_a_notice_shows_once(store, site):
    after = site.origin + site.act("dismiss", lone_review(store)).headers["location"]
    assert ["is dismissed" in site.http.get(after).text for _ in range(2)] == [True, False]


def test_retry_is_silent_about_serve_while_that_runs(store, site):
    move(store, "t1", "failed")
    with serving(find_home()):
        assert said(site, "retry", "t1", seen="failed") == "t1 is open again."


@pytest.mark.slow
@on_both_screens
def test_a_stale_page_says_what_became_of_its_rows(store, site, page):
    move(store, "t1", "failed")
    park(store, None)
    page.goto(site.link)
    freeze(page)
    move(store, "t1", "done")
    press(page.locator("#failed-t1"), "Drop")
    expect_notice(page, "Nothing was done: t1 is now done.")
    expect(page.locator("#failed-t1")).to_have_count(0)
    cli("outbox", "drop", "m1")
    press(page, "Retry")
    expect_notice(page, "Nothing was done: m1 is now dropped.")
    look(page, "stale")
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)


@pytest.mark.slow
@on_both_screens
def test_the_pages_say_what_each_thing_waits_for(store, site, page):
    find_home().config.write_text('[channels.hook]\nkind = "webhook"\nurl = "http://127.0.0.1/"\n')
    cli("todo", "add", "g", "Show them")
    cli("todo", "add", "g", "Document them", "--after", "t2")
    move(store, "t1", "failed")
    with store.transaction() as tx:
        pauses.add(tx, pauses.Pause("channel:hook", tx.now + 3600, "A rate limit."))
    cli("gate", "open", "g", LONG, "--blocks", "t2")
    park(store, "one", "one", "two")
    page.goto(site.link)
    expect(page.locator("#gate-g1 .text")).to_have_text(LONG)
    expect(page.locator("#gate-g1")).to_contain_text("Blocks t2, t3")
    press(page.locator("#failed-t1"), "Retry")
    expect_notice(page, "t1 is open again. Nothing runs yet. signoff serve is not running")
    page.goto(f"{site.root}/outbox")
    expect(page.locator("#m3")).to_contain_text("It waits for the channel's rate limit")
    expect(page.locator("#m2")).to_contain_text("It waits for m1")
    press(page.locator("#m2"), "Retry")
    expect_notice(page, "m2 is not sent yet. It waits for m1")
    look(page, "outbox")
    page.goto(f"{site.root}/goals/g")
    expect(page.locator("#hold-up")).to_contain_text("signoff serve is not running")
    for note, buttons in [("Not yet.\nAsk in May.", ["Reject", "Reopen"]), ("Now", [])]:
        page.get_by_role("textbox").fill(note)
        for button in buttons:
            press(page, button)
    expect(page.locator("#needs")).to_contain_text("Ask in May.")
    cli("goal", "finish", "g")
    page.get_by_role("textbox").clear()
    page.mouse.move(0, 0)
    expect(page.locator("#needs")).to_have_count(0)
    expect(page.locator("#g1 .decision").first).to_contain_text("Not yet.\nAsk in May.")
    page.goto(site.link)
    expect(page.locator("#gate-g1")).to_have_count(0)


@on_both_screens
def test_reviews_are_decided_in_the_inbox_and_other_notes_stay(store, site, page):
    gated = goal_job(store)
    first, second = lone_review(store), lone_review(store, mode="batch", agent=None)
    page.goto(site.link)
    boxes = {job: page.locator(f"#act-{job}-1 textarea") for job in (gated, first, second)}
    assert [box.get_attribute("placeholder") for box in boxes.values()] == [
        "A note. The agent reads it with Send back or Reject",
        "A note. The agent reads it with Send back",
        "A note for the record",
    ]
    boxes[first].fill("Half a thought")
    boxes[second].fill("Too slow.\nFar too slow.")
    look(page, "inbox")
    press(page.locator(f"#review-{second}"), "Reject")
    expect_notice(page, f"Job {second} is rejected.")
    press(page.locator("#gate-g1"), "Reject")
    expect(page.locator("#failed-t1").get_by_role("button")).to_have_text(["Retry", "Drop"])
    expect(boxes[first]).to_have_value("Half a thought")
    press(page.locator(f"#review-{first}"), "Approve")
    expect(page.locator("#approved")).to_contain_text("Half a thought")
    look(page, "inbox-decided")
    press(page.locator("#approved"), "Dismiss")
    expect(page.locator("#approved")).to_have_count(0)
    page.goto(f"{site.root}/jobs/{second}")
    expect(page.locator("#verdict h2")).to_have_text("This was rejected, with these doubts")
    shown = [f"Rejected by {getpass.getuser()}", "just now", "round 1", "Too slow. Far too slow."]
    expect(page.locator("#decisions :is(span, time, .text)")).to_have_text(shown)


@pytest.mark.slow
@on_both_screens
def test_an_agents_question_and_an_approval_that_cannot_land_are_shown(store, site, page):
    asking = goal_job(store, result=Result("incomplete", question=LONG))
    cli("todo", "add", "g", "Show them")
    gated = goal_job(store, 2)
    cli("gate", "open", "g", "Not yet?", "--blocks", "t2")
    page.goto(f"{site.root}/jobs/{asking}")
    expect(page.locator("#question")).to_have_text(LONG)
    expect(page.get_by_placeholder("A note for the agent")).to_be_visible()
    expect(page.locator("main").get_by_role("button")).to_have_text(["Answer", "Reject"])
    page.goto(f"{site.root}/jobs/{gated}")
    press(page, "Approve")
    expect_notice(page, "also held back by g3")
    expect(page.locator("#not-landed")).to_contain_text("also held back by g3")
    look(page, "not-landed")


def test_the_inbox_lists_approved_work_on_each_kind_of_store(home, site):
    with open_store(home) as store:
        approved, rejected, resumed = (lone_review(store) for _ in range(3))
        for job in (approved, rejected, resumed):
            decisions.approve(home, job)
        decisions.reject(home, rejected)
        another_round(store, resumed, IN_REVIEW)
    assert re.findall(r'<li id="(approved|review)-(\w+)"', site.get().text) == [
        ("review", resumed),
        ("approved", approved),
    ]
