"""The morning's report of a goal, in each of its forms, and the goal's diff."""

import html
import re

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from signoff.app import reports
from signoff.config.home import find_home
from signoff.goals import claims, todos
from signoff.goals import goal as goals
from signoff.jobs.ending import end_job
from signoff.jobs.folder import new_job_id
from signoff.jobs.goal_markdown import goal_markdown
from signoff.jobs.record import Result, encode
from signoff.proof.verdict import Reason
from signoff.relay.usage import Usage
from signoff.store import budgets, jobs
from signoff.store.owner import open_store
from signoff.web.goal_report import report_page
from support.nights import spec_for
from support.projects import made_up_token
from support.stores import cli, error_of, words

BRANCH = "signoff/goal/g"
LANDED = {"branch": "signoff/x", "landed": "1" * 40}


@pytest.fixture(autouse=True)
def goal(project, monkeypatch):
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g", "--objective", "Export invoices", "--manual")


def work(todo_id, verdict, usd=0.25, **result):
    """Store a job that took a turn at the todo, and has ended."""
    with open_store(find_home()) as store, store.transaction() as tx:
        todo = todos.find(tx, todo_id)
        spec = spec_for(todo.text, goal="g", todo=todo.number, lands="proven")
        lease = jobs.add(tx, new_job_id(), "r", spec.mode, encode(spec))
        claims.claim_for_job(tx, "g", lease.job, todo.number, todo.text)
        budgets.hold(tx, ("goal:g",), lease, "codex", 0.5)
        end_job(tx, spec, lease, Result(verdict, usage=Usage(cost_usd=usd), **result))
    return lease.job


def land(project, files):
    """Put a commit on the goal's branch."""
    project.git("switch", "-q", *([] if BRANCH in project.branches() else ["-c"]), BRANCH)
    tip = project.commit(files)
    project.git("switch", "-q", "main")
    with open_store(find_home()) as store, store.transaction() as tx:
        goals.update(tx, "g", tip=tip, published=tip)


def forms():
    """The terminal's text, the Markdown as HTML, and the page."""
    markdown = MarkdownIt().render(words("show", "g", "--markdown"))
    return words("show", "g"), markdown, report_page(find_home(), "g")


def as_read(page):
    return " ".join(html.unescape(re.sub("</?[a-z!][^>]*>", "", page)).split())


def test_every_form_tells_what_was_done_dropped_decided_and_spent_and_what_is_needed():
    for text in ("Add CSV", "Add XML", "Add JSON", "Add PDF", "Tell users"):
        cli("todo", "add", "g", text)
    work("t1", "rejected", reasons=[Reason("test-failed", "An old failure")])
    work("t1", "proven", summary="Wrote the rows", witnesses=["test_csv"], **LANDED)
    work("t2", "rejected", reasons=[Reason("test-failed", "The schema is missing")])
    cli("todo", "drop", "t2")
    doubt = [Reason("no-witness", "No test fails without it")]
    doubted = work("t3", "review", reasons=doubt, branch="signoff/y")
    cli("gate", "open", "g", "Which paper size?", "--blocks", "t4")
    cli("gate", "approve", "g2", "--note", "Use A4")
    cli("todo", "done", "t4", "--lease", cli("todo", "claim", "g")["lease"])
    report = cli("show", BRANCH)
    assert [(step["id"], step["outcome"], step["cost_usd"]) for step in report["steps"]] == [
        ("t1", "proven", 0.5),
        ("t3", "in review", 0.25),
        ("t4", "not judged", None),
        ("t5", "to do", None),
    ]
    [ruling] = report["decisions"]
    assert (ruling["action"], ruling["steps"], ruling["note"]) == ("approved", ["t4"], "Use A4")
    for text in map(as_read, forms()):
        for said in (
            "Export invoices",
            "Steps done: 2 of 5 (1 proven, 1 not judged). 1 to do, 1 in review, 1 dropped.",
            "Cost: $1.00 of $10.00, in 4 of 40 jobs",
            "signoff gate approve g1",
            *("Wrote the rows", "2 turns", "$0.50", doubted, "No test fails without it"),
            *(f"by {ruling['by']}", "Which paper size?", "Use A4"),
        ):
            assert said in text, text
        assert re.search("Dropped.*Add XML.*The schema is missing", text)
        assert "An old failure" not in text


def test_a_cost_that_is_not_known_is_not_made_up():
    cli("todo", "add", "g", "Add CSV")
    work("t1", "rejected", usd=None)
    assert "Cost: unknown, in 1 of 40 jobs" in words("show", "g")
    work("t1", "proven", **LANDED)
    assert "$0.25 of $10.00, in 2 of 40 jobs (1 of unknown cost)" in words("show", "g")
    assert cli("show", "g")["steps"][0]["cost_usd"] is None


def test_other_people_s_text_stays_text_and_secrets_stay_home(project):
    token = made_up_token()
    odd = f"<img src=x> @ana \x1b[2J {token}\n\n### Forged"
    cli("todo", "add", "g", odd), cli("todo", "add", "g", odd)
    work("t1", "proven", summary=odd, **LANDED)
    work("t2", "review", reasons=[Reason("no-witness", odd)], branch="signoff/y")
    cli("gate", "open", "g", odd), cli("gate", "approve", "g2", "--note", odd)
    land(project, {"keys.py": f"TOKEN = '{token}'\n"})
    terminal, markdown, page = forms()
    assert "\x1b" not in terminal + markdown + page and "\n### Forged" not in terminal
    assert "<img" not in markdown + page and "<h3>Forged" not in markdown
    assert "@ana" not in re.sub("<code>.*?</code>", "", markdown)
    for shared in map(as_read, (markdown, page)):
        assert "[secret]" in shared and token[4:20] not in shared
    assert "left out, because a secret was found" in page


def test_a_long_report_fits_a_pull_request_with_every_step_and_the_doubtful_evidence():
    cli("todo", "add", "g", "Add *this* " * 30)
    work("t1", "proven", summary="Größe & co. " * 200, changed_files=["a.py"] * 20, **LANDED)
    report = reports.report(find_home(), "g")
    [step] = report.steps
    steps = [replace(step, id=f"t{n}", job=replace(step.job, id=f"job{n}")) for n in range(200)]
    steps[-1] = replace(steps[-1], outcome="review")
    text = goal_markdown(replace(report, steps=steps))
    assert len(text.encode()) < 61_000 and all(f"`t{n}`" in text for n in range(200))
    assert "Evidence for t199" in text and "more, run `signoff show JOB`" in text


def test_a_goal_s_diff_is_its_own_work_however_its_target_has_moved(project):
    def changed():
        return re.findall(r"(?m)^\+\+\+ b/(.*)", cli("diff", "g")["patch"])

    assert changed() == []
    land(project, {"csv.py": "ROWS = 1\n"})
    project.commit({"main.py": "MAIN = 1\n"})
    assert changed() == ["csv.py"]
    project.git("switch", "-q", BRANCH), project.git("merge", "-q", "--no-edit", "main")
    land(project, {"json.py": "KEYS = 1\n"})
    assert changed() == ["csv.py", "json.py"]
    assert "KEYS" in report_page(find_home(), "g")
    assert "Only a job has an exam" in error_of("diff", "g", "--exam")["message"]
    project.git("merge", "-q", "--squash", f"{BRANCH}~"), project.commit({})
    assert changed() == ["json.py"]
