"""Scouts, splits and their citations."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.code.citations import findings_in
from support.chat_server import chats, hang, say, serve_chat
from support.projects import BUGGY, codes, says

FILES = {"pager.py": BUGGY, "app/[id]/a b.py": "one\n"}
GOOD = "`page_count` rounds down. [pager.py:1-2]"


def subtask(name, *files):
    return {"task": f"Add {name}", "accept": ["It works"], "files": files, "evidence": [GOOD]}


@pytest.mark.parametrize(
    ("claim", "problem"),
    [
        (GOOD, None),
        ("It floors [`./pager.py:L2`].", None),
        ("A route. [app/[id]/a b.py:1]", None),
        ("It is fine.", "cites nothing"),
        ("Gone. [../pager.py:1]", "no file"),
        ("Far. [pager.py:2-3]", "ends at line 2"),
        ("Backwards. [pager.py:2-1]", "no lines"),
        ("`ceil` is used. [pager.py:1-2]", "do not mention `ceil`"),
    ],
)
def test_a_citation_is_checked(claim, problem):
    (finding,) = findings_in(f"# Findings\n\nI found:\n- {claim}\n", FILES.get)
    assert problem in finding.problem if problem else finding.problem is None


@given(st.text(alphabet="[]:-1 2\n`pager.y", max_size=80))
def test_whatever_is_supported_has_real_lines(text):
    for finding in findings_in(f"{text} [pager.py:2]", FILES.get):
        assert finding.problem or finding.citations
        assert all(each.lines in BUGGY for each in finding.citations)


def test_a_scout_reads_the_base_and_its_findings_are_sorted(project):
    project.commit({"pager.py": BUGGY + "# more\n" * 500})
    project.write({"pager.py": "mine"})
    answer = says(f"- {GOOD}\n- It is cached. [cache.py:1]\n")
    project.agent(f"touch new.py 2>/dev/null && exit 1\n{answer}")
    job = project.json("scout", "How are pages counted?", exits=3)
    assert (job["mode"], codes(job), job["branch"]) == ("scout", ["unsupported-findings"], None)
    assert job["findings"][0]["citations"] == [
        {"path": "pager.py", "start": 1, "end": 2, "lines": BUGGY[:-1]}
    ]
    assert [each["problem"] for each in job["unsupported"]] == ["There is no file cache.py."]
    assert job["context_saved"] > 700


def test_a_scout_that_costs_more_than_reading_says_so(project):
    project.agent(says(GOOD))
    done = project.signoff("scout", "How are pages counted?")
    assert done.returncode == 0
    assert "2 |     return items // per_page" in done.stdout
    assert "tokens lost" in done.stdout


def test_a_scout_that_only_echoes_its_brief_has_found_nothing(project):
    project.agent("cat")
    assert codes(project.json("scout", "What?", exits=1)) == ["no-findings"]


@pytest.mark.slow
def test_a_split_starts_nothing_and_prints_a_batch_file(project, tmp_path):
    proposal = {"jobs": [subtask("A", "a.py") | {"test": "true"}, subtask('"B"', "b.py")]}
    project.agent(says(f"Here:\n```json\n{json.dumps(proposal, indent=1)}\n```"))
    done = project.signoff("split", "Add A and B")
    (split,) = project.json("jobs")
    assert (done.returncode, split["mode"]) == (0, "split")
    assert "test =" not in done.stdout  # an agent does not choose the judge
    project.agent("true")
    for text in (done.stdout, json.dumps(split)):
        batch = project.json("batch", "-", "--test", "true", stdin=text)
        assert [member["task"] for member in batch["members"]] == ["Add A", 'Add "B"']


@pytest.mark.parametrize(
    ("jobs", "verdict", "code"),
    [
        ([subtask("A", "lib/"), subtask("B", "./lib/b.py")], "review", "overlap"),
        ([subtask("A", "a.py"), subtask("B")], "review", "thin-subtask"),
        ([subtask("A", "a.py")], "incomplete", "no-split"),
    ],
)
def test_a_doubtful_split_is_flagged(project, jobs, verdict, code):
    project.agent(says(json.dumps({"jobs": jobs})))
    job = project.json("split", "Add things")
    assert (job["verdict"], codes(job)) == (verdict, [code])


def test_a_scout_that_runs_out_of_time_is_asked_once_for_what_it_has(project):
    with serve_chat({"Answer now": [say(GOOD)], "How": [hang]}) as server:
        project.configure(f'[agents.local]\nkind = "builtin"\nbase_url = "{server.url}"\n')
        job = project.json("scout", "How are pages counted?", "--timeout", "5s", exits=3)
    assert (codes(job), job["findings"][0]["claim"]) == (["agent-timed-out"], GOOD)
    assert len(chats(server)) == 2
