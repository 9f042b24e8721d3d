"""Work that goes back to a real agent."""

import pytest

from signoff.api import Signoff
from signoff.app import decisions
from signoff.app.decisions import LineComment, Seen
from signoff.config.home import find_home
from signoff.errors import SignoffError
from signoff.jobs.asked import messages_in
from signoff.store import jobs
from signoff.store.owner import open_store
from support.projects import FIXED, HONEST, PYTEST, writes
from support.serving import by_brief
from support.stores import cli


@pytest.mark.slow
def test_a_comment_on_a_line_sends_gated_work_back_at_once(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.agent(by_brief(ADD_A_TEST=writes(HONEST), Fix=writes({"pager.py": FIXED})))
    cli("goal", "new", "g", "--test", PYTEST)
    job = cli("run", "Fix it", "--goal", "g", exits=3)["id"]
    home = find_home()
    with pytest.raises(SignoffError, match="no line 3 in pager"):
        decisions.send_back(home, job, comments=[LineComment("pager.py", 3, "Here")])
    comments = [LineComment("pager.py", 2, "ADD_A_TEST"), LineComment("pager.py", 2, "Odd", "old")]
    first, again = (
        decisions.send_back(home, job, "Nearly.", by="ann", seen=Seen(1), comments=comments)
        for _ in range(2)
    )
    assert (first.has_started, first.is_repeat, again.is_repeat) == (True, False, True)
    record = Signoff().wait(job)
    assert (record.verdict, bool(record.landed), len(record.rounds)) == ("proven", True, 2)
    assert record.rounds[1].message.splitlines()[1:] == [
        "Nearly.",
        "",
        "On pager.py:2",
        "That line reads:     return (items + per_page - 1) // per_page",
        "ADD_A_TEST",
        "",
        "On pager.py:2 (as it was before your change)",
        "That line reads:     return items // per_page",
        "Odd",
    ]
    assert [(each.action, each.by) for each in record.decisions] == [("sent-back", "ann")]
    with open_store(home) as store, store.reading() as tx:
        [for_the_examiner] = messages_in(jobs.rounds(tx, job))
    assert "ADD_A_TEST" in for_the_examiner and "per_page" not in for_the_examiner


@pytest.mark.slow
def test_an_approval_that_meets_a_conflict_says_so_and_cleaning_ends_a_review(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.agent('grep -o "NOTE_[A-Z]*" > notes.md')
    cli("goal", "new", "g", "--test", "true")
    one, two, three = (cli("run", f"NOTE_{x}", "--goal", "g", exits=3)["id"] for x in "ABC")
    assert cli("approve", one)["outcome"]["has_landed"]
    again = cli("approve", one)
    assert again["outcome"]["is_repeat"] and again["decision"]["action"] == "approved"
    waits = cli("approve", two, exits=1)["outcome"]["waits"]
    assert waits.startswith("It did not land") and "notes.md" in waits
    cli("clean", three, "--force")
    shown = cli("goal", "show", "g")
    assert [gate["state"] for gate in shown["gates"]] == ["withdrawn", "approved", "approved"]
    assert [todo["state"] for todo in shown["todos"]] == ["open", "failed", "done"]
    assert shown["todos"][0]["evidence"].startswith("It was approved, but could not land.")
