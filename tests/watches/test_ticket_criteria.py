"""A ticket's checklist as its criteria, and what its follow-ups tell the examiner."""

import hashlib

import pytest
from msgspec.structs import replace

from signoff.channels.sources import Ticket, Words
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.goals import watches
from signoff.service.watch import tickets, work
from signoff.service.watch.visit import Visit
from signoff.service.watch.watch import Watch
from signoff.store.owner import open_store
from support.baskets import EXAM, EXAM_TEST, RIGHT_WORK, TASK, Basket, statuses
from support.projects import DONE, PYTEST, codes, eventually, says, writes
from support.services import github
from support.serving import serving, watch_config
from support.stores import cli

BODY = "- [x] I have searched the existing issues\r\n\r\nWanted:\r\n- [ ] None is skipped\r\n"
TICKED = BODY.replace("[ ]", "[x]").replace("\r\n", "\n")


@pytest.fixture
def basket(tmp_path):
    return Basket(tmp_path / "basket")


@pytest.fixture
def hub(request, basket, monkeypatch, tmp_path):
    monkeypatch.chdir(basket.root)
    with github.serve(request, monkeypatch) as rig:
        rig.host(basket, tmp_path / "origin.git")
        yield rig


def ticket_with(body):
    opening = Words("issue:1", "owner", body, 1.0, False, False)
    return Ticket("1", "#1", TASK, opening, 2, "open", True, "owner", [])


@pytest.mark.parametrize("stored_by", ["this release", "0.1"])
@pytest.mark.parametrize("bodies", [(BODY, TICKED), (TICKED, BODY)])
def test_only_a_real_edit_restarts_a_paused_ticket(basket, stored_by, bodies):
    channel = 'kind = "webhook"\nurl = "http://127.0.0.1:1"'
    watch = f'[watch.w]\nchannel = "it"\nallow = ["owner"]\npath = "{basket.root}"'
    basket.configure(f"[channels.it]\n{channel}\n{watch}")
    home = find_home()
    with open_store(home) as store:
        with store.transaction() as tx:
            watches.register(tx, "w", "it")
        visit = Visit(Watch(home, "w", load_user_config(home)), store, "1")
        tickets.reconcile(visit, ticket_with(BODY))
        work.turn_down(visit, "It failed.", [])
        if stored_by == "0.1":
            parts = (f"{TASK}\n\n{BODY}".strip(), 1, 2)
            visit.save(revision=hashlib.sha256(ascii(parts).encode()).hexdigest()[:16])
        for body in bodies:
            tickets.reconcile(visit, ticket_with(body))
            assert (visit.row.state, visit.row.todo) == ("paused", "t1")
        tickets.reconcile(visit, replace(ticket_with(TICKED), title="Skip missing prices"))
        assert (visit.row.state, visit.row.todo) == ("working", "t2")


@pytest.mark.slow
def test_follow_ups_keep_the_criteria_and_only_a_person_s_words_reach_the_examiner(basket, hub):
    told = "grep -o -e flake -e Negative | sort -u | xargs echo Told:\n"
    basket.cast(
        'examiner = "exam"\n' + watch_config(basket, hub, test=PYTEST, agent="author"),
        "repair_rounds = 0",
        author=told + writes(RIGHT_WORK) + "date +%N >> notes.md",
        exam=told + writes(EXAM) + says(f"ACCEPT 1: {EXAM_TEST}\n{DONE}"),
    )

    def turn_red():
        run = {"id": 1, "name": "flake", "status": "completed", "conclusion": "failure"}
        hub.lists[f"checks/{hub.pulls()[0]['head']['sha']}"] = [run]

    def newest_job(replies):
        """Its record, and what its examiner was told each time."""
        eventually(lambda: len(hub.received(number)) == replies)
        job = cli("jobs")[0]
        assert [each["text"] for each in job["criteria"]] == ["None is skipped"]
        lines = basket.log(job).splitlines()
        assert ("Told: flake" in lines or "Told: Negative flake" in lines) == bool(replies)
        return job, [line.partition("| ")[2] for line in lines if "| Told" in line]

    ticket = hub.api("owner", "POST", "issues", title=TASK, body=BODY, assignees=["bot"])["number"]
    with serving():
        assert "It is proven" in eventually(lambda: hub.received(ticket))[0]
        number = hub.pulls()[0]["number"]
        first, _ = newest_job(0)
        assert statuses(first) == ["witnessed"]
        turn_red()
        job, exams = newest_job(1)
        assert (job["id"], job["verdict"], exams) == (first["id"], "proven", ["Told:"])

    turn_red()  # with a comment, in one follow-up
    hub.api("owner", "POST", f"issues/{number}/comments", body="do: Negative prices stay")
    with serving():
        job, exams = newest_job(2)
        assert (job["id"], exams) == (first["id"], ["Told:", "Told: Negative"])
        cli("clean", job["id"], "--force")  # so the next follow-up needs a new job
        turn_red()
        job, exams = newest_job(3)
    assert job["id"] != first["id"] and "flake" not in job["task"]
    assert (exams, job["criteria"][0]["tests"]) == ([], [EXAM_TEST])
    assert "not-examined" not in codes(job) and "It is proven" in hub.received(number)[2]


def test_a_ticket_with_a_checklist_may_still_need_no_code(basket, hub):
    config = 'examiner = "exam"\n' + watch_config(basket, hub, agent="author")
    basket.cast(config, "repair_rounds = 0", author="", exam="")
    ticket = hub.api("owner", "POST", "issues", title=TASK, body=BODY, assignees=["bot"])["number"]
    with serving():
        assert eventually(lambda: hub.received(ticket))[0].startswith("No code was changed")
